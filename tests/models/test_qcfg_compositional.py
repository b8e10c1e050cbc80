import math
from collections import Counter
from functools import cache

import pytest
import torch

from syntax_models.data.named import load_split
from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.qcfg import compositional_rules as constants
from syntax_models.models.qcfg.forest import Forest, Source, read_sources, read_targets
from tests.charts.test_source import all_trees
from tests.models.qcfg_toys import COMPOSITIONAL, build, encode


def observed(pairs):
    sources, targets = map(list, zip(*pairs, strict=True))
    model, tokenizer = build(sources, targets, **COMPOSITIONAL)
    model.observe_training_data([tokenizer(s, text_target=t) for s, t in pairs])
    return model, tokenizer


@torch.no_grad()
def by_recursion(model, words, tree, target):
    """p(target), with each rule listed and normalised by itself."""
    rules, encoder = model.rules, model.encoder
    count, states = rules.count, rules.states
    children = {(start, end): ((start, split), (split, end)) for start, split, end in tree}

    def vector(span):
        if span not in children:
            return encoder.leaves[words[span[0]]]
        near = [*children[span], *(g for c in children[span] for g in children.get(c, [None] * 2))]
        rows = [6 * words[s[0]] + at for at, s in enumerate(near) if s and s not in children]
        return encoder.places[rows].sum(0)

    @cache
    def options(span, state, role):
        scores = rules.scores(vector(span)).view(3, count, -1)[role, state].tolist()
        later = range(state + 1 if span in children else max(state + 1, 2), count)
        found = {(span, other): scores[other] for other in later if role < 2}
        if span not in children:
            bonus = constants.ONE_WORD_BONUS * (role == 2)
            found |= {(span, other): scores[other] + bonus for other in range(count, states)}
        for side, child in enumerate(children.get(span, ())):
            found[child, 0] = scores[states + 2 * side]
            if child not in children:
                found[child, 1] = scores[states + 2 * side + 1] - constants.SECOND_STATE_COST
        return {symbol: math.exp(score) for symbol, score in found.items()}

    @cache
    def inside(span, state, part):
        if state >= count:
            row = constants.EMISSION_GAIN * rules.words[words[span[0]]]
            scores = (row[0] + row[1 + state - count]).exp()
            return (scores[part[0]] / (scores[UNK] + scores[4:].sum())).item() * (len(part) == 1)
        left, right, only = (options(span, state, role) for role in range(3))
        total = sum(left.values()) * sum(right.values()) + sum(only.values())
        binary = sum(
            p * q * inside(*first, part[:cut]) * inside(*second, part[cut:])
            for cut in range(1, len(part))
            for first, p in left.items()
            for second, q in right.items()
        )
        return (binary + sum(p * inside(*symbol, part) for symbol, p in only.items())) / total

    return inside((0, len(words)), 0, target)


def test_a_mixed_batch_equals_the_recursion():
    model, tokenizer = build(**COMPOSITIONAL)
    batch = encode(tokenizer, [("a", "X Y Z"), ("a b c", "X"), ("a b a b c", "Z X Y a")])
    labels, batch["split_depths"] = batch.pop("labels"), torch.randint(1, 9, (3, 5))
    found = model.double()(**batch, labels=labels).log_likelihood.exp().tolist()
    pairs = zip(
        read_sources(model.config, **batch), read_targets(model.config, labels), strict=True
    )
    wanted = [by_recursion(model, source.words, source.tree, target) for source, target in pairs]
    assert found == pytest.approx(wanted, rel=1e-9)


def test_the_precedence_parser_samples_its_own_probabilities():
    model, _ = build(**COMPOSITIONAL)
    splits, draws = model.parser([(4, 5, 6, 7, 8), (5, 4), (6, 6, 4)]), 5000
    for row, samples in enumerate(splits.sample_trees(draws, [1, 2, 3])):
        trees, counts = all_trees(0, splits.lengths[row]), Counter(samples)
        exact = splits.inside([(row, tree) for tree in trees])[1].exp()
        found = torch.tensor([counts[tree] / draws for tree in trees])
        assert set(counts) <= set(trees) and exact.sum().item() == pytest.approx(1)
        assert ((found - exact).abs() < 4.5 * (exact / draws).sqrt()).all()


def test_a_word_seen_only_alone_borrows_from_the_commonest_that_is_also_seen_alone():
    pairs = [("a", "X"), ("b", "Y"), ("c", "Z"), ("b b d", "Y Y"), ("a d d", "X")]
    model, tokenizer = observed(pairs)
    b, c = tokenizer("b c")["input_ids"]
    lenders = model.loans.lenders.tolist()
    assert {word: lender for word, lender in enumerate(lenders) if lender} == {c: b}
    batch = tokenizer(["b d a", "c d a"], return_tensors="pt")
    forest = Forest(model.loans(read_sources(model.config, **batch)), False)
    first, second = (forest.add_root(row, all_trees(0, 3)[1]) for row in range(2))
    vectors = model.encoder(forest)
    assert first != second and vectors[first].equal(vectors[second])


def test_only_its_owner_emits_a_word_freely():
    pairs = [(f"left {'a ' * n}", "L X") for n in range(5)] + [("a", "X"), ("rare", "R")]
    model, tokenizer = observed(pairs)
    forest = Forest([Source(tuple(tokenizer("left a")["input_ids"]), (0, 0), (0, 0), None)], False)
    forest.add(0, ((0, 1, 2),))
    paid = model.grammar(forest).emissions
    cost = model.rules(model.encoder(forest), forest).emissions - paid
    found = cost[:, 0, tokenizer(text_target="L X R")["input_ids"]]
    torch.testing.assert_close(found, torch.tensor([[0.0, 0, 0], [12, 0, 0]]))
    torch.testing.assert_close(paid.exp().sum(2), torch.ones(2, 2))


@pytest.mark.parametrize(
    ("name", "lone", "unseen"),
    [("drawing", "kite", "triple frame"), ("arithmetic", "nine", "negated squared")],
)
def test_the_small_languages_hold_out_what_they_say(name, lone, unseen):
    seen, new = ({pair.source for pair in load_split(name, part)} for part in ("train", "test"))
    assert not seen & new and [source for source in seen if lone in source] == [lone]
    assert not any(unseen in source for source in seen) and any(unseen in source for source in new)
    assert max(len(source.split()) for source in new) > max(len(s.split()) for s in seen) + 2
