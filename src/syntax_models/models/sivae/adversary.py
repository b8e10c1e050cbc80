"""The term that keeps syntax out of the sentence's latent."""

from collections import Counter
from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional
from transformers import initialization as init

from syntax_models.models.common.sentences import Ids
from syntax_models.models.sivae.trees import templates_of

CLASSES = 32
HIDDEN_SIZE = 128
_MODULUS = 2**31 - 1


def template_keys(trees: Ids) -> Int[Tensor, " batch"]:
    """A positive hash of each tree's template, the same however the row is padded."""
    templates = templates_of(trees)
    powers = [pow(1_000_003, place, _MODULUS) for place in range(templates.shape[1])]
    return (templates * templates.new_tensor(powers)).sum(1)


class TemplateAdversary(nn.Module):
    """Predicts the template t from z_x: one of the 31 commonest, or class 0 for any other.

    The classifier a(t | z) learns by cross-entropy. The encoder pays KL(a(t | z) || p(t)), whose
    mean is the mutual information of t and z when the classifier is exact. Unlike a reversed
    gradient, this gains nothing from making the classifier wrong, only from making it ignorant.
    """

    def __init__(self, latent_size: int) -> None:
        super().__init__()
        self.classifier = nn.Sequential(
            nn.Linear(latent_size, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, CLASSES)
        )
        self.keys = nn.Buffer(torch.zeros(CLASSES, dtype=torch.long))
        self.log_shares = nn.Buffer(torch.zeros(CLASSES))

    def initialise(self) -> None:
        init.zeros_(self.keys)
        init.zeros_(self.log_shares)

    def observe(self, keys: Sequence[int]) -> None:
        """Choose the classes, from the keys of all the training trees."""
        commonest = [key for key, _ in Counter(keys).most_common(CLASSES - 1)]
        self.keys.zero_()[1 : len(commonest) + 1] = self.keys.new_tensor(commonest)
        counts = self._classes(self.keys.new_tensor(keys)).bincount(minlength=CLASSES) + 0.5
        self.log_shares.copy_(counts.log().log_softmax(0))

    def forward(
        self, latent: Float[Tensor, "batch latent"], trees: Ids
    ) -> tuple[Float[Tensor, ""], Float[Tensor, ""]]:
        """The classifier's loss and the encoder's. Neither has a gradient for the other's side."""
        classes = self._classes(template_keys(trees))
        loss = functional.cross_entropy(self.classifier(latent.detach()) + self.log_shares, classes)
        frozen = {name: value.detach() for name, value in self.classifier.named_parameters()}
        guess = (functional_call(self.classifier, frozen, latent) + self.log_shares).log_softmax(1)
        return loss, (guess.exp() * (guess - self.log_shares)).sum(1).mean()

    def _classes(self, keys: Int[Tensor, " batch"]) -> Int[Tensor, " batch"]:
        return (keys[:, None] == self.keys).byte().argmax(1)
