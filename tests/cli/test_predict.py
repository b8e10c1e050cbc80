import json

import pytest

from tests.pipelines.scripted import scripted


@pytest.fixture
def predict(cli, tmp_path, monkeypatch):
    """Runs `predict` in an empty folder, with a model whose outputs are known."""
    table = {("a", "[red]X[/red]"): 1, ("a b", "X Y"): 0.75, ("a b", "Y X"): 0.25}
    model, tokenizer = scripted(table)
    monkeypatch.setattr(
        "syntax_models.cli.predict.load_model", lambda *_: (model.eval(), tokenizer)
    )
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("predict", "model", *arguments)


def test_a_saved_grammar_predicts(cli, toy_folder):
    outcome = cli("predict", toy_folder, "jump twice", "", "walk", "--num-samples=20", "--seed=1")
    assert outcome == (0, "JUMP JUMP\n\nWALK\n", "")


def test_generation_flags_reach_the_model(cli, toy_folder):
    assert "JUMP JUMP" not in cli("predict", toy_folder, "jump twice", "--max-length=1").out


def test_one_line_out_for_each_line_in(predict, tmp_path):
    (tmp_path / "in.txt").write_bytes(b"\xef\xbb\xbfa b\r\n\r\na\r\n\r\n")
    assert predict("--input=in.txt", "--batch-size=3") == (0, "X Y\n\n[red]X[/red]\n\n", "")
    assert predict("--input=in.txt", "-n2").out == "X Y\tY X\n\n[red]X[/red]\n\n"
    assert predict("--input=in.txt", "--output=out.txt") == (0, "", "")
    assert (tmp_path / "out.txt").read_text() == "X Y\n\n[red]X[/red]\n\n"


def test_an_empty_file_gives_no_lines(predict, tmp_path):
    (tmp_path / "in.txt").touch()
    assert predict("--input=in.txt") == (0, "", "")


def test_tables_keep_their_other_columns(predict, tmp_path):
    (tmp_path / "in.csv").write_text('id,Source,note\n007,a b,"x, y"\n008,a,NA\n')
    assert predict("--input=in.csv").out == "X Y\n[red]X[/red]\n"
    assert predict("--input=in.csv", "--output=out.csv", "-n2") == (0, "", "")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,Source,note,prediction,alternative_1",
        '007,a b,"x, y",X Y,Y X',
        "008,a,NA,[red]X[/red],",
    ]
    assert json.loads(predict("--input=in.csv", "--json").out.splitlines()[1]) == {
        "source": "a",
        "results": [
            {"generated_text": "[red]X[/red]", "score": 0, "confidence": pytest.approx(1, abs=1e-3)}
        ],
        "columns": {"id": "008", "note": "NA"},
    }
    assert "written as csv" in predict("--input=in.csv", "--output=out.tsv").err


def test_json_output_keeps_numbers_as_written(predict, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"source": "a", "e": 1e400, "p": [1.50], "n": NaN}')
    out = predict("--input=in.jsonl", "--json").out
    assert out.endswith('"columns": {"e": 1e400, "p": [1.50], "n": null}}\n')


def test_sentences_as_arguments_are_written_as_plain_lines(predict, tmp_path):
    assert predict("a b", "", "--output=out.csv", "-n2") == (0, "", "")
    assert (tmp_path / "out.csv").read_text() == "X Y,Y X\n,\n"


def test_unknown_words_and_failures_are_told_once(predict):
    status, out, err = predict("a b", "zorp", "zorp", "--batch-size=1")
    unknown, failed = err.splitlines()
    assert (status, out) == (0, "X Y\n\n\n")
    assert unknown == "warning: source words outside the vocabulary are read as <unk>: 'zorp'"
    assert "2 of the sentences (first: sentence 2)" in failed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either sentences or --input"),
        (["a", "--input=in.txt"], "either sentences or --input"),
        (["a", "--source-column=1"], "needs --input"),
        (["--input=absent.txt"], "absent.txt: no such file"),
        (["--input=in.txt"], "in.txt:2: the source has 100,000 words"),
        (["--input=in.txt", "--output=./in.txt"], "also an input"),
        (["a", "--output=absent/out.txt"], "out.txt: No such file or directory"),
        (["a\udcff"], "not valid Unicode"),
    ],
)
def test_a_mistake_is_one_message(predict, tmp_path, arguments, message):
    text = "a\n" + "a " * 100_000
    (tmp_path / "in.txt").write_text(text)
    status, out, err = predict(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert (tmp_path / "in.txt").read_text() == text


def test_a_seed_too_large_for_the_sampler_is_refused(cli, toy_folder):
    status, _, err = cli("predict", toy_folder, "jump", "--seed", 10**30)
    assert status == 2
    assert "--seed" in err


@pytest.mark.parametrize(
    ("flag", "limit"), [("-n", 10_000), ("--num-beams", 1000), ("--num-samples", 100_000)]
)
def test_a_search_past_its_limit_is_refused_before_any_model_loads(cli, flag, limit):
    status, _, err = cli("predict", "no-model", "jump", flag, limit + 1)
    assert status == 2 and flag in err and str(limit) in err.replace(str(limit + 1), "")
