import json

import pytest

from syntax_models.cli.evaluate import EVALUATORS
from tests.pipelines.scripted import scripted

DATA = "kind\tsource\ttarget\n[b]\ta\tX\n\nother\tb\tX\n[b]\ta\tY\n"


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    """Runs `evaluate` beside `data.tsv`, with a model whose scores are known."""
    loaded = scripted({("a", "X"): 1, ("a", "Y"): 0.25, ("b", "Y"): 1})
    monkeypatch.setattr("syntax_models.cli.evaluate.load_model", lambda _: loaded)
    monkeypatch.setitem(EVALUATORS, "scripted", EVALUATORS["qcfg"])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.tsv").write_text(DATA)
    return lambda *arguments, data="data.tsv": cli("evaluate", "model", "--data", data, *arguments)


def test_a_saved_grammar_is_evaluated(cli, toy_folder, tmp_path):
    data = tmp_path / "test.txt"
    data.write_text("IN: jump twice OUT: JUMP JUMP\nIN: walk OUT: JUMP\n")
    status, out, err = cli("evaluate", toy_folder, "--data", data, "--json", "--num-samples=20")
    assert (status, err) == (0, "")
    assert (json.loads(out)["examples"], json.loads(out)["exact_match"]) == (2, 0.5)


def test_text_report(evaluate):
    assert evaluate("--by=kind").out.splitlines() == [
        "examples          3",
        "exact_match  0.3333",
        "bleu         0.0000",
        "perplexity   2.0000",
        "underivable       1",
        "",
        "by_length  examples  exact_match    bleu  perplexity  underivable",
        "1-5               3       0.3333  0.0000      2.0000            1",
        "",
        "by_column  examples  exact_match    bleu  perplexity  underivable",
        "[b]               2       0.5000  0.0000      2.0000            0",
        "other             1       0.0000  0.0000         inf            1",
    ]


def test_json_has_null_for_infinity(evaluate):
    report = json.loads(evaluate("--by=kind", "--json", "--multi-reference").out)
    assert (report["examples"], report["exact_match"]) == (2, 0.5)
    assert report["by_column"]["other"]["perplexity"] is None


def test_predictions_keep_rows_and_columns(evaluate, tmp_path):
    assert evaluate("--predictions=out.tsv").status == 0
    lines = (tmp_path / "out.tsv").read_text().splitlines()
    assert lines[:4] == [
        "kind\tsource\ttarget\tprediction\ttarget_score",
        "[b]\ta\tX\tX\t0.0",
        "",
        "other\tb\tX\tY\t",
    ]
    assert lines[4].startswith("[b]\ta\tY\tX\t-1.386")


def test_predictions_for_aligned_files(evaluate, tmp_path):
    (tmp_path / "src.txt").write_text("a\nb\n")
    (tmp_path / "tgt.txt").write_text("X\nZORP\n")
    outcome = evaluate("--target-file=tgt.txt", "--predictions=out.tsv", data="src.txt")
    assert "'ZORP'" in outcome.err
    assert (tmp_path / "out.tsv").read_text() == "a\tX\tX\t0.0\nb\tZORP\tY\t\n"


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--by=type", "data.tsv:2: no column 'type'"),
        ("--predictions=data.tsv", "also an input"),
        ("--predictions=.", "Is a directory"),
    ],
)
def test_a_mistake_is_one_message(evaluate, tmp_path, argument, message):
    status, out, err = evaluate(argument)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert (tmp_path / "data.tsv").read_text() == DATA
