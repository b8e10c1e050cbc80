"""Torch's threads: spreading a batch over them, their arithmetic, and sharing their cores.

This is the one file that calls OpenMP. Where GNU's cannot be reached, it uses plain threads.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import numpy as np
import psutil
import torch
from jaxtyping import Float, Int

Result = TypeVar("Result")

WATCH_SECONDS = 0.2
SLACK_CORES = 0.3  # Other programs may take this much before the machine counts as crowded.
SOFT_PAUSE = 1  # From omp.h.

_library = ctypes.CDLL(None) if sys.platform == "linux" else None
_parallel = getattr(_library, "GOMP_parallel", None)
_pause = getattr(_library, "omp_pause_resource_all", None)
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

if _pause is not None:
    # A forked child would wait for ever for its parent's team. Each now starts a new one.
    os.register_at_fork(before=partial(_pause, SOFT_PAUSE))


def in_threads(
    work: Callable[[Int[np.ndarray, " share"]], Result], costs: Float[np.ndarray, " items"]
) -> list[Result]:
    """Call `work` on shares of the item indices that have about equal cost."""
    threads = min(torch.get_num_threads(), len(costs))
    if threads <= 1:
        return [work(np.arange(len(costs)))]
    shares = _divide(costs, threads)
    if _parallel is None:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, shares))
    results: list[Future[Result]] = [Future() for _ in shares]
    jobs = iter(list(zip(shares, results, strict=True)))

    def worker(_: object) -> None:
        for share, result in jobs:
            try:
                result.set_result(work(share))
            except BaseException as error:  # It cannot pass through C, so it is raised below.
                result.set_exception(error)

    # Torch's threads spin after each operation, and would fight any others for the cores, so they
    # do the work. The team keeps its usual size: resizing it would stop and start threads.
    _parallel(_Callback(worker), None, torch.get_num_threads(), 0)
    return [result.result(timeout=0) for result in results]


def _divide(costs: Float[np.ndarray, " items"], count: int) -> list[Int[np.ndarray, " share"]]:
    shares: list[list[int]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for item in np.argsort(-costs, kind="stable").tolist():
        lightest = loads.index(min(loads))
        shares[lightest].append(item)
        loads[lightest] += costs[item]
    return [np.array(share, dtype=np.int64) for share in shares]


@contextmanager
def flushing_subnormals() -> Iterator[None]:
    """Within this, torch's threads take floats too small to be normal as zero.

    Intel's processors are many times slower on those, and training makes ever more of them: in a
    confident model's gradients, and in the weights and moments of units that have died.
    """
    flushed = sys.float_info.min / 2 == 0
    _set_flushing(True)
    try:
        yield
    finally:
        _set_flushing(flushed)


def _set_flushing(on: bool) -> None:
    """Each thread has its own mode. Threads out of reach could inherit it, and keep it for good."""
    if torch.get_num_threads() == 1:
        torch.set_flush_denormal(on)
    elif _parallel is not None:
        _parallel(
            _Callback(lambda _: torch.set_flush_denormal(on)), None, torch.get_num_threads(), 0
        )


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Within this, torch's threads sleep between operations while other programs need the cores.

    Spinning is faster on a quiet machine, and several times slower on a busy one, where a thread
    spins on the core that its partner is waiting for. OpenMP reads its wait policy only as it
    loads, but it stops spinning whenever it has more threads than cores. So a watcher keeps a
    second, idle team while the machine is crowded. Torch's own team stays as it is, and with it
    every result.
    """
    threads, chosen = torch.get_num_threads(), {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & {*os.environ}
    if threads == 1 or chosen or _parallel is None or _pause is None:
        yield
        return
    cores, done = os.sched_getaffinity(0), threading.Event()

    def watch() -> None:
        for spare in _spare_cores(cores, done):
            if spare < threads - SLACK_CORES:
                _parallel(_Callback(lambda _: None), None, max(len(cores) - threads, 0) + 2, 0)
            else:
                _pause(SOFT_PAUSE)  # It ends the calling thread's team only.
        _pause(SOFT_PAUSE)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _spare_cores(cores: set[int], done: threading.Event) -> Iterator[float]:
    """For each interval until `done`, how many of the cores were idle or working for us."""

    def clocks() -> tuple[float, float]:
        times = psutil.cpu_times(percpu=True)
        idle = sum(each.idle + each.iowait for core, each in enumerate(times) if core in cores)
        return idle + time.process_time(), time.perf_counter()

    after = clocks()
    while not done.wait(WATCH_SECONDS):
        before, after = after, clocks()
        yield (after[0] - before[0]) / (after[1] - before[1])
