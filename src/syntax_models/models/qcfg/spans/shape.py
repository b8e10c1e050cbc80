"""What the training targets say of any target's shape: brackets, neighbours and arguments."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.functional import pad

from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, UNK
from syntax_models.models.qcfg.forest import Words
from syntax_models.trees.brackets import still_open

# Shapes are learnt for this many of the commonest target words. The rest count as one.
SYMBOLS = 256


class History(NamedTuple):
    """All that a source word knows of the target so far. None of it grows with the depth."""

    last: int = BOS
    """The last word that the vocabulary has."""
    copied: bool = False
    """Whether other words, which are copies, have come since."""
    opened: str = ""
    heads: Words = (BOS,)
    """The word that each open bracket belongs to; under a long history, the word before last."""

    @property
    def state(self) -> int:
        return 2 * self.last + self.copied


class Reader:
    """Follows a target word by word. `brackets` has those in each id, and marks the bare ones."""

    def __init__(
        self, size: int, brackets: Sequence[Sequence[int | str]] = (), long_history: bool = False
    ) -> None:
        self.size, self.long_history = size, long_history and not brackets
        self.brackets = {int(index): str(own) for index, own, _ in brackets}
        self.bare = {int(index) for index, _, is_bare in brackets if is_bare}

    def after(self, history: History, word: int) -> History:
        if not UNK < word < self.size:
            return history._replace(copied=True)
        if self.long_history:
            return History(word, heads=(history.last,))
        _, _, opened, heads = history
        for bracket in self.brackets.get(word, ""):
            now = still_open(bracket, opened) or ""
            head = history.last if word in self.bare else word
            opened, heads = now, (*heads, head)[: len(now) + 1]
        return History(word, False, opened, heads)

    def histories(self, target: Words) -> list[History]:
        """Before each word, and after the last."""
        return list(accumulate(target, self.after, initial=History()))

    def forbidden(self, history: History) -> list[int]:
        """The ids that would leave the brackets unbalanced."""
        wrong = [w for w, own in self.brackets.items() if still_open(own, history.opened) is None]
        return [*wrong, EOS] if history.opened else wrong

    def is_balanced(self, target: Words) -> bool:
        return still_open("".join(self.brackets.get(word, "") for word in target)) == ""


class Habits(nn.Module):
    """Costs, in nats, for what no training target does.

    One is for a pair of neighbours that was never seen, which stands for a wrong type of argument.
    The other is for breaking a linear relation that holds between the counts of words in every
    target. Such relations say how many arguments each symbol takes, with or without brackets.
    Each cost is minus the log of how often a training target would have met it, had it been left
    out. So where targets are free, as in translation, the costs are near zero.
    """

    neighbours: Tensor
    relations: Tensor
    relation_cost: Tensor

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader, self.size = reader, min(reader.size, SYMBOLS)
        self.register_buffer("neighbours", torch.zeros(2 * self.size, self.size, dtype=torch.int32))
        # Projects a vector of counts onto the directions in which training targets never vary.
        self.register_buffer("relations", torch.zeros(self.size, self.size))
        self.register_buffer("relation_cost", torch.zeros(()))

    def observe(self, targets: Sequence[Words]) -> None:
        """Adds to what was seen before, so that a model can go on to learn from more pairs."""
        pairs = Counter(pair for target in targets for pair in self._neighbours(target))
        was_empty = not self.neighbours.any()
        self.neighbours[*zip(*pairs, strict=True)] += self.neighbours.new_tensor([*pairs.values()])
        counts = np.array([self._counts(target) for target in targets])
        free = 0 if was_empty else np.eye(self.size) - self.relations.cpu().double().numpy()
        spread, directions = np.linalg.eigh(counts.T @ counts + free)
        fixed = spread < 1e-4
        self.relations.copy_(torch.from_numpy(directions[:, fixed] @ directions[:, fixed].T))
        # A target with a leverage of 1 is the only one to vary in some direction.
        leverage = ((counts @ directions[:, ~fixed]) ** 2 / spread[~fixed]).sum(1)
        if was_empty:
            self.relation_cost.fill_(-np.log(((leverage > 0.999).sum() + 0.5) / (len(targets) + 1)))

    def neighbour_costs(self) -> Float[Tensor, "states symbols"]:
        seen = self.neighbours
        novel = ((seen == 1).sum(1, keepdim=True) + 0.5) / (seen.sum(1, keepdim=True) + 0.5)
        return -novel.log() * (seen == 0)

    def next_costs(
        self,
        table: Float[Tensor, "states symbols"],
        histories: Sequence[History],
        targets: Sequence[Words],
        ids: int,
    ) -> Float[Tensor, "rows ids"]:
        """The cost of each next word, and of ending, after these beginnings."""
        costs = table[[self.state(history) for history in histories]]
        costs[:, EOS] += self.relation_cost * self._breaks(targets)
        return pad(costs, (0, ids - self.size)) + pad(
            costs[:, [UNK] * (ids - self.size)], (self.size, 0)
        )

    def costs(self, targets: Sequence[Words]) -> Float[Tensor, " targets"]:
        table = self.neighbour_costs().cpu().numpy()
        sums = [sum(table[pair] for pair in self._neighbours(target)) for target in targets]
        return torch.tensor(sums, device=self.relations.device) + self.relation_cost * self._breaks(
            targets
        )

    def _breaks(self, targets: Sequence[Words]) -> Bool[Tensor, " targets"]:
        counts = torch.from_numpy(np.array([self._counts(target) for target in targets]))
        relations = self.relations.float()
        return (counts.to(relations) @ relations).norm(dim=1) > 0.02

    def _counts(self, target: Words) -> Float[np.ndarray, " symbols"]:
        own = [EOS, *(word for word in target if UNK < word < self.size)]
        return np.bincount(own, minlength=self.size).astype(float)

    def state(self, history: History) -> int:
        return history.state if history.last < self.size else 2 * UNK + history.copied

    def _neighbours(self, target: Words) -> list[tuple[int, int]]:
        following = (word if word < self.size else UNK for word in (*target, EOS))
        return list(zip(map(self.state, self.reader.histories(target)), following, strict=True))
