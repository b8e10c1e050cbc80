import os
import sys
from pathlib import Path

import nltk.data
import pytest

from syntax_models.data.english import tokenize
from syntax_models.data.english.parser import MODEL_VARIABLE, Parser
from syntax_models.errors import InputError
from syntax_models.trees.linear import template_of
from syntax_models.trees.penn import read_tree
from tests.mock_parser import mock_parser  # noqa: F401

with_mock = pytest.mark.usefixtures("mock_parser")


@with_mock
def test_one_line_out_for_each_line_in(cli, tmp_path):
    path = tmp_path / "in.txt"
    lines = ["Zoë runs.", "", "CRASH", "t(est)", "NOTREE", "a " * 399, "last"]
    path.write_text("\n".join(lines), encoding="utf-8")
    status, out, err = cli("parse", "--input", path)
    assert status == 0
    assert out.splitlines() == [
        "(ROOT (S (NN Zoë) (VBZ runs) (. .)))",
        "",
        "",
        "(ROOT (S (NN t-LRB-est-RRB-)))",
        "",
        "",
        "(ROOT (S (NN last)))",
    ]
    assert f"{path}:3: left empty, since the parser stopped on it" in err
    assert f"{path}:5: left empty, since the parser found no tree" in err
    assert f"{path}:6: left empty, since it has 399 tokens" in err
    assert "3 of 6 sentences have no tree" in err


@with_mock
def test_given_tokens_are_kept(cli, tmp_path):
    expected = "(ROOT (S (NN don't) (NN a,b)))\n"
    assert cli("parse", "don't a,b", "--tokenized").out == expected
    path = tmp_path / "a.mrg"
    path.write_text("( (X (A don't)\n (-NONE- *) (B a,b)))")
    assert cli("parse", "--input", path).out == expected
    assert "also an input" in cli("parse", "--input", path, "--output", path).err


@with_mock
def test_nothing_parsed_is_a_failure(cli):
    assert cli("parse", "NOTREE").status == 2


def test_each_sentence_is_parsed_once_for_each_model(mock_parser):  # noqa: F811
    def trees():
        with Parser() as parser:
            return parser.parse_all([("a",), ("b",), ("a",), ()])

    expected = {("a",): "(ROOT (S (NN a)))", ("b",): "(ROOT (S (NN b)))", (): None}
    assert trees() == trees() == expected
    assert mock_parser() == ["a", "b"]
    Path(os.environ[MODEL_VARIABLE], "parser/pSgT.txt").write_text("another model")
    assert trees() == expected
    assert mock_parser() == ["a", "b", "a", "b"]


@with_mock
def test_a_damaged_cache_only_warns(tmp_path):
    with Parser() as parser:
        expected = parser.parse_all([("a",)])
        next((tmp_path / "cache/syntax_models").iterdir()).write_text("damaged" * 100)
        with pytest.warns(UserWarning, match="will not be cached"):
            assert parser.parse_all([("a",)]) == expected


@with_mock
def test_finding_the_model(cli, tmp_path, monkeypatch):
    model = Path(os.environ[MODEL_VARIABLE])
    assert "not a BLLIP model" in cli("parse", "a", "--parser-model", tmp_path).err
    monkeypatch.delenv(MODEL_VARIABLE)
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    assert "nltk.downloader bllip_wsj_no_aux" in cli("parse", "a").err
    (tmp_path / "models").mkdir()
    model = model.rename(tmp_path / "models/bllip_wsj_no_aux")
    assert cli("parse", "a").out == "(ROOT (S (NN a)))\n"
    (model / "parser/pSgT.txt").write_text("damaged")
    assert "cannot load this model" in cli("parse", "a").err


def test_without_the_parser_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "bllipparser", None)
    status, _, err = cli("parse", "a")
    assert status == 2
    assert "pip install bllipparser" in err


def test_the_real_parser():
    try:
        parser = Parser()
    except InputError:
        pytest.skip(f"needs bllipparser, and its model in {MODEL_VARIABLE} or nltk's data")
    with parser:
        assert template_of(parser.parse(tokenize("The dog runs."))) == "(S (NP) (VP) (.))"
        for words in map(tokenize, ["This is a t(est)", "(713)853-7041", "Zoë ate " + "a" * 5000]):
            assert list(read_tree(parser.parse(words)).words) == words
