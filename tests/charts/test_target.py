import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from syntax_models.charts import target
from tests.charts.oracle import dense_inside, dense_rules, derivations, random_grammar

backends = pytest.mark.parametrize("backend", ["compiled", "torch"])
STARTS = [[3, 4], [4], [3], [3, 4]]
TARGETS = [[0, 2, 1, 1, 0, 2], [1], [2, 0], [0, 0, 1]]


def emissions(grammar, seed, scale=1.0, vocabulary=3):
    preterminals = grammar.weights.shape[2] - grammar.nonterminals
    generator = torch.Generator().manual_seed(seed)
    shape = grammar.nodes, preterminals, vocabulary
    return (scale * torch.randn(shape, generator=generator, dtype=torch.float64)).log_softmax(2)


def problem(grammar, table, starts=STARTS, targets=TARGETS):
    layout = target.lay_out(grammar, starts, [len(words) for words in targets])
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, targets)), batch_first=True)
    return table[layout.node[:, None], :, ids[layout.item]], layout


def dense_words(grammar, table, words):
    probabilities = table[:, :, words].exp().permute(2, 0, 1)
    return torch.nn.functional.pad(probabilities, (grammar.nonterminals, 0)).flatten(1)


def expected(grammar, table, phrases=None):
    rules, states = dense_rules(grammar), grammar.weights.shape[2]
    values = []
    for item, (starts, words) in enumerate(zip(STARTS, TARGETS, strict=True)):
        own = (phrases or {}).get(item, ())
        whole = dense_inside(*rules, dense_words(grammar, table, words), own)
        values += [whole[start * states] for start in starts]
    return torch.stack(values).log()


@backends
@pytest.mark.parametrize(("seed", "states"), [(0, (2, 2)), (1, (1, 1)), (2, (5, 3)), (3, (4, 6))])
def test_values_and_gradients_equal_the_dense_oracle(backend, seed, states):
    grammar = random_grammar(seed, 1.0, *states)
    table = emissions(grammar, seed)
    inputs = grammar.weights.requires_grad_(), table.requires_grad_()
    found = target.inside(grammar.normalised(), *problem(grammar, table), backend)
    wanted = expected(grammar, table)
    torch.testing.assert_close(found, wanted)
    mix = torch.linspace(-1, 2, len(found), dtype=torch.float64)
    torch.testing.assert_close(
        torch.autograd.grad(found @ mix, inputs), torch.autograd.grad(wanted @ mix, inputs)
    )


@backends
def test_phrases_are_constants_in_the_chart(backend):
    grammar = random_grammar(4)
    table = emissions(grammar, 4)
    words, layout = problem(grammar, table)
    member = layout.member_start[0] + 1
    layout = layout._replace(phrases=np.array([[member, 1, 4, 1], [member, 4, 6, 1]]))
    symbol = layout.node[member] * 4 + 1
    wanted = expected(grammar, table, {0: [(symbol, 1, 4), (symbol, 4, 6)]})
    assert wanted[0] > expected(grammar, table)[0] + 0.1
    torch.testing.assert_close(target.inside(grammar.normalised(), words, layout, backend), wanted)


@backends
@pytest.mark.parametrize("scale", [1.0, 1000.0])
def test_gradcheck(backend, scale):
    grammar = random_grammar(5, scale)
    words, layout = problem(grammar, emissions(grammar, 5, scale))

    def run(weights, words):
        return target.inside(replace(grammar, weights=weights).normalised(), words, layout, backend)

    inputs = grammar.weights.requires_grad_(), words.requires_grad_()
    assert torch.autograd.gradcheck(run, inputs, fast_mode=True)


@backends
@pytest.mark.parametrize("seed", [0, 2, 3])
def test_inside_and_viterbi_equal_enumeration(backend, seed):
    grammar = random_grammar(seed, 1.0, 2, 1)
    table, targets = emissions(grammar, seed), [[0, 2, 1], [1], [2, 0]]
    arguments = grammar.normalised(), *problem(grammar, table, [[4]] * 3, targets), backend
    results = zip(targets, target.inside(*arguments), target.viterbi(*arguments), strict=True)
    for words, total, steps in results:
        listed = derivations(*dense_rules(grammar), dense_words(grammar, table, words), 4 * 3)
        assert total.exp().item() == pytest.approx(sum(p for p, _ in listed))
        path = tuple((step.start, step.end, step.node * 3 + step.state) for step in steps)
        assert {s[1:]: p for p, s in listed}[path] == pytest.approx(max(p for p, _ in listed))


@backends
@pytest.mark.parametrize("seed", range(3))
def test_huge_scores_stay_finite_and_close_to_float64(backend, seed):
    grammar = random_grammar(seed, 1000.0)
    words, layout = problem(grammar, emissions(grammar, seed, 1000.0))
    wanted = target.inside(grammar.normalised(), words, layout, "torch")
    single = replace(grammar, weights=grammar.weights.float().requires_grad_())
    found = target.inside(single.normalised(), words.float(), layout, backend)
    assert wanted.min() < -800 and found.isfinite().all() and found.max() <= 1e-3
    torch.testing.assert_close(found.double(), wanted, rtol=1e-5, atol=1e-2)
    assert torch.autograd.grad(found.sum(), single.weights)[0].isfinite().all()


@pytest.mark.parametrize("with_phrase", [False, True])
def test_a_long_improbable_target_is_exact_without_logarithms(with_phrase, monkeypatch):
    grammar = random_grammar(0)
    table = emissions(grammar, 0)
    weights = grammar.normalised().weights - 4.0  # Each rule loses mass, so the chart sinks.
    inputs = weights.requires_grad_(), table.requires_grad_()
    grammar = replace(grammar, weights=weights)
    words, layout = problem(grammar, table, [[3, 4]], [[n * n % 3 for n in range(100)]])
    if with_phrase:
        layout = layout._replace(phrases=np.array([[1, 5, 8, 1]]))
    monkeypatch.delattr(target.logarithmic, "fill")
    found, wanted = (target.inside(grammar, words, layout, path) for path in ("compiled", "torch"))
    assert -np.inf < wanted.min() <= wanted.max() < -800
    torch.testing.assert_close(found, wanted)
    gradients = (torch.autograd.grad(x.sum(), inputs, retain_graph=True) for x in (found, wanted))
    torch.testing.assert_close(*gradients)


@backends
def test_an_impossible_target_scores_minus_infinity_and_gives_no_gradient(backend):
    grammar = random_grammar(0)
    table = emissions(grammar, 0)
    table[:, :, 2] = -torch.inf
    grammar.weights.requires_grad_()
    arguments = grammar.normalised(), *problem(grammar, table), backend
    found = target.inside(*arguments)
    impossible = [True, True, False, True, False, False]
    assert found.isinf().tolist() == impossible
    assert [steps is None for steps in target.viterbi(*arguments)] == impossible
    every = torch.autograd.grad(found.sum(), grammar.weights, retain_graph=True)
    torch.testing.assert_close(every, torch.autograd.grad(found[[2, 4, 5]].sum(), grammar.weights))


def test_threads_change_nothing():
    grammar = random_grammar(6)
    words, layout = problem(grammar, emissions(grammar, 6))
    grammar.weights.requires_grad_()
    results, before = [], torch.get_num_threads()
    for threads in (1, 3):
        torch.set_num_threads(threads)
        found = target.inside(grammar.normalised(), words, layout)
        results.append((found, torch.autograd.grad(found.sum(), grammar.weights)))
    torch.set_num_threads(before)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("seed", range(3))
def test_sample_frequencies_match_inside_probabilities(seed):
    grammar, draws = random_grammar(seed).normalised(), 40_000
    table = emissions(grammar, seed, vocabulary=2)
    nodes = np.arange(grammar.nodes)
    no_phrases = np.zeros((grammar.nodes, 4, 2), dtype=np.int64)
    lexicon = target.Lexicon(nodes, table.exp().cumsum(2).numpy(), no_phrases, nodes[:0], -1, nodes)
    counts = Counter(target.sample(grammar, lexicon, [3], [seed], draws, 3)[0])
    targets = [words for n in (1, 2, 3) for words in itertools.product(range(2), repeat=n)]
    assert set(counts) <= set(targets)
    exact = target.inside(grammar, *problem(grammar, table, [[3]] * len(targets), targets)).exp()
    found = torch.tensor([counts[words] / draws for words in targets])
    assert ((found - exact).abs() < 4.5 * (exact / draws).sqrt()).all()


def test_one_underflowing_target_among_others_gets_its_exact_gradient():
    grammar = random_grammar(4)
    words, layout = problem(grammar, emissions(grammar, 4))
    member = layout.member_start[3] + 1
    layout = layout._replace(phrases=np.array([[1, 1, 4, 1], [member, 0, 2, 1]]))
    # A start node emits nothing, so its score only sets the scale, under which the rest sink.
    words[layout.root[-1], :, 0] = 400.0
    inputs = grammar.weights.requires_grad_(), words.requires_grad_()
    grammar = grammar.normalised()
    found, wanted = (target.inside(grammar, words, layout, path) for path in ("compiled", "torch"))
    mix = torch.linspace(1, 2, len(found), dtype=torch.float64)
    torch.testing.assert_close(found, wanted)
    gradients = (torch.autograd.grad(x @ mix, inputs, retain_graph=True) for x in (found, wanted))
    torch.testing.assert_close(*gradients)
