"""A sentence decoder that fills a template's slots in turn, from a bag of the source's words.

At each step one softmax chooses among closing the slot, the shortlist of common words, and the
forms left in the bag. A word that is in the bag can only be copied, from its first column, so a
sentence and its slots have one derivation and training needs no sum over alignments.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional

from syntax_models.models.common.sentences import Ids, lengths_of, with_end
from syntax_models.models.common.sentences.layers import LSTM, Embedding
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from syntax_models.models.sivae.bag import Bag, add_noise, hide_rare, number_unknown, reader
from syntax_models.models.sivae.bag.lexicon import CONTENT, KEPT, Lexicon
from syntax_models.models.sivae.configuration_sivae import BAG_HEADS, SIVAEConfig
from syntax_models.models.sivae.sentence_decoder import BaseSentenceDecoder, SentenceContext

# Finite, so that a padded step gives no NaN.
NEVER = -1e4

Left = Bool[Tensor, "rows steps columns"]


class Memory(NamedTuple):
    """What is fixed while a sentence is written."""

    forms: Int[Tensor, "rows columns"]
    entries: Int[Tensor, "rows columns"]
    vectors: Float[Tensor, "rows columns size"]
    plans: Float[Tensor, "rows slots size"]
    """For each slot: its label, those to come, the root's, z_x and the tree decoder's state."""

    @property
    def bag(self) -> Bag:
        return Bag(self.forms, self.entries)


class BagDecoder(BaseSentenceDecoder):
    """The network and its training. `search.GuidedBagDecoder` adds writing."""

    copies = True

    def __init__(self, config: SIVAEConfig) -> None:
        super().__init__()
        size, hidden, labels = config.embedding_size, config.hidden_size, config.tree_vocab_size
        self.shortlist = min(config.vocab_size, FIRST_WORD + (config.shortlist_size or 2**62))
        self.noise = config.bag_noise
        self.lexicon = Lexicon(config)
        self.embedding = Embedding(config.vocab_size, size)
        self.tag_embedding = Embedding(labels, size)
        self.given_embedding = Embedding(2, size)
        self.slot_embedding = Embedding(labels, 4 * size)
        self.summary = nn.Linear(config.latent_size + config.tree_hidden_size, size)
        self.remainder = nn.Linear(size, size)
        self.lstm = LSTM(2 * size, hidden)
        self.query = nn.Linear(hidden, size)
        self.mix = nn.Linear(hidden + 2 * size, hidden)
        self.output = nn.Linear(hidden, 2 * size)
        self.bias = nn.Parameter(torch.zeros(self.shortlist))
        self.dropout = nn.Dropout(config.dropout)
        kinds = self.shortlist + labels
        self.reader = reader.TemplateReader(size, config.reader_size, labels, kinds)

    def forward(self, ids: Ids, context: SentenceContext) -> Float[Tensor, " rows"]:
        """The log-probability of each row's words, cut into slots as its full tree cuts them."""
        assert context.source is not None and context.full_trees is not None
        source, slots = context.source, reader.word_slots(context.full_trees, ids)
        if torch.equal(ids, source):
            hidden = hide_rare(source, self.shortlist) if self.training else source
            ids = source = number_unknown(hidden, self.lexicon.size)
        if self.training:
            source = add_noise(source, self.lexicon, self.shortlist, self.noise)
        memory = self.remember(source, context)

        targets = _with_closings(ids, slots)
        previous = functional.pad(targets[:, :-1], (1, 0), value=BOS)
        lefts, columns = [memory.forms != PAD], []
        for target in targets.unbind(1):
            column, after = memory.bag.take(target, lefts[-1])
            columns.append(column)
            lefts.append(after)
        left, copied = torch.stack(lefts[:-1], 1), torch.stack(columns, 1)
        slot = (previous == EOS).cumsum(1).clamp(max=memory.plans.shape[1] - 1)
        inputs = self.inputs(previous, slot, left, memory)
        scores = self.choices(self.lstm(inputs)[0], inputs, left, memory)
        written = targets.masked_fill(targets >= self.shortlist, UNK)
        actions = written.where(copied < 0, self.shortlist + copied)
        return (scores.gather(2, actions[:, :, None])[:, :, 0] * (targets != PAD)).sum(1)

    def vectors(self, ids: Tensor) -> Tensor:
        """The tag's part lets a rare word be placed before its own part is learnt."""
        return self.embedding(self.lexicon.known(ids)) + self.tag_embedding(self.lexicon.tags(ids))

    def remember(self, source: Ids, context: SentenceContext) -> Memory:
        bag, labels = Bag.of(source, self.lexicon), reader.slot_labels(context.trees)
        embedded = self.slot_embedding(labels) * (labels != PAD)[:, :, None]
        own, as_next, as_later, _ = embedded.chunk(4, 2)
        root = self.slot_embedding(context.trees[:, :1]).chunk(4, 2)[3]
        ahead = functional.pad(as_next[:, 1:], (0, 0, 0, 1))
        ahead = ahead + as_later.sum(1, keepdim=True) - as_later.cumsum(1)
        summary = self.summary(context.summary())[:, None]
        vectors = self.vectors(bag.forms) + self.given_embedding(bag.given.long())
        return Memory(*bag, vectors, own + ahead + root + summary)

    def inputs(self, previous: Ids, slot: Ids, left: Left, memory: Memory) -> Tensor:
        """The previous word, beside the slot's plan and the sum of the words still in the bag."""
        weights = (left & memory.bag.given[:, None]).to(memory.vectors.dtype)
        remainder = weights @ memory.vectors / (1 + weights.sum(2, keepdim=True)).sqrt()
        plan = memory.plans.gather(1, slot[:, :, None].expand(-1, -1, memory.plans.shape[2]))
        return torch.cat(
            [self.dropout(self.vectors(previous)), plan + self.remainder(remainder)], 2
        )

    def choices(
        self, states: Tensor, inputs: Tensor, left: Left, memory: Memory
    ) -> Float[Tensor, "rows steps actions"]:
        """Log-probabilities over the shortlist, where `EOS` closes the slot, then the columns."""
        size = memory.vectors.shape[2]
        query = self.query(states).unflatten(2, (BAG_HEADS, -1)).transpose(1, 2)
        keys = memory.vectors.unflatten(2, (BAG_HEADS, -1)).transpose(1, 2)
        weights = (query @ keys.mT / query.shape[3] ** 0.5).masked_fill(~left[:, None], NEVER)
        # The added zero is attention to nothing, which is all that an empty bag allows.
        weights = functional.pad(weights, (0, 1)).softmax(3)[..., :-1]
        seen = (weights @ keys).transpose(1, 2).flatten(2)
        mixed = states + self.mix(torch.cat([states, seen, inputs[:, :, size:]], 2)).relu()
        to_write, to_copy = self.output(self.dropout(mixed)).chunk(2, 2)

        common = self.vectors(torch.arange(self.shortlist, device=states.device))
        written = functional.linear(to_write / size**0.25, common, self.bias)
        copied = to_copy / size**0.25 @ memory.vectors.mT
        forms = memory.forms
        in_bag = forms[:, None].where(left & (forms < self.shortlist)[:, None], PAD)
        earlier = (forms[:, :, None] == forms[:, None]).triu(1)
        repeated = left.float() @ earlier.float() > 0
        parts = written.scatter(2, in_bag, NEVER), copied.masked_fill(~left | repeated, NEVER)
        return torch.cat(parts, 2).float().log_softmax(2)

    def read(self, words: Ids) -> reader.Reading:
        """A word's kind is itself if it is on the shortlist, and otherwise its tag."""
        ids = functional.pad(with_end(words), (1, 0), value=BOS)
        kinds = ids.where(ids < self.shortlist, self.shortlist + self.lexicon.tags(ids))
        return self.reader(self.dropout(self.vectors(ids)), kinds)

    def look_up(self, words: Ids) -> tuple[Tensor, Tensor, Tensor]:
        classes = self.lexicon.classes(words)
        return self.lexicon.stems(words), classes == CONTENT, classes == KEPT

    def extra_loss(self, words: Ids, trees: Ids) -> Float[Tensor, ""]:
        """The reader's."""
        marks, fluency = self.read(hide_rare(words, self.shortlist))
        return reader.reading_loss(marks, trees, reader.word_slots(trees, words)) - fluency.mean()


def _with_closings(words: Ids, slots: Ids) -> Ids:
    """The words with `EOS` after each slot."""
    lengths = lengths_of(words) + slots.amax(1)
    steps = torch.arange(int(lengths.max()) + 1, device=words.device)
    places = (steps[: words.shape[1]] + slots - 1).where(words != PAD, steps[-1])
    return (EOS * (steps < lengths[:, None])).scatter(1, places, words)[:, :-1]
