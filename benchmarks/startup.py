"""How long commands take to start, and what a busy core beside one costs. Each is a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

REPEATS = 3
PYTHON = sys.executable
COMMAND = PYTHON, "-m", "syntax_models"
PREDICT = "predict", str(Path(__file__).parents[1] / "model_cards/qcfg-scan"), "jump twice"
RECIPE = "qcfg/scan-simple"
FROM_PYTHON = """
import sys, torch, syntax_models
if "--threads=1" in sys.argv:
    torch.set_num_threads(1)
syntax_models.train(*sys.argv[1:3], overwrite=True)
"""


def _seconds(*command: str, cache: str, status: int = 0) -> float:
    """With numba's cache in `cache`, and OpenMP's own defaults."""
    given = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_", "MKL_"))}
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, env=given | {"NUMBA_CACHE_DIR": cache})
    if done.returncode != status:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr.decode()}")
    return time.perf_counter() - start


def starting(repeats: int = REPEATS) -> Iterator[str]:
    rounds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            bare = _seconds(PYTHON, "-c", "from transformers import pipeline", cache=cache)
            times = {
                "from transformers import pipeline": bare,
                "--help": _seconds(*COMMAND, "--help", cache=cache),
                "recipes": _seconds(*COMMAND, "recipes", cache=cache),
                "a mistyped flag": _seconds(*COMMAND, "predict", "--hlep", cache=cache, status=2),
                "the first predict": _seconds(*COMMAND, *PREDICT, cache=cache),
                "a later predict": _seconds(*COMMAND, *PREDICT, cache=cache),
            }
        rounds.append({name: (taken, taken / bare) for name, taken in times.items()})
    for name in rounds[0]:
        taken, ratio = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        yield f"start-up, {name}: {taken:.2f} s, {ratio:.2f} times the bare import"


def beside_a_busy_core(cache: str, folder: str) -> Iterator[str]:
    ways = {
        "the command": (*COMMAND, "train", RECIPE, "--overwrite", "--output-dir", folder),
        "train()": (PYTHON, "-c", FROM_PYTHON, RECIPE, folder),
    }
    _seconds(*ways["the command"], cache=cache)  # Compiles the charts.
    for name, way in ways.items():
        with subprocess.Popen([PYTHON, "-c", "while True: pass"]) as busy:
            try:
                one, taken = _seconds(*way, "--threads=1", cache=cache), _seconds(*way, cache=cache)
            finally:
                busy.kill()
        yield (
            f"{RECIPE} beside a busy core, {name}: {taken:.1f} s, "
            f"{taken / one:.2f} times as long as with one thread"
        )


def run() -> Iterator[str]:
    yield from starting()
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        yield from beside_a_busy_core(cache, folder)
