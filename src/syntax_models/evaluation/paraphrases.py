"""Measures of paraphrases (a refusal misses on every one), and a blind sheet for rating them."""

import csv
import math
import random
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, starmap
from statistics import fmean, median
from typing import Any, TextIO

from syntax_models.data.english import tokenize
from syntax_models.data.english.meaning import content_words, count_kept, keeps_negation
from syntax_models.data.english.parser import Parser, Words
from syntax_models.data.paraphrases import ParaphraseRow
from syntax_models.data.tables.delimited import guard
from syntax_models.errors import InputError
from syntax_models.evaluation.judges import FluencyJudge, SimilarityJudge
from syntax_models.metrics import bleu
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE
from syntax_models.pipelines.paraphrase import paraphraser_for
from syntax_models.pipelines.paraphrase.templates import reads_syntax
from syntax_models.pipelines.paraphrase.treebank import is_unchanged
from syntax_models.trees.linear import template_of

CRITERIA = ("relevance", "readability", "diversity")

Figures = dict[str, float | None]


@dataclass(frozen=True)
class Judges:
    """The measures of a judge that is absent are None."""

    parser: Parser | None = None
    fluency: FluencyJudge | None = None
    similarity: SimilarityJudge | None = None


def commonest_template(rows: Sequence[ParaphraseRow]) -> tuple[str, int]:
    return Counter(row.template for row in rows).most_common(1)[0]


def is_guided(model: Any, generation: Mapping[str, Any]) -> bool:
    return reads_syntax(model) and generation.get("latent_temperature") is None


def generate_paraphrases(
    model: Any,
    tokenizer: Any,
    rows: Sequence[ParaphraseRow],
    batch_size: int = DEFAULT_BATCH_SIZE,
    **generation: Any,
) -> list[str]:
    """The model's best output for each row, or "" where it has none or refuses the row.

    SIVAE is given the row's template, unless it is run by temperature and draws its own syntax.
    """
    paraphraser, guided = paraphraser_for(model, tokenizer), is_guided(model, generation)
    groups = []
    for row in rows:
        try:
            templates = paraphraser.read_templates(row.template if guided else None, row.origin)
            groups.append(paraphraser.requests(row.source, templates, row.origin))
        except InputError as error:
            warnings.warn(f"counted as a refusal: {error}", stacklevel=2)
            groups.append([])
    found = paraphraser.paraphrase(groups, batch_size, generation)
    return [results[0]["generated_text"] if results else "" for results in found]


def yardsticks(rows: Sequence[ParaphraseRow]) -> dict[str, list[str]]:
    """The outputs of two systems to set beside any model's."""
    return {
        "copied_source": [row.source for row in rows],
        "references": [row.reference for row in rows],
    }


def measure_paraphrases(
    rows: Sequence[ParaphraseRow], outputs: Sequence[str], judges: Judges
) -> Figures:
    """`outputs` are running text, one for each row, and empty for a refusal."""
    sources = [tuple(tokenize(row.source)) for row in rows]
    words = [tuple(tokenize(output)) for output in outputs]
    both = [(source, output) for source, output in zip(sources, words, strict=True) if output]
    refusals = len(rows) - len(both)
    figures: Figures = {
        "examples": len(rows),
        "refusals": refusals,
        "unchanged": sum(starmap(is_unchanged, both)) / len(rows),
        **_template_match(rows, words, judges.parser),
        "content_words_kept": _content_words_kept(rows, sources, words, judges.parser),
        "negation_kept": sum(starmap(keeps_negation, both)) / len(rows),
        "median_perplexity": None,
        "similarity": None,
        "bleu": bleu(
            [" ".join(output).lower() for output in words],
            [[" ".join(tokenize(row.reference)).lower()] for row in rows],
        ),
    }
    originals = [row.source for row in compress(rows, words)]
    texts = list(compress(outputs, words))
    if judges.fluency:
        perplexities = judges.fluency.perplexities(texts)
        figures["median_perplexity"] = median(perplexities + [math.inf] * refusals)
    if judges.similarity:
        figures["similarity"] = sum(judges.similarity.similarities(originals, texts)) / len(rows)
    return figures


def _template_match(
    rows: Sequence[ParaphraseRow], outputs: list[Words], parser: Parser | None
) -> Figures:
    common, _ = commonest_template(rows)
    hits: dict[bool, list[bool]] = {True: [], False: []}
    if parser:
        trees = parser.parse_all(outputs)
        for row, output in zip(rows, outputs, strict=True):
            hits[row.template == common].append(template_of(trees[output] or "") == row.template)
    groups = {"": hits[True] + hits[False], "_commonest": hits[True], "_others": hits[False]}
    return {f"template_match{name}": fmean(hit) if hit else None for name, hit in groups.items()}


def _content_words_kept(
    rows: Sequence[ParaphraseRow], sources: list[Words], outputs: list[Words], parser: Parser | None
) -> float | None:
    """Pooled over all rows. A source without its tree is parsed."""
    unparsed = {row: s for row, s in zip(rows, sources, strict=True) if row.source_tree is None}
    if unparsed and not parser:
        return None
    trees = parser.parse_all(unparsed.values()) if parser and unparsed else {}
    wanted = [content_words(row.source_tree or trees[unparsed[row]] or "") for row in rows]
    total = sum(map(len, wanted))
    return sum(map(count_kept, wanted, outputs)) / total if total else None


def write_rating_sheet(
    sheet: TextIO,
    key: TextIO,
    rows: Sequence[ParaphraseRow],
    systems: Mapping[str, Sequence[str]],
    seed: int = 0,
) -> None:
    """Two CSV files. Refusals leave nothing to rate: they are in the key alone, with no item."""
    items = [
        (system, number, row.source, output)
        for system, outputs in systems.items()
        for number, (row, output) in enumerate(zip(rows, outputs, strict=True), 1)
    ]
    random.Random(seed).shuffle(items)
    for stream in sheet, key:
        stream.write("\ufeff")  # Excel reads UTF-8 only after this mark.
    to_sheet, to_key = csv.writer(sheet), csv.writer(key)
    to_sheet.writerow(["item", "source", "paraphrase", *CRITERIA])
    to_key.writerow(["item", "system", "example"])
    rated = [item for item in items if item[-1]]
    for item, (system, number, source, output) in enumerate(rated, 1):
        to_sheet.writerow([item, guard(source), guard(output), *[""] * len(CRITERIA)])
        to_key.writerow([item, guard(system), number])
    to_key.writerows(["", guard(system), n] for system, n, _, output in items if not output)
