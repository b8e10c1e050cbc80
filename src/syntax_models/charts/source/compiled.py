"""A PCFG's compiled inside, Viterbi and outside passes on plain probabilities, and its sampler.

    as_left[span][C, A] = Σ_B β[span][B] · p(A → B C)
    β[i, j][A] = Σ_k Σ_C as_left[i, k][C, A] · β[k, j][C]

With n words and K symbols a sentence costs O(n²K³ + n³K²), and one restricted to a tree O(nK³).
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from syntax_models.charts.jit import finite_inlined, finite_inner_loop, inlined, kernel


class Problem(NamedTuple):
    root: Float[np.ndarray, " nonterminals"]
    rules: Float[np.ndarray, "symbols symbols*nonterminals"]  # [B, (C, A)]
    words: Float[np.ndarray, "items length preterminals"]
    lengths: Int[np.ndarray, " items"]
    allowed: Bool[np.ndarray, "items length length+1"]

    def costs(self) -> np.ndarray:
        return self.allowed.sum((1, 2)).astype(float)


@inlined
def symbols_of(width: int, nonterminals: int, symbols: int) -> range:
    """Preterminals cover single words, and nonterminals anything longer."""
    return range(nonterminals, symbols) if width == 1 else range(nonterminals)


@finite_inlined
def _accumulate(out: np.ndarray, factor: float, values: np.ndarray, best: bool) -> None:
    if best:
        for index in range(len(out)):
            out[index] = max(out[index], factor * values[index])
    else:
        for index in range(len(out)):
            out[index] += factor * values[index]


@finite_inlined
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@finite_inner_loop
def _fill(item: int, problem: Problem, best: bool, chart: np.ndarray, as_left: np.ndarray) -> None:
    length, allowed = problem.lengths[item], problem.allowed[item]
    nonterminals, symbols = len(problem.root), len(problem.rules)
    for width in range(1, length + 1):
        for start in range(length - width + 1):
            end = start + width
            if not allowed[start, end]:
                continue
            own = chart[start, end]
            if width == 1:
                _accumulate(own[nonterminals:], 1.0, problem.words[item, start], False)
            for split in range(start + 1, end):
                if allowed[start, split] and allowed[split, end]:
                    for right in symbols_of(end - split, nonterminals, symbols):
                        row = as_left[start, split, right * nonterminals :]
                        _accumulate(own[:nonterminals], chart[split, end, right], row, best)
            if end < length:
                for left in symbols_of(width, nonterminals, symbols):
                    _accumulate(as_left[start, end], own[left], problem.rules[left], best)


@kernel
def fill(
    items: Int[np.ndarray, " share"],
    problem: Problem,
    best: bool,
    charts: Float[np.ndarray, "items length length+1 symbols"],
) -> None:
    """Write each item's chart, indexed by start and end; with `best`, for the best tree."""
    for item in items:
        length = problem.lengths[item]
        as_left = np.zeros((length, length, problem.rules.shape[1]))
        _fill(item, problem, best, charts[item], as_left)


@finite_inner_loop
def _push_down(
    item: int,
    problem: Problem,
    chart: np.ndarray,
    as_left: np.ndarray,
    grads: np.ndarray,
    as_left_grads: np.ndarray,
    rule_grads: np.ndarray,
) -> None:
    length, allowed = problem.lengths[item], problem.allowed[item]
    nonterminals, symbols = len(problem.root), len(problem.rules)
    for width in range(length, 0, -1):
        for start in range(length - width + 1):
            end = start + width
            if not allowed[start, end]:
                continue
            if end < length:
                above = as_left_grads[start, end]
                for left in symbols_of(width, nonterminals, symbols):
                    grads[start, end, left] += _dot(above, problem.rules[left])
                    _accumulate(rule_grads[left], chart[start, end, left], above, False)
            own = grads[start, end, :nonterminals]
            for split in range(start + 1, end):
                if allowed[start, split] and allowed[split, end]:
                    for right in symbols_of(end - split, nonterminals, symbols):
                        row = slice(right * nonterminals, (right + 1) * nonterminals)
                        grads[split, end, right] += _dot(own, as_left[start, split, row])
                        value = chart[split, end, right]
                        _accumulate(as_left_grads[start, split, row], value, own, False)


@kernel
def outside(
    items: Int[np.ndarray, " share"],
    problem: Problem,
    total_grads: Float[np.ndarray, " items"],
    word_grads: Float[np.ndarray, "items length preterminals"],
) -> Float[np.ndarray, "symbols symbols*nonterminals"]:
    """The gradients of Σ total_grads · p(sentence) with respect to the words and the rules."""
    nonterminals, symbols = len(problem.root), len(problem.rules)
    rule_grads = np.zeros_like(problem.rules)
    for item in items:
        length = problem.lengths[item]
        values = np.zeros((2, length, length + 1, symbols))
        factors = np.zeros((2, length, length, problem.rules.shape[1]))
        _fill(item, problem, False, values[0], factors[0])
        _accumulate(values[1, 0, length, :nonterminals], total_grads[item], problem.root, False)
        _push_down(item, problem, values[0], factors[0], values[1], factors[1], rule_grads)
        for start in range(length):
            _accumulate(
                word_grads[item, start], 1.0, values[1, start, start + 1, nonterminals:], False
            )
    return rule_grads


@kernel
def _choose(scores: Float[np.ndarray, " options"], best: bool) -> int:
    """The highest of the log-weights, or one drawn in proportion. Overwrites them."""
    peak = 0
    for option in range(len(scores)):
        if scores[option] > scores[peak]:
            peak = option
    if best:
        return peak
    top, total = scores[peak], 0.0
    for option in range(len(scores)):
        if scores[option] > top - 40.0:  # Anything less is below float64's last digit.
            total += np.exp(scores[option] - top)
        scores[option] = total
    remaining = np.random.random() * total
    for option in range(len(scores)):
        if scores[option] > remaining:
            return option
    return peak


@kernel
def descend(
    root: Float[np.ndarray, " nonterminals"],
    rules: Float[np.ndarray, "nonterminals symbols symbols"],
    chart: Float[np.ndarray, "length length+1 symbols"],
    length: int,
    count: int,
    best: bool,
    seed: int,
) -> Int[np.ndarray, "count length-1 3"]:
    """Trees as (start, split, end), children before parents. All inputs are logarithms."""
    np.random.seed(seed)  # Numba keeps a generator of its own for each thread.
    nonterminals, symbols, _ = rules.shape
    trees = np.empty((count, length - 1, 3), dtype=np.int64)
    scores = np.empty(length * symbols * symbols)
    options = np.empty((len(scores), 3), dtype=np.int64)
    for tree in range(count):
        for symbol in range(nonterminals):
            scores[symbol] = root[symbol] + chart[0, length, symbol]
        pending = [(0, length, _choose(scores[:nonterminals], best))]
        for row in range(length - 2, -1, -1):
            start, end, parent = pending.pop()
            size = 0
            for split in range(start + 1, end):
                for left in symbols_of(split - start, nonterminals, symbols):
                    for right in symbols_of(end - split, nonterminals, symbols):
                        below = chart[start, split, left] + chart[split, end, right]
                        scores[size] = rules[parent, left, right] + below
                        options[size, 0], options[size, 1], options[size, 2] = split, left, right
                        size += 1
            option = _choose(scores[:size], best)
            split = options[option, 0]
            trees[tree, row, 0], trees[tree, row, 1], trees[tree, row, 2] = start, split, end
            if split - start > 1:
                pending.append((start, split, options[option, 1]))
            if end - split > 1:
                pending.append((split, end, options[option, 2]))
    return trees
