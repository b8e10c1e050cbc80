"""The runs and tables of docs/induced-rules.md. Finished runs are reused.

python -m experiments.cogs --data-dir DATA [cases depths renamed parts elsewhere arithmetic]
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

from experiments.runs import Rows, Study, main, results_of
from syntax_models import QCFGTokenizer
from syntax_models.data.named import load_split
from syntax_models.data.pairs import Pair
from syntax_models.models.qcfg.induced import grammar, learning
from syntax_models.models.qcfg.induced.rules import Example, spell
from syntax_models.pipelines.batches import best_text, generate_batch, map_by_length
from syntax_models.pipelines.loading import load_model

RUNS = Path("runs/cogs")
SEEDS = {f"Seed {seed}": seed for seed in (1, 2, 3)}
BASELINES = {"LSTM": "baselines/cogs-lstm", "t5-small": "baselines/pairs-pretrained"}
NESTING = {"cp_recursion": "ccomp", "pp_recursion": "nmod"}
# Each takes one thing away, by a name in the code.
WITHOUT: dict[str, list[tuple[Any, str, Any]]] = {
    "Nothing": [],
    "Cutting rules into parts": [
        (learning.Compressor, "compress", lambda _: None),
        *((learning, name, 10**6) for name in ("FEW_RULES", "MOST_RULES")),
    ],
    "The test of a whole phrase": [(learning, "wholeness", lambda _: lambda _: True)],
    "Setting the full stop aside": [(learning, "_full_stop", lambda _: "")],
    "Coarser grammars to fall back on": [(learning, "LEAST_REPLACED", (2,))],
    "Both of those two": [
        (learning, "_full_stop", lambda _: ""),
        (learning, "LEAST_REPLACED", (2,)),
    ],
    "Fillers from like slots": [(grammar, "UNFIT", float("inf"))],
    "Likeness by way of a third slot": [(grammar, "FAR", 0.0)],
    "The cost of new neighbours": [(grammar, "NEIGHBOUR_COST", 0.0)],
}
PARTS_EVERY = 10


def reported(study: Study) -> list[Pair]:
    """Every tenth line was read while the model was designed, so it is left out."""
    pairs = load_split("cogs", "gen", study.data_dir) or []
    return [pair for line, pair in enumerate(pairs, start=1) if line % 10]


def _right(model: Any, tokenizer: Any, pairs: Sequence[Pair]) -> list[bool]:
    sources = [tokenizer.read_source(pair.source) for pair in pairs]
    found = map_by_length(lambda batch: generate_batch(model, tokenizer, batch), sources, len, 32)
    return [best_text(own) == pair.target for own, pair in zip(found, pairs, strict=True)]


def _marks(study: Study, folder: Path, pairs: list[Pair]) -> list[bool]:
    return study.score(folder, "gen", lambda *model: {"right": _right(*model, pairs)})["right"]


def run(study: Study, name: str) -> Path:
    if name in SEEDS:
        return study.run("qcfg/cogs", f"-{SEEDS[name]}", seed=SEEDS[name])
    data = {"data.name": "cogs", "generation.max_length": 400}
    return study.run(BASELINES[name], "-1", seed=1, **data)


def _runs(study: Study) -> dict[str, Path]:
    return {name: run(study, name) for name in SEEDS | BASELINES}


def _percent(marks: Sequence[bool]) -> str:
    return f"{100 * fmean(marks):.1f}"


def _by(keys: list[Any], columns: list[list[bool]]) -> dict[Any, list[str]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return {key: [_percent([own[r] for r in rows[key]]) for own in columns] for key in sorted(rows)}


def cases(study: Study) -> Rows:
    runs, pairs = _runs(study), reported(study)
    marks = [_marks(study, folder, pairs) for folder in runs.values()]
    yield ["Case", *runs]
    for case, cells in _by([pair.columns["case"] for pair in pairs], marks).items():
        yield [f"`{case}`", *cells]
    yield ["**All cases**", *map(_percent, marks)]
    results = list(map(results_of, runs.values()))
    yield ["**In distribution**", *(f"{100 * own['test']['exact_match']:.1f}" for own in results)]
    for title, key in ("CPU s", "cpu_seconds"), ("Peak MB so far", "peak_memory_mb"):
        yield [title, *(f"{own[key]:,.0f}" for own in results)]


def depths(study: Study) -> Rows:
    runs, pairs = _runs(study), reported(study)
    marks = [_marks(study, folder, pairs) for folder in runs.values()]
    keys = [
        pair.target.split().count(NESTING.get(pair.columns["case"], "")) for pair in pairs
    ]  # 0 in the other cases.
    yield ["Depth", *runs]
    yield from ([str(depth), *cells] for depth, cells in _by(keys, marks).items() if depth)


def renamed(study: Study) -> Rows:
    """Every target word, brackets and nouns too, is replaced by a number."""
    splits = {s: load_split("cogs", s, study.data_dir) or [] for s in ("train", "validation")}
    splits["gen"] = reported(study)
    words = sorted({w for pairs in splits.values() for p in pairs for w in p.target.split()})
    random.Random(0).shuffle(words)
    names = {word: f"s{number}" for number, word in enumerate(words)}
    files = {}
    for split, pairs in splits.items():
        pairs[:] = [Pair(p.source, " ".join(names[w] for w in p.target.split())) for p in pairs]
        files[f"data.{split}_file"] = str(path := study.runs / f"renamed-{split}.tsv")
        path.write_text("".join(f"{p.source}\t{p.target}\n" for p in pairs), encoding="utf-8")
    del files["data.gen_file"]
    folder = study.run("qcfg/pairs", "-renamed", seed=1, **files)
    yield ["Validation", "Generalisation"]
    validation = results_of(folder)["validation"]["exact_match"]
    yield [f"{100 * validation:.1f}", _percent(_marks(study, folder, splits["gen"]))]


def _examples(tokenizer: Any, pairs: Sequence[Pair]) -> list[Example]:
    columns = tokenizer([p.source for p in pairs], text_target=[p.target for p in pairs])
    sources = columns["input_ids"]
    rows = zip(sources, columns.get("copy_ids", sources), columns["labels"], strict=True)
    return [Example(*map(spell, row)) for row in rows]


def _by_rules(tokenizer: Any, train: Sequence[Pair], test: Sequence[Pair]) -> list[str]:
    """How many constructions the rules have, and the shares that they get right and wrong."""
    found = learning.induce(_examples(tokenizer, train), tokenizer.target_vocab_size)
    if found is None:
        return ["None found", "", ""]
    outputs = [(learning.answer(found, each), each.target) for each in _examples(tokenizer, test)]
    return [
        str(learning.constructions(found.rules)),
        _percent([output == target for output, target in outputs]),
        _percent([output not in (None, target) for output, target in outputs]),
    ]


def parts(study: Study) -> Rows:
    model, tokenizer = load_model(run(study, "Seed 1"))
    train, test = load_split("cogs", "train", study.data_dir), reported(study)[::PARTS_EVERY]
    yield ["Rules alone, without", "Constructions", "Right", "Wrong"]
    for title, changes in WITHOUT.items():
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(patch.object(*change))
            yield [title, *_by_rules(tokenizer, train or [], test)]
    model.config.induced_rules = False
    right = _right(model, tokenizer, test)
    yield ["The networks alone", "", _percent(right), _percent([not each for each in right])]


def elsewhere(study: Study) -> Rows:
    """Rules alone, where `qcfg/pairs` does not choose them."""
    yield ["Data", "Constructions", "Right", "Wrong"]
    for name in "geoquery-template", "geoquery-length", "arithmetic", "drawing":
        train, test = (load_split(name, split, study.data_dir) or [] for split in ("train", "test"))
        sides = [pair.source for pair in train], [pair.target for pair in train]
        tokenizer = QCFGTokenizer.from_texts(*sides, copy=True, leave_out_copies=True)
        yield [name, *_by_rules(tokenizer, train, test)]


def arithmetic(study: Study) -> Rows:
    """The seed on which the compositional grammar fails."""
    yield ["`model.induced_rules`", "Exact match"]
    for rules in False, True:
        settings = {"data.name": "arithmetic", "model.induced_rules": rules}
        folder = study.run("qcfg/compositional", f"-{rules}".lower(), seed=3, **settings)
        yield [f"`{rules}`".lower(), f"{100 * results_of(folder)['test']['exact_match']:.1f}"]


if __name__ == "__main__":
    main(__doc__, RUNS, [cases, depths, renamed, parts, elsewhere, arithmetic])
