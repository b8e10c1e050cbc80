"""The runs and tables of docs/real-language.md.

python -m experiments.language --data-dir DATA [styleptb translation]
"""

from pathlib import Path
from statistics import fmean
from typing import Any

from experiments.runs import SEEDS, Rows, Study, main, results_of
from syntax_models.data.named import load_split
from syntax_models.evaluation.pairs import evaluate_pairs

# A title, a recipe with a place for the data's name, and what is changed in it.
Model = tuple[str, str, dict[str, Any]]
QCFG: Model = "QCFG", "qcfg/{}", {}
SPANS: Model = "Span grammar", "qcfg/pairs", {}
LSTM: Model = "LSTM", "baselines/{}-lstm", {}
TRANSFORMER: Model = "Transformer", "baselines/{}-transformer", {}
# Without copying, a grammar needs the two options that the recipes for emphasis turn off.
NO_COPYING = {"model.copy": False, "model.word_shortcut": True, "model.scaled_scores": True}
STYLE_MODELS = [
    SPANS,
    QCFG,
    ("QCFG, no copying", "qcfg/{}", NO_COPYING),
    ("LSTM, copying", "baselines/{}-copy-lstm", {}),
    LSTM,
    TRANSFORMER,
]
TRANSLATION_MODELS = [
    SPANS,
    QCFG,
    ("QCFG, no BiLSTM", "qcfg/{}", {"model.bilstm": False}),
    LSTM,
    TRANSFORMER,
]
SEPARATORS = {"styleptb-aem": ";", "styleptb-vem": ";"}
HEADER = ["Validation perplexity", "Test BLEU-4", "Mean", "95% interval, seed 1", "CPU s"]


def run(study: Study, name: str, model: Model, seed: int) -> Path:
    _, recipe, changes = model
    if model is SPANS:
        data = {"data.name": name, "tokenizer.emphasis_separator": SEPARATORS.get(name)}
        return study.run(recipe, f"-{name}-{seed}", seed=seed, **data)
    suffix = "".join(f"-no-{key.removeprefix('model.')}" for key, on in changes.items() if not on)
    return study.run(recipe.format(name), f"{suffix}-{seed}", seed=seed, **changes)


def _test_report(study: Study, name: str, folder: Path) -> dict:
    def measure(model: Any, tokenizer: Any) -> dict:
        results = evaluate_pairs(model, tokenizer, load_split(name, "test", study.data_dir))
        return {"interval": results.intervals()["bleu"], "source": results.unchanged_source()}

    return study.score(folder, "test", measure)


def _cells(study: Study, name: str, folders: list[Path]) -> list[str]:
    results = list(map(results_of, folders))
    scores = [each["test"]["bleu"] for each in results]
    return [
        ", ".join(f"{each['validation']['perplexity']:.2f}" for each in results),
        ", ".join(f"{score:.1f}" for score in scores),
        f"{fmean(scores):.1f}",
        "{:.1f} to {:.1f}".format(*_test_report(study, name, folders[0])["interval"]),
        f"{fmean(each['cpu_seconds'] for each in results):.0f}",
    ]


def styleptb(study: Study) -> Rows:
    yield ["Task", "Model", *HEADER]
    for task in "atp", "aem", "vem":
        name = f"styleptb-{task}"
        source = _test_report(study, name, run(study, name, QCFG, SEEDS[0]))["source"]
        yield [task.upper(), "The source, unchanged", "", "", f"{source['bleu']:.1f}", "", ""]
        for model in STYLE_MODELS:
            folders = [run(study, name, model, seed) for seed in SEEDS]
            yield ["", model[0], *_cells(study, name, folders)]


def daxy_lines(study: Study, folder: Path) -> str:
    def daxy(model: Any, tokenizer: Any) -> dict:
        pairs = load_split("en-fr", "daxy", study.data_dir)
        return evaluate_pairs(model, tokenizer, pairs, multi_reference=True).metrics

    report = study.score(folder, "daxy", daxy)
    return f"{report['exact_match'] * report['examples']:.0f}"


def translation(study: Study) -> Rows:
    yield ["Model", *HEADER, "*Daxy* lines right, of 8"]
    for model in TRANSLATION_MODELS:
        folders = [run(study, "en-fr", model, seed) for seed in SEEDS]
        right = ", ".join(daxy_lines(study, folder) for folder in folders)
        yield [model[0], *_cells(study, "en-fr", folders), right]


if __name__ == "__main__":
    main(__doc__, Path("runs/language"), [styleptb, translation])
