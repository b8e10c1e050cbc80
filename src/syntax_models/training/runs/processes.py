"""Keeping a run's processes in step: work that only one may do, and Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from syntax_models.errors import InputError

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
