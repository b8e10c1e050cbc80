import random
import shutil
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from syntax_models import metrics
from syntax_models.data.named import load_split
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import evaluate_pairs
from syntax_models.metrics import longest_common_subsequence
from syntax_models.models.common.tokenization.pairs import PairTokenizer
from tests.pipelines.scripted import scripted

SHARED = Path(__file__).parents[3] / "shared" / "data"


def corpus(size=30):
    draw = random.Random(0)

    def text():
        return " ".join(draw.choices("abc", k=draw.randint(1, 8)))

    return [text() for _ in range(size)], [[text() for _ in range(1 + n % 3)] for n in range(size)]


def test_the_common_subsequence_equals_enumeration():
    def subsequences(words):
        return {part for size in range(len(words) + 1) for part in combinations(words, size)}

    for text, (other, *_) in zip(*corpus(100), strict=True):
        first, second = text.split(), other.split()
        longest = max(map(len, subsequences(first) & subsequences(second)))
        assert longest_common_subsequence(first, second) == longest


def test_rouge_l_equals_the_coco_scorers():
    rouge = pytest.importorskip("pycocoevalcap.rouge.rouge").Rouge()
    predictions, references = corpus()
    predictions[0] = ""
    theirs = [rouge.calc_score([p], rs) for p, rs in zip(predictions, references, strict=True)]
    assert metrics.rouge_l(predictions, references) == pytest.approx(100 * np.mean(theirs))


def test_the_bootstrap_equals_rescoring_each_resample():
    predictions, references = corpus()
    predictions[:9] = [accepted[0] for accepted in references[:9]]
    draw = np.random.default_rng(3)
    samples = [draw.integers(30, size=30) for _ in range(20)]
    found = metrics.bootstrap_intervals(predictions, references, resamples=20, seed=3)
    assert list(found) == ["exact_match", "bleu", "rouge_l"]
    for name, interval in found.items():
        scores = [
            getattr(metrics, name)([predictions[i] for i in rows], [references[i] for i in rows])
            for rows in samples
        ]
        assert interval == pytest.approx(np.percentile(scores, [2.5, 97.5]))


@pytest.mark.skipif(shutil.which("java") is None, reason="METEOR needs Java")
def test_meteor_and_cider_are_full_for_the_references_themselves():
    pytest.importorskip("pycocoevalcap")
    texts = ["the cat ||| sat down", "a dog ran off today"]
    references = [[text] for text in texts]
    assert metrics.meteor(texts, references) == pytest.approx(100)
    assert metrics.cider(texts, references) == pytest.approx(10)
    assert metrics.cider(texts[::-1], references) == 0


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap.cider.cider", None)
    with pytest.raises(InputError, match="`metrics` extra"):
        metrics.cider(["a"], [["a"]])


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs StylePTB in ../shared/data")
@pytest.mark.parametrize(("task", "score"), [("atp", 42.9), ("aem", 39.7), ("vem", 28.8)])
def test_the_unchanged_source_on_styleptb(task, score):
    tokenizer = PairTokenizer.from_texts([], [], emphasis_separator=None if task == "atp" else ";")
    model, _ = scripted({}, tokenizer)
    model.config.max_source_length = 12
    model.register_forward_pre_hook(
        lambda _, args, named: (args, {k: v for k, v in named.items() if k != "marks"}),
        with_kwargs=True,
    )
    pairs = load_split(f"styleptb-{task}", "test", SHARED)
    results = evaluate_pairs(model, tokenizer, pairs, generate=False)
    assert round(results.unchanged_source()["bleu"], 1) == score
