"""The QCFG's paper recipes at their real size. It takes hours on a CPU.

python -m experiments.paper --data-dir DATA [scan language]
"""

from pathlib import Path
from typing import Any

from experiments.language import daxy_lines
from experiments.runs import Rows, Study, main, results_of

# By recipe: the best validation perplexity in the author's logs and, on SCAN, the paper's accuracy.
SCAN = {"scan-simple": (1.01, 96.9), "scan-jump": (1.01, 96.8)}
LANGUAGE = {"styleptb-atp": 2.06, "styleptb-aem": 7.45, "en-fr": 6.37, "en-fr-plain": 6.37}
# Seed 1 is behind the author on translation, so a second shows how much the seed matters.
SECOND_SEED = "en-fr-plain"
HEADER = ["Recipe", "Seed", "Validation perplexity", "The author's", "Examples seen", "CPU minutes"]


def _cells(name: str, results: dict[str, Any], authors: float) -> list[str]:
    return [
        f"`{name}-paper`",
        str(results["seed"]),
        f"{results['validation']['perplexity']:.2f}",
        f"{authors:.2f}",
        f"{results['examples_seen']:,}",
        f"{results['cpu_seconds'] / 60:.0f}",
    ]


def scan(study: Study) -> Rows:
    yield [*HEADER, "Test accuracy", "The paper's"]
    for name, (perplexity, accuracy) in SCAN.items():
        results = results_of(study.run(f"qcfg/{name}-paper"))
        ours = 100 * results["test"]["exact_match"]
        yield [*_cells(name, results, perplexity), f"{ours:.1f}", f"{accuracy:.1f}"]


def language(study: Study) -> Rows:
    yield [*HEADER, "Test BLEU-4", "*Daxy* lines right, of 8"]
    for name, perplexity in LANGUAGE.items():
        folders = [study.run(f"qcfg/{name}-paper")]
        if name == SECOND_SEED:
            folders.append(study.run(f"qcfg/{name}-paper", "-seed-2", seed=2))
        for folder in folders:
            results = results_of(folder)
            daxy = daxy_lines(study, folder) if name.startswith("en-fr") else ""
            yield [*_cells(name, results, perplexity), f"{results['test']['bleu']:.1f}", daxy]


if __name__ == "__main__":
    main(__doc__, Path("runs/paper"), [scan, language])
