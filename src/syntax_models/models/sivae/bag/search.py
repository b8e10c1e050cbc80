"""Rewriting with the bag decoder: a guided search, then reranking by the model's own reader.

    score = (log p(x | bag, y, z_x) − meaning_weight · (worth lost + worth added)
             − order_weight · (pairs of neighbours parted) + fit_weight · log p(y | x)
             + fluency_weight · (log p(x) − log p(source))) / (n + 1)

for a source of n words. The search adds the reward for each word and pair at the step that
keeps it, so that a prefix which keeps them is not pruned for one that puts them off.
"""

import math
from dataclasses import dataclass, replace

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from syntax_models.models.common.sentences import Ids, keep_only, lengths_of, tidy
from syntax_models.models.common.sentences.generation import Search, Written
from syntax_models.models.common.sentences.layers import DecoderState
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from syntax_models.models.sivae.bag import number_unknown
from syntax_models.models.sivae.bag.decoder import NEVER, BagDecoder, Memory
from syntax_models.models.sivae.bag.lexicon import CONTENT, FUNCTION, KEPT, PRONOUN
from syntax_models.models.sivae.bag.reader import slot_labels, template_fit
from syntax_models.models.sivae.configuration_sivae import SIVAEGenerationSettings
from syntax_models.models.sivae.sentence_decoder import SentenceContext

MOVE_WORTH = 0.4
"""The reward for moving to the next slot, as a share of a content word's."""
OTHER_FORM_WORTH = 0.8
"""The share of its worth that a word keeps in another form."""
ADDED_WORTH = {FUNCTION: 0.3, PRONOUN: 0.6, CONTENT: 0.6, KEPT: math.inf}
"""The share of its worth that an added word costs."""
_TIE_BREAK = 0.01
NEXT_SLOT = UNK
"""The search's action for moving on. The place is free, as `<unk>` is never written."""


class GuidedBagDecoder(BagDecoder):
    def write(self, context: SentenceContext, search: Search) -> Written:
        """The best distinct outputs of each row. Where too few exist, empty rows score -inf."""
        settings, ranks = search.settings, search.ranks
        rows, width = len(context.trees), max(settings.num_beams, ranks)
        source = context.trees[:, :0] if context.source is None else context.source
        source = number_unknown(source, self.lexicon.size)
        if not rows:
            return source, context.latent.new_zeros(0)
        slots = lengths_of(slot_labels(context.trees))
        guide = Guide(self, self.remember(source, context), source, slots, settings)
        steps = settings.max_length + int(slots.max()) - 1
        actions, scores = replace(search, ranks=width).run(guide.step, guide.start(), steps)

        owners = torch.arange(rows, device=source.device).repeat_interleave(width)
        words = guide.words(actions, owners)
        words = keep_only(words, words >= FIRST_WORD)
        scores = scores.masked_fill(scores < NEVER / 2, -torch.inf) - guide.most()[owners]
        marks, fluency = self.read(words)
        # An impossible row has no fit, and 0 times -inf is not a number.
        fit = template_fit(marks, words, context.trees[owners]).clamp(min=NEVER)
        gain = fluency - self.read(tidy(source)).fluency[owners]
        scores = scores + settings.fit_weight * fit + settings.fluency_weight * gain
        scores = scores / (lengths_of(source) + 1)[owners]
        scores = scores.masked_fill(lengths_of(words) > settings.max_length, -torch.inf)
        if context.source is not None and settings.min_score is not None:
            scores = scores.masked_fill(scores < settings.min_score, -torch.inf)
        return _best_distinct(words.unflatten(0, (rows, width)), scores.view(rows, width), ranks)

    def blend(self, ends: Ids, steps: int) -> Ids:
        """Sources from the first row's words to the second's, which replace them from the left.

        A row has the places of the first, a gap, and those of the second.
        """
        shares = torch.linspace(0, 1, steps, device=ends.device)[:, None]
        first, second = (row[row != PAD] for row in ends)

        def replaced(row: Tensor) -> Tensor:
            return torch.arange(len(row), device=row.device) + 0.5 < shares * len(row)

        staying = functional.pad(first * ~replaced(first), (0, 1))
        return torch.cat([staying, second * replaced(second)], 1)


def _best_distinct(words: Tensor, scores: Float[Tensor, "rows width"], ranks: int) -> Written:
    """The same words can be cut into slots in several ways; the best one stands for them all."""
    rows = torch.arange(len(words), device=words.device)[:, None]
    scores, order = scores.sort(dim=1, descending=True, stable=True)
    words = words[rows, order]
    kinds = functional.pad(words, (0, 1)).flatten(0, 1).unique(dim=0, return_inverse=True)[1]
    kinds = kinds.view_as(scores)
    scores = scores.masked_fill((kinds[:, :, None] == kinds[:, None]).tril(-1).any(2), -torch.inf)
    scores, order = scores.sort(dim=1, descending=True, stable=True)
    words, best = words[rows, order[:, :ranks]].flatten(0, 1), scores[:, :ranks].flatten()
    return keep_only(words, (words != PAD) & best.isfinite()[:, None]), best


@dataclass(frozen=True)
class Guide:
    """The decoder's steps, with the rewards and the constraints.

    Every slot gets a word. A kept word is copied exactly as often as the source has it, and no
    content word of the source is said again.
    """

    decoder: BagDecoder
    memory: Memory
    source: Ids
    slots: Tensor
    settings: SIVAEGenerationSettings

    def start(self) -> DecoderState:
        owners = torch.arange(len(self.source), device=self.source.device)
        zeros = self.memory.vectors.new_zeros(len(owners), self.decoder.lstm.hidden_size)
        none = torch.zeros_like(owners)
        return zeros, zeros, owners, self.memory.forms != PAD, none, none

    def step(self, action: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        hidden, cell, owners, left, slot, last = state
        decoder, memory = self.decoder, Memory(*(part[owners] for part in self.memory))
        word = self.words(action[:, None], owners)[:, 0]
        moved = action == NEXT_SLOT
        fresh = moved | (action == BOS)
        # A beam also carries impossible hypotheses, which may run past the last slot.
        slot = (slot + moved).clamp(max=memory.plans.shape[1] - 1)
        left, last = memory.bag.take(word, left)[1], last.where(fresh, word)
        previous = word.masked_fill(moved, EOS)
        inputs = decoder.inputs(previous[:, None], slot[:, None], left[:, None], memory)
        hidden, cell = torch.lstm_cell(inputs[:, 0], (hidden, cell), *decoder.lstm.all_weights[0])
        scores = decoder.choices(hidden[:, None], inputs, left[:, None], memory)[:, 0]

        closing, final = scores[:, EOS].clone(), slot + 1 >= self.slots[owners]
        owed = (left & (decoder.lexicon.classes(memory.forms) == KEPT)).any(1)
        rewards = self._for_adding(memory), self._for_copying(memory, left, owners, last)
        scores = (scores + torch.cat(rewards, 1)).masked_fill(scores < NEVER / 2, -torch.inf)
        scores[:, NEXT_SLOT] = closing.masked_fill(fresh | final, -torch.inf) + self._for_moving
        scores[:, EOS] = closing.masked_fill(fresh | ~final | owed, -torch.inf)
        # A path with no way on still needs an action to be drawn.
        stuck = scores.isneginf().all(1)
        scores[stuck, NEXT_SLOT] = scores[stuck, EOS] = NEVER
        return scores, (hidden, cell, owners, left, slot, last)

    def words(self, actions: Ids, owners: Tensor) -> Ids:
        columns = actions - self.decoder.shortlist
        return actions.where(columns < 0, self.memory.forms[owners].gather(1, columns.clamp(min=0)))

    def most(self) -> Float[Tensor, " rows"]:
        """The reward for keeping every word and every pair."""
        real = self.source != PAD
        worth, pairs = (self._worth(self.source) * real).sum(1), (real[:, 1:] & real[:, :-1]).sum(1)
        return worth + self.settings.order_weight * pairs + self._for_moving * (self.slots - 1)

    @property
    def _for_moving(self) -> float:
        """The same in total for every output, but it saves a step with no word from pruning."""
        return self.settings.order_weight + MOVE_WORTH * self.settings.meaning_weight

    def _worth(self, words: Tensor) -> Tensor:
        """1, but a function word says less the commoner it is. Ids are ranks by frequency."""
        rarity = (words.clamp(min=1).log() / math.log(self.decoder.shortlist)).clamp(max=1) ** 2
        function = self.decoder.lexicon.classes(words) == FUNCTION
        return self.settings.meaning_weight * rarity.where(function, 1.0)

    def _for_adding(self, memory: Memory) -> Float[Tensor, "rows shortlist"]:
        lexicon, forms = self.decoder.lexicon, memory.forms
        common = torch.arange(self.decoder.shortlist, device=forms.device)
        costs = -lexicon.by_class(common, ADDED_WORTH) * self._worth(common)
        costs = costs.masked_fill(lexicon.classes(common) == KEPT, -torch.inf)
        said = forms * ((forms < len(common)) & (lexicon.classes(forms) >= CONTENT))
        return costs.repeat(len(forms), 1).scatter(1, said, -torch.inf)

    def _for_copying(
        self, memory: Memory, left: Tensor, owners: Tensor, last: Tensor
    ) -> Float[Tensor, "rows columns"]:
        stems = self.decoder.lexicon.stems
        source = stems(self.source[owners])
        follow = source[:, 1:] * ((source[:, :-1] == stems(last)[:, None]) & (last != PAD)[:, None])
        paired = (stems(memory.forms)[:, :, None] == follow[:, None]).any(2)
        worth = self._worth(memory.forms) * torch.where(memory.bag.given, 1.0, OTHER_FORM_WORTH)
        # Unknown words all look alike to the decoder, so the source's order settles a tie.
        unknown = left & (memory.forms >= self.decoder.lexicon.size)
        passed_over = unknown * (unknown.cumsum(1) - 1)
        return worth + self.settings.order_weight * paired - _TIE_BREAK * passed_over
