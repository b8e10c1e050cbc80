from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from syntax_models.charts.source import PCFG

backends = pytest.mark.parametrize("backend", ["compiled", "torch"])
scales = pytest.mark.parametrize("scale", [1.0, 1000.0])


def random_pcfg(seed, backend, scale=1.0, lengths=(5, 2, 4)):
    torch.manual_seed(seed)
    root, rules, words = (
        (scale * torch.randn(shape, dtype=torch.float64)).log_softmax(-1)
        for shape in [(2,), (2, 25), (len(lengths), 3, 7)]
    )
    words = words[:, :, : max(lengths)].transpose(1, 2)
    return PCFG(root, rules.view(2, 5, 5), words, np.array(lengths), backend)


def all_trees(start, end):
    if end - start == 1:
        return [()]
    return [
        (*left, *right, (start, split, end))
        for split in range(start + 1, end)
        for left in all_trees(start, split)
        for right in all_trees(split, end)
    ]


def tree_score(pcfg, row, tree, combine=torch.logsumexp):
    never = torch.full((3,), -torch.inf)
    values = {(i, i + 1): torch.cat([never[:2], word]) for i, word in enumerate(pcfg.words[row])}
    for start, split, end in tree:
        scores = pcfg.rules + values[start, split][:, None] + values[split, end]
        values[start, end] = torch.cat([combine(scores.flatten(1), 1), never])
    return combine(pcfg.root + values[0, pcfg.lengths[row]][:2], 0)


@backends
@scales
@pytest.mark.parametrize("seed", range(3))
def test_inside_and_viterbi_equal_enumeration(backend, scale, seed):
    pcfg = random_pcfg(seed, backend, scale)
    for row, (total, best) in enumerate(zip(pcfg.inside()[0], pcfg.best_trees(), strict=True)):
        trees = all_trees(0, pcfg.lengths[row])
        scores = torch.stack([tree_score(pcfg, row, tree) for tree in trees])
        torch.testing.assert_close(total, scores.logsumexp(0))
        torch.testing.assert_close(pcfg.inside([(row, tree) for tree in trees])[1], scores)
        peaks = {tree: tree_score(pcfg, row, tree, torch.amax).item() for tree in trees}
        assert peaks[best] == pytest.approx(max(peaks.values()))


@backends
@pytest.mark.parametrize("held", [[], [(0, all_trees(0, 5)[3]), (2, all_trees(0, 4)[1])]])
def test_gradcheck(backend, held):
    pcfg = random_pcfg(0, backend)

    def run(root, rules, words):
        return torch.cat(replace(pcfg, root=root, rules=rules, words=words).inside(held))

    inputs = [tensor.clone().requires_grad_() for tensor in (pcfg.root, pcfg.rules, pcfg.words)]
    assert torch.autograd.gradcheck(run, inputs, fast_mode=True)


@backends
def test_sample_frequencies_match_inside_probabilities(backend):
    pcfg, draws = random_pcfg(1, backend), 20_000
    for row, samples in enumerate(pcfg.sample_trees(draws, [1, 2, 3])):
        trees, counts = all_trees(0, pcfg.lengths[row]), Counter(samples)
        assert set(counts) <= set(trees)
        exact = (pcfg.inside([(row, tree) for tree in trees])[1] - pcfg.inside()[0][row]).exp()
        found = torch.tensor([counts[tree] / draws for tree in trees])
        assert ((found - exact).abs() < 4.5 * (exact / draws).sqrt()).all()
