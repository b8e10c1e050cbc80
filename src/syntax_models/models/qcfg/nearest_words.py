"""A vector for each node of a forest, from the words at most two steps under it."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from transformers import initialization as init

from syntax_models.models.common.special_ids import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Forest
from syntax_models.models.qcfg.sources import Source

PLACES = 6  # Two children and four grandchildren.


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
        init.zeros_(self.places)  # So that a word does only what the data shows it to do.

    def forward(self, forest: Forest) -> Float[Tensor, "nodes size"]:
        # A node past the last stands for "none", and has neither a word nor children.
        none = len(forest)
        children = np.array([pair or (none, none) for pair in [*forest.children, None]])
        below = np.hstack([children[:-1], children[children[:-1]].reshape(-1, 4)])
        own, near = (
            torch.as_tensor(words, device=self.leaves.device)
            for words in (
                forest.leaf_words(),
                np.append(forest.leaf_words(syntax=True), PAD)[below],
            )
        )
        rows = near * PLACES + torch.arange(PLACES, device=near.device)
        inner = (nn.functional.embedding(rows, self.places) * (near != PAD)[..., None]).sum(1)
        return inner + nn.functional.embedding(own, self.leaves) * (own != PAD)[:, None]

    def size(self, sources: list[Source]) -> Float[Tensor, ""]:
        """The summed lengths of these words' vectors: a group lasso.

        As a penalty it leaves a rule to the one word that always predicts it, and takes it from
        words that only happen to stand nearby in the training data.
        """
        words = [word for source in sources if len(source.words) > 1 for word in source.syntax]
        index = torch.tensor(words, dtype=torch.long, device=self.places.device)
        return self.places.view(len(self.leaves), PLACES, -1)[index].norm(dim=2).sum()
