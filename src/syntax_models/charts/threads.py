"""Spreading a batch over torch's threads. The kernels release the GIL while they run."""

import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from jaxtyping import Float, Int

Result = TypeVar("Result")

# After each operation, torch's OpenMP threads spin for some milliseconds, and any other thread
# would fight them for the cores. So where they can be reached, they do the work themselves.
_openmp = getattr(ctypes.CDLL(None), "GOMP_parallel", None) if sys.platform == "linux" else None
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def in_threads(
    work: Callable[[Int[np.ndarray, " share"]], Result], costs: Float[np.ndarray, " items"]
) -> list[Result]:
    """Call `work` on shares of the item indices that have about equal cost."""
    threads = min(torch.get_num_threads(), len(costs))
    if threads <= 1:
        return [work(np.arange(len(costs)))]
    shares = _divide(costs, threads)
    if _openmp is None:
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

    # The team keeps its usual size: resizing it would stop and start threads.
    _openmp(_Callback(worker), None, torch.get_num_threads(), 0)
    return [result.result(timeout=0) for result in results]


def _divide(costs: Float[np.ndarray, " items"], count: int) -> list[Int[np.ndarray, " share"]]:
    shares: list[list[int]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for item in np.argsort(-costs, kind="stable").tolist():
        lightest = loads.index(min(loads))
        shares[lightest].append(item)
        loads[lightest] += costs[item]
    return [np.array(share, dtype=np.int64) for share in shares]
