"""Keeping a run's processes in step: what only the main one may do or say, and stopping."""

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
from accelerate.state import is_initialized
from accelerate.utils import broadcast_object_list

from syntax_models.errors import InputError
from syntax_models.output import progress_bar

Result = TypeVar("Result")

SECONDS_BETWEEN_LINES = 15
CPU = torch.device("cpu")
# The signals that stop a run, with the handlers that Python starts with.
_STOPS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Processes(Accelerator):
    """The one process of a run, or the several that a launcher started."""

    def __init__(self, device: torch.device = CPU) -> None:
        self._chosen = device
        super().__init__(
            # Without this, several CPU processes would each train alone. Accelerate keeps the
            # first answer for the life of the process, and refuses a later change.
            cpu=device.type != "cuda" and not is_initialized(),
            kwargs_handlers=[
                DistributedDataParallelKwargs(find_unused_parameters=True),
                # The others wait while the main process evaluates, which can outlast the default.
                InitProcessGroupKwargs(timeout=timedelta(days=1)),
            ],
        )

    @property
    def device(self) -> torch.device:
        """Of several processes, each has its own."""
        return self._chosen if self.num_processes == 1 else super().device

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
    def deferred_stop(self) -> Iterator[Callable[[], BaseException | None]]:
        """Hold back Ctrl-C and SIGTERM. Yields a function that gives what to raise, if anything."""
        stop: BaseException | None = None
        # Only the main thread may set a handler, and a program's own handler is left in place.
        is_main = threading.current_thread() is threading.main_thread()
        ours = {n: usual for n, usual in _STOPS.items() if is_main and signal.getsignal(n) is usual}

        def remember(number: int, _: Any) -> None:
            nonlocal stop
            # SIGTERM is meant to end the process, with the status that a shell gives it.
            stop = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
            # A launcher passes the terminal's signal on, so each of several processes gets two.
            if number == signal.SIGINT and self.num_processes == 1:
                signal.signal(number, signal.default_int_handler)

        def check() -> BaseException | None:
            if self.num_processes == 1:
                return stop
            if stop:
                self.set_trigger()
            return (stop or KeyboardInterrupt()) if self.check_trigger() else None

        for number in ours:
            signal.signal(number, remember)
        try:
            yield check
            if late := check():  # It came while the last step was being saved.
                raise late
        finally:
            for number, usual in ours.items():
                signal.signal(number, usual)
