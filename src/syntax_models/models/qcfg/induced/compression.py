"""Many long rules become a few short ones, which still derive them all.

A rule can be cut into an outer rule and an inner one that fills a slot of it. The search is greedy,
by description length, as in Shaw et al. (2021): it adds the part that lets the most symbols go.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from jaxtyping import Float

from syntax_models.models.qcfg.induced.rules import FIRST_WORD, SPARE_SLOT, Rule, is_slot

# An inner rule's target starts at most so many words before its first slot. One with no slot has
# at most so many target words, and so many source words.
REACH, PHRASE_WORDS = 8, 4
SYMBOLS = 256
# A whole phrase's leverage is under so many times the mean, or under the second figure.
LEVERAGE, LEAST_LEVERAGE = 20, 0.2


def wholeness(rules: Sequence[Rule]) -> Callable[[str], bool]:
    """A test of whether a phrase could stand for one slot, by its counts of words and of slots.

    The targets keep linear relations between those counts, as when two brackets are equally many,
    or a symbol takes two arguments. A phrase that breaks one lies far from all the targets.
    """
    counts = Counter(word for rule in rules for word in rule.target if not is_slot(word))
    columns = {word: column for column, (word, _) in enumerate(counts.most_common(SYMBOLS), 1)}

    def vector(phrase: str) -> Float[np.ndarray, " columns"]:
        own = [0 if is_slot(word) else columns.get(word, len(columns) + 1) for word in phrase]
        found = np.bincount(own, minlength=len(columns) + 2).astype(float)
        found[0] -= 1
        return found

    table = np.array([vector(rule.target) for rule in rules if min(rule.source) < FIRST_WORD])
    table = table.reshape(-1, len(columns) + 2)
    inverse = np.linalg.inv(table.T @ table + 1e-3 * np.eye(table.shape[1]))
    most = max(LEAST_LEVERAGE, LEVERAGE * table.shape[1] / max(len(table), 1))
    return cache(lambda phrase: bool(vector(phrase) @ inverse @ vector(phrase) < most))


def cuts(rule: Rule, is_whole: Callable[[str], bool]) -> set[tuple[Rule, Rule]]:
    """Each outer and inner rule that make `rule`. An inner one may be used several times."""
    source, target = rule
    phrases = {
        target[first:last]
        for first in range(len(target))
        for last in range(first + 1, min(first + REACH, len(target)) + 1)
        if min(target[first:last]) >= FIRST_WORD
    }
    found = set()
    for start in range(len(source)):
        for end in range(start + 1, len(source) + bool(start)):
            inner = source[start:end]
            slots = set(filter(is_slot, inner))
            if slots:
                options: Iterable[str] = _around(target, slots) if len(inner) > 1 else ()
            else:
                options = phrases if len(inner) <= PHRASE_WORDS and source.count(inner) == 1 else ()
            for phrase in options:
                if slots.isdisjoint(rest := target.replace(phrase, SPARE_SLOT)) and is_whole(
                    phrase
                ):
                    outer = Rule.numbered(source[:start] + SPARE_SLOT + source[end:], rest)
                    found.add((outer, Rule.numbered(inner, phrase)))
    return found


def _around(target: str, slots: set[str]) -> Iterator[str]:
    """The phrases that hold the first use of each of these slots, and no other slot."""
    places = [target.index(slot) for slot in slots]
    first = low = high = min(places)
    while low and not is_slot(target[low - 1]) and first - low < REACH:
        low -= 1
    while high < len(target) and (target[high] in slots or not is_slot(target[high])):
        high += 1
    for start in range(low, first + 1):
        for end in range(max(places) + 1, high + 1):
            yield target[start:end]


class Compressor:
    def __init__(self, fixed: Iterable[Rule], is_whole: Callable[[str], bool], least: int) -> None:
        """The `fixed` rules are never cut. A new part must replace `least` rules or more."""
        self._is_whole, self._least = is_whole, least
        self.rules: dict[Rule, list[tuple[Rule, Rule]]] = {rule: [] for rule in fixed}
        # For each part: the rules that can be cut into it, each with the other parts.
        self._uses: dict[Rule, dict[Rule, list[Rule]]] = defaultdict(dict)
        self._reused = set(self.rules)
        self._changed: set[Rule] = set()

    def add(self, rule: Rule) -> None:
        if rule in self.rules:
            return
        self.rules[rule] = sorted(cuts(rule, self._is_whole))
        for parts in self.rules[rule]:
            for part, other in parts, parts[::-1]:
                self._uses[part].setdefault(rule, []).append(other)
            self._changed.update(parts)
        self._changed.update([rule], *self._uses.get(rule, {}).values())

    def compress(self) -> None:
        """Gains only go stale between steps, so each is checked again when it comes up."""
        queue: list[tuple[tuple[bool, float], Rule]] = []
        while True:
            for part in self._changed:
                if len(self._uses.get(part, ())) > (part not in self.rules) and (
                    plan := self._plan(part)
                ):
                    heapq.heappush(queue, (plan[0], part))
            self._changed.clear()
            if not queue:
                return
            _, part = heapq.heappop(queue)
            if not (plan := self._plan(part)):
                continue
            rank, moves = plan
            if queue and rank > queue[0][0]:
                heapq.heappush(queue, (rank, part))
                continue
            for rule in moves:
                self._remove(rule)
            for rule in part, *moves.values():
                self.add(rule)
            if len(moves) >= self._least:
                self._reused.add(part)

    def _plan(self, part: Rule) -> tuple[tuple[bool, float], dict[Rule, Rule]] | None:
        """The rank of using `part`, lowest first, and what is left of each rule that it cuts.

        A new part has to lower the number of rules: any two rules share something by chance, and
        cutting that out would lose what their words say about each other.
        """
        is_new, moves = part not in self.rules, {}
        for rule, others in self._uses.get(part, {}).items():
            other = min(others, key=lambda each: each.size * self._share(each))
            if is_new:
                takes = self._share(other) < 1
            else:
                is_trusted = len(part.source) == 1 or part in self._reused
                takes = other in self.rules or (is_trusted and (other, part) in self.rules[rule])
            if takes:
                moves[rule] = other
        shares = [self._share(other) for other in moves.values()]
        gain = sum(rule.size - other.size * self._share(other) for rule, other in moves.items())
        gain -= is_new * part.size
        if gain <= 0 or (is_new and len(moves) - sum(shares) <= self._least - 1):
            return None
        # A part that only pays once other new parts follow is a guess, and waits for the rest.
        return (is_new and shares.count(0.0) < self._least, -gain), moves

    def _share(self, part: Rule) -> float:
        """How much of a part's cost falls on one of the rules that would use it."""
        return 0.0 if part in self.rules else 1 / len(self._uses[part])

    def _remove(self, rule: Rule) -> None:
        for part in {part for parts in self.rules.pop(rule) for part in parts}:
            del self._uses[part][rule]
            if not self._uses[part]:
                del self._uses[part]
