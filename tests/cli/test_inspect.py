import json

from typer.testing import CliRunner

from syntax_models.cli.main import app


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_json_gives_the_layout_and_the_figures(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("My pairs\ntarget;source\n" + "X;a b\n" * 5 + "é Y Z;a b\n", encoding="utf-16")
    result = inspect(path, "--json")
    note = f"{path}:2: this is the header; what is above it is skipped."
    summary = json.loads(result.stdout)
    assert summary.pop("run")["recipe"] == "qcfg/pairs"
    assert summary == {
        "examples": 6,
        "preview": [["a b", "X"]] * 5,
        "format": "csv",
        "encoding": "utf-16",
        "separator": ";",
        "header": True,
        "columns": ["target", "source"],
        "source_column": "source",
        "target_column": "target",
        "target_file": None,
        "lengths": {
            "source": {"min": 2, "mean": 2, "max": 2},
            "target": {"min": 1, "mean": 1.33, "max": 3},
        },
        "vocabulary": {"source": 2, "target": 4},
        "duplicates": 4,
        "sources_with_several_targets": 1,
        "notes": [f"{path}:1: not UTF-8, so read as utf-16 (see --encoding).", note],
    }
    assert note in result.stderr


def test_the_flags_choose_columns_and_files(tmp_path):
    for name, text in {"a.tsv": "1\tX\t[b]a\n", "s": "a\n", "t": "Y\n"}.items():
        (tmp_path / name).write_text(text)
    result = inspect(tmp_path / "a.tsv", "--source-column", 3, "--target-column", 2)
    assert result.stdout.endswith("[b]a  ->  X\n")
    assert inspect(tmp_path / "s", "--target-file", tmp_path / "t").stdout.endswith("a  ->  Y\n")


def test_a_bad_file_gives_one_message_and_status_2(tmp_path):
    (tmp_path / "a.tsv").write_text("a\tb\nc\n")
    result = inspect(tmp_path / "a.tsv")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "a.tsv:2: expected 2 tab-separated fields" in result.stderr


def test_a_run_is_sized_without_training(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("a b\tX\na c\tX Y\n")

    def run(*flags):
        return json.loads(inspect(path, "--json", *flags).stdout)["run"]

    small = run("--recipe=baselines/pairs-lstm", "--set=tokenizer.min_count=2")
    assert small["unknown_words"] == {"train": {"source": 0.5, "target": 0.3333}}
    large = run("--recipe=baselines/pairs-lstm", "--set=model.hidden_size=2048")
    assert large["memory_mb"] - small["memory_mb"] > 16 * large["parameters"] / 1e6
    assert "a.tsv:1: the source has 2 words" in run("--set=data.max_source_length=1")["refusal"]


def test_rules_between_keys_are_checked_after_the_choices_as_in_train(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("a b\tX\na c\tX Y\n")
    # The penalty needs an encoder that only the group for closed languages supplies.
    penalty = "--set=model.syntax_penalty=0.5"
    run = json.loads(inspect(path, "--json", penalty).stdout)["run"]
    assert run["chosen"]["data.kind"]["value"] == "closed" and run["parameters"] > 0

    result = inspect(path, penalty, "--set=data.kind=translation")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--set model.syntax_penalty: borrow_syntax and syntax_penalty need" in result.stderr


def test_words_are_counted_in_the_units_that_a_run_would_choose(tmp_path):
    path = tmp_path / "a.tsv"
    words = [a + b + c for a in "bcdfg" for b in "aeiou" for c in "lmn"]
    path.write_text("".join(f"{word}\t{word}en\tN;PL\n" for word in words))
    for flag in "--feature-column=3", "--set=tokenizer.feature_columns=[3]":
        result = inspect(path, flag)
        assert "3 to 3 characters, mean 3.0; 13 distinct characters" in result.stdout
        assert "--feature-column" not in result.stderr
