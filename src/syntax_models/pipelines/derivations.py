"""A grammar's derivations, as alignments between words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from syntax_models.pipelines.batches import encode, on_device
from syntax_models.trees.alignment import Alignment
from syntax_models.trees.spans import Node, SpanTree

if TYPE_CHECKING:
    from syntax_models.models.qcfg.derivation import Derivation


@torch.no_grad()
def align_batch(
    model: Any, tokenizer: Any, pairs: Sequence[tuple[str, str]]
) -> list[Alignment | None]:
    """The best derivation of each pair; None where there is none."""
    sources, targets = zip(*pairs, strict=True)
    derivations = model.align(**on_device(model, encode(tokenizer, sources, targets)))
    return [
        None if derivation is None else to_alignment(derivation, source.split(), target.split())
        for derivation, (source, target) in zip(derivations, pairs, strict=True)
    ]


def to_alignment(
    derivation: "Derivation", source_words: Sequence[str], target_words: Sequence[str]
) -> Alignment:
    """Source nodes are labelled by their index in pre-order, target nodes by kind and state."""
    spans = sorted(derivation.source, key=lambda span: (span[0], -span[1]))
    index_of = {span: index for index, span in enumerate(spans)}
    source_nodes = (Node(start, end, f"[{index}]") for (start, end), index in index_of.items())
    target_nodes = (
        Node(part.start, part.end, f"{'P' if part.preterminal else 'N'}{part.state}")
        for part in derivation.target
    )
    return Alignment(
        source=SpanTree(tuple(source_words), tuple(source_nodes)),
        target=SpanTree(tuple(target_words), tuple(target_nodes)),
        links=tuple(index_of[derivation.source[part.node]] for part in derivation.target),
        copied=frozenset(index for index, part in enumerate(derivation.target) if part.copied),
    )
