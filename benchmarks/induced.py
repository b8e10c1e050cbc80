"""COGS's longest source, by induced rules and by t5-small. Needs its data.

The models are those of `experiments.cogs`, in runs/cogs. Any that is missing is trained first.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from transformers import pipeline

from benchmarks.language import DATA_VARIABLE
from benchmarks.timing import seconds
from experiments import cogs
from experiments.runs import Study
from syntax_models.pipelines.batches import best_text
from syntax_models.training.runs.resources import peak_memory_mb


def _answer(folder: Path, source: str) -> tuple[float, float, str]:
    model = pipeline("transduction", model=str(folder))
    output = best_text(model(source))
    return seconds(lambda: model(source), 9, warm_up=0), peak_memory_mb(), output


def run() -> Iterator[str]:
    if DATA_VARIABLE not in os.environ:
        yield f"induced rules: skipped, since {DATA_VARIABLE} names no data folder"
        return
    study, times = Study(Path(os.environ[DATA_VARIABLE]), cogs.RUNS), []
    pair = max(cogs.reported(study), key=lambda pair: len(pair.source.split()))
    for name in "Seed 1", "t5-small":
        # A process for each, so that the peak memory is its own.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            taken, peak, output = pool.submit(_answer, cogs.run(study, name), pair.source).result()
        times.append(taken)
        yield (
            f"{name}: {len(pair.source.split())} words in {taken:.3f} s, peak {peak:,.0f} MB; "
            f"{'right' if output == pair.target else 'wrong'}, in {len(output.split())} words"
        )
    yield f"time over t5-small's: {times[0] / times[1]:.2f}"
