"""Reading trees out of a filled PCFG chart, top down: the best one, or draws from the posterior."""

import numpy as np
from jaxtyping import Float, Int

from syntax_models.charts.jit import kernel
from syntax_models.charts.source.compiled import symbols_of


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
