"""Generation for the sentence models: settings, results, and greedy, sampled or beam decoding."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from annotated_types import Interval
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from syntax_models.errors import InputError
from syntax_models.models.common.generation_arguments import beam_width
from syntax_models.models.common.modeling import GenerationOutput
from syntax_models.models.common.search import beam_search
from syntax_models.models.common.sentences import Ids, tidy
from syntax_models.models.common.sentences.layers import DecoderState, all_candidates
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD, UNK
from syntax_models.validation import MAX_RESULTS, Beams, GenerationSeed, Positive, checked

# Bounds the memory of a step's scores, whatever the batch.
HYPOTHESES_AT_ONCE = 512

Step = Callable[[Int[Tensor, " rows"], DecoderState], tuple[Any, DecoderState]]
"""Gives the next token's log-probabilities or, as a `greedy_step`, only its `Candidates`."""
Scale = Annotated[float, Interval(ge=0, le=1000)]
Written = tuple[Ids, Float[Tensor, " rows"]]


@dataclass(frozen=True, kw_only=True)
class SentenceGenerationSettings:
    max_length: Annotated[int, Interval(ge=1, le=10_000)] = 60
    num_beams: Beams = 1
    do_sample: bool = False
    temperature: Positive = 1.0
    seed: GenerationSeed = 0

    def __post_init__(self) -> None:
        if self.temperature != 1 and not self.do_sample:
            raise InputError("temperature is the softmax's, and needs do_sample")
        if self.do_sample and self.num_beams > 1:
            raise InputError("do_sample and num_beams are different searches: choose one")


@dataclass(frozen=True, kw_only=True)
class LatentGenerationSettings(SentenceGenerationSettings):
    latent_temperature: Scale | None = None
    """Scales the latents' standard deviation. If unset, it is 0 but for prior samples."""
    sample_temperature: Scale = 1.0
    """What it is for those."""
    avoid_unknown: bool = False
    """Keeps `<unk>` out of samples, and out of the steps between two sentences that have none."""

    @property
    def prior_temperature(self) -> float:
        given = self.latent_temperature
        return self.sample_temperature if given is None else given


@dataclass
class SentenceOutput(GenerationOutput):
    tree_sequences: Int[Tensor, "results symbols"] | None = None


def check_count(name: str, value: int, least: int = 1) -> None:
    checked(name, value, Annotated[int, Interval(ge=least, le=MAX_RESULTS)])


class Randomness:
    """A stream of random numbers for each row, so that no result depends on the rest of a batch."""

    def __init__(self, seed: int, keys: Iterable[Sequence[int]], like: Tensor) -> None:
        self._streams = [np.random.default_rng([seed, *key, 1]) for key in keys]
        self._like = like

    def normal(self, size: int) -> Float[Tensor, "rows size"]:
        return self._stacked([stream.standard_normal(size) for stream in self._streams], size)

    def uniform(self, size: int) -> Float[Tensor, "rows size"]:
        # From a child stream, so that `size` has no effect on what is drawn later.
        return self._stacked([stream.spawn(1)[0].random(size) for stream in self._streams], size)

    def _stacked(self, rows: list[np.ndarray], size: int) -> Tensor:
        return torch.from_numpy(np.array(rows).reshape(len(rows), size)).to(self._like)


def draws_and_ranks(settings: SentenceGenerationSettings, count: int) -> tuple[int, int]:
    """`count` results are separate draws if anything is random, and otherwise the best of one."""
    random = settings.do_sample or getattr(settings, "latent_temperature", None)
    return (count, 1) if random else (1, beam_width(1, count))


@dataclass(frozen=True)
class Search:
    """One call's decoding. Each input has `draws` rows, and each row gets `ranks` outputs."""

    settings: Any
    randomness: Randomness
    draws: int = 1
    ranks: int = 1
    bans_unknown: bool = False
    openings: int = 1
    """A beam's outputs mostly start alike. So many first tokens each get a share of the `ranks`."""

    def run(
        self, step: Step, state: DecoderState, limit: int = 0, greedy_step: Step | None = None
    ) -> Written:
        """The outputs for each row of `state`, with their exact log-probabilities.

        An output has 1 to `limit` tokens, by default `max_length`. If too few exist, empty rows
        score -inf. `greedy_step` is an optional short cut that changes no result.
        """
        settings, device = self.settings, state[0].device
        max_length, ranks = limit or settings.max_length, self.ranks // self.openings
        width = max(settings.num_beams, ranks)
        quantiles = self.randomness.uniform(max_length + 1) if settings.do_sample else None
        parts = [(torch.zeros(0, 0, device=device).long(), torch.zeros(0, device=device))]
        size = max(1, HYPOTHESES_AT_ONCE // width)
        is_greedy = width == 1 and quantiles is None
        step = self._allowed(greedy_step if greedy_step and is_greedy else step)
        if self.openings > 1:
            step, state = _by_opening(step, state, self.openings)
        for start in range(0, len(state[0]), size):
            part = slice(start, start + size)
            begun = tuple(tensor[part] for tensor in state)
            if width > 1:
                parts.append(_best(step, begun, width, ranks, max_length))
            else:
                chosen = None if quantiles is None else quantiles[part]
                parts.append(_one_path(step, begun, chosen, settings.temperature, max_length))
        longest = max(ids.shape[1] for ids, _ in parts)
        padded = [functional.pad(ids, (0, longest - ids.shape[1]), value=PAD) for ids, _ in parts]
        return torch.cat(padded), torch.cat([scores for _, scores in parts])

    def _allowed(self, step: Step) -> Step:
        """The step's `Candidates`, less the ids that no output may have."""
        banned = [PAD, BOS, UNK] if self.bans_unknown else [PAD, BOS]

        def allowed(tokens: Tensor, state: DecoderState) -> tuple[Any, DecoderState]:
            found, state = step(tokens, state)
            scores, candidates = found if isinstance(found, tuple) else all_candidates(found)
            scores = scores.float()
            scores[:, banned] = -torch.inf
            return (scores, candidates), state

        return allowed


def _by_opening(step: Step, state: DecoderState, count: int) -> tuple[Step, DecoderState]:
    """Each row `count` times, with its nth copy held to its nth likeliest first token."""

    def held(tokens: Tensor, state: DecoderState) -> tuple[Any, DecoderState]:
        (scores, candidates), inner = step(tokens, state[:-1])
        if (tokens == BOS).all():
            scores[:, EOS] = -torch.inf
            own = scores.topk(count).indices.gather(1, state[-1][:, None])
            scores = torch.full_like(scores, -torch.inf).scatter(1, own, scores.gather(1, own))
        return (scores, candidates), (*inner, state[-1])

    copies = torch.arange(count, device=state[0].device).repeat(len(state[0]))
    return held, (*(part.repeat_interleave(count, 0) for part in state), copies)


def _one_path(
    step: Step, state: DecoderState, quantiles: Tensor | None, temperature: float, max_length: int
) -> Written:
    """The likeliest token each time, or the one at the row's next quantile."""
    going = torch.arange(len(state[0]), device=state[0].device)
    tokens, totals = torch.full_like(going, BOS), torch.zeros(len(going), device=going.device)
    ids = going.new_full((len(going), max_length + 1), PAD)
    for place in range(max_length + 1):
        (scores, candidates), state = step(tokens, state)
        if place == 0:
            scores[:, EOS] = -torch.inf
        if place == max_length:
            columns = torch.full_like(going, EOS)[:, None]
        elif quantiles is None:
            columns = scores.max(1, keepdim=True).indices
        else:
            cumulative = ((scores - scores.amax(1, keepdim=True)) / temperature).exp().cumsum(1)
            wanted = quantiles[going, place, None].float().clamp(min=1e-12) * cumulative[:, -1:]
            columns = torch.searchsorted(cumulative, wanted)
        ids[going, place] = tokens = candidates.gather(1, columns)[:, 0]
        totals.index_add_(0, going, scores.gather(1, columns)[:, 0])
        if (tokens == EOS).any():  # Finished rows leave the batch.
            kept = (tokens != EOS).nonzero()[:, 0]
            if not len(kept):
                break
            going, tokens, state = going[kept], tokens[kept], tuple(part[kept] for part in state)
    return tidy(ids[:, : place + 1]), totals


def _best(step: Step, state: DecoderState, width: int, ranks: int, max_length: int) -> Written:
    rows, device, written = len(state[0]), state[0].device, 0

    def advance(parents: Tensor, tokens: Tensor) -> Tensor:
        nonlocal state, written
        (scores, _), state = step(tokens, tuple(part[parents] for part in state))
        # Fragments outscore whole sentences, so a prefix ends only if that is a likely next step.
        if written < max_length:
            unlikely = (scores > scores[:, EOS, None]).sum(1) >= width
            scores[unlikely, EOS] = -torch.inf
        written += 1
        return scores

    found = beam_search(
        advance,
        rows,
        num_beams=width,
        count=ranks,
        max_length=max_length,
        rank_by="total",
        device=device,
    )
    results = [each for best in found for each in best + [((), -math.inf)] * (ranks - len(best))]
    ids = [torch.tensor(tokens, dtype=torch.long) for tokens, _ in results]
    scores = torch.tensor([score for _, score in results], device=device)
    return pad_sequence(ids, batch_first=True).to(device), scores
