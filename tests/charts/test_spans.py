"""The span grammar's charts against an enumeration of trees and of ways to share the target."""

import itertools
import math
from collections import Counter

import pytest
import torch

from syntax_models.charts import spans
from syntax_models.charts.spans import SpanGrammar, compiled

COUNTS = 3
BACKENDS = ["compiled", "torch"]


def trees(scores, start, end):
    """Each tree's score, and its words in their order."""
    if end - start == 1:
        yield scores.new_zeros(()), (start,)
    for split, order in itertools.product(range(start + 1, end), (0, 1)):
        rule = scores[start, end, order, 0] + scores[start, split, order, 1]
        rule = rule + scores[split, end, order, 2]
        halves = itertools.product(trees(scores, start, split), trees(scores, split, end))
        for (one, left), (other, right) in halves:
            yield rule + one + other, right + left if order else left + right


def derivations(scores, write, stop):
    """Each derivation's log-probability, and the target span of each word."""
    words, positions, _ = write.shape
    every = list(trees(scores, 0, words))
    total = torch.stack([score for score, _ in every]).logsumexp(0)
    for score, order in every:
        for cuts in itertools.combinations_with_replacement(range(positions), words - 1):
            spans = dict(zip(order, itertools.pairwise((0, *cuts, positions - 1)), strict=True))
            value = score - total
            for word, (first, last) in spans.items():
                for place in range(first, last):
                    value = value + write[word, place, min(place - first, COUNTS - 1)]
                value = value + stop[word, last, min(last - first, COUNTS - 1)]
            if value > -math.inf:
                yield value, spans


def problem(seed, words, length, sharpness=1.0, forbidden=0.0):
    generator = torch.Generator().manual_seed(seed)

    def noise(*shape):
        return sharpness * torch.randn(*shape, generator=generator, dtype=torch.float64)

    scores = noise(words + 1, words + 1, 2, 3)
    steps = noise(words, length + 1, COUNTS, 3).log_softmax(3)
    banned = torch.rand(words, length + 1, 1, generator=generator) < forbidden
    parts = scores, steps[..., 0].masked_fill(banned, -math.inf), steps[..., 1]
    return [part.clone().requires_grad_() for part in parts]


def inside(scores, write, stop, backend, **options):
    grammar = SpanGrammar(scores[None], [len(write)], backend, **options)
    return grammar.inside(write[None], stop[None], [0], [write.shape[1] - 1])[0]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("words", "length"), [(1, 4), (2, 0), (3, 5), (4, 2)])
@pytest.mark.parametrize(("sharpness", "forbidden"), [(1, 0), (6, 0), (1, 0.3), (1000, 0)])
def test_values_and_gradients_equal_enumeration(backend, words, length, sharpness, forbidden):
    parts = problem(words, words, length, sharpness, forbidden)
    found = inside(*parts, backend, tolerance=1e-12)
    values = [value for value, _ in derivations(*parts)]
    if not values:
        assert found == -math.inf
        return
    expected = torch.stack(values).logsumexp(0)
    torch.testing.assert_close(found, expected)
    grads = (torch.autograd.grad(each, parts, materialize_grads=True) for each in (found, expected))
    torch.testing.assert_close(*grads)


@pytest.mark.parametrize("tolerance", [0.5, 1e-2, 1e-6])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_dropped_stays_within_the_tolerance(seed, tolerance):
    parts = problem(seed, 7, 8, sharpness=4)
    with torch.no_grad():
        loss = inside(*parts, "torch") - inside(*parts, "compiled", tolerance=tolerance)
    assert -1e-12 <= loss <= math.log1p(tolerance)


def test_a_sure_grammar_keeps_few_entries(monkeypatch):
    words, kept, run = 30, [], compiled.inside

    def counting(*arguments):
        run(*arguments)
        kept.append(arguments[-3].row_start[0, words, -1])

    monkeypatch.setattr(compiled, "inside", counting)
    scores = torch.zeros(words + 1, words + 1, 2, 3)
    scores[:, :, 1, 0] = -15
    write = torch.full((words, words + 1, COUNTS), -20.0)
    write[range(words), range(words), 0] = 0.0
    stop = torch.tensor([-20.0, 0.0, 0.0]).expand_as(write)
    assert inside(scores, write, stop, "compiled").item() == pytest.approx(0, abs=1e-4)
    assert max(kept) <= words * (words + 1)  # The full chart has 230,640.


@pytest.mark.parametrize("backend", BACKENDS)
def test_padding_and_shared_sources_change_nothing(backend):
    scores, write, stop = problem(0, 5, 6)
    sizes, sources, lengths = [3, 5], [1, 0, 0], [2, 6, 3]
    grammar = SpanGrammar(scores.expand(2, *scores.shape), sizes, backend)
    together = grammar.inside(*(p.expand(3, *p.shape) for p in (write, stop)), sources, lengths)
    cuts = [(slice(sizes[s]), slice(n + 1)) for s, n in zip(sources, lengths, strict=True)]
    alone = torch.stack([inside(scores, write[cut], stop[cut], backend) for cut in cuts])
    torch.testing.assert_close(together, alone)
    weights = torch.tensor([1.0, -2.0, 3.0], dtype=torch.float64)
    grads = (
        torch.autograd.grad(each @ weights, (scores, write, stop)) for each in (together, alone)
    )
    torch.testing.assert_close(*grads)


def test_a_pair_with_too_many_entries_is_estimated_unless_it_is_learnt_from(monkeypatch):
    monkeypatch.setattr(spans, "MOST_ENTRIES", 10)
    monkeypatch.setattr(spans, "DRAWS", 50_000)
    parts = problem(0, 5, 6)
    exact = inside(*parts, "torch").item()
    assert inside(*parts, "compiled").item() == pytest.approx(exact, abs=1e-6)
    estimate = inside(*(part.detach() for part in parts), "compiled").item()
    assert 1e-6 < abs(estimate - exact) < 0.05


def test_a_long_unlikely_target_does_not_underflow():
    scores, write, stop = problem(0, 3, 100)
    found, expected = (inside(scores, write - 9.2, stop, backend) for backend in BACKENDS)
    assert found < -900
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_derivation_equals_enumeration(seed):
    scores, write, stop = problem(seed, 4, 3, sharpness=2)
    _, expected = max(derivations(scores, write, stop), key=lambda found: found[0].item())
    nodes = SpanGrammar(scores[None], [4]).best_derivation(0, write, stop)
    assert {n.start: (n.first, n.last) for n in nodes if n.end == n.start + 1} == expected
    assert len(nodes) == 7


def test_orders_are_drawn_with_their_probabilities():
    scores = problem(0, 4, 1)[0].detach()
    scores[1, 3, :, 1:] = -math.inf
    expected = Counter()
    for score, order in trees(scores, 0, 4):
        expected[order] += score.exp().item()
    drawn = Counter(map(tuple, SpanGrammar(scores[None], [4]).orders(0, 20_000, 0).tolist()))
    assert drawn.keys() <= (+expected).keys()
    for order, weight in expected.items():
        assert drawn[order] / 20_000 == pytest.approx(weight / expected.total(), abs=0.012)
