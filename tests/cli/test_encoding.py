"""`--encoding` reaches each command's reader. No detector would find this encoding."""

import json

import pytest

from tests.mock_parser import mock_parser  # noqa: F401
from tests.tiny import TREES
from tests.toy_paraphraser import FRONTED, save_toy_paraphraser

EBCDIC = "--encoding=cp500"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "in.txt": "jump twice\n",
        "out.txt": "JUMP JUMP\n",
        "pairs.tsv": "jump twice\tJUMP JUMP\n",
        "trees.txt": "\n".join(TREES),
        "minimal.tsv": "good\tbad\nit runs\truns it\n",
        "rows.tsv": f"source\treference\ttemplate\nTom left today.\tToday, Tom left.\t{FRONTED}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode("cp500"))

    def run(*arguments):
        status, out, err = cli(*arguments, EBCDIC)
        assert status == 0 and "not UTF-8" not in err, err
        return json.loads(out) if "--json" in arguments else out

    return run


def test_commands_for_pairs(run, toy_folder):
    assert run("predict", toy_folder, "--input=in.txt") == "JUMP JUMP\n"
    assert run("predict", toy_folder, "--input=pairs.tsv") == "JUMP JUMP\n"
    aligned = "--data=in.txt", "--target-file=out.txt", "--json"
    assert run("evaluate", toy_folder, *aligned)["exact_match"] == 1
    assert run("rules", toy_folder, "--data=pairs.tsv", "--json")["wrong"] == 0
    summary = run("inspect", "pairs.tsv", "--json")
    assert (summary["encoding"], summary["preview"]) == ("cp500", [["jump twice", "JUMP JUMP"]])
    assert "refusal" not in summary["run"]


@pytest.mark.usefixtures("mock_parser")
def test_commands_for_sentences(run, tiny_run, tmp_path):
    assert run("inspect", "trees.txt", "--json")["examples"] == len(TREES)
    assert run("parse", "--input=in.txt") == "(ROOT (S (NN jump) (NN twice)))\n"
    assert len(run("parse", "--input=trees.txt").splitlines()) == len(TREES)
    model = tiny_run("kneser_ney")
    assert run("evaluate", model, "--data=trees.txt", "--json")["examples"] == len(TREES)
    assert run("evaluate", model, "--data=minimal.tsv", "--json")["examples"] == 1
    toy = save_toy_paraphraser(tmp_path / "toy")
    assert run("paraphrase", toy, "--input=rows.tsv", "--template", FRONTED) == "Today, Tom left.\n"


def test_training_on_trees(run):
    assert "The model is in kn" in run(
        "train", "baselines/kneser-ney", "--train-file=trees.txt", "--output-dir=kn"
    )


def test_it_is_refused_where_there_is_no_file(cli, toy_folder):
    assert cli("predict", toy_folder, "jump", EBCDIC) == (
        2,
        "",
        "error: --encoding needs --input\n",
    )
