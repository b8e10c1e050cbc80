"""What a pretrained paraphraser learns from trees, paraphrase pairs and labelled rewrites."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from syntax_models.data import english
from syntax_models.data.english.syntaxes import REWORDED, SYNTAXES, comparison
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.pipelines.paraphrase.spelling import stand_in
from syntax_models.pipelines.paraphrase.templates import unknown_name
from syntax_models.trees.linear import template_of

# No syntax has more rows than this share of the sentences, or than the second figure.
MOST_OF_ONE, ENOUGH_OF_ONE = 0.025, 200
# Shares: of sentences that are only read, and of rewrites that are also learnt by their template.
ONLY_READ, BY_TEMPLATE = 0.1, 0.12
# Of the pairs that have a way back worth learning, the share that is also learnt backwards.
BACKWARDS = 0.6
# Pairs that name a syntax show cases that its rule misses, so this share of its misses is believed.
BELIEVED = 0.2
# Right rewrites far outnumber wrong ones. Of those with no wrong one beside them, the checker
# sees this share.
COMPARED = 0.4
# A pair in one of these shows that it is possible, and not that it suits the sentence unasked.
MARKED = "passive", "fronted", "cleft", "pseudocleft"
SYNTAX_COLUMN, LABEL_COLUMN = "syntax", "label"
LEVELS = {"good": 2, "marked": 1, "wrong": 0, "impossible": 0}
# How often a row is put in lower case with no final mark, if it has capitals and if it has none.
BARE_SHARES = 0.08, 0.35
STAND_IN_SHARE = 0.1

Example = Sentence | Pair


class Row(NamedTuple):
    source: str
    syntax: str
    target: str
    """Empty if the source is only to be read."""
    levels: dict[str, int] | None = None
    """For `reading_loss`, by name. None if nothing is known."""
    template: str | None = None
    """The source's own."""


def read_rewrites(path: str, encoding: str | None) -> list[Pair]:
    pairs = read_pairs(path, encoding=encoding, other_columns=[SYNTAX_COLUMN, LABEL_COLUMN])
    for pair in pairs:
        name, label = marks(pair)
        if name and name not in (*SYNTAXES, REWORDED):
            raise InputError(f"{pair.origin}: {unknown_name(name, [*SYNTAXES, REWORDED])}")
        if label and label not in LEVELS:
            raise InputError(
                f"{pair.origin}: a label is one of {', '.join(LEVELS)}, not {label!r:.40}"
            )
        if label and name not in SYNTAXES:
            raise InputError(
                f"{pair.origin}: a label needs a syntax's name, other than {REWORDED}, in a column "
                f"`{SYNTAX_COLUMN}`"
            )
    return pairs


def marks(pair: Pair) -> tuple[str, str]:
    """Its syntax's name and its label. Either may be empty."""
    cells = {key.strip().lower(): cell.strip().lower() for key, cell in pair.columns.items()}
    return cells.get(SYNTAX_COLUMN, ""), cells.get(LABEL_COLUMN, "")


def sentences_of(example: Example) -> list[Sentence]:
    """A side of a pair that is plain text has no tree, and is its own one word."""
    if isinstance(example, Sentence):
        return [example]
    return [
        Sentence.from_tree(side, example.origin)
        if side.startswith("(") and side.endswith("))")
        else Sentence(tuple(side.split()), "", example.origin)
        for side in (example.source, example.target)
    ]


def text_of(sentence: Sentence) -> str:
    return english.detokenize(sentence.words) if sentence.tree else " ".join(sentence.words)


def training_rows(examples: Sequence[Example], draw: random.Random) -> Iterator[Row]:
    labelled, others, named = defaultdict(list), [], set()
    for each in examples:
        name, label = marks(each) if isinstance(each, Pair) else ("", "")
        named.add(name)
        if label:
            source, target = map(text_of, sentences_of(each))
            labelled[source].append((target, name, label))
        else:
            others.append(each)
    for row in _balanced(others, sorted(named & SYNTAXES.keys()), draw):
        yield _restyled(row, draw)
    for source, rewrites in labelled.items():
        yield from _labelled_rows(source, rewrites, draw)


def _balanced(examples: Sequence[Example], shown: list[str], draw: random.Random) -> list[Row]:
    """Nearly any statement can be cleft, so without a limit that would be most of the rows."""
    rows = [row for each in examples if isinstance(each, Sentence) for row in rows_of(each, draw)]
    draw.shuffle(rows)
    most, counts = max(MOST_OF_ONE * len(examples), ENOUGH_OF_ONE), Counter[Any]()
    kept = [row for each in examples if isinstance(each, Pair) for row in rows_of(each, draw)]
    for row in rows:
        name, levels = row.syntax.strip("()"), row.levels or {}
        level = levels.get(name, 2)
        counts[name, level] += 1
        if name not in SYNTAXES or counts[name, level] <= (most if level == 2 else most / 2):
            doubted = {n: -1 for n in shown if levels.get(n) == 0 and draw.random() > BELIEVED}
            kept.append(row._replace(levels=levels | doubted))
    return kept


def rows_of(example: Example, draw: random.Random) -> Iterator[Row]:
    """Of a tree, or of a pair whose label is not looked at."""
    from syntax_models.data.english.rewrites import rewrites  # Its word lists are slow to load.

    sentence, *other = sentences_of(example)
    text, template = text_of(sentence), template_of(sentence.tree) or None
    if isinstance(example, Pair):
        target = text_of(other[0])
        name = marks(example)[0] or ("" if other[0].tree else REWORDED)
        levels = {name: 1 + (name not in MARKED)} if name in SYNTAXES else {}
        yield Row(
            text, f"({name})" if name else template_of(other[0].tree), target, levels, template
        )
        return
    found = rewrites(sentence.tree)
    levels = dict.fromkeys(SYNTAXES, 0)
    levels |= {name: 1 + each.natural if each.forwards else -1 for name, each in found.items()}
    if draw.random() < ONLY_READ or not template:
        yield Row(text, f"({REWORDED})", "", levels, template)
    for name, each in found.items():
        made = english.detokenize(english.capitalize(each.words))
        if each.forwards:
            yield Row(text, f"({name})", made, levels, template)
        if (opposite := SYNTAXES[name].opposite) and each.backwards and each.natural:
            yield Row(made, f"({opposite})", text, {opposite: 2})
        if template and each.natural and draw.random() < BY_TEMPLATE:
            yield Row(made, template, text)


def _labelled_rows(
    source: str, rewrites: list[tuple[str, str, str]], draw: random.Random
) -> Iterator[Row]:
    """A right rewrite is learnt, and the checker learns to tell it from a wrong one."""
    levels: dict[str, int] = {}
    for _, name, label in rewrites:
        if label != "wrong":  # Another rewrite in that syntax may be right.
            levels[name] = max(levels.get(name, 0), LEVELS[label])
    if levels and not any(levels.values()):
        yield _restyled(Row(source, f"({REWORDED})", "", levels), draw)
    has_wrong = any(label == "wrong" for *_, label in rewrites)
    for target, name, label in rewrites:
        row, opposite = Row(source, f"({name})", target, levels), SYNTAXES[name].opposite
        if LEVELS[label]:
            yield _restyled(row, draw)
            if name in MARKED and opposite and draw.random() < BACKWARDS:
                yield _restyled(Row(target, f"({opposite})", source, {opposite: 2}), draw)
        if label != "impossible" and (has_wrong or draw.random() < COMPARED):
            row = _restyled(row, draw)
            both = comparison(name, row.source, row.target)
            yield Row(both, f"({REWORDED})", "", {REWORDED: LEVELS["good"] - LEVELS[label]})


def _restyled(row: Row, draw: random.Random) -> Row:
    """Now and then as a bare request, or with a stand-in for one of its names."""
    source, target = row.source, row.target
    names = [w for w in source.split()[1:] if w.istitle() and w.isalpha() and len(w) > 1]
    if draw.random() < BARE_SHARES[not names]:
        source, target = (each.lower().rstrip(".?!") for each in (source, target))
    elif names and draw.random() < STAND_IN_SHARE:
        name, other = draw.choice(names), stand_in(draw.randrange(4))
        if source.count(name) == 1 and target.count(name) <= 1:
            source, target = source.replace(name, other), target.replace(name, other)
    return row._replace(source=source, target=target)
