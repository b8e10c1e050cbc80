"""The runs and tables of docs/sivae-results.md. Finished runs and scores are not made again.

python -m experiments.sivae --data-dir DATA [perplexity inputless pairs probe treebanks]
"""

from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any

from experiments.runs import SEEDS, Rows, Study, main, results_of
from syntax_models import SIVAETokenizer
from syntax_models.data.english.parser import Parser
from syntax_models.data.minimal_pairs import read_minimal_pairs
from syntax_models.data.named import SPLITS
from syntax_models.data.treebanks import load_treebank
from syntax_models.evaluation.minimal_pairs import evaluate_minimal_pairs
from syntax_models.evaluation.probe import probe_templates

MODELS = {
    "KN5": "baselines/kneser-ney",
    "LSTM": "baselines/lstm-language-model",
    "VAE": "baselines/vae",
    "SIVAE-c": "sivae/conditional",
    "SIVAE-i": "sivae/independent",
}
# A title, with its key in the results and its format. The first two are given for each seed.
COLUMNS = {
    "Reconstruction": ("reconstruction_perplexity", ",.1f"),
    "Weighted": ("importance_weighted_perplexity", ",.1f"),
    "ELBO": ("elbo_perplexity", ",.1f"),
    "Tree": ("tree_reconstruction_perplexity", ".2f"),
    "KL x": ("sentence_kl", ".1f"),
    "KL y": ("tree_kl", ".1f"),
    "MI": ("mutual_information", ".1f"),
    "Units": ("active_units", ".0f"),
    "CPU s": ("cpu_seconds", ".0f"),
}

TEMPLATE_RUN = {"model.syntax": "template"}
TREEBANK_RUN = {"epochs": 3}
# This concentration gives z_x about the KL that free bits give a Gaussian one.
SPHERICAL_RUN = {"model.latent": "von_mises_fisher", "model.concentration": 30}
# The free bits of the inputless VAE and of the inputless SIVAEs.
LOW_RATE, HIGH_RATE = {"model.free_bits": 0.25}, {"model.free_bits": 0.385}
UNCLIPPED = {"max_grad_norm": None}
INPUTLESS_CHANGES = {
    "low-rate": LOW_RATE,
    "unclipped": UNCLIPPED,
    "low-rate-unclipped": LOW_RATE | UNCLIPPED,
}


def figures(*folders: Path) -> list[str]:
    runs = [results | results["test"] for results in map(results_of, folders)]
    absent = () if "sentence_kl" in runs[0] else ("mutual_information", "active_units")
    cells = []
    for place, (key, form) in enumerate(COLUMNS.values()):
        values = [run[key] for run in runs if key in run and key not in absent]
        shown = values if place < 2 or not values else [fmean(values)]
        cells.append(", ".join(format(value, form) for value in shown))
    return cells


def seeds(study: Study, recipe: str, suffix: str = "", **settings: Any) -> list[Path]:
    """Kneser-Ney has no randomness, so it runs once."""
    first = study.run(recipe, suffix, **settings)
    others = () if recipe.startswith(MODELS["KN5"]) else SEEDS[1:]
    return [first, *(study.run(recipe, f"{suffix}-seed-{n}", seed=n, **settings) for n in others)]


def on_templates(study: Study, weight: int = 0) -> Path:
    settings = TEMPLATE_RUN | {"model.independence_weight": weight}
    return study.run(MODELS["SIVAE-i"], f"-template-{weight}", **settings)


def _high_rate_vaes(study: Study) -> list[Path]:
    return seeds(study, f"{MODELS['VAE']}-inputless", "-high-rate", **HIGH_RATE)


def perplexity(study: Study) -> Rows:
    yield ["Model", *COLUMNS]
    for title, recipe in MODELS.items():
        yield [title, *figures(*seeds(study, recipe))]
    spherical = seeds(study, MODELS["SIVAE-c"], "-spherical", **SPHERICAL_RUN)
    yield ["SIVAE-c, von Mises-Fisher", *figures(*spherical)]


def inputless(study: Study) -> Rows:
    yield ["Model", *COLUMNS]
    for title, recipe in MODELS.items():
        yield [title, *figures(*seeds(study, f"{recipe}-inputless"))]
    yield ["VAE, high-rate", *figures(*_high_rate_vaes(study))]
    for name, settings in INPUTLESS_CHANGES.items():
        folder = study.run(f"{MODELS['SIVAE-i']}-inputless", f"-{name}", **settings)
        yield [f"SIVAE-i, {name}", *figures(folder)]


def pairs(study: Study) -> Rows:
    def measure(model: Any, tokenizer: Any) -> dict:
        every = read_minimal_pairs(study.data_dir / "minimal_pairs" / "pairs.jsonl.gz")
        with Parser() if isinstance(tokenizer, SIVAETokenizer) else nullcontext() as parser:
            return evaluate_minimal_pairs(model, tokenizer, every, parser)

    def groups(folder: Path) -> dict[str, dict]:
        report = study.score(folder, "pairs", measure)
        return {**report["by_phenomenon"], "all": report, **report["by_construction"]}

    columns = [list(map(groups, seeds(study, recipe))) for recipe in MODELS.values()]
    yield ["", "Pairs", *MODELS]
    for group, first in columns[0][0].items():
        cells = (", ".join(f"{run[group]['accuracy']:.2f}" for run in own) for own in columns)
        yield [group, f"{first['examples']:,}", *cells]


def probe(study: Study) -> Rows:
    splits = [load_treebank("tatoeba", split, study.data_dir) for split in ("train", "test")]

    def measure(model: Any, tokenizer: Any) -> dict:
        return probe_templates(model, tokenizer, *splits)

    runs = {title: seeds(study, MODELS[title]) for title in ("VAE", "SIVAE-c", "SIVAE-i")}
    for weight in 0, 3:
        runs[f"SIVAE-i on templates, weight {weight}"] = [on_templates(study, weight)]
    runs["VAE, inputless, high-rate"] = _high_rate_vaes(study)
    for title in "SIVAE-c", "SIVAE-i":
        runs[f"{title}, inputless"] = seeds(study, f"{MODELS[title]}-inputless")
    yield ["Model", "Draw: nats", "Mean: nats", "Reconstruction"]
    for title, folders in runs.items():
        found = [study.score(folder, "probe", measure) for folder in folders]
        nats = (", ".join(f"{run[of]['information']:.2f}" for run in found) for of in found[0])
        yield [title, *nats, figures(*folders)[0]]


def treebanks(study: Study) -> Rows:
    corpora = {"gum": {"data.name": "gum"}, **_masc_twice(study)}
    yield ["Corpus", "Model", *COLUMNS]
    for corpus, settings in corpora.items():
        for title in ("LSTM", "SIVAE-c", "SIVAE-i"):
            if (corpus, title) != ("masc-parsed", "LSTM"):  # It reads no trees.
                folder = study.run(MODELS[title], f"-{corpus}", **settings, **TREEBANK_RUN)
                yield [corpus, title, *figures(folder)]


def _masc_twice(study: Study) -> dict[str, dict[str, Any]]:
    """The MASC sentences that BLLIP can parse, with their annotators' trees and with BLLIP's."""
    settings: dict[str, dict[str, Any]] = {"masc": {}, "masc-parsed": {}}
    for split in SPLITS:
        gold, parsed = (study.runs / f"{corpus}.{split}.trees" for corpus in settings)
        if not parsed.is_file():
            sentences = load_treebank("masc", split, study.data_dir)
            with Parser() as parser:
                trees = parser.parse_all(sentence.words for sentence in sentences)
            kept = [sentence for sentence in sentences if trees[sentence.words]]
            gold.write_text("".join(f"{each.tree}\n" for each in kept), encoding="utf-8")
            parsed.write_text("".join(f"{trees[each.words]}\n" for each in kept), encoding="utf-8")
        for corpus, path in zip(settings, (gold, parsed), strict=True):
            settings[corpus] |= {f"data.{split}_file": path, "data.name": None}
    return settings


if __name__ == "__main__":
    main(__doc__, Path("runs/sivae"), [perplexity, inputless, pairs, probe, treebanks])
