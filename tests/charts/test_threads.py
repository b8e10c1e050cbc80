import os
import queue
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from syntax_models import train
from syntax_models.charts import threads
from tests.tiny import tiny_recipe

needs_openmp = pytest.mark.skipif(threads._pause is None, reason="needs GNU OpenMP")


@pytest.fixture
def two_threads(monkeypatch):
    for name in "OMP_WAIT_POLICY", "GOMP_SPINCOUNT":
        monkeypatch.delenv(name, raising=False)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def system_threads():
    return set(Path("/proc/self/task").iterdir())


def eventually(condition):
    """A thread that has been joined can still be listed for a moment."""
    for _ in range(6000):
        if condition():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("openmp", [threads._parallel, None], ids=["openmp", "plain"])
def test_each_item_is_in_one_share_and_errors_come_back(two_threads, monkeypatch, openmp):
    monkeypatch.setattr(threads, "_parallel", openmp)
    costs = np.array([1.0, 5.0, 2.0, 2.0])
    assert threads.in_threads(list, costs) == [[1], [2, 3, 0]]
    with pytest.raises(ZeroDivisionError):
        threads.in_threads(lambda share: 1 // (len(share) - 1), costs)


def subnormals_survive():
    """The share of them that do, in a product large enough for all of torch's threads."""
    small = torch.full((1 << 20,), 1e-30) * 1e-10
    return small.view(torch.int32).count_nonzero().item() / len(small)


@needs_openmp
@pytest.mark.parametrize("count", [1, 2])
def test_every_thread_flushes_subnormals_and_then_stops(two_threads, count):
    torch.set_num_threads(count)
    with pytest.raises(ZeroDivisionError), threads.flushing_subnormals():
        with threads.flushing_subnormals():
            assert subnormals_survive() == 0
        assert subnormals_survive() == 0
        raise ZeroDivisionError
    assert subnormals_survive() == 1


def test_threads_out_of_reach_are_left_alone(two_threads, monkeypatch):
    monkeypatch.setattr(threads, "_parallel", None)
    with threads.flushing_subnormals():
        assert subnormals_survive() == 1


def test_spare_cores_are_those_of_ours_that_idle_or_work_for_us(monkeypatch):
    readings = iter([[0, 0, 0], [0.5, 1, 2], [0.5, 1, 4]])
    wall, own = iter([0, 2, 4]), iter([0, 2, 3])
    clocks = SimpleNamespace(perf_counter=wall.__next__, process_time=own.__next__)
    monkeypatch.setattr(threads, "time", clocks)
    monkeypatch.setattr(
        "psutil.cpu_times",
        lambda percpu: [SimpleNamespace(idle=t, iowait=0) for t in next(readings)],
    )
    answers = iter([False, False, True])
    done = SimpleNamespace(wait=lambda _: next(answers))
    assert list(threads._spare_cores({0, 1}, done)) == [1.75, 0.5]


@needs_openmp
def test_openmp_outnumbers_the_cores_only_while_they_are_crowded(two_threads, monkeypatch):
    readings = queue.Queue()
    monkeypatch.setattr(threads, "_spare_cores", lambda *_: iter(readings.get, None))
    threads.in_threads(len, np.ones(2))
    before, cores = system_threads(), len(os.sched_getaffinity(0))

    def idle_team():
        return len(system_threads() - before) - 1  # Less the watcher.

    with threads.sharing_cores():
        try:
            for spare, crowded in (1.0, True), (1.9, False), (0.5, True):
                readings.put(spare)
                least = max(cores - 1, 1)
                assert eventually(lambda n=least * crowded: idle_team() == n)
                assert torch.get_num_threads() == 2
        finally:
            readings.put(None)
    assert eventually(lambda: system_threads() <= before)


@needs_openmp
@pytest.mark.parametrize(
    ("name", "value"), [("OMP_WAIT_POLICY", "ACTIVE"), ("GOMP_SPINCOUNT", "9")]
)
def test_a_users_own_wait_policy_wins(two_threads, monkeypatch, name, value):
    watched = []
    monkeypatch.setattr(threads, "_spare_cores", lambda *_: watched.append(name) or [])
    monkeypatch.setenv(name, value)
    with threads.sharing_cores():
        pass
    assert not watched


@needs_openmp
def test_training_is_watched_and_the_load_changes_nothing(two_threads, monkeypatch, tmp_path):
    logs, watched, environment = [], [], dict(os.environ)
    for spare in 2.0, 0.5:

        def readings(_, done, spare=spare):
            watched.append(spare)
            yield spare
            done.wait()

        monkeypatch.setattr(threads, "_spare_cores", readings)
        train(tiny_recipe("qcfg", tmp_path), tmp_path / str(spare))
        logs.append((tmp_path / str(spare) / "model.safetensors").read_bytes())
    assert watched == [2.0, 0.5] and logs[0] == logs[1]
    assert torch.get_num_threads() == 2
    assert {k: v for k, v in os.environ.items() if "OMP" in k} == {
        k: v for k, v in environment.items() if "OMP" in k
    }


@needs_openmp
def test_a_command_is_watched(two_threads, monkeypatch, cli, toy_folder):
    watched = []
    monkeypatch.setattr(threads, "_spare_cores", lambda *_: watched.append(True) or [])
    assert cli("predict", toy_folder, "jump").out == "JUMP\n" and watched


FORK = """
import datasets, multiprocessing, sys, syntax_models, torch, transformers
torch.set_num_threads(2)
pipe = transformers.pipeline("transduction", model=sys.argv[1], device="cpu")
para = transformers.pipeline("paraphrase", model=sys.argv[2], device="cpu")

def work(_):
    assert para("the dog runs .")
    torch.ones(1 << 20).sum()  # Large enough for torch's own threads.
    texts = [best["generated_text"] for (best,) in pipe(["jump twice", "walk"], batch_size=2)]
    return texts, torch.get_num_threads()

print(work(0))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map_async(work, range(2)).get(timeout=120), sep="\\n")
rows = datasets.Dataset.from_dict({"n": [0, 1]})
print(*rows.map(lambda _: {"seen": str(work(0))}, num_proc=2)["seen"], sep="\\n")
print(work(0))
"""


@needs_openmp
def test_forked_children_work_after_the_parent_has_used_its_threads(toy_folder, tiny_run):
    command = [sys.executable, "-c", FORK, toy_folder, tiny_run("sivae")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout == "(['JUMP JUMP', 'WALK'], 2)\n" * 6, done.stderr
