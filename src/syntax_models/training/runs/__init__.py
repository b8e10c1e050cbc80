"""A run's folder: whose it is, whether it may be resumed, and writes that are all or nothing."""

import json
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import CARD, is_someone_elses
from syntax_models.output import to_json

FORMAT = "syntax-models-run"
FORMAT_VERSION = 1

RUN = "run.json"
RECIPE = "recipe.yaml"
LOG = "log.jsonl"
CHECKPOINT = "checkpoint.safetensors"
RESULTS = "results.json"
CONFIG = "config.json"
CURVES = "curves.svg"
TENSORBOARD = "tensorboard"
_LOCK = ".lock"
_STAGING = ".partial"


class RunFolder:
    """Only the main process writes here. `results.json` comes last, and marks a finished run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / _LOCK)

    def saved_run(self) -> dict[str, Any] | None:
        """What `run.json` holds, if the run has a checkpoint or has finished."""
        started = any((self.path / name).exists() for name in (CHECKPOINT, RESULTS))
        return self._read_run() if started else None

    def open(self, run: dict[str, Any], overwrite: bool, check: Callable[[Any], None]) -> bool:
        """Claim the folder for `run`. True if it resumes one, which `check` may refuse."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: the output folder is a file")
        if not overwrite:
            self._earlier_run()  # Refuse before leaving a lock file among someone's own files.
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another run is training in this folder") from None

        earlier = None if overwrite else self._earlier_run()
        resuming = earlier is not None and (self.path / CHECKPOINT).exists()
        if resuming:
            check(earlier)
        else:
            card = [] if is_someone_elses(self.path / CARD) else [CARD]
            for name in (CHECKPOINT, CONFIG, LOG, CURVES, *card, RESULTS):
                (self.path / name).unlink(missing_ok=True)
            self.clear_events()
        self.write_json(RUN, {"format": FORMAT, "format_version": FORMAT_VERSION} | run)
        self.write(RECIPE, yaml.safe_dump(run["recipe"], sort_keys=False, allow_unicode=True))
        return resuming

    def read_finished(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What `run.json` and `results.json` hold."""
        run, results = self._read_run(), self._read_json(RESULTS)
        if run is None:
            raise InputError(f"{self.path}: is not the folder of a training run")
        if not (self.path / RESULTS).exists():
            raise InputError(f"{self.path}: this run has not finished; `train` resumes it")
        if results.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{self.path / RESULTS}: is damaged, or is not a run's results")
        return run, results

    def close(self) -> None:
        self._lock.release()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A scratch folder whose files move into the run's folder once all are on the disk."""
        staging = self.path / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with self.explaining_failure():
                staging.mkdir()
                yield staging
                # Without its config a folder does not load, so half a model never does.
                files = sorted(staging.iterdir(), key=lambda file: file.name == CONFIG)
                for file in files:
                    # safetensors makes its files private, whatever the user's umask says.
                    file.chmod(staging.stat().st_mode & 0o666)
                    with file.open("rb+") as handle:
                        os.fsync(handle.fileno())
                for file in files:
                    file.replace(self.path / file.name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def write(self, name: str, text: str) -> None:
        with self.writing() as staging:
            (staging / name).write_text(text, encoding="utf-8")

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self.write(name, to_json(content, ensure_ascii=True, indent=2) + "\n")

    def log(self, record: dict[str, Any]) -> int:
        """Add a line to the log, and return the log's size in bytes."""
        with self.explaining_failure(), (self.path / LOG).open("ab") as file:
            file.write(to_json(record, ensure_ascii=True).encode() + b"\n")
            return file.tell()

    def read_log(self) -> list[dict[str, Any]]:
        """The log's records. A line that a crash or an editor has spoilt is passed over."""
        log, records = self.path / LOG, []
        for line in log.read_bytes().splitlines() if log.exists() else []:
            with suppress(ValueError):
                records.append(json.loads(line))
        return records

    def clear_events(self) -> None:
        for file in (self.path / TENSORBOARD).glob("events.out.tfevents.*"):
            file.unlink()

    def rewind_log(self, size: int) -> None:
        """Drop the lines after a checkpoint, since their steps are about to be taken again."""
        log = self.path / LOG
        if log.exists() and log.stat().st_size > size:
            os.truncate(log, size)

    def finish(self, results: dict[str, Any], card: str) -> dict[str, Any]:
        if is_someone_elses(self.path / CARD):
            warnings.warn(f"{self.path / CARD} is yours, so no card replaces it", stacklevel=2)
        else:
            self.write(CARD, card)
        results = {"format_version": FORMAT_VERSION} | results
        self.write_json(RESULTS, results)
        (self.path / CHECKPOINT).unlink(missing_ok=True)
        return results

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # The tokenizers library reports a failed write as a bare Exception.
            if not (isinstance(error, OSError | SafetensorError) or "(os error " in str(error)):
                raise
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"{self.path}: cannot write here: {cause}. "
                "Once that is mended, the same command carries on from the last checkpoint"
            ) from None

    def _earlier_run(self) -> dict[str, Any] | None:
        """The unfinished run in the folder, or None if it is empty. Anything else is refused."""
        if not any(not file.name.startswith(".") for file in self.path.glob("*")):
            return None
        advice = "choose another --output-dir, or pass --overwrite"
        run = self._read_run()
        if run is None:
            raise InputError(f"{self.path}: holds files that are not a training run's; {advice}")
        if (self.path / RESULTS).exists():
            raise InputError(f"{self.path}: holds a finished run; {advice}")
        return run

    def _read_run(self) -> dict[str, Any] | None:
        run = self._read_json(RUN)
        if run.get("format") != FORMAT:
            return None
        if run.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{self.path / RUN}: this run has format version {run.get('format_version')}, and "
                f"this release reads version {FORMAT_VERSION}; upgrade syntax-models"
            )
        return run if all(isinstance(run.get(key), dict) for key in ("recipe", "data")) else None

    def _read_json(self, name: str) -> dict[str, Any]:
        """Empty if the file is missing or is no JSON object."""
        try:
            content = json.loads((self.path / name).read_text(encoding="utf-8"))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}
        return content if isinstance(content, dict) else {}


def seed_folder(output_dir: str | Path, seed: int) -> Path:
    return Path(output_dir, f"seed-{seed}").expanduser()


def run_folders(folder: Path) -> list[Path]:
    """The runs that `--seeds` left in a folder, by seed; or else the folder itself."""
    runs = [run.parent for run in folder.glob(f"seed-*/{RUN}")]
    if not runs or (folder / RUN).exists():
        return [folder]
    return sorted(runs, key=lambda run: (len(run.name), run.name))
