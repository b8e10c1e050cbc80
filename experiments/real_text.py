"""`qcfg/pairs` beside an LSTM and t5-small, on files as they come. Finished runs are reused.

python -m experiments.real_text --data-dir data [accuracy] [trust] [folds]
"""

import random
from pathlib import Path
from statistics import fmean

from experiments.runs import SEEDS, Rows, Study, main, results_of
from syntax_models.data.pairs import read_pairs
from syntax_models.evaluation.pairs import evaluate_pairs

FOLDS = 4
SETS = {
    "GeoQuery standard": "geoquery/standard",
    "GeoQuery as written": "geoquery/as_written",
    "GeoQuery template": "geoquery/template",
    "GeoQuery length": "geoquery/length",
    "SNIPS": "snips",
    "French pronunciation": "sigmorphon/g2p_french",
    "German inflection": "sigmorphon/inflection_german",
}
FEATURES = {"sigmorphon/inflection_german": ["3"]}
WITHOUT = {
    "Everything": {},
    "No pretrained encoder": {"model.pretrained_encoder": None},
    "One expert": {"model.experts": 1},
    "No reverse expert": {"generation.reverse_weight": 0.0},
    "No tally": {"model.tally": False},
    "No habits": {"generation.habit_weight": 0.0},
    "No recombination": {"model.recombination": 0.0},
}


def _run(study: Study, recipe: str, folder: str, seed: int) -> Path:
    files = {
        f"data.{split}_file": str(study.data_dir / folder / f"{split}.tsv")
        for split in ("train", "validation", "test")
    }
    columns = {"tokenizer.feature_columns": FEATURES.get(folder, [])}
    return study.run(recipe, f"-{Path(folder).name}-{seed}", seed=seed, **files, **columns)


def accuracy(study: Study) -> Rows:
    yield ["Data", "QCFG", "Mean", "CPU s", "MB", "LSTM", "CPU s", "t5-small", "CPU s"]
    for title, folder in SETS.items():
        ours = [results_of(_run(study, "qcfg/pairs", folder, seed)) for seed in SEEDS]
        scores = [100 * run["test"]["exact_match"] for run in ours]
        row = [title, ", ".join(f"{score:.1f}" for score in scores), f"**{fmean(scores):.1f}**"]
        row += [
            f"{max(run[key] for run in ours):,.0f}" for key in ("cpu_seconds", "peak_memory_mb")
        ]
        for recipe in "baselines/pairs-lstm", "baselines/pairs-pretrained":
            run = results_of(_run(study, recipe, folder, 1))
            row += [f"{100 * run['test']['exact_match']:.1f}", f"{run['cpu_seconds']:,.0f}"]
        yield row


def trust(study: Study) -> Rows:
    keys = "calibration_error", "surer_half", "well_formed"
    yield ["Data", "Calibration error", "Surer half right", "Well formed"]
    for title, folder in SETS.items():
        pairs = read_pairs(
            study.data_dir / folder / "test.tsv", feature_columns=FEATURES.get(folder, ())
        )
        runs = [
            study.score(
                _run(study, "qcfg/pairs", folder, seed),
                "trust",
                lambda model, tokenizer, pairs=pairs: evaluate_pairs(
                    model, tokenizer, pairs
                ).trust(),
            )
            for seed in SEEDS
        ]
        yield [title, *(", ".join(f"{run[key]:.3f}" for run in runs) for key in keys)]


def folds(study: Study) -> Rows:
    """What each part gives on GeoQuery, by cross-validation that reads no test file."""
    folder = study.data_dir / SETS["GeoQuery standard"]
    pairs = [*read_pairs(folder / "train.tsv"), *read_pairs(folder / "validation.tsv")]
    random.Random(0).shuffle(pairs)
    files = []
    for fold in range(FOLDS):
        parts = {"train": [p for n, p in enumerate(pairs) if n % FOLDS != fold]}
        files.append({})
        for split, own in (parts | {"validation": pairs[fold::FOLDS]}).items():
            path = study.runs / f"fold-{fold}-{split}.tsv"
            path.write_text("".join(f"{p.source}\t{p.target}\n" for p in own), encoding="utf-8")
            files[-1][f"data.{split}_file"] = str(path)
    yield ["Model", "Exact match by fold", "Mean"]
    for number, (title, settings) in enumerate(WITHOUT.items()):
        runs = (
            study.run("qcfg/pairs", f"-fold-{fold}-{number}", **own, **settings)
            for fold, own in enumerate(files)
        )
        scores = [100 * results_of(run)["validation"]["exact_match"] for run in runs]
        yield [title, ", ".join(f"{score:.1f}" for score in scores), f"{fmean(scores):.1f}"]


if __name__ == "__main__":
    main(__doc__, Path("runs/real-text"), [accuracy, trust, folds])
