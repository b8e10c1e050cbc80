"""The pretrained paraphraser beside the bag model, with no template. Needs their data."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from transformers import pipeline

from benchmarks.language import DATA_VARIABLE
from benchmarks.timing import seconds
from experiments.paraphraser import BAG, OURS, sample


def run() -> Iterator[str]:
    if DATA_VARIABLE not in os.environ:
        yield f"paraphrasers: skipped; they need a data folder in {DATA_VARIABLE}"
        return
    sets, times = sample(Path(os.environ[DATA_VARIABLE]), "validation"), []
    for folder in OURS, BAG:
        model, taken = pipeline("paraphrase", model=str(folder)), {}
        with warnings.catch_warnings(action="ignore"):
            model("Tom left today.")
            for name, texts in sets.items():
                taken[name] = seconds(lambda model=model, texts=texts: model(texts), 1, warm_up=0)
        times.append(sum(taken.values()))
        speeds = ", ".join(f"{name} {len(sets[name]) / own:.1f}" for name, own in taken.items())
        yield f"{folder.name}, sentences a second: {speeds}"
    yield f"sentences a second over the bag model's: {times[1] / times[0]:.1f}"
