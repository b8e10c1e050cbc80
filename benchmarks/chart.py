"""The target chart, forward and backward, against torch-struct's dense one on the same grammar."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from benchmarks.timing import seconds
from syntax_models import QCFGConfig, QCFGForConditionalGeneration
from syntax_models.charts import target
from syntax_models.models.qcfg.forest import Forest, Source, tree_of

BATCH = 16
# Source words, nonterminal states, preterminal states, target words.
SHAPES = [(8, 10, 1, 16), (12, 8, 8, 14)]


def _problem(
    batch: int, words: int, nonterminals: int, preterminals: int, length: int
) -> tuple[target.Grammar, Tensor, target.Layout]:
    """An untrained model's grammar over random trees that share no node."""
    config = QCFGConfig(
        source_vocab_size=4 + batch * words,
        hidden_size=32,
        nonterminals=nonterminals,
        preterminals=preterminals,
    )
    ids, zeros = 4 + np.arange(batch * words).reshape(batch, words), (0,) * words
    forest = Forest([Source(tuple(row), zeros, zeros, None) for row in ids.tolist()], False)
    trees = [tree_of(tuple(torch.randperm(words).tolist())) for _ in range(batch)]
    roots = [forest.add_root(row, tree) for row, tree in enumerate(trees)]
    targets = torch.randint(4, config.target_vocab_size, (batch, length)).tolist()
    with torch.no_grad():
        rules = QCFGForConditionalGeneration(config).grammar(forest)
    scores, layout = rules.charts([(tuple(t), [r]) for t, r in zip(targets, roots, strict=True)])
    grammar = replace(rules.grammar, weights=rules.grammar.weights.requires_grad_())
    return grammar, scores.requires_grad_(), layout


def _dense(grammar: target.Grammar, words: Tensor, layout: target.Layout) -> list[Tensor]:
    """The first item as torch-struct wants it, with a large negative number for -inf."""
    (_, count, states), members = grammar.weights.shape, layout.member_start[1]
    factors = torch.full((3, members, count, members, states), -1e5)
    for member in range(members):
        for use in range(*layout.use_start[member : member + 2]):
            weights = grammar.weights[layout.link[use]].detach().clamp(min=-1e5)
            factors[layout.slot[use], member, :, layout.child[use]] = weights
    is_leaf = words[:members].isfinite().all(2).all(1)
    is_inner = ~is_leaf & (torch.arange(members) != layout.root[0])
    inner, leaves = factors[..., is_inner, :count], factors[..., is_leaf, count:]
    left, right, _ = torch.cat([inner.flatten(3), leaves.flatten(3)], 3)[:, is_inner].flatten(1, 2)
    terms = words[:members][is_leaf].detach().transpose(0, 1).flatten(1)
    root = inner[target.UNARY, layout.root[0], 0].flatten()
    rules = left[:, :, None] + right[:, None, :]
    return [tensor[None].contiguous().requires_grad_() for tensor in (terms, rules, root)]


def _compare(shape: tuple[int, int, int, int]) -> str:
    from torch_struct import SentCFG

    grammar, words, layout = _problem(BATCH, *shape)
    dense = _dense(grammar, words, layout)

    def ours(backend: target.Backend) -> Tensor:
        values = target.inside(grammar, words, layout, backend)
        torch.autograd.grad(values.sum(), (grammar.weights, words))
        return values[0].detach()

    def theirs() -> Tensor:
        with warnings.catch_warnings(action="ignore"):
            value = SentCFG(dense).partition.sum()
        torch.autograd.grad(value, dense)
        return value.detach()

    torch.testing.assert_close(ours("compiled"), theirs(), rtol=1e-4, atol=0)
    compiled = seconds(lambda: ours("compiled"), 51) / BATCH
    plain = seconds(lambda: ours("torch"), 3) / BATCH
    baseline = seconds(theirs, 5)
    return (
        f"chart, {len(dense[2][0])}+{dense[0].shape[2]} symbols, {shape[3]} words: "
        f"torch-struct {baseline * 1e3:.0f} ms, plain torch {plain * 1e3:.1f} ms, "
        f"compiled {compiled * 1e3:.3f} ms an example: {baseline / compiled:,.0f}x"
    )


def run() -> Iterator[str]:
    yield from map(_compare, SHAPES)
