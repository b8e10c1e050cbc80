"""Beam search whose scores are exact log-probabilities of whole outputs, end token included.

The library's search is not used. It drives `forward` one token at a time, where these models score
whole targets, and it returns outputs that were cut off at the length limit as if they had ended.
"""

from collections.abc import Callable
from typing import Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor

from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD

Hypothesis = tuple[tuple[int, ...], float]
Advance = Callable[[Int[Tensor, " rows"], Int[Tensor, " rows"]], Float[Tensor, "rows ids"]]
"""`advance(parents, tokens)`: keep the decoder's rows `parents`, feed each its token, and return
the next token's log-probabilities. Before the first call the decoder has one row an input."""


def beam_search(
    advance: Advance,
    inputs: int,
    *,
    num_beams: int,
    count: int,
    max_length: int,
    rank_by: Literal["per_word", "total"],
    device: torch.device,
    margin: float | None = None,
) -> list[list[Hypothesis]]:
    """Up to `count` distinct outputs of 1 to `max_length` words for each input, best first.

    Every prefix in the beam is tried as a whole output. An input leaves the batch once no prefix
    can still beat its `count` best, so stopping early never changes the result. With a `margin`,
    prefixes that are so many nats behind the best are dropped, and their rows are fed padding.
    """

    def rank(score: float, words: int) -> float:
        return score / words if rank_by == "per_word" else score

    found: list[list[Hypothesis]] = [[] for _ in range(inputs)]
    to_beat = [-torch.inf] * inputs
    active = list(range(inputs))
    parents = torch.arange(inputs, device=device)
    prefixes = torch.full((inputs, 1), BOS, device=device)
    scores = torch.zeros(inputs, 1, device=device)
    for length in range(max_length + 1):
        width = scores.shape[1]
        totals = scores[:, :, None] + advance(parents, prefixes[:, -1]).view(len(active), width, -1)
        for row, score in enumerate(totals[:, :, EOS].flatten().tolist() if length else ()):
            owner = active[row // width]
            if rank(score, length) > to_beat[owner]:
                best = found[owner]
                best.append((tuple(prefixes[row, 1:].tolist()), score))
                best.sort(key=lambda result: -rank(result[1], len(result[0])))
                del best[count:]
                if len(best) == count:
                    to_beat[owner] = rank(best[-1][1], len(best[-1][0]))
        totals[:, :, EOS] = -torch.inf
        ids = totals.shape[2]
        scores, chosen = totals.flatten(1).topk(min(num_beams, width * ids))
        if margin is not None:
            ended = scores.new_tensor([found[o][0][1] if found[o] else -torch.inf for o in active])
            floor = scores[:, 0].maximum(ended) - margin
            scores = scores.masked_fill(scores < floor[:, None], -torch.inf)
            chosen = chosen.masked_fill(scores.isneginf(), PAD)
        # A score only falls as words are added, so this is the best that a prefix can come to.
        hopes = [rank(score, max_length) for score in scores[:, 0].tolist()]
        going = [place for place, owner in enumerate(active) if hopes[place] > to_beat[owner]]
        if not going:
            break
        active, kept = [active[place] for place in going], torch.tensor(going, device=device)
        scores, chosen = scores[kept], chosen[kept]
        parents = (kept[:, None] * width + chosen // ids).flatten()
        prefixes = torch.cat([prefixes[parents], (chosen % ids).view(-1, 1)], 1)
    return found
