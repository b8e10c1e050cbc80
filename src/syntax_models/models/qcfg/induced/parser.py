"""Parsing a source with synchronous rules, each weighted by the slot that it fills."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from syntax_models.models.qcfg.induced.rules import COPY, FIRST_WORD, Rule, is_slot

Slot = tuple[Rule, int]
ROOT: Slot = Rule("", ""), 0

# For each span: how many whole rules the parser keeps, and how many that are partly matched.
BEAM, PARTIAL_BEAM = 8, 32

# The log of a sum over derivations, that of the best, and the best. Plain, since there are many.
Parse = tuple[float, float, Any]
Cell = dict[Any, Parse]
_EMPTY: Parse = 0.0, 0.0, ()


class Tree(NamedTuple):
    rule: Rule
    start: int
    end: int
    children: tuple["Tree", ...]

    def fillings(self, slot: Slot = ROOT) -> Iterator[tuple[Slot, "Tree"]]:
        yield slot, self
        for place, child in enumerate(self.children):
            yield from child.fillings((self.rule, place))


class Parser:
    """Left to right, with a beam for each span. Cost: O(n³) at worst, for n source words."""

    def __init__(
        self,
        rules: Iterable[Rule],
        log_p: Callable[[Slot, Rule], float],
        cost: Callable[[Tree, tuple[str, ...]], float],
    ) -> None:
        """`cost` is taken off each use of a rule, given the targets in its slots."""
        self._cost = cost
        self._weights = cache(lambda slot: cache(partial(log_p, slot)))
        self._by_word: dict[str, list[Rule]] = defaultdict(list)
        self._outermost = []  # These have no source words, so they could repeat for ever.
        for rule in rules:
            if rule.source == chr(0):
                self._outermost.append(rule)
            else:
                self._by_word[max(rule.source) * (not is_slot(max(rule.source)))].append(rule)

    def parse(
        self, source: str, copies: str, longest: int, target: str | None = None
    ) -> dict[str, tuple[float, Tree]]:
        """Each target of at most `longest` words, or only `target`: its log-sum and a tree."""

        @cache
        def fits(rule: Rule, parts: tuple[str, ...]) -> bool:
            if target is None or rule.target == COPY:
                return True
            pieces = rule.filled(parts + (chr(0),) * len(rule.source)).split(chr(0))
            return all(map(target.__contains__, pieces))

        def advance(start: int, rule: Rule, dot: int, parts: tuple[str, ...], parse: Parse) -> None:
            if dot == len(rule.source):
                text = copies[start] if rule.target == COPY else rule.filled(parts)
                if len(text) <= longest and (target is None or text in target):
                    tree = Tree(rule, start, end, parse[2])
                    cost = self._cost(tree, parts)
                    _add(whole[start], (rule, text), (parse[0] - cost, parse[1] - cost, tree))
            elif fits(rule, parts):
                _add(waiting[end][start], (rule, dot, parts), parse)

        def goes_on(rule: Rule, dot: int, place: int) -> bool:
            if dot == len(rule.source):
                return True
            if len(rule.source) - dot > len(source) - place:
                return False
            return rule.source[dot] < FIRST_WORD or rule.source[dot] == source[place]

        words = set(source)
        rules = [
            rule
            for word in ("", *dict.fromkeys(source))
            for rule in self._by_word.get(word, ())
            if all(is_slot(each) or each in words for each in rule.source) and fits(rule, ())
        ]
        # By end and then start: rules matched up to a dot, with their slots' targets so far.
        waiting: list[dict[int, Cell]] = [defaultdict(dict) for _ in source]
        whole: dict[int, Cell] = {}
        for end in range(1, len(source) + 1):
            last = {start: _best(cell, PARTIAL_BEAM) for start, cell in waiting[end - 1].items()}
            last[end - 1] = {(rule, 0, ()): _EMPTY for rule in rules if goes_on(rule, 0, end - 1)}
            waiting[end - 1], whole = last, defaultdict(dict)
            for start, cell in last.items():
                for (rule, dot, parts), parse in cell.items():
                    if rule.source[dot] >= FIRST_WORD and goes_on(rule, dot + 1, end):
                        advance(start, rule, dot + 1, parts, parse)
            for middle in reversed(range(end)):
                fillers = _best(whole.get(middle, {}), BEAM)
                for start, cell in waiting[middle].items() if fillers else ():
                    for (rule, dot, parts), parse in cell.items():
                        if rule.source[dot] < FIRST_WORD and goes_on(rule, dot + 1, end):
                            for text, longer in self._fill((rule, len(parts)), parse, fillers):
                                advance(start, rule, dot + 1, (*parts, text), longer)
        return {
            text: (total, tree)
            for text, (total, _, (tree,)) in self._at_root(whole.get(0, {})).items()
            if len(text) <= longest and target in (None, text)
        }

    def _at_root(self, whole: Cell) -> Cell:
        tops = dict(whole)
        for rule in self._outermost:
            for text, (total, best, children) in self._fill((rule, 0), _EMPTY, whole):
                tree = Tree(rule, 0, children[0].end, children)
                _add(tops, (rule, rule.filled([text])), (total, best, tree))
        found: Cell = {}
        for text, parse in self._fill(ROOT, _EMPTY, tops):
            _add(found, text, parse)
        return found

    def _fill(self, slot: Slot, before: Parse, fillers: Cell) -> list[tuple[str, Parse]]:
        weight = self._weights(slot)
        return [
            (text, (before[0] + total + log_p, before[1] + best + log_p, (*before[2], tree)))
            for (rule, text), (total, best, tree) in fillers.items()
            if (log_p := weight(rule)) > -math.inf
        ]


def _add(cell: Cell, key: Any, new: Parse) -> None:
    if old := cell.get(key):
        total = max(old[0], new[0]) + math.log1p(math.exp(-abs(old[0] - new[0])))
        new = total, *(new if new[1] > old[1] else old)[1:]
    cell[key] = new


def _best(cell: Cell, count: int) -> Cell:
    if len(cell) <= count:
        return cell
    return dict(heapq.nlargest(count, cell.items(), key=lambda item: item[1][0]))
