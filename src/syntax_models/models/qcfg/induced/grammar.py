"""A probability for each rule in each slot.

    p(source, target) = Σ over derivations  Π  p(rule | the slot that it fills)

There are no categories. A slot takes what it was seen with and, less readily, what is seen in the
slots that share its fillers. So a word seen as a subject can be an object, and so can a phrase.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from syntax_models.models.qcfg.induced.parser import ROOT, Parser, Slot, Tree
from syntax_models.models.qcfg.induced.rules import SPARE_SLOT, Rule, ids_of, is_slot, spell

Counts = Mapping[Slot, Counter[Rule]]

DISCOUNT = 0.75
# How much of a slot's likeness to others comes by way of a third.
FAR = 0.05
# A rule whose `_fitness` for a slot is under this cannot fill it.
UNFIT = 1e-5
# A slot sees only the outermost rule of what fills it. So there is a cost, in nats, where two of
# the constructions' own target words meet that never did in training, as in `) (`.
NEIGHBOUR_COST = 7.0


class Grammar:
    """p(rule | slot) is its discounted count there, plus the discounts' mass times the chance of a
    walk from the slot to one of its fillers, to a slot of that filler, and to the rule. Each step
    is uniform over kinds, as in Kneser-Ney smoothing, so common words do not crowd out rare ones.
    """

    def __init__(self, counts: Counts, stop: str, neighbours: Iterable[str]) -> None:
        """`stop` may end a source, and says nothing. `neighbours` are pairs seen in targets."""
        self.counts, self.stop = counts, stop
        self._slots: dict[Rule, list[Slot]] = defaultdict(list)
        for slot, fillers in counts.items():
            for rule in fillers:
                self._slots[rule].append(slot)
        self.rules = list(self._slots)
        self._near: dict[Slot, dict[Slot, float]] = {slot: defaultdict(float) for slot in counts}
        for slots in self._slots.values():
            for slot in slots:
                for other in slots:
                    self._near[slot][other] += 1 / len(counts[slot]) / len(slots)
        self._like, self._strange = cache(self._likeness), lru_cache(1 << 16)(self._new_neighbours)
        self._syntax = {word for rule, _ in counts for word in rule.target if not is_slot(word)}
        self.neighbours = {pair for pair in neighbours if self._syntax.issuperset(pair)}
        self._parser = Parser(self.rules, self.log_p, self._cost)

    def parse(self, source: str, copies: str, longest: int) -> dict[str, tuple[float, Tree]]:
        """Likeliest first: each target, its log-probability among these, and its best tree."""
        found = self._parser.parse(source.removesuffix(self.stop), copies, longest)
        order = sorted(found, key=lambda target: -found[target][0])
        total = float(np.logaddexp.reduce([found[target][0] for target in order]))
        return {target: (found[target][0] - total, found[target][1]) for target in order}

    def log_p(self, slot: Slot, rule: Rule) -> float:
        own, fitness = self.counts[slot], self._fitness(slot, rule)
        if fitness < UNFIT and not own[rule]:
            return -math.inf
        return math.log((max(own[rule] - DISCOUNT, 0) + DISCOUNT * fitness) / own.total())

    def doubt(self, tree: Tree) -> float:
        """In nats: how much less its new fillings suit their slots than the usual ones do."""
        new = ((slot, own.rule) for slot, own in tree.fillings() if not self.counts[slot][own.rule])
        return sum(-math.log(min(self._fitness(*filling), 1.0)) for filling in new)

    def _cost(self, tree: Tree, parts: tuple[str, ...]) -> float:
        edges = tuple([part[0] + SPARE_SLOT + part[-1] for part in parts])
        return NEIGHBOUR_COST * self._strange(tree.rule, edges) if parts else 0.0

    def _new_neighbours(self, rule: Rule, edges: tuple[str, ...]) -> int:
        pairs = map("".join, pairwise(rule.filled(edges)))
        return sum(self._syntax.issuperset(pair) and pair not in self.neighbours for pair in pairs)

    def _fitness(self, slot: Slot, rule: Rule) -> float:
        """The walk's chance, times the slot's kinds of filler: about 1 for one more of them."""
        like = self._like(slot)
        walk = sum(like[own] / len(self.counts[own]) for own in self._slots[rule])
        return walk * len(self.counts[slot])

    def _likeness(self, slot: Slot) -> dict[Slot, float]:
        like: dict[Slot, float] = defaultdict(float)
        for near, share in self._near[slot].items():
            like[near] += (1 - FAR) * share
            for far, more in self._near[near].items():
                like[far] += FAR * share * more
        return like

    def to_lines(self) -> list[str]:
        """For the root and then each rule, as JSON: its two sides, and its slots' counts.

        The root's two sides are `stop` and the `neighbours`.
        """
        numbers = {rule: number for number, rule in enumerate([ROOT[0], *self.rules])}
        lines = []
        for rule in numbers:
            places = range(sum(map(is_slot, rule.source)) + (rule == ROOT[0]))
            slots = [[[numbers[r], n] for r, n in self.counts[rule, p].items()] for p in places]
            sides = (self.stop, "".join(sorted(self.neighbours))) if rule == ROOT[0] else rule
            lines.append(json.dumps([*map(ids_of, sides), slots], separators=(",", ":")))
        return lines

    @classmethod
    def from_lines(cls, lines: Sequence[str]) -> "Grammar":
        rows = [json.loads(line) for line in lines]
        rules = [Rule(spell(source), spell(target)) for source, target, _ in rows]
        (stop, pairs), rules[0] = rules[0], ROOT[0]
        return cls(
            {
                (rule, place): Counter({rules[number]: count for number, count in fillers})
                for rule, (_, _, slots) in zip(rules, rows, strict=True)
                for place, fillers in enumerate(slots)
            },
            stop,
            (pairs[place : place + 2] for place in range(0, len(pairs), 2)),
        )
