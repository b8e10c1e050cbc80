"""The runs and tables of docs/generalisation.md.

python -m experiments.scan --data-dir DATA [seeds languages options penalty baselines paper]
"""

import json
from pathlib import Path
from statistics import median
from typing import Any

from experiments.runs import Rows, Study, main, results_of
from syntax_models.data.named import load_split

SPLITS = [f"scan-{name}" for name in ("simple", "jump", "around-right", "length", "mcd1", "mcd2")]
SEEDS = range(1, 6)
# Each row takes one thing away from a single attempt of the recipe.
OPTIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "parser": {"model.parser": "pcfg", "model.parser_hidden_size": 64},
    "encoder": {
        "model.encoder": "tree_lstm",
        "model.borrow_syntax": False,
        "model.syntax_penalty": 0,
    },
    "rule_constraint": {
        "model.rule_constraint": "descendants",
        "model.preterminals": 1,
        "model.residual_blocks": 1,
        "model.path_scores": True,
    },
    "syntax_penalty": {"model.syntax_penalty": 0},
    "borrow_syntax": {"model.borrow_syntax": False},
    "lexicon_prior": {"model.lexicon_prior": False},
    "short_first": {"short_first": 0},
}
OPTION_SPLITS = [*SPLITS[1:4], "scan-mcd2", "drawing", "arithmetic"]
OPTION_TEST_LINES = 500


def _percent(folder: Path) -> float:
    return 100 * results_of(folder)["test"]["exact_match"]


def _by_seed(study: Study, names: list[str]) -> Rows:
    yield ["Data", *(f"Seed {seed}" for seed in SEEDS), "Median", "Examples seen", "CPU s"]
    for name in names:
        folders = [
            study.run("qcfg/compositional", f"-{name}-{seed}", seed=seed, **{"data.name": name})
            for seed in SEEDS
        ]
        scores = list(map(_percent, folders))
        seen, cpu = (
            [results_of(f)[key] for f in folders] for key in ("examples_seen", "cpu_seconds")
        )
        cells = [f"{score:.2f}" for score in (*scores, median(scores))]
        yield [name, *cells, f"{min(seen):,} to {max(seen):,}", f"{min(cpu):.0f} to {max(cpu):.0f}"]


def seeds(study: Study) -> Rows:
    return _by_seed(study, SPLITS)


def languages(study: Study) -> Rows:
    return _by_seed(study, ["drawing", "arithmetic"])


def _pair_file(study: Study, name: str, split: str, lines: int | None = None) -> Path:
    """A split as a file; with `lines`, that many spread evenly over it."""
    pairs = load_split(name, split, study.data_dir) or []
    pairs = pairs if lines is None else [pairs[len(pairs) * n // lines] for n in range(lines)]
    path = study.runs / f"{name}.{split}.jsonl"
    rows = (json.dumps({"source": pair.source, "target": pair.target}) for pair in pairs)
    path.write_text("\n".join(rows), encoding="utf-8")
    return path


def options(study: Study) -> Rows:
    yield ["Without", *OPTION_SPLITS]
    files = {name: _pair_file(study, name, "test", OPTION_TEST_LINES) for name in OPTION_SPLITS}
    for title, changes in OPTIONS.items():
        scores = []
        for name, file in files.items():
            settings = {"data.name": name, "data.test_file": file, "attempts": 1} | changes
            scores.append(
                _percent(study.run("qcfg/compositional", f"-{name}-no-{title}", **settings))
            )
        yield [title, *(f"{score:.1f}" for score in scores)]


def penalty(study: Study) -> Rows:
    """The one option that `options` shows no use for."""
    name = "scan-mcd1"
    file = _pair_file(study, name, "test", OPTION_TEST_LINES)
    settings = {"data.name": name, "data.test_file": file} | OPTIONS["syntax_penalty"]
    folders = [
        study.run("qcfg/compositional", f"-{name}-no-penalty-{seed}", seed=seed, **settings)
        for seed in SEEDS
    ]
    yield ["Without syntax_penalty", *(f"Seed {seed}" for seed in SEEDS)]
    yield [name, *(f"{_percent(folder):.1f}" for folder in folders)]


def baselines(study: Study) -> Rows:
    yield ["Model", *SPLITS]
    for model in ("lstm", "transformer"):
        recipe = f"baselines/scan-simple-{model}"
        folders = [study.run(recipe, f"-on-{name}", **{"data.name": name}) for name in SPLITS]
        yield [model, *(f"{_percent(folder):.1f}" for folder in folders)]


def paper(study: Study) -> Rows:
    """The paper's rule: keep the checkpoint with the best perplexity on simple's TEST file."""
    seen = _pair_file(study, "scan-simple", "test", OPTION_TEST_LINES)
    settings = {"data.validation_file": seen, "max_examples": 20_000, "validate_every": 500}
    folder = study.run("qcfg/scan-length-paper", **settings)

    results = results_of(folder)
    yield ["Split", "Exact match", "Perplexity on the chosen-on lines", "Examples seen", "CPU s"]
    yield [
        "scan-length",
        f"{_percent(folder):.1f}",
        f"{results['validation']['perplexity']:.3f}",
        f"{results['examples_seen']:,}",
        f"{results['cpu_seconds']:.0f}",
    ]


if __name__ == "__main__":
    main(__doc__, Path("runs/scan"), [seeds, languages, options, penalty, baselines, paper])
