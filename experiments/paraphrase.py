"""The paraphraser beside its baselines. Finished runs and scores are not made again.

python -m experiments.paraphrase --data-dir DATA [validation test shipped outputs]

Tune on `validation` alone: the other tables read the test rows. `shipped` is the first rows of
`test`, which need no training.
"""

import json
import random
from functools import cache, partial
from pathlib import Path
from typing import Any

from experiments.paraphraser import BAG, OURS
from experiments.runs import SHIPPED, Rows, Study, main
from experiments.sivae import TEMPLATE_RUN, on_templates
from syntax_models.data.english.parser import Parser
from syntax_models.data.paraphrases import ParaphraseRow, read_paraphrases
from syntax_models.evaluation import judges
from syntax_models.evaluation.paraphrases import (
    Figures,
    Judges,
    generate_paraphrases,
    measure_paraphrases,
    yardsticks,
)
from syntax_models.pipelines.loading import load_model

WIDE_RUN = {"model.prior": "independent", "max_examples": 600_000}
TEMPERATURES = (0.5, 1.0)
SHOWN_OUTPUTS = 20
COLUMNS = {
    "Template": ("template_match", ".1%"),
    "Commonest": ("template_match_commonest", ".1%"),
    "Others": ("template_match_others", ".1%"),
    "Content": ("content_words_kept", ".1%"),
    "Negation": ("negation_kept", ".1%"),
    "Perplexity": ("median_perplexity", ".1f"),
    "Similarity": ("similarity", ".3f"),
    "BLEU": ("bleu", ".1f"),
    "Refusals": ("refusals", "d"),
}


def validation(study: Study) -> Rows:
    return _table(study, "validation")


def test(study: Study) -> Rows:
    return _table(study, "test")


def shipped(study: Study) -> Rows:
    return _formatted(_shipped(study, "test"))


def outputs(study: Study) -> Rows:
    rows = random.Random(0).sample(_rows(study, "test"), SHOWN_OUTPUTS)
    texts = generate_paraphrases(*load_model(BAG), rows)
    yield ["Source", "Template", "Output"]
    for row, text in zip(rows, texts, strict=True):
        yield [row.source, f"`{row.template}`", text or "(refused)"]


def _scored(study: Study, split: str, folder: Path, **generation: Any) -> Figures:
    def measure(model: Any, tokenizer: Any) -> Figures:
        rows = _rows(study, split)
        return _judge(rows, generate_paraphrases(model, tokenizer, rows, **generation))

    name = "-".join(["paraphrases", split, *map(str, generation.values())])
    return study.score(folder, name, measure)


def _shipped(study: Study, split: str) -> dict[str, Figures]:
    return {
        "Pretrained, not declining": _scored(study, split, OURS, decline=False),
        "Bag": _scored(study, split, BAG),
    }


def _table(study: Study, split: str) -> Rows:
    rows, scored = _rows(study, split), partial(_scored, study, split)
    wide = study.run("sivae/reconstruction", "-template", **TEMPLATE_RUN, **WIDE_RUN)
    systems = _shipped(study, split) | {
        "SIVAE-i": scored(on_templates(study)),
        "SIVAE-i, wide": scored(wide),
    }
    for title, folder in {
        "SIVAE-c": study.run("sivae/conditional"),
        "SIVAE-c, wide": SHIPPED / "sivae-conditional",
        "VAE": study.run("baselines/vae"),
    }.items():
        for heat in TEMPERATURES:
            systems[f"{title}, temperature {heat}"] = scored(folder, latent_temperature=heat)
    for name, texts in yardsticks(rows).items():
        path = study.runs / f"{name}.{split}.json"
        if not path.is_file():
            path.write_text(json.dumps(_judge(rows, texts), indent=2))
        systems[name.replace("_", " ").capitalize()] = json.loads(path.read_text())
    return _formatted(systems)


def _formatted(systems: dict[str, Figures]) -> Rows:
    yield ["System", *COLUMNS]
    for title, found in systems.items():
        cells = ("" if found[k] is None else format(found[k], f) for k, f in COLUMNS.values())
        yield [title, *cells]


def _rows(study: Study, split: str) -> list[ParaphraseRow]:
    return read_paraphrases(study.data_dir / "tatoeba" / f"paraphrase_{split}.jsonl")


def _judge(rows: list[ParaphraseRow], texts: list[str]) -> Figures:
    with Parser() as parser:
        return measure_paraphrases(rows, texts, Judges(parser, *_pretrained_judges()))


@cache
def _pretrained_judges() -> tuple[judges.FluencyJudge, judges.SimilarityJudge]:
    fluency = judges.FluencyJudge(judges.FLUENCY_JUDGE)
    return fluency, judges.SimilarityJudge(judges.SIMILARITY_JUDGE)


if __name__ == "__main__":
    main(__doc__, Path("runs/sivae"), (validation, test, shipped, outputs))
