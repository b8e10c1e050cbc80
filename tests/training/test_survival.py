import json
import multiprocessing
import signal
import socket
import sys

import pytest
import torch
from safetensors.torch import load_file

from syntax_models import QCFGForConditionalGeneration
from syntax_models.training.run import train
from tests.training import child
from tests.training.toy import (
    PAIRS,
    assert_same_run,
    read_log,
    saved_weights,
    write_pairs,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")


@pytest.fixture
def recipe(recipe, tmp_path):
    # The validation targets are wrong, so the best weights are early ones that must survive.
    wrong = write_pairs(tmp_path / "wrong.tsv", [("a b", "B A")])
    settings = {"checkpoint_every": 4, "validate_every": 2, "schedule": "decay_second_half"}
    return recipe | settings | {"data.validation_file": str(wrong), "group_by_length": True}


@pytest.fixture
def unbroken(recipe, tmp_path):
    assert train(recipe, tmp_path / "unbroken")["kept_step"] < 8
    return tmp_path / "unbroken"


def run_processes(function, *argument_lists):
    # A fork server imports torch once for all the processes.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["syntax_models.training.run", "tests.training.child"])
    processes = [context.Process(target=function, args=arguments) for arguments in argument_lists]
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.join(timeout=120)
        return [process.exitcode for process in processes]
    finally:
        for process in processes:
            if process.is_alive():
                process.kill()


@pytest.mark.parametrize(
    ("name", "renames", "step"),
    [
        ("run.json", 0, None),
        ("checkpoint.safetensors", 0, None),
        ("checkpoint.safetensors", 1, 4),
        ("checkpoint.safetensors", 3, 12),
        ("config.json", 0, 20),
        ("results.json", 0, 20),
    ],
)
def test_resuming_after_kill_9(recipe, unbroken, tmp_path, capsys, name, renames, step):
    out = tmp_path / "run"
    arguments = (recipe, out, name, renames)
    assert run_processes(child.train_until_killed, arguments) == [-signal.SIGKILL]
    train(recipe, out)
    said = [line for line in capsys.readouterr().err.splitlines() if "Resuming" in line]
    assert said == ([f"Resuming from step {step}"] if step else [])
    assert_same_run(out, unbroken)
    assert not (out / ".partial").exists()


@pytest.mark.parametrize(
    ("number", "usual", "expected"),
    [
        (signal.SIGINT, signal.default_int_handler, KeyboardInterrupt()),
        (signal.SIGTERM, signal.SIG_DFL, SystemExit(143)),
    ],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_a_signal_saves_the_step_in_hand(
    recipe, unbroken, tmp_path, monkeypatch, capsys, number, usual, expected
):
    def send():
        assert signal.getsignal(number) is not usual  # Or it would end pytest.
        signal.raise_signal(number)

    previous = signal.signal(number, usual)
    with monkeypatch.context() as patch, pytest.raises(type(expected)) as stopped:
        child.during_step_11(patch, send)
        train(recipe, tmp_path / "run")
    assert signal.signal(number, previous) is usual and stopped.value.args == expected.args
    train(recipe, tmp_path / "run")
    assert "Resuming from step 11" in capsys.readouterr().err
    assert_same_run(tmp_path / "run", unbroken)


@pytest.mark.parametrize("copy", [False, True])
def test_a_qcfg_resumes_exactly(recipe, tmp_path, monkeypatch, capsys, copy):
    sizes = ("hidden_size", "parser_hidden_size", "nonterminals", "preterminals")
    recipe |= {"model": dict.fromkeys(sizes, 4) | {"type": "qcfg", "copy": copy, "dropout": 0.1}}
    pairs = write_pairs(tmp_path / "long.tsv", [(f"{x} {x}", y) for x, y in PAIRS])
    recipe |= {"data.train_file": pairs, "max_steps": 12, "keep": "last"}
    train(recipe, tmp_path / "unbroken")

    def stop(_, fraction):
        if fraction == 0.5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(QCFGForConditionalGeneration, "set_training_progress", stop)
        train(recipe, tmp_path / "run")
    train(recipe, tmp_path / "run")
    assert "Resuming from step 4" in capsys.readouterr().err
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.parametrize("room", [100, 4000], ids=["log", "checkpoint"])
def test_resuming_after_writes_fail(recipe, unbroken, tmp_path, capsys, room):
    arguments = (recipe, tmp_path / "run", room)
    assert run_processes(child.train_until_disk_is_full, arguments) == [0]
    train(recipe, tmp_path / "run")
    assert "Resuming from step 8" in capsys.readouterr().err
    assert_same_run(tmp_path / "run", unbroken)


TINY_QCFG = dict.fromkeys(("hidden_size", "parser_hidden_size", "nonterminals"), 4)


# The QCFG samples trees, so its two runs agree only if each pair's noise is the same in both.
@pytest.mark.parametrize(
    "model", [{"noise": 0}, TINY_QCFG | {"type": "qcfg", "tree_samples": 2}], ids=["toy", "qcfg"]
)
def test_two_processes_equal_one(recipe, tmp_path, model):
    # Batches of 5 split unevenly, and each epoch's last has one example. Unclipped SGD shows any
    # error in a gradient's scale, which Adam would hide.
    longer = [(f"{x} {x}", f"{y} {y}") for x, y in PAIRS[:12]]
    pairs = write_pairs(tmp_path / "odd.tsv", [*longer, *PAIRS[13:], ("a", "A A")])
    recipe |= {"optimizer": "sgd", "model": model, "keep": "last", "data.train_file": str(pairs)}
    recipe |= {"learning_rate": 0.02, "log_with": "tensorboard"}
    recipe |= {"attempts": 2, "max_examples": 50, "short_first": 0.3}
    recipe |= {"data.test_file": str(write_pairs(tmp_path / "test.tsv", PAIRS[:15]))}
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    one, two = tmp_path / "one", tmp_path / "two"
    ranks = [(recipe, two, rank, port) for rank in (0, 1)]
    assert run_processes(child.train_as_one_of_two, *ranks) == [0, 0]
    alone = train(recipe, one)

    together = json.loads((two / "results.json").read_text())
    assert together["test"]["examples"] == 15
    assert together["test"] == pytest.approx(alone["test"], rel=1e-4)

    replicas = [load_file(tmp_path / f"replica-{rank}.safetensors") for rank in (0, 1)]
    torch.testing.assert_close(*replicas, rtol=0, atol=0)
    torch.testing.assert_close(saved_weights(two), saved_weights(one))
    for ours, theirs in zip(read_log(two), read_log(one), strict=True):
        for key in ("event", "best"):
            assert ours.pop(key, None) == theirs.pop(key, None)
        assert ours.pop("metrics", {}) == pytest.approx(theirs.pop("metrics", {}), rel=1e-5)
        assert ours == pytest.approx(theirs, rel=1e-5)
