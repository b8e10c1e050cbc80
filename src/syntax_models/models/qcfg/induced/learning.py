"""From pairs to a grammar: find the lexicon, compress what is left, and count the rules' uses."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise

from syntax_models.models.qcfg.induced.compression import Compressor, wholeness
from syntax_models.models.qcfg.induced.grammar import Counts, Grammar
from syntax_models.models.qcfg.induced.lexicon import learn_lexicon, template, word_rules
from syntax_models.models.qcfg.induced.parser import Parser, Slot, Tree
from syntax_models.models.qcfg.induced.rules import COPY, UNKNOWN, Example, Rule, is_slot, spell

# Each pattern's pairs, with the rules of the words in its slots.
Patterns = dict[Rule, list[tuple[Example, list[Rule]]]]

# Patterns are compressed shortest first, in batches, so that most long ones are derived already.
BATCH = 100
LONGEST_PATTERN = 20
# Data that needs more rules than so many, and one for every so many pairs, is not regular.
FEW_RULES, PAIRS_A_RULE, MOST_RULES = 40, 40, 300
# A grammar that is cut too finely forgets which parts go together, and gets its own pairs wrong.
# Then a part has to replace more rules. The finer grammar stays unless that mends several errors.
LEAST_REPLACED, TRIAL_PAIRS, SPARE_ERRORS = (2, 4, 8), 250, 1
HOPELESS = 0.3
# If errors remain, the words of a class this small get a construction each. A slot can then tell
# them apart in a phrase that fills it, as the precedence of operators needs.
CLOSED_CLASS = 5
# Each pattern is parsed, and each pair that has none. Past so many, only those with a new word are.
MOST_PARSED = 4000
# A slot that copies so many different words also takes an unknown one.
OPEN_CLASS = 8


def induce(examples: Sequence[Example], size: int, old: Grammar | None = None) -> Grammar | None:
    """None if no few rules explain the pairs. Target ids from `size` on are copies.

    An `old` grammar keeps its rules and their counts, and gains more.
    """
    examples = [each for each in dict.fromkeys(examples) if each.source and each.target]
    stop, kept = (old.stop, old.rules) if old else (_full_stop(examples), [])
    examples = [
        Example(source := each.source.removesuffix(stop), each.copies[: len(source)], each.target)
        for each in sorted(examples, key=lambda each: (len(each.source), len(each.target)))
        if each.source != stop
    ]
    known = {rule.source: rule.target for rule in kept if _is_word(rule)}
    spellings = {w: c for each in examples for w, c in zip(*each[:2], strict=True)}
    known = {w: spellings.get(w, COPY) if own == COPY else own for w, own in known.items()}
    known = {word: own for word, own in known.items() if COPY < own < spell([size])}
    lexicon = learn_lexicon(examples, size, known)
    best, errors = _fit(examples, size, lexicon, stop, old)
    if best is None or errors <= SPARE_ERRORS:
        return best
    if (smaller := learn_lexicon(examples, size, known, CLOSED_CLASS)) == lexicon:
        return best
    other, fewer = _fit(examples, size, smaller, stop, old)
    return other if fewer < errors - SPARE_ERRORS else best


def _fit(
    examples: list[Example], size: int, lexicon: dict[str, str], stop: str, old: Grammar | None
) -> tuple[Grammar | None, float]:
    """The best grammar with this lexicon, and how many trial pairs it gets wrong."""
    kept = old.rules if old else []
    patterns: Patterns = defaultdict(list)
    doubtful: list[Example] = []
    words: dict[Rule, int] = {}
    for example in examples:
        own = {rule: 0 for _, rule in word_rules(example, size, lexicon)}
        is_wanted = len(patterns) + len(doubtful) < MOST_PARSED or own.keys() - words.keys()
        words |= own
        if found := template(example, size, lexicon):
            if is_wanted or found[0] in patterns:
                patterns[found[0]].append((example, found[1]))
        elif is_wanted:
            doubtful.append(example)
    firsts = {pattern: own[0][0] for pattern, own in patterns.items()}
    most = min(FEW_RULES + len(examples) // PAIRS_A_RULE, MOST_RULES) + constructions(kept)
    is_whole, draw = wholeness([*kept, *patterns]), random.Random(0)
    trial = [
        example
        for pool in (examples, list(firsts.values()))
        for example in draw.sample(pool, min(len(pool), TRIAL_PAIRS))
    ]
    neighbours = {a + b for each in examples for a, b in pairwise(each.target)}
    neighbours |= old.neighbours if old else set()
    best, fewest = None, math.inf
    for least in LEAST_REPLACED:
        compressor = Compressor([*kept, *words], is_whole, least)
        if not _compress(compressor, firsts, most):
            break
        counts = _count(_tightest(compressor.rules), patterns, doubtful, old)
        grammar = Grammar(counts, stop, neighbours)
        errors = sum(answer(grammar, each) != each.target for each in trial) if counts else math.inf
        if errors < fewest - SPARE_ERRORS:
            best, fewest = grammar, errors
        if fewest <= SPARE_ERRORS or fewest > HOPELESS * len(trial):
            break
    return best, fewest


def answer(grammar: Grammar, example: Example) -> str | None:
    return next(iter(grammar.parse(example.source, example.copies, 4 * len(example.target))), None)


def _full_stop(examples: Sequence[Example]) -> str:
    """A word that ends most sources, and comes nowhere else."""
    for word, count in Counter(each.source[-1] for each in examples).most_common(1):
        if 2 * count > len(examples) and not any(word in each.source[:-1] for each in examples):
            return word
    return ""


def _count(
    parser: Parser, patterns: Patterns, doubtful: list[Example], old: Grammar | None
) -> Counts:
    counts: dict[Slot, Counter[Rule]] = defaultdict(Counter, deepcopy(old.counts) if old else {})
    for example in doubtful:
        for slot, tree in _derive(parser, example):
            counts[slot][tree.rule] += 1
    # The pairs of one pattern have one derivation, but for their words.
    for pattern, own in patterns.items():
        for slot, (rule, start, end, children) in _derive(parser, own[0][0]):
            if end == start + 1 and not children and is_slot(word := pattern.source[start]):
                counts[slot].update(words[ord(word)] for _, words in own)
            else:
                counts[slot][rule] += len(own)
    for fillers in counts.values():
        if sum(rule.target == COPY for rule in fillers) >= OPEN_CLASS:
            fillers.setdefault(Rule(UNKNOWN, COPY), 1)
    return dict(counts)


def _compress(compressor: Compressor, patterns: dict[Rule, Example], most: int) -> bool:
    pending = (each for each in patterns.items() if len(each[0].source) <= LONGEST_PATTERN)
    added = BATCH
    while added == BATCH:
        parser, added = _tightest(compressor.rules), 0
        for pattern, example in pending:
            if not any(_derive(parser, example)):
                compressor.add(pattern)
                if (added := added + 1) == BATCH:
                    break
        compressor.compress()
        if constructions(compressor.rules) > most:
            return False
    return True


def _tightest(rules: Iterable[Rule]) -> Parser:
    """Prefers the derivation whose rules span the least.

    `(a cake) on a table` and `a (cake on a table)` give one target. Counts that mixed the two would
    also allow `(a (cake on a table)) in a house`, which gives another.
    """
    return Parser(rules, lambda *_: 0.0, lambda tree, _: tree.end - tree.start)


def _derive(parser: Parser, example: Example) -> Iterator[tuple[Slot, Tree]]:
    """The fillings of one derivation, if there is any."""
    source, copies, target = example
    for _, tree in parser.parse(source, copies, len(target), target).values():
        yield from tree.fillings()


def _is_word(rule: Rule) -> bool:
    return len(rule.source) == 1 and rule.source != chr(0)


def constructions(rules: Iterable[Rule]) -> int:
    return sum(not _is_word(rule) for rule in rules)
