"""Spreading a batch over torch's thread count.

The kernels release the GIL, so plain threads serve. Unlike numba's own pools they are safe both
in a forked process and under a threaded server.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
import torch
from jaxtyping import Float, Int

Result = TypeVar("Result")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a fork inherits the parent's pool without its threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="chart")


def in_threads(
    work: Callable[[Int[np.ndarray, " share"]], Result], costs: Float[np.ndarray, " items"]
) -> list[Result]:
    """Call `work` on shares of the item indices that have about equal cost."""
    threads = max(1, min(torch.get_num_threads(), len(costs)))
    if threads == 1:
        return [work(np.arange(len(costs)))]
    shares: list[list[int]] = [[] for _ in range(threads)]
    loads = [0.0] * threads
    for item in np.argsort(-costs, kind="stable").tolist():
        lightest = loads.index(min(loads))
        shares[lightest].append(item)
        loads[lightest] += costs[item]
    own, *rest = (np.array(share, dtype=np.int64) for share in shares)
    others = [_pool(os.getpid()).submit(work, share) for share in rest]
    return [work(own), *(other.result() for other in others)]
