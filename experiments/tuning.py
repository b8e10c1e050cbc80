"""How the baselines' settings were picked: by validation BLEU, on seed 1.

python -m experiments.tuning --data-dir DATA
"""

from pathlib import Path

from experiments.runs import Rows, Study, main, results_of

KEYS = "model.hidden_size", "model.dropout", "model.label_smoothing", "keep"
SMALL_DATA_GRID = [
    (256, 0.4, 0.0, "best"),
    (128, 0.3, 0.0, "last"),
    (128, 0.5, 0.1, "last"),
    (256, 0.5, 0.1, "last"),
    (128, 0.6, 0.2, "last"),
    (64, 0.4, 0.1, "last"),
]
LARGER_DATA_GRID = [(128, 0.3, 0.1, "last"), (128, 0.5, 0.1, "last"), (256, 0.5, 0.1, "last")]
GRIDS = {
    "styleptb-aem-copy-lstm": SMALL_DATA_GRID,
    "styleptb-vem-copy-lstm": SMALL_DATA_GRID,
    "styleptb-atp-copy-lstm": LARGER_DATA_GRID,
    "en-fr-lstm": LARGER_DATA_GRID,
    "en-fr-transformer": [(128, 0.1, 0.1, "last"), (128, 0.3, 0.1, "last")],
}


def baselines(study: Study) -> Rows:
    yield ["Recipe", *KEYS, "Validation BLEU-4", "CPU s"]
    for recipe, grid in GRIDS.items():
        for values in grid:
            cells = list(map(str, values))
            settings = dict(zip(KEYS, values, strict=True))
            found = results_of(study.run(f"baselines/{recipe}", "-".join(["", *cells]), **settings))
            bleu, seconds = found["validation"]["bleu"], found["cpu_seconds"]
            yield [recipe, *cells, f"{bleu:.1f}", f"{seconds:.0f}"]


if __name__ == "__main__":
    main(__doc__, Path("runs/tuning"), [baselines])
