"""Drawing targets from a grammar, top down."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from syntax_models.charts.backend import to_host
from syntax_models.charts.jit import inner_loop
from syntax_models.charts.target.grammar import UNARY, Grammar, count_up_to
from syntax_models.charts.threads import in_threads


class Lexicon(NamedTuple):
    """What symbols without rules yield: a fixed phrase if they have one, else a drawn word."""

    row: Int[np.ndarray, " nodes"]  # Into `cumulative`.
    cumulative: Float[np.ndarray, "rows preterminals vocabulary"]
    phrase: Int[np.ndarray, "nodes states 2"]  # A range of `phrase_words`, often empty.
    phrase_words: Int[np.ndarray, " words"]
    # A drawn `placeholder` becomes the node's `stand_in`.
    placeholder: int
    stand_in: Int[np.ndarray, " nodes"]


def sample(
    grammar: Grammar,
    lexicon: Lexicon,
    starts: list[int],
    seeds: list[int],
    count: int,
    max_length: int,
) -> list[list[tuple[int, ...]]]:
    """The yields of `count` derivations from each start node, less those over `max_length`.

    A rule is drawn as its left child, which fixes the term, and then its right child. Each draw
    scans one row of the parent's links.
    """
    weights, link_start = np.exp(to_host(grammar.weights)), grammar.link_start
    yields: list[list[tuple[int, ...]]] = [[] for _ in starts]

    def work(share: np.ndarray) -> None:
        pending = np.empty((max_length + 1, 2), np.int64)
        for index in share:
            words, lengths = np.zeros((count, max_length), np.int64), np.zeros(count, np.int64)
            _draw(
                weights, link_start, grammar.child, grammar.slot, lexicon,
                starts[index], seeds[index], pending, words, lengths,
            )  # fmt: skip
            rows = zip(words[:, : lengths.max()].tolist(), lengths.tolist(), strict=True)
            yields[index] = [tuple(row[:length]) for row, length in rows if length]

    in_threads(work, np.ones(len(starts)))
    return yields


@inner_loop
def _choose(
    weights: np.ndarray, slots: np.ndarray, first: int, last: int, state: int, right_of: int
) -> tuple[int, int]:
    """A link and a state: the right child for slot `right_of`; with UNARY, a first child."""
    remaining, chosen = np.random.random(), (-1, -1)
    for link in range(first, last):
        is_right = slots[link] > 0 and slots[link] % 2 == 1
        if slots[link] == right_of + 1 if right_of >= 0 else not is_right:
            for below in range(weights.shape[2]):
                if weights[link, state, below] > 0.0:
                    remaining -= weights[link, state, below]
                    chosen = link, below
                    if remaining < 0.0:
                        return chosen
    return chosen  # Rounding left the sum just under 1, so the last possible child is taken.


@inner_loop
def _draw(
    weights: np.ndarray,
    link_start: np.ndarray,
    child: np.ndarray,
    slots: np.ndarray,
    lexicon: Lexicon,
    start: int,
    seed: int,
    pending: Int[np.ndarray, "max_length+1 2"],
    words: Int[np.ndarray, "count max_length"],
    lengths: Int[np.ndarray, " count"],
) -> None:
    """Write `words` and `lengths`. `pending` is room for a stack of (node, state)."""
    np.random.seed(seed)  # Numba keeps a generator of its own for each thread.
    count, max_length = words.shape
    for draw in range(count):
        pending[0, 0], pending[0, 1], depth, length = start, 0, 1, 0
        # Every pending symbol yields at least one word.
        while depth and length + depth <= max_length:
            depth -= 1
            node, state = pending[depth, 0], pending[depth, 1]
            first, last = lexicon.phrase[node, state, 0], lexicon.phrase[node, state, 1]
            if last > first:
                for position in range(first, last):
                    if length < max_length:
                        words[draw, length] = lexicon.phrase_words[position]
                    length += 1
            elif state >= weights.shape[1]:
                row = lexicon.cumulative[lexicon.row[node], state - weights.shape[1]]
                word = count_up_to(row, np.random.random() * row[-1])
                words[draw, length] = (
                    lexicon.stand_in[node] if word == lexicon.placeholder else word
                )
                length += 1
            else:
                first, last = link_start[node], link_start[node + 1]
                # Numba would compile `_choose` a second time for a constant.
                link, below = _choose(weights, slots, first, last, state, int(UNARY))
                if link < 0:
                    length = max_length + 1  # A dead end yields nothing.
                    break
                if slots[link] >= 0:
                    right, right_state = _choose(weights, slots, first, last, state, slots[link])
                    pending[depth, 0], pending[depth, 1] = child[right], right_state
                    depth += 1
                pending[depth, 0], pending[depth, 1] = child[link], below
                depth += 1
        if not depth and length <= max_length:
            lengths[draw] = length
