"""The target grammar done literally: a third-order rule tensor, and every derivation listed."""

import itertools
from functools import cache

import numpy as np
import torch

from syntax_models.charts.target import UNARY, Grammar


def random_grammar(seed, scale=1.0, nonterminals=2, preterminals=2, nodes=3):
    """Unnormalised scores with two terms, unary rules and holes; the last two nodes are starts."""
    rng = np.random.default_rng(seed)
    links = []
    for parent in range(nodes):
        links += [(parent, parent, 0), (parent, 0, 1)]
        links += [
            (parent, child, slot)
            for child in range(parent + 1)
            for slot in (UNARY, 0, 1, 2, 3)
            if rng.random() < 0.5 and (slot != UNARY or child < parent)
        ]
    links += [(nodes, nodes - 1, UNARY), (nodes, 0, UNARY), (nodes + 1, nodes - 2, UNARY)]
    parent, child, slot = np.array(links).T.copy()
    scores = scale * rng.normal(size=(len(links), nonterminals, nonterminals + preterminals))
    scores[:, :, :-1][rng.random(scores[:, :, :-1].shape) < 0.15] = -np.inf
    scores[parent >= nodes, 1:] = -np.inf
    return Grammar(torch.tensor(scores), parent, child, slot, nodes + 2)


def dense_rules(grammar):
    """p(A -> B C) as [A, B, C] and p(A -> B) as [A, B], by one softmax over all of A's rules."""
    _, nonterminals, states = grammar.weights.shape
    size = grammar.nodes * states
    factors = torch.zeros(5, size, size, dtype=torch.float64)
    links = zip(grammar.weights, grammar.parent, grammar.child, grammar.slot, strict=True)
    for weights, parent, child, slot in links:
        rows = slice(parent * states, parent * states + nonterminals)
        factors[slot, rows, child * states : (child + 1) * states] += weights.double().exp()
    binary = torch.einsum("tab,tac->abc", factors[0:4:2], factors[1:4:2])
    total = binary.sum((1, 2)) + factors[UNARY].sum(1)
    total = total + (total == 0)
    return binary / total[:, None, None], factors[UNARY] / total[:, None]


def dense_inside(binary, unary, words, phrases=()):
    """Each symbol's probability of the whole target; words[i, symbol] is that of word i."""
    length, size = words.shape
    closure = torch.linalg.inv(torch.eye(size, dtype=unary.dtype) - unary)
    chart = {}
    for width in range(1, length + 1):
        for start in range(length - width + 1):
            end = start + width
            value = words[start] if width == 1 else words.new_zeros(size)
            for split in range(start + 1, end):
                value = value + binary @ chart[split, end] @ chart[start, split]
            copied = [float((symbol, start, end) in phrases) for symbol in range(size)]
            chart[start, end] = closure @ (value + torch.tensor(copied, dtype=value.dtype))
    return chart[0, length]


def derivations(binary, unary, words, symbol):
    """Every (probability, pre-order list of (start, end, symbol)) for the whole target."""
    binary, unary, words = binary.numpy(), unary.numpy(), words.numpy()

    @cache
    def expand(symbol, start, end):
        here = ((start, end, symbol),)
        found = [(words[start, symbol], here)] if end - start == 1 and words[start, symbol] else []
        for child in np.flatnonzero(unary[symbol]):
            found += [(unary[symbol, child] * p, here + s) for p, s in expand(child, start, end)]
        for split in range(start + 1, end):
            for left, right in np.argwhere(binary[symbol]):
                pairs = itertools.product(expand(left, start, split), expand(right, split, end))
                rule = binary[symbol, left, right]
                found += [(rule * p * q, here + s + t) for (p, s), (q, t) in pairs]
        return found

    return expand(symbol, 0, len(words))
