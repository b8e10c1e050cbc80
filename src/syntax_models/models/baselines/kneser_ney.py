"""An n-gram language model: interpolated modified Kneser-Ney (Chen and Goodman 1998), on tensors.

    p(w | h) = (c(hw) - D[c(hw)]) / c(h.) + backoff(h) p(w | h without its first word)

c is the plain count at the highest order and for n-grams that start a sentence, and otherwise the
number of distinct words seen before the n-gram. backoff(h) is the mass that the discounts took.
The recursion ends in the uniform distribution. Counting is one sort of the corpus for each order,
and scoring is one binary search for each order and word.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import torch
from annotated_types import Interval
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from syntax_models.models.baselines.language_model import LanguageModel
from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.models.common.modeling import LikelihoodOutput
from syntax_models.models.common.sentences import Ids, with_end
from syntax_models.models.common.sentences.generation import Search, SentenceOutput
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD
from syntax_models.validation import Count

MAX_ORDER = 10
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
_ABSENT = -1


class Level(nn.Module):
    """The n-grams of one order. A key is `context * vocabulary size + word`, where `context` is
    the place of the n-gram's first n - 1 words in the level below."""

    def __init__(
        self,
        keys: Int[Tensor, " ngrams"],
        shares: Float[Tensor, " ngrams"],
        backoffs: Float[Tensor, " contexts"],
    ) -> None:
        super().__init__()
        self.keys = nn.Buffer(keys)
        self.shares = nn.Parameter(shares, requires_grad=False)
        self.backoffs = nn.Parameter(backoffs, requires_grad=False)

    def initialise(self) -> None:
        """Nothing is drawn at random: a model that has counted nothing is uniform."""


def discounts(counts: Int[Tensor, " ngrams"]) -> tuple[float, ...]:
    """D_k = k - (k + 1) Y n_{k+1} / n_k for k = 1, 2, 3+, with Y = n_1 / (n_1 + 2 n_2).

    n_k is the number of n-grams with count k. A corpus too small for these gets fixed values.
    """
    n = torch.bincount(counts.clamp(max=5), minlength=6).tolist()
    if not all(n[1:4]):
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    found = tuple(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return found if min(found) > 0 else FALLBACK_DISCOUNTS


def count_levels(sentences: Sequence[Sequence[int]], vocab_size: int, order: int) -> list[Level]:
    words = torch.tensor([word for ids in sentences for word in (BOS, *ids, EOS)])
    predicted = words != BOS
    keys = [torch.arange(vocab_size)]
    counts = [torch.bincount(words[predicted], minlength=vocab_size)]
    ending = words  # The place in its level of the n-gram that ends at each word.
    for _ in range(1, order):
        contexts = ending.roll(1)
        inside = predicted & (contexts != _ABSENT)
        found, places, seen = (contexts * vocab_size + words)[inside].unique(
            return_inverse=True, return_counts=True
        )
        suffixes = torch.empty_like(found).scatter_(0, places, ending[inside])
        preceded = torch.bincount(suffixes, minlength=len(keys[-1]))
        counts[-1] = torch.where(preceded > 0, preceded, counts[-1])
        ending = torch.full_like(words, _ABSENT).masked_scatter_(inside, places)
        keys.append(found)
        counts.append(seen)
    sizes = [1, *map(len, keys)]
    return [_smooth(*level, vocab_size) for level in zip(keys, counts, sizes, strict=False)]


def _smooth(
    keys: Int[Tensor, " ngrams"], counts: Int[Tensor, " ngrams"], contexts: int, vocab_size: int
) -> Level:
    taken = torch.tensor([0, *discounts(counts)], dtype=torch.float64)[counts.clamp(max=3)]
    context = keys // vocab_size
    totals = taken.new_zeros(contexts).index_add_(0, context, counts.double())
    freed = taken.new_zeros(contexts).index_add_(0, context, taken)
    backoffs = torch.where(totals > 0, freed / totals, 1)
    return Level(keys, ((counts - taken) / totals[context]).float(), backoffs.float())


class KneserNeyConfig(SyntaxConfig):
    """`ngram_counts`, the size of each order's table, is set by counting and not by a recipe."""

    model_type = "kneser_ney"

    vocab_size: int = 32
    max_sentence_length: Count = 250
    order: Annotated[int, Interval(ge=1, le=MAX_ORDER)] = 5

    def __post_init__(self, **kwargs: Any) -> None:
        counts = kwargs.pop("ngram_counts", None)
        super().__post_init__(**kwargs)
        self.ngram_counts = counts or [self.vocab_size] + [0] * (self.order - 1)


class KneserNeyModel(LanguageModel):
    """Counted in `observe_training_data`; a training step changes nothing."""

    config: KneserNeyConfig
    prefers_cpu = True

    def __init__(self, config: KneserNeyConfig) -> None:
        super().__init__(config)
        sizes = config.ngram_counts
        self.tables: Any = nn.ModuleList(
            Level(torch.arange(size), torch.zeros(size), torch.ones(contexts))
            for size, contexts in zip(sizes, [1, *sizes], strict=False)
        )
        # Optimisers and distributed training refuse a model with nothing to differentiate.
        self.anchor = nn.Parameter(torch.zeros(1))
        self.post_init()

    def fixed_vocabulary(self) -> str | None:
        return "its n-grams are numbered by it"

    def observe_training_data(self, examples: Sequence[Mapping[str, Any]]) -> None:
        sentences = [example["input_ids"] for example in examples]
        levels = count_levels(sentences, self.config.vocab_size, self.config.order)
        self.tables = nn.ModuleList(levels).to(self.device)
        self.config.ngram_counts = [len(level.keys) for level in levels]

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, labels: Ids | None = None
    ) -> LikelihoodOutput:
        """The loss, and log p of each row of `labels`, which default to `input_ids`."""
        given = (input_ids, attention_mask) if labels is None else (labels,)
        words = functional.pad(with_end(self.checked_words(*given)), (1, 0), value=BOS)
        each = self._probabilities(words).log().masked_fill(words == PAD, 0)
        scores = each[:, 1:].sum(1)
        return LikelihoodOutput(loss=0 * self.anchor.sum() - scores.mean(), log_likelihood=scores)

    def next_word_probabilities(self, prefix: Sequence[int]) -> Float[Tensor, " vocabulary"]:
        """The distribution of the word that follows a sentence's first words."""
        window = torch.tensor([BOS, *prefix, PAD][-self.config.order :], device=self.device)
        rows = window.repeat(self.config.vocab_size, 1)
        rows[:, -1] = torch.arange(self.config.vocab_size)
        return self._probabilities(rows)[:, -1]

    def _generate(self, words: Ids, trees: Ids | None, search: Search) -> SentenceOutput:
        def step(previous: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
            # A search starts from BOS, which is no word of the sentence.
            so_far = torch.cat([state[0], previous.where(previous != BOS, PAD)[:, None]], 1)
            rows = [self.next_word_probabilities([*filter(None, row)]) for row in so_far.tolist()]
            return torch.stack(rows).log(), (so_far,)

        return SentenceOutput(*search.run(step, (words,)))

    def _probabilities(self, words: Int[Tensor, "batch length"]) -> Float[Tensor, "batch length"]:
        """The probability of each word after those before it in its row."""
        vocab_size, contexts = self.config.vocab_size, torch.zeros_like(words)
        probabilities = ((words != PAD) & (words != BOS)) / (vocab_size - 2)
        for level in self.tables:
            if not len(level.keys):
                break
            wanted = contexts * vocab_size + words
            places = torch.searchsorted(level.keys, wanted).clamp(max=len(level.keys) - 1)
            found = level.keys[places] == wanted
            weights = torch.where(contexts == _ABSENT, 1, level.backoffs[contexts])
            probabilities = level.shares[places] * found + weights * probabilities
            contexts = torch.where(found, places, _ABSENT).roll(1, dims=1)
            contexts[:, 0] = _ABSENT
        return probabilities
