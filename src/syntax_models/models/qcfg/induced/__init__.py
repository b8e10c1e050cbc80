"""Rules induced from the training pairs, which answer before the networks where they can.

They hold at any depth and in any combination, but only regular data has few enough. Where they
parse a source, p(target | source) is their own, but for a share of FALLBACK that the networks
spread over the targets that the rules do not give. Elsewhere it is the networks' alone.
"""

import math
import warnings
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from syntax_models.errors import InputError
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Source, Words
from syntax_models.models.qcfg.induced.grammar import Grammar
from syntax_models.models.qcfg.induced.learning import answer, induce
from syntax_models.models.qcfg.induced.parser import Tree
from syntax_models.models.qcfg.induced.rules import COPY, Example, ids_of, is_slot, spell
from syntax_models.models.qcfg.target_grammar import Constituent, Derivation

FALLBACK = 1e-4
# So many nats of `Grammar.doubt` divide the belief in an answer by e.
DOUBT_SCALE = 15.0
# Old rules are given up if they get more than this share of new pairs wrong.
CONTRADICTED = 0.1


class Answer(NamedTuple):
    score: float
    belief: float
    tree: Tree


def learn(config: QCFGConfig, sources: Sequence[Source], targets: Sequence[Words]) -> None:
    """Set `config.rule_lines` from these pairs, and from the rules that it already has."""
    old = _grammar(tuple(config.rule_lines)) if config.rule_lines else None
    examples = [
        Example(spell(source.words), spell(source.copies), spell(target))
        for source, target in zip(sources, targets, strict=True)
        if _is_plain(source)
    ]
    grammar = induce(examples, config.target_vocab_size, old)
    if old and grammar:
        wrong = sum(answer(grammar, each) not in (None, each.target) for each in examples)
        grammar = None if wrong > CONTRADICTED * len(examples) else grammar
    if grammar is None:
        cause = "the model's rules do not fit" if old else "no few rules explain"
        warnings.warn(f"{cause} these pairs, so the networks will answer alone", stacklevel=2)
    config.rule_lines = grammar.to_lines() if grammar else None


def answers(config: QCFGConfig, sources: Sequence[Source]) -> list[dict[Words, Answer]]:
    """The targets that the rules give each source, the best first."""
    if not (config.induced_rules and config.rule_lines):
        return [{} for _ in sources]
    grammar, longest = _grammar(tuple(config.rule_lines)), config.max_target_length
    return [
        {
            ids_of(target): Answer(
                score + math.log1p(-FALLBACK),
                math.exp(score - grammar.doubt(tree) / DOUBT_SCALE),
                tree,
            )
            for target, (score, tree) in grammar.parse(
                spell(source.words), spell(source.copies), longest
            ).items()
        }
        if _is_plain(source)
        else {}
        for source in sources
    ]


def derivation(tree: Tree, source: Source) -> Derivation:
    """A node on each side for each use of a rule. A rule's neighbouring words are one leaf."""
    words = len(source.words)
    spans = {(0, words), *((place, place + 1) for place in range(words))}
    spans.update((own.start, own.end) for _, own in tree.fillings() if own is not tree)
    order = sorted(spans, key=lambda span: (span[1], -span[0]))
    index, parts = {span: rank for rank, span in enumerate(order)}, []

    def write(own: Tree, node: int, first: int) -> int:
        if not own.children:
            last = first + len(own.rule.target)
            parts.append(Constituent(first, last, node, 0, True, own.rule.target == COPY))
            return last
        place, last = len(parts), first
        for slot, run in groupby(own.rule.target, is_slot):
            if slot:
                for child in (own.children[ord(each)] for each in run):
                    last = write(child, index[child.start, child.end], last)
            else:
                start, last = last, last + len(list(run))
                parts.append(Constituent(start, last, node, 0, True, False))
        parts.insert(place, Constituent(first, last, node, 0, False, False))
        return last

    write(tree, index[0, words], 0)  # The outermost rule takes in a full stop.
    return Derivation(order, parts, induced=True)


def _is_plain(source: Source) -> bool:
    return not (source.tags or source.tree or any(source.marks))


@lru_cache(4)
def _grammar(lines: tuple[str, ...]) -> Grammar:
    try:
        return Grammar.from_lines(lines)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"the rule_lines in the model's config are damaged ({error})") from None
