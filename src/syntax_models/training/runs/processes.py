"""The processes of a run: work that only one may do, Ctrl-C, and what they cost."""

import ctypes
import platform
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import psutil
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather_object

from syntax_models.errors import InputError
from syntax_models.training.runs.checkpoints import TrainingState

Result = TypeVar("Result")


def on_main(accelerator: Accelerator, work: Callable[[], Result]) -> Result:
    """Do `work` in the main process alone, and give every process its result or its refusal."""
    if accelerator.num_processes == 1:
        return work()
    outcome: list[Any] = [None, None]
    if accelerator.is_main_process:
        try:
            outcome[0] = work()
        except InputError as error:
            outcome[1] = str(error)
    result, refusal = broadcast_object_list(outcome)
    if refusal is not None:
        raise InputError(refusal)
    return result


@contextmanager
def deferred_interrupt(accelerator: Accelerator) -> Iterator[Callable[[], bool]]:
    """Hold back the first Ctrl-C. Yields a function that says whether any process has had one."""
    interrupted = False
    # Only the main thread may set a handler, and a program's own handler is left in place.
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )

    def remember(*_: Any) -> None:
        nonlocal interrupted
        interrupted = True
        # A launcher passes the terminal's signal on, so each of several processes gets two.
        if accelerator.num_processes == 1:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def check() -> bool:
        if accelerator.num_processes == 1:
            return interrupted
        if interrupted:
            accelerator.set_trigger()
        return accelerator.check_trigger()

    if ours:
        signal.signal(signal.SIGINT, remember)
    try:
        yield check
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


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
    """Have glibc reuse a step's buffers. By default it returns them, and faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
