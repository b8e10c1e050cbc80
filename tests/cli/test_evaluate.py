import json

import pytest

from tests.pipelines.scripted import scripted

DATA = "kind\tsource\ttarget\n[b]\ta\tX\n\nother\tb\tX\n[b]\ta\tY\n"


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    """Runs `evaluate` beside `data.tsv`, with a model whose scores are known."""
    loaded = scripted({("a", "X"): 1, ("a", "Y"): 0.25, ("b", "Y"): 1})
    monkeypatch.setattr("syntax_models.cli.evaluate.load_model", lambda *_: loaded)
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
    lines = evaluate("--by=kind").out.splitlines()
    assert [" ".join(line.split()) for line in lines[:7]] == [
        "model 95% interval unchanged source",
        "examples 3",
        "exact_match 0.3333 0.0000 to 1.0000 0.0000",
        "bleu 0.0000 0.0000 to 0.0000 0.0000",
        "perplexity 2.0000",
        "underivable 1",
        "bleu_1 33.3333 0.0000",
    ]
    assert [line.split()[0] for line in lines[11:14]] == [
        "calibration_error",
        "surer_half",
        "well_formed",
    ]
    assert lines[14:] == [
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


def test_max_words_counts_what_it_leaves_out_and_keeps_the_rows(evaluate, tmp_path):
    (tmp_path / "data.tsv").write_text("a\tX X X\na\tY\n")
    status, out, err = evaluate("--max-words=2", "--json", "--predictions=out.tsv")
    report = json.loads(out)
    assert (status, report["examples"], report["too_long"]) == (0, 1, 1)
    assert report["perplexity"] == pytest.approx(4)
    assert "left out 1 pairs" in err
    assert (tmp_path / "out.tsv").read_text().startswith("a\tX X X\t\t\na\tY\tX\t-1.38")


def test_named_splits_bring_their_columns_and_references(evaluate, tmp_path, monkeypatch):
    loaded = scripted({("you", "vous n etes"): 0.5, ("you", "tu n es"): 0.25, ("he", "il"): 1})
    monkeypatch.setattr("syntax_models.cli.evaluate.load_model", lambda *_: loaded)
    (tmp_path / "test-daxy.en").write_text("you\nhe\n")
    (tmp_path / "test-daxy.fr").write_text("tu n es\nil\n")
    (tmp_path / "gen.tsv").write_text("he\til\tone\nyou\til\ttwo\n")
    report = json.loads(evaluate("--data-dir=.", "--json", data="en-fr/daxy").out)
    assert (report["examples"], report["exact_match"]) == (2, 1)
    flags = "--data-dir=.", "--json", "--by=case"
    cases = json.loads(evaluate(*flags, "--predictions=out.tsv", data="cogs/gen").out)["by_column"]
    assert {case: found["exact_match"] for case, found in cases.items()} == {"one": 1, "two": 0}
    assert (tmp_path / "out.tsv").read_text().splitlines()[:2] == [
        "source\ttarget\tcase\tprediction\ttarget_score",
        "he\til\tone\til\t0.0",
    ]
    assert "also an input" in evaluate(*flags, "--predictions=gen.tsv", data="cogs/gen").err
    assert "cogs/gen" in evaluate(data="cogs/generalisation").err


def test_predictions_for_aligned_files_take_the_outputs_format(cli, toy_folder, tmp_path):
    (tmp_path / "a.src").write_text("jump\n")
    (tmp_path / "a.tgt").write_text("WALK\n")
    out = tmp_path / "out.jsonl"
    assert cli("evaluate", toy_folder, "--data", tmp_path / "a.src", "--predictions", out)[0] == 0
    record = json.loads(out.read_text())
    assert record.pop("target_score") < 0
    assert record == {"source": "jump", "target": "WALK", "prediction": "JUMP"}
