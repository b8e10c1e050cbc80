"""Runs in a process of its own: training that is killed, or that is one of two processes."""

import io
import os
import signal
import sys
from pathlib import Path

import pytest
from safetensors.torch import save_file

from syntax_models.errors import InputError
from syntax_models.training.loop import TrainingLoop
from syntax_models.training.run import train
from syntax_models.training.tasks.registry import TASKS
from tests.training.toy import TOY_TASK, ToyModel


def during_step_11(monkeypatch, action):
    original = ToyModel.set_training_progress

    def hook(model, fraction):
        original(model, fraction)
        if fraction == 0.5:
            action()

    monkeypatch.setattr(ToyModel, "set_training_progress", hook)


def train_until_disk_is_full(recipe, folder, room):
    """From step 11 on, the kernel refuses to write past `room` bytes of any file."""
    import resource

    TASKS["toy"] = TOY_TASK
    sys.stderr = io.StringIO()  # Under pytest it is a file, which the limit would cover too.
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="cannot write"):
        during_step_11(patch, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        train(recipe, folder)


def train_until_killed(recipe, folder, name, renames):
    """Die by SIGKILL just before `name` is moved into place, after it has been `renames` times."""
    TASKS["toy"] = TOY_TASK
    replace, left = Path.replace, iter(range(renames, -1, -1))

    def replace_or_die(path, target):
        if path.name == name and next(left) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(path, target)

    Path.replace = replace_or_die
    train(recipe, folder)


def train_as_one_of_two(recipe, folder, rank, port):
    TASKS["toy"] = TOY_TASK
    os.environ.update(
        RANK=str(rank),
        LOCAL_RANK=str(rank),
        WORLD_SIZE="2",
        LOCAL_WORLD_SIZE="2",
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        GLOO_SOCKET_IFNAME="lo",
        CUDA_VISIBLE_DEVICES="",
    )
    run = TrainingLoop.run

    def run_and_save_replica(loop):
        if rank == 1 and loop.state.step == 0:
            loop.model.set_training_progress = lambda _: signal.raise_signal(signal.SIGINT)
        run(loop)
        save_file(loop.model.state_dict(), folder.parent / f"replica-{rank}.safetensors")

    TrainingLoop.run = run_and_save_replica
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        train(recipe, folder)
    except KeyboardInterrupt:
        train(recipe, folder)
    else:
        raise AssertionError("a Ctrl-C in one process must stop both")
