import pytest
import torch

from syntax_models import InputError
from tests.models.qcfg_toys import VARIANTS, build, encode, fit, over


def generate(model, tokenizer, sources, count=1, **settings):
    batch = tokenizer(sources, padding=True, return_tensors="pt")
    output = model.generate(
        **batch, num_return_sequences=count, return_dict_in_generate=True, **settings
    )
    texts = tokenizer.batch_decode(output.sequences, skip_special_tokens=True, sources=sources)
    return texts, output.sequences_scores


@pytest.mark.parametrize("name", ["descendants", "children", "compositional"])
def test_one_word_sources_and_targets_are_learnt_as_written(name):
    pairs = [("jump", "JUMP"), ("d", "X Y Z"), ("a b c", "X")]
    sources, targets = map(list, zip(*pairs, strict=True))
    model, tokenizer = build(
        sources,
        targets,
        **VARIANTS[name] | {"nonterminals": 6, "preterminals": 4, "hidden_size": 16},
    )
    fit(model, encode(tokenizer, pairs), 120, 0.01)
    assert generate(model, tokenizer, sources, rank_by="total")[0] == targets


@over(VARIANTS)
def test_results_carry_their_scores_and_ignore_the_batch(options):
    model, tokenizer = build(**options)
    sources = ["a b", "", "c zorp d e"]
    texts, scores = generate(model, tokenizer, sources, 3, rank_by="total")
    assert texts[3:6] == ["", "", ""] and scores[3:6].isneginf().all()
    for row in (0, 2):
        own, own_scores = texts[3 * row : 3 * row + 3], scores[3 * row : 3 * row + 3]
        assert len(set(own)) == 3 and own_scores.tolist() == sorted(own_scores.tolist())[::-1]
        assert generate(model, tokenizer, [sources[row]], 3, rank_by="total")[0] == own
        scored = model(**encode(tokenizer, [(sources[row], text) for text in own]))
        torch.testing.assert_close(scored.log_likelihood, own_scores)


def test_five_results_asked_of_two_possible_give_two_in_order():
    model, tokenizer = build(targets=["X"])
    texts, scores = generate(model, tokenizer, ["a b"], 5, max_length=1)
    assert sorted(texts[:2]) == ["<unk>", "X"] and texts[2:] == [""] * 3
    assert scores[0] >= scores[1] > -torch.inf and scores[2:].isneginf().all()


def test_ranking_per_word_sorts_by_the_mean():
    texts, scores = generate(*build(), ["a b c"], 10, rank_by="per_word")
    means = [score / len(text.split()) for text, score in zip(texts, scores.tolist(), strict=True)]
    assert means == sorted(means, reverse=True)


def test_ranking_by_consensus_reorders_the_same_scored_results():
    model, tokenizer = build()
    plain, agreed = (
        generate(model, tokenizer, ["a b c"], 30, num_samples=30, rank_by=rank_by)
        for rank_by in ("total", "consensus")
    )
    assert agreed[0] != plain[0]
    assert dict(zip(agreed[0], agreed[1].tolist(), strict=True)) == pytest.approx(
        dict(zip(plain[0], plain[1].tolist(), strict=True))
    )


def test_an_unseen_word_is_copied_into_the_output_and_the_tree():
    names = [f"name{index}" for index in range(8)]
    model, tokenizer = build(["greet"], ["HELLO"], copy=True)
    fit(model, encode(tokenizer, [(f"greet {name}", f"{name} HELLO") for name in names]), 60)
    assert generate(model, tokenizer, ["greet zorp"])[0] == ["zorp HELLO"]
    derivation = model.align(**encode(tokenizer, [("greet zorp", "zorp HELLO")]))[0]
    (word,) = [part for part in derivation.target if part.preterminal and part.start == 0]
    assert derivation.source[word.node] == (1, 2)


@pytest.mark.parametrize("bad", [{"num_samples": 0}, {"seed": 10**30}, {"rank_by": "length"}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        generate(*build(), ["a"], **bad)
