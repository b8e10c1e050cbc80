"""Clocks, and the machine's own yardstick."""

import statistics
import time
from collections.abc import Callable

import torch


def seconds(work: Callable[[], object], repeats: int, warm_up: int = 1) -> float:
    """The median time of a call."""
    for _ in range(warm_up):
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def matmul_gflops(size: int = 2048) -> float:
    """What a large float32 matrix product reaches here, on torch's threads."""
    first, second = torch.randn(2, size, size)
    return 2 * size**3 / seconds(lambda: first @ second, 9, warm_up=2) / 1e9
