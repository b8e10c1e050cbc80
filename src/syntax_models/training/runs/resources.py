"""A run's time and memory: measuring both, and the allocator setting that saves some time."""

import ctypes
import platform
import sys
import time
from pathlib import Path

import psutil
from accelerate.utils import gather_object

from syntax_models.training.runs.checkpoints import TrainingState


class CostMeter:
    """Adds up a run's time and memory, over its processes and across resumptions."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def charge(self, state: TrainingState) -> None:
        """Add the cost since the last call. Every process must call this together."""
        wall, cpu = time.perf_counter(), time.process_time()
        costs = gather_object([(cpu - self._cpu, peak_memory_mb())])
        state.training_seconds += wall - self._wall
        state.cpu_seconds += sum(seconds for seconds, _ in costs)
        state.peak_memory_mb = max(state.peak_memory_mb, *(memory for _, memory in costs))
        self._wall, self._cpu = wall, cpu


def peak_memory_mb() -> float:
    """The most resident memory that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # There, getrusage reports the parent's peak if that is higher.
        status = Path("/proc/self/status").read_bytes()
        return int(status.partition(b"VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def keep_freed_memory() -> None:
    """Have glibc reuse a step's buffers. By default it returns them, and faults them in again.

    This changes the whole process for good, so only a program's own entry point may call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
