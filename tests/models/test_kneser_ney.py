import json
import math
import random
from collections import Counter

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from syntax_models import KneserNeyConfig, KneserNeyModel
from syntax_models.models.baselines.kneser_ney import FALLBACK_DISCOUNTS, discounts
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK

A, B = FIRST_WORD, FIRST_WORD + 1
VOCABULARY = 30


def counted(sentences, order, vocab_size=VOCABULARY):
    model = KneserNeyModel(KneserNeyConfig(vocab_size=vocab_size, order=order))
    model.observe_training_data([{"input_ids": ids} for ids in sentences])
    return model.eval()


def corpus(seed, size):
    draw, words = random.Random(seed), range(FIRST_WORD, VOCABULARY - 1)
    weights = [rank**-1.7 for rank in range(1, len(words) + 1)]
    return [draw.choices(words, weights, k=draw.randint(1, 7)) for _ in range(size)]


class ByTheBook:
    """Chen and Goodman's formulas over dictionaries."""

    def __init__(self, sentences, order):
        rows = [(BOS, *ids, EOS) for ids in sentences]
        plain = Counter(
            row[end - n : end]
            for row in rows
            for end in range(2, len(row) + 1)
            for n in range(1, min(order, end) + 1)
        )
        preceded = Counter(gram[1:] for gram in plain)
        self.order = order
        self.counts = {
            gram: count if len(gram) == order or gram[0] == BOS else preceded[gram]
            for gram, count in plain.items()
        }

    def probability(self, history, word):
        history = history[max(0, len(history) - self.order + 1) :]
        lower = self.probability(history[1:], word) if history else 1 / (VOCABULARY - 2)
        level = {gram: c for gram, c in self.counts.items() if len(gram) == len(history) + 1}
        after = {gram[-1]: c for gram, c in level.items() if gram[:-1] == history}
        if not after:
            return lower
        taken = (0, *discounts(torch.tensor(list(level.values()))))
        own, freed = after.get(word, 0), sum(taken[min(c, 3)] for c in after.values())
        return (own - taken[min(own, 3)] + freed * lower) / sum(after.values())


def test_discounts_worked_by_hand():
    # n1..n4 = 4, 2, 1, 1, so Y = 1/2: D1 = 1 - 2/4, D2 = 2 - 1.5/2, D3 = 3 - 2.
    assert discounts(torch.tensor([0, 1, 1, 1, 1, 2, 2, 3, 4, 9])) == (0.5, 1.25, 1)
    assert discounts(torch.tensor([1, 1, 3])) == FALLBACK_DISCOUNTS


def test_a_bigram_worked_by_hand():
    # "a b", "a a", with discounts 0.5, 1, 1.5. Distinct words before a, b, end: 2, 1, 2 of 5.
    # They free 2.5/5 for the four outcomes, so p(a) = p(end) = 1/5 + 1/8 and p(b) = 0.5/5 + 1/8.
    # After a come a, b and end once each: 0.5/3 apiece, and half the mass backs off.
    model = counted([[A, B], [A, A]], order=2, vocab_size=6)
    after_a = model.next_word_probabilities([A])
    expected = {A: 1 / 6 + 0.1625, B: 1 / 6 + 0.1125, EOS: 1 / 6 + 0.1625, UNK: 0.0625}
    assert after_a.tolist() == pytest.approx([expected.get(word, 0) for word in range(6)])
    whole = (1 / 2 + 0.1625) * expected[B] * (1 / 2 + 0.1625)
    assert model(torch.tensor([[A, B]])).log_likelihood.item() == pytest.approx(math.log(whole))


@pytest.mark.parametrize(
    ("order", "size"), [(1, 200), (2, 200), (3, 200), (5, 200), (5, 1), (10, 3)]
)
def test_sums_to_one_and_follows_the_formulas(order, size):
    train = corpus(0, size)
    model, book = counted(train, order), ByTheBook(train, order)
    tested = [*train[:3], *corpus(1, 3), [UNK, VOCABULARY - 1, A], []]
    scores = model(torch.tensor([ids + [PAD] * (7 - len(ids)) for ids in tested])).log_likelihood
    for ids, score in zip(tested, scores.tolist(), strict=True):
        expected = 0
        for place, word in enumerate([*ids, EOS]):
            probabilities = model.next_word_probabilities(ids[:place])
            assert probabilities.sum().item() == pytest.approx(1, abs=1e-5)
            wanted = book.probability((BOS, *ids[:place]), word)
            assert probabilities[word].item() == pytest.approx(wanted, rel=1e-5)
            expected += math.log(wanted)
        assert score == pytest.approx(expected, rel=1e-5)


def test_generation_continues_a_prompt_and_samples_carry_their_scores():
    model = counted([[A, B, B + 1]] * 5 + [[B + 2, B, B + 3]] * 5, order=3)
    assert model.generate(torch.tensor([[A, PAD], [B + 2, B]])).tolist() == [
        [B, B + 1],
        [B + 3, PAD],
    ]
    drawn = model.sample(6, seed=1)
    torch.testing.assert_close(drawn.sequences_scores, model(drawn.sequences).log_likelihood)


@pytest.mark.parametrize(("recipe", "order"), [("kneser-ney", 5), ("kneser-ney-inputless", 1)])
def test_the_saved_model_is_the_counted_one(cli, tmp_path, recipe, order):
    trees, run = tmp_path / "a.trees", tmp_path / "run"
    trees.write_text("(S (X a) (X b))\n(S (X a) (X a))\n(S (X b) (X a) (X rare))\n")
    files = ["--train-file", trees, "--validation-file", trees]
    assert cli("train", f"baselines/{recipe}", "--output-dir", run, *files).status == 0
    ids = torch.tensor([[A, B, PAD], [A, A, PAD], [B, A, UNK]])
    expected = counted([[A, B], [A, A], [B, A, UNK]], order, 6)(ids).log_likelihood
    assert (run / "model.safetensors").is_file()
    torch.testing.assert_close(
        AutoModelForSeq2SeqLM.from_pretrained(run)(ids).log_likelihood, expected
    )
    perplexity = json.loads((run / "results.json").read_text())["validation"]["perplexity"]
    assert perplexity == pytest.approx(math.exp(-expected.sum() / 10), rel=1e-4)
