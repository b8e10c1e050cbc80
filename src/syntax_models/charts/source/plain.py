"""The PCFG's inside pass in plain torch, on logarithms, for any device and any range."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import pad
from torch.utils.checkpoint import checkpoint

from syntax_models.charts.backend import log_sum


def _combine(rules: Tensor, lefts: Tensor, rights: Tensor, best: bool) -> Tensor:
    pairs = log_sum(lefts[..., :, None] + rights[..., None, :], 0, best).flatten(-2)
    return log_sum(pairs[..., None, :] + rules.flatten(1), -1, best)


def fill(
    rules: Float[Tensor, "nonterminals symbols symbols"],
    words: Float[Tensor, "items length preterminals"],
    allowed: Bool[Tensor, "items length length+1"],
    best: bool = False,
) -> Float[Tensor, "items length length+1 symbols"]:
    """The chart, indexed by start and end; with `best`, for the best tree."""
    items, length, preterminals = words.shape
    widths = [pad(words, (len(rules), 0), value=-torch.inf)]
    for width in range(2, length + 1):
        starts = length - width + 1
        lefts = torch.stack([widths[split - 1][:, :starts] for split in range(1, width)])
        rights = torch.stack([widths[width - split - 1][:, split:] for split in range(1, width)])
        # The sums' terms are far larger than the chart, so they are not kept.
        values = checkpoint(_combine, rules, lefts, rights, best, use_reentrant=False)
        values = values.masked_fill(~allowed.diagonal(width, 1, 2)[..., None], -torch.inf)
        widths.append(pad(values, (0, preterminals), value=-torch.inf))
    chart = words.new_full((items, length, length + 1, rules.shape[1]), -torch.inf)
    for width, values in enumerate(widths, 1):
        start = torch.arange(length - width + 1, device=words.device)
        chart[:, start, start + width] = values
    return chart
