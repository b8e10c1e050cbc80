"""A vector for each node of a forest, from the words at most two steps under it."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from transformers import initialization as init

from syntax_models.models.common.special_ids import PAD
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.forest import Forest
from syntax_models.models.qcfg.syntax_table import SyntaxTable

PLACES = 6  # Two children and four grandchildren.


class NearestWords(nn.Module):
    """An inner node is the sum of one vector for each child or grandchild that is a word.

    A rule cannot then depend on anything deeper, so it holds for arguments it has never met.
    """

    def __init__(self, config: QCFGConfig) -> None:
        super().__init__()
        self.leaves = nn.Parameter(torch.empty(config.source_vocab_size, config.hidden_size))
        self.table = SyntaxTable(config, PLACES * config.hidden_size)

    def initialise(self) -> None:
        init.normal_(self.leaves, std=0.3)

    def forward(self, forest: Forest) -> Float[Tensor, "nodes size"]:
        # A node past the last stands for "none", and has neither a word nor children.
        none = len(forest)
        children = np.array([pair or (none, none) for pair in [*forest.children, None]])
        words = np.append(forest.leaf_words(), PAD)
        below = np.hstack([children[:-1], children[children[:-1]].reshape(-1, 4)])
        own, near = (
            torch.as_tensor(w, device=self.leaves.device) for w in (words[:-1], words[below])
        )
        distinct, index = near.unique(return_inverse=True)
        vectors = (self.table(distinct) * (distinct != PAD)[:, None]).view(-1, self.leaves.shape[1])
        places = index * PLACES + torch.arange(PLACES, device=index.device)
        inner = nn.functional.embedding(places, vectors).sum(1)
        return inner + nn.functional.embedding(own, self.leaves) * (own != PAD)[:, None]
