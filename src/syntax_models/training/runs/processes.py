"""Keeping a run's processes in step: what only the main one may do or say, and Ctrl-C."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list

from syntax_models.errors import InputError
from syntax_models.output import progress_bar

Result = TypeVar("Result")

SECONDS_BETWEEN_LINES = 15


class Processes(Accelerator):
    """The one process of a run, or the several that a launcher started."""

    def __init__(self) -> None:
        super().__init__(
            # Without this, several CPU processes would each train alone.
            cpu=not torch.cuda.is_available(),
            kwargs_handlers=[
                DistributedDataParallelKwargs(find_unused_parameters=True),
                # The others wait while the main process evaluates, which can outlast the default.
                InitProcessGroupKwargs(timeout=timedelta(days=1)),
            ],
        )

    def on_main(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do `work` in the main process alone, and give every process its result or its refusal."""
        if self.num_processes == 1:
            return work(*arguments)
        outcome: list[Any] = [None, None]
        if self.is_main_process:
            try:
                outcome[0] = work(*arguments)
            except InputError as error:
                outcome[1] = str(error)
        result, refusal = broadcast_object_list(outcome)
        if refusal is not None:
            raise InputError(refusal)
        return result

    def say(self, message: str) -> None:
        if self.is_main_process:
            print(message, file=sys.stderr, flush=True)

    @contextmanager
    def bar(self, title: str) -> Iterator[Callable[..., None]]:
        """A `progress_bar` on a terminal, and elsewhere a line now and then."""
        last_line = time.monotonic()

        def print_line(fraction: float, detail: str = "") -> None:
            nonlocal last_line
            if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                self.say(f"{title} {fraction:.0%} {detail}".rstrip())

        if self.is_main_process and sys.stderr.isatty():
            with progress_bar(title) as update:
                yield update
        else:
            yield print_line

    @contextmanager
    def deferred_interrupt(self) -> Iterator[Callable[[], bool]]:
        """Hold back the first Ctrl-C. Yields a function that says if any process has had one."""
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
            if self.num_processes == 1:
                signal.signal(signal.SIGINT, signal.default_int_handler)

        def check() -> bool:
            if self.num_processes == 1:
                return interrupted
            if interrupted:
                self.set_trigger()
            return self.check_trigger()

        if ours:
            signal.signal(signal.SIGINT, remember)
        try:
            yield check
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
