"""The log, mirrored to TensorBoard through Accelerate's tracker."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from accelerate.tracking import TensorBoardTracker
from accelerate.utils import is_tensorboard_available

from syntax_models.errors import InputError
from syntax_models.training.curves import scalars
from syntax_models.training.recipe import Recipe
from syntax_models.training.run_folder import TENSORBOARD, RunFolder


class Tracker:
    """Writes each record to the folder's log, and to the tracker that the recipe names."""

    def __init__(self, recipe: Recipe, folder: RunFolder, is_main_process: bool) -> None:
        if recipe.log_with is not None and not is_tensorboard_available():
            raise InputError(
                "log_with: tensorboard needs TensorBoard: in this package's repository, "
                'run pip install ".[tensorboard]"'
            )
        self._folder, self._mirror = folder, None
        if recipe.log_with is not None and is_main_process:
            self._mirror = TensorBoardTracker(TENSORBOARD, folder.path)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start from the log as it stands, so that steps taken twice are shown once."""
        if self._mirror is None:
            yield
            return
        with self._folder.explaining_failure():
            self._folder.clear_events()
            self._mirror.start()
        try:
            for record in self._folder.read_log():
                self._send(record)
            yield
        finally:
            with suppress(OSError):  # Each record was flushed, and any failure told, as it came.
                self._mirror.finish()

    def log(self, record: dict[str, Any]) -> int:
        """Returns the log's size in bytes."""
        size = self._folder.log(record)
        self._send(record)
        return size

    def _send(self, record: Mapping[str, Any]) -> None:
        if self._mirror is not None:
            with self._folder.explaining_failure():
                self._mirror.log(scalars(record), step=record["step"])
