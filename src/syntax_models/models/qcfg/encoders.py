"""The two encoders, which give each node of a forest a vector."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers import initialization as init

from syntax_models.models.common.tokenization.vocabulary import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Forest, Source
from syntax_models.models.qcfg.layers import weight_and_bias

# Xavier's scale shrinks with the vocabulary, so that at first all words would look alike.
WORD_GAIN = 10.0
PLACES = 6  # Where a word can be near a node: two children and four grandchildren.


class _WeightGradient(torch.autograd.Function):
    """One weight gradient for a linear layer that is applied level by level.

    It returns the bias, repeated for every row of every level, and so receives the gradient of
    all the layer's outputs. With the `inputs` that the caller appends, one product then gives the
    weight's gradient. Autograd would write and add a whole matrix for each level's few rows.
    """

    @staticmethod
    def forward(ctx: Any, _: Tensor, bias: Tensor, inputs: list[Tensor], rows: int) -> Tensor:
        ctx.inputs = inputs
        return bias.repeat(rows, 1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return grad.T @ torch.cat(ctx.inputs).to(grad.dtype), grad.sum(0), None, None


class TreeEncoder(nn.Module):
    """A binary TreeLSTM, whose leaves are word embeddings or a BiLSTM's states over them."""

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.words = nn.Embedding(config.source_vocab_size, size)
        self.marks = nn.Embedding(2, size) if config.marked_words else None
        self.dropout = nn.Dropout(config.dropout)
        self.shortcut = config.word_shortcut
        self.bilstm = None
        if config.bilstm:
            self.bilstm = nn.LSTM(size, size, batch_first=True, bidirectional=True)
            self.projection = nn.Linear(2 * size, size)
        self.cell = nn.Linear(2 * size, 5 * size)

    def forward(self, forest: Forest) -> Float[Tensor, "nodes size"]:
        """One batched step for each height in the forest."""
        order = np.argsort(forest.height, kind="stable")
        rank = np.argsort(order)
        leaves, *levels = np.split(order, np.cumsum(np.bincount(forest.height))[:-1])
        hidden = self._leaves(forest, [forest.place[leaf][:2] for leaf in leaves])
        states = torch.stack([hidden, torch.zeros_like(hidden)], 1)
        inputs: list[Tensor] = []
        sizes = [len(level) for level in levels]
        weight, bias = weight_and_bias(self.cell)
        biases = _WeightGradient.apply(weight, bias, inputs, sum(sizes))
        weight = weight.detach().T
        for level, bias in zip(levels, biases.split(sizes) if levels else (), strict=True):
            children = rank[np.array([forest.children[node] for node in level])]
            index = torch.as_tensor(children.ravel(), device=states.device)
            hidden, cells = states.index_select(0, index).unflatten(0, (-1, 2)).unbind(2)
            hidden = hidden.flatten(1)
            inputs.append(hidden.detach())
            gates = torch.addmm(bias, hidden, weight)
            gates, update = gates.unflatten(1, (5, -1)).split([4, 1], 1)
            keep, output = gates.sigmoid().split([3, 1], 1)
            cell = (keep * torch.cat([cells, update.tanh()], 1)).sum(1, keepdim=True)
            states = torch.cat([states, torch.cat([output * cell.tanh(), cell], 1)])
        return states[:, 0].index_select(0, torch.as_tensor(rank, device=states.device))

    def _leaves(
        self, forest: Forest, places: list[tuple[int, int]]
    ) -> Float[Tensor, "leaves size"]:
        rows = {row: index for index, row in enumerate(dict.fromkeys(row for row, _ in places))}
        sources = [forest.sources[row] for row in rows]
        lengths = [len(source.words) for source in sources]
        ids = np.zeros((2, len(sources), max(lengths)), dtype=np.int64)
        for index, source in enumerate(sources):
            ids[:, index, : lengths[index]] = source.words, source.marks
        words, marks = torch.as_tensor(ids, device=self.cell.weight.device)
        embedded = self.words(words) + (0 if self.marks is None else self.marks(marks))
        embedded = embedded * WORD_GAIN if self.shortcut else embedded
        vectors = self.dropout(embedded)
        if self.bilstm is not None:
            packed = pack_padded_sequence(vectors, lengths, batch_first=True, enforce_sorted=False)
            vectors, _ = pad_packed_sequence(self.bilstm(packed)[0], batch_first=True)
            vectors = self.projection(self.dropout(vectors))
            vectors = vectors + self.dropout(embedded) if self.shortcut else vectors
        flat = [rows[row] * max(lengths) + position for row, position in places]
        return vectors.flatten(0, 1).index_select(0, torch.tensor(flat, device=vectors.device))


class NearestWords(nn.Module):
    """An inner node is the sum of one vector for each child or grandchild that is a word.

    A rule cannot then depend on anything deeper, so it holds for arguments it has never met.
    """

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        words, size = config.source_vocab_size, config.hidden_size
        self.leaves = nn.Parameter(torch.empty(words, size))
        self.places = nn.Parameter(torch.empty(words * PLACES, size))

    def initialise(self) -> None:
        init.normal_(self.leaves, std=0.3)
        init.zeros_(self.places)  # A word has no effect until training gives it one.

    @property
    def words(self) -> nn.Embedding:
        """`leaves` as a layer, which shares the parameter."""
        layer = nn.Embedding.from_pretrained(self.leaves)
        layer.weight = self.leaves
        return layer

    def forward(self, forest: Forest) -> Float[Tensor, "nodes size"]:
        # A node past the last stands for "none", and has neither a word nor children.
        none = len(forest)
        children = np.array([pair or (none, none) for pair in [*forest.children, None]])
        below = np.hstack([children[:-1], children[children[:-1]].reshape(-1, 4)])
        words = forest.leaf_words(), np.append(forest.leaf_words(syntax=True), PAD)[below]
        own, near = (torch.as_tensor(each, device=self.leaves.device) for each in words)
        rows = near * PLACES + torch.arange(PLACES, device=near.device)
        inner = (nn.functional.embedding(rows, self.places) * (near != PAD)[..., None]).sum(1)
        return inner + nn.functional.embedding(own, self.leaves) * (own != PAD)[:, None]

    def size(self, sources: list[Source]) -> Float[Tensor, ""]:
        """The summed lengths of these words' vectors: a group lasso.

        The penalty makes a rule depend on the one word that always predicts it, and not on words
        that only happen to stand nearby in the training data.
        """
        words = [word for source in sources if len(source.words) > 1 for word in source.syntax]
        index = torch.tensor(words, dtype=torch.long, device=self.places.device)
        return self.places.view(len(self.leaves), PLACES, -1)[index].norm(dim=2).sum()
