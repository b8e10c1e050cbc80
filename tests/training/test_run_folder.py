import json
import sys

import pytest
from filelock import FileLock
from tokenizers import Tokenizer

from syntax_models.errors import InputError
from syntax_models.training.run import train
from syntax_models.training.tasks.pairs import PairTask
from tests.training.toy import PAIRS, assert_same_run, read_log, write_pairs


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def unfinished(recipe, tmp_path, monkeypatch):
    """A run that was stopped during its final evaluation."""

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PairTask, "evaluate", stop)
        train(recipe, tmp_path / "run")
    return tmp_path / "run"


def test_a_finished_run_needs_the_flag(recipe, tmp_path):
    out = tmp_path / "run"
    train(recipe, out)
    before = contents(out)
    with pytest.raises(InputError, match="holds a finished run"):
        train(recipe, out)
    with pytest.raises(InputError, match="no-such"):
        train(recipe, out, settings={"data.train_file": tmp_path / "no-such"}, overwrite=True)
    assert contents(out) == before
    assert train(recipe, out, settings={"max_steps": 2}, overwrite=True)["steps"] == 2
    assert {record["step"] for record in read_log(out)} == {2}


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "config.json"])
def test_a_folder_that_is_not_ours_needs_the_flag(recipe, tmp_path, name):
    out = tmp_path / "mine"
    out.mkdir()
    (out / name).write_text("[]")
    with pytest.raises(InputError, match="not a training run's"):
        train(recipe, out)
    assert contents(out) == {name: b"[]"}


def test_overwriting_keeps_other_files(recipe, tmp_path):
    train(recipe, tmp_path, overwrite=True)
    assert {"pairs.tsv", "results.json"} <= set(contents(tmp_path))
    with pytest.raises(InputError, match="is a file"):
        train(recipe, tmp_path / "pairs.tsv", overwrite=True)


def test_two_runs_cannot_share_a_folder(recipe, unfinished):
    with FileLock(unfinished / ".lock"), pytest.raises(InputError, match="another run"):
        train(recipe, unfinished, overwrite=True)
    assert (unfinished / "checkpoint.safetensors").exists()


def test_changes_are_noticed_on_resuming(recipe, unfinished, tmp_path):
    before = contents(unfinished)
    with pytest.raises(InputError, match=r"model.noise was 0.1 and is now 0.2"):
        train(recipe, unfinished, settings={"model.noise": 0.2})
    with pytest.raises(InputError, match=r"generation.max_length was 6 and is now 3"):
        train(recipe, unfinished, settings={"generation.max_length": 3})
    write_pairs(tmp_path / "pairs.tsv", [*PAIRS[:-1], ("f f", "F E")])
    with pytest.raises(InputError, match="data has changed"):
        train(recipe, unfinished)
    assert contents(unfinished) == before


def test_moved_data_and_harmless_changes_resume(recipe, unfinished, tmp_path, capsys):
    settings = {"data.train_file": write_pairs(tmp_path / "moved.tsv"), "checkpoint_every": 3}
    train(recipe, unfinished, settings=settings)
    assert "Resuming from step 20" in capsys.readouterr().err
    train(recipe, tmp_path / "unbroken")
    assert_same_run(unfinished, tmp_path / "unbroken")


def test_a_newer_format_is_refused(recipe, unfinished):
    run = json.loads((unfinished / "run.json").read_text())
    (unfinished / "run.json").write_text(json.dumps(run | {"format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        train(recipe, unfinished)


def test_a_truncated_checkpoint_is_refused(recipe, unfinished):
    checkpoint = unfinished / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-10])
    with pytest.raises(InputError, match="cannot resume from this checkpoint"):
        train(recipe, unfinished)


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
def test_a_disk_that_fills_while_the_tokenizer_is_saved(recipe, tmp_path, monkeypatch):
    save = Tokenizer.save
    monkeypatch.setattr(Tokenizer, "save", lambda vocabulary, _: save(vocabulary, "/dev/full"))
    with pytest.raises(InputError, match="cannot write here: No space left"):
        train(recipe, tmp_path / "run")
    assert not (tmp_path / "run" / "config.json").exists()
