"""Beam search under the mixture of the experts, from left to right.

Given an order of the source's words, the next target word's probability is a forward pass over
whose turn it is. So each expert draws some orders, and every hypothesis carries that pass for each.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from syntax_models.charts.spans.compiled import hand_over
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD
from syntax_models.models.qcfg.forest import Words
from syntax_models.models.qcfg.spans.expert import (
    COPY,
    COUNTS,
    STOP,
    WRITE,
    Choices,
    Encoded,
    Expert,
)
from syntax_models.models.qcfg.spans.shape import Habits, History


class _Turns:
    """One expert's probabilities of whose turn it is, for each hypothesis and each drawn order."""

    def __init__(self, expert: Expert, encoded: Encoded, draws: int, seeds: Sequence[int]) -> None:
        self.expert, self.encoded = expert, encoded
        self.choices: Choices
        sources, words, _ = encoded.in_context.shape
        found = [
            Counter(map(tuple, encoded.grammar.orders(row, draws, seed).tolist()))
            for row, seed in enumerate(seeds)
        ]
        self.orders = np.full((sources, max(map(len, found)), words), -1)
        self.mass = np.zeros((*self.orders.shape, COUNTS), np.float32)
        for row, counts in enumerate(found):
            orders = np.array(list(counts))
            self.orders[row, : len(orders), : orders.shape[1]] = orders
            self.mass[row, range(len(orders)), orders[:, 0], 0] = list(counts.values())
        self.mass /= draws

    def step(
        self,
        parents: Int[np.ndarray, " rows"],
        sources: Int[np.ndarray, " rows"],
        history: Int[Tensor, "rows 1 2"],
        copies: Int[Tensor, "rows words"],
        last: Int[Tensor, " rows"] | None,
        scale: Float[Tensor, " rows"],
    ) -> Float[Tensor, "rows ids"]:
        """Take in each row's `last` word, and give the probabilities of the next."""
        size, words = self.expert.writes, copies.shape[1]
        if last is None:
            before, after = np.zeros_like(self.mass), self.mass
            write = torch.zeros(len(parents), words, COUNTS)
        else:
            actions, lexicon, by_history, total = self.choices
            actions, known = actions[parents], last.clamp(max=size - 1)
            written = (
                lexicon[parents, :, known] * by_history[parents, :, known] / total[parents, :, 0]
            )
            write = actions[..., WRITE] * (written * (last < size)[:, None])[..., None]
            write = write + actions[..., COPY] * (copies == last[:, None])[..., None]
            before, write = self.mass, (write * scale[:, None, None]).float().cpu()
            after = np.zeros((len(parents), *before.shape[1:]), np.float32)
        choices = self.expert.choices(self.encoded, sources.tolist(), history)
        self.choices = Choices(
            choices.actions[:, :, 0].exp().float(), *(c.float() for c in choices[1:])
        )
        actions, lexicon, by_history, total = self.choices
        stop, ended = actions[..., STOP].contiguous().cpu(), np.zeros(len(parents), np.float32)
        hand_over(before, parents, self.orders[sources], write.numpy(), stop.numpy(), after, ended)
        self.mass = after
        turns = torch.from_numpy(after).sum(1).to(copies.device)
        shares = (turns[..., None] * actions).sum(2)
        written = (shares[:, None, :, WRITE] / total.mT) @ lexicon * by_history
        following = pad(written[:, 0].float(), (0, words)).scatter_add_(
            1, copies, shares[..., COPY]
        )
        following[:, :FIRST_WORD] = 0.0
        following[:, EOS] = torch.from_numpy(ended)
        return following


class Decoder:
    """Is called as `beam_search` asks. Hypotheses whose last word is padding cost nothing."""

    def __init__(
        self,
        experts: Sequence[Expert],
        encodings: Sequence[Encoded],
        copies: Int[Tensor, "sources words"],
        habits: Habits,
        weight: float,
        draws: int,
        seeds: Sequence[int],
    ) -> None:
        each = -(-draws // len(experts))
        self._turns = [_Turns(*pair, each, seeds) for pair in zip(experts, encodings, strict=True)]
        self._copies, self._habits, self._weight = copies, habits, weight
        self._costs = habits.neighbour_costs()
        self._sources = self._place = np.arange(len(copies))
        self._written: list[tuple[History, Words]] = [(History(), ())] * len(copies)
        self._following: Tensor | None = None

    def __call__(
        self, parents: Int[Tensor, " rows"], tokens: Int[Tensor, " rows"]
    ) -> Float[Tensor, "rows ids"]:
        live, reader, device = tokens != PAD, self._habits.reader, tokens.device
        rows, words = self._place[parents[live].cpu().numpy()], tokens[live]
        self._sources, self._place = self._sources[rows], live.cumsum(0).cpu().numpy() - 1
        last, scale = None, torch.ones(len(rows), device=device)
        if self._following is not None:
            last, scale = words, 1 / self._following[rows, words]
            self._written = [
                (reader.after(self._written[row][0], word), (*self._written[row][1], word))
                for row, word in zip(rows, words.tolist(), strict=True)
            ]
        histories, targets = zip(*self._written, strict=True)
        history = torch.tensor([[[h.state, h.heads[-1]]] for h in histories], device=device)
        given = rows, self._sources, history, self._copies[self._sources], last, scale
        self._following = torch.stack([turns.step(*given) for turns in self._turns]).mean(0)
        ids = self._following.shape[1]
        costs = self._habits.next_costs(self._costs, histories, targets, ids)
        # Below this, the next step's scaling could overflow.
        scores = self._following.log().masked_fill(self._following < 1e-30, -torch.inf)
        scores -= self._weight * costs
        if reader.brackets:
            wrong = [
                (row, w) for row, h in enumerate(histories) for w in (BOS, *reader.forbidden(h))
            ]
            scores[*zip(*wrong, strict=True)] = -torch.inf
        return scores.new_full((len(tokens), ids), -torch.inf).index_put_((live,), scores)
