import itertools
import math
from collections import Counter

import pytest
import torch

from syntax_models import InputError
from syntax_models.models.qcfg.forest import Forest, read_sources, read_targets
from syntax_models.models.qcfg.parsers import parser_objective
from tests.charts.test_source import all_trees
from tests.models import qcfg_oracle
from tests.models.qcfg_toys import PAPER_VARIANTS, VARIANTS, build, encode, fit, gradients, over

PAIRS = [
    ("a b", "X Y"),
    ("a b c d e a", "X c d Z a"),
    ("a", "X a"),
    ("a b c", "X"),
    ("zorp a zorp a", "zorp a Y"),
]


def sources_of(model, batch):
    return read_sources(model.config, **{k: v for k, v in batch.items() if k != "labels"})


@over(PAPER_VARIANTS)
def test_a_mixed_batch_equals_the_dense_model(options):
    model, tokenizer = build(**options)
    batch = encode(tokenizer, PAIRS)
    batch["marks"] = (batch["input_ids"] == 5).long()
    batch["split_depths"] = torch.randint(1, 9, batch["input_ids"].shape)
    batch["split_depths"][1] = torch.arange(6)  # Deep enough to cut paths short.
    output = model.double()(**batch)
    pairs = zip(sources_of(model, batch), read_targets(model.config, batch["labels"]), strict=True)
    wanted = torch.stack([qcfg_oracle.log_likelihood(model, s, s.tree, t) for s, t in pairs])
    torch.testing.assert_close(output.log_likelihood, wanted)
    torch.testing.assert_close(gradients(model, output.loss), gradients(model, -wanted.mean()))


@over(VARIANTS)
@pytest.mark.parametrize("training", [False, True])
def test_a_pair_scores_the_same_alone_and_in_a_batch(options, training):
    model, tokenizer = build(**options)
    model.double().train(training)

    def run(pairs):
        torch.manual_seed(1)
        return model(**encode(tokenizer, pairs))

    together, apart = run(PAIRS), [run([pair]) for pair in PAIRS]
    torch.testing.assert_close(
        together.log_likelihood, torch.cat([o.log_likelihood for o in apart])
    )
    mean = sum(output.loss for output in apart) / len(PAIRS)
    torch.testing.assert_close(gradients(model, together.loss), gradients(model, mean))
    alone = [model.align(**encode(tokenizer, [pair]))[0] for pair in PAIRS]
    assert model.align(**encode(tokenizer, PAIRS)) == alone


@pytest.mark.parametrize("name", ["descendants", "children", "compositional"])
def test_sample_frequencies_match_scores(name):
    model, tokenizer = build(targets=["X"], **VARIANTS[name])
    forest, draws = Forest(sources_of(model, encode(tokenizer, [("a b c", "X")])), False), 20_000
    root = forest.add_root(0, all_trees(0, 3)[0])
    grammar = model.grammar(forest)
    counts = Counter(grammar.sample([root], [0], draws, 4)[0])
    targets = [words for n in range(1, 5) for words in itertools.product([1, 4], repeat=n)]
    exact = grammar.score([(target, [root]) for target in targets]).exp()
    found = torch.tensor([counts[target] / draws for target in targets])
    assert set(counts) <= set(targets) and exact.sum() > 0.05
    assert ((found - exact).abs() <= 4.5 * (exact / draws).sqrt() + 1 / draws).all()


@pytest.mark.parametrize("parser", ["pcfg", "precedence"])
def test_the_parser_gradient_is_unbiased(parser):
    model, _ = build(parser=parser)
    parses, trees = model.double().parser([(4, 5, 6, 7)]), all_trees(0, 4)
    rewards = -torch.arange(len(trees), dtype=torch.float64)
    sentence, joint = parses.inside([(0, tree) for tree in trees])
    posterior = (joint - sentence).exp()
    assert posterior.sum().item() == pytest.approx(1)
    expected = sum(
        posterior[i].item()
        * posterior[j].item()
        * parser_objective(parses, [[trees[i], trees[j]]], rewards[None, [i, j]])
        for i, j in itertools.product(range(len(trees)), repeat=2)
    )
    exact = posterior @ rewards + sentence[0]
    torch.testing.assert_close(gradients(model, expected), gradients(model, exact))


@over(VARIANTS)
def test_huge_scores_stay_finite_and_close_to_float64(options):
    model, tokenizer = build(**options)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.startswith(("rules.as_parent.first", "rules.scores.2", "parser.rules")):
                parameter *= 1000
    batch = encode(tokenizer, PAIRS)
    single = model(**batch).log_likelihood
    assert single.isfinite().all() and single.max() <= 0
    assert all(grad.isfinite().all() for grad in gradients(model, model.train()(**batch).loss))
    double = model.eval().double()(**batch).log_likelihood
    torch.testing.assert_close(single.double(), double, rtol=1e-3, atol=1e-2)


def test_an_overfitted_pair_stays_a_probability():
    model, tokenizer = build()
    batch = encode(tokenizer, PAIRS[:1])
    single = fit(model, batch, 200)(**batch).log_likelihood.item()
    assert -0.01 < single <= 0
    assert single == pytest.approx(model.double()(**batch).log_likelihood.item(), abs=1e-3)


def test_a_long_target_over_a_large_vocabulary_does_not_underflow():
    words = [f"w{index}" for index in range(10_000)]
    model, tokenizer = build(targets=[" ".join(words)])
    score = model(**encode(tokenizer, [("a b c", " ".join(words[:100]))])).log_likelihood.item()
    assert -1500 < score < -80 * math.log(10_000)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("others", [[], PAIRS[:1]])
@pytest.mark.parametrize("pair", [("a", "X X X X X"), ("", "X"), ("a b", "")])
def test_an_underivable_pair_scores_minus_infinity_and_spoils_no_gradient(training, others, pair):
    model, tokenizer = build(**VARIANTS["compositional"] | {"nonterminals": 3})
    output = model.train(training)(**encode(tokenizer, [pair, *others]))
    assert output.log_likelihood.isneginf().tolist() == [True] + [False] * len(others)
    assert output.loss.isfinite()
    assert all(grad.isfinite().all() for grad in gradients(model, output.loss))


def test_sixty_words_run_and_a_huge_line_is_refused():
    model, tokenizer = build()
    assert model.train()(**encode(tokenizer, [("a b c " * 20, "X Y " * 30)])).loss.isfinite()
    with pytest.raises(InputError, match=r"100,000 words.* 100 \(max_source_length\)"):
        model(torch.full((1, 100_000), 4), labels=torch.tensor([[4]]))
    with pytest.raises(InputError, match="max_target_length"):
        model(torch.tensor([[4]]), labels=torch.full((1, 201), 4))


def test_a_model_of_given_trees_refuses_a_source_without_one():
    model, tokenizer = build(source_trees=True)
    with pytest.raises(InputError, match="row 1 of the batch has no tree"):
        model(**encode(tokenizer, PAIRS))
