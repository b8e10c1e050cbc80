"""What the latent of model_cards/sivae-conditional holds, on Tatoeba's test sentences.

python -m experiments.latent --data-dir DATA [rebuilt fluency reading samples paths]
"""

import random
import sys
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

from transformers import pipeline

from experiments.runs import SHIPPED, Rows, Study, main
from syntax_models.data.english import detokenize, tokenize
from syntax_models.data.treebanks import Sentence, load_treebank
from syntax_models.evaluation.judges import FluencyJudge
from syntax_models.evaluation.sentences import encode_sentences, sorted_batches
from syntax_models.models.common.sentences import tidy

MODEL, SPLIT = SHIPPED / "sivae-conditional", "test"
LONGEST, PAIRS, SAMPLES, READ, SHOWN, STEPS = 12, 500, 1000, 120, 10, 5
LABELS = {"sound": "Grammatical and sensible", "odd": "Grammatical only", "broken": "Ungrammatical"}


@cache
def _pipe() -> Any:
    return pipeline("paraphrase", model=str(MODEL))


@cache
def _sentences(study: Study) -> list[Sentence]:
    return load_treebank("tatoeba", SPLIT, study.data_dir)


def _short(study: Study) -> list[Sentence]:
    """Those of up to `LONGEST` tokens, all known, in a seeded order."""
    unknown = _pipe().tokenizer.unknown_words
    kept = [
        s for s in _sentences(study) if len(s.words) <= LONGEST and not unknown(" ".join(s.words))
    ]
    return random.Random(0).sample(kept, len(kept))


def _texts(results: list[dict]) -> list[str]:
    return [each["generated_text"] for each in results]


def _pairs(study: Study, count: int) -> list[tuple[str, str]]:
    texts = [detokenize(each.words) for each in _short(study)[: 2 * count]]
    return list(zip(texts[::2], texts[1::2], strict=True))


def _steps(study: Study, pairs: int) -> list[str]:
    paths = (_texts(_pipe().interpolate(*pair, STEPS)) for pair in _pairs(study, pairs))
    return [text for path in paths for text in path[1:-1]]


def rebuilt(study: Study) -> Rows:
    model, same = _pipe().model, []
    for _, batch in sorted_batches(
        encode_sentences(_pipe().tokenizer, _short(study)), model.device
    ):
        rows = zip(model.generate(**batch), batch["input_ids"], strict=True)
        same += [tidy(one[None]).equal(tidy(other[None])) for one, other in rows]
    ends = [
        tokenize(text.lower()) == tokenize(made.lower())
        for pair in _pairs(study, PAIRS)
        for text, made in zip(pair, _texts(_pipe().interpolate(*pair, 2)), strict=True)
    ]
    yield ["From", "Sentences", "Rebuilt exactly"]
    for title, own in ("The posterior mean and the tree", same), ("Raw text, as an end", ends):
        yield [title, f"{len(own):,}", f"{fmean(own):.1%}"]


def fluency(study: Study) -> Rows:
    real = [detokenize(each.words) for each in _sentences(study)]
    groups = {
        "The file's own": random.Random(0).sample(real, SAMPLES),
        "Samples": _texts(_pipe().sample(SAMPLES)),
        "Samples at temperature 1": _texts(_pipe().sample(SAMPLES, latent_temperature=1.0)),
        "Steps between two ends": _steps(study, PAIRS // 5),
    }
    seen = {" ".join(s.words).lower() for s in load_treebank("tatoeba", "train", study.data_dir)}
    judge = FluencyJudge()
    yield ["Sentences", "Count", "Distinct", "Median perplexity", "Mean words", "Also in training"]
    for title, texts in groups.items():
        words = [tokenize(text) for text in texts]
        old = fmean(" ".join(own).lower() in seen for own in words)
        figures = f"{median(judge.perplexities(texts)):.0f}", f"{fmean(map(len, words)):.1f}"
        yield [title, f"{len(texts):,}", f"{len(set(texts)):,}", *figures, f"{old:.1%}"]


def reading(study: Study) -> Rows:
    """By the labels in latent-labels.tsv. Any sentence with none is printed, to be labelled."""
    lines = Path(__file__).with_name("latent-labels.tsv").read_text(encoding="utf-8").splitlines()
    known = dict(line.split("\t") for line in lines[1:])
    groups = {"Samples": _texts(_pipe().sample(READ)), "Steps": _steps(study, READ // (STEPS - 2))}
    if missing := {text for texts in groups.values() for text in texts} - known.keys():
        sys.exit("\n".join(["These have no label:", *sorted(missing)]))
    yield ["Sentences", "Count", *LABELS.values()]
    for title, texts in groups.items():
        shares = (fmean(known[text] == label for text in texts) for label in LABELS)
        yield [title, str(len(texts)), *map("{:.0%}".format, shares)]


def samples(_: Study) -> Rows:
    yield ["Samples"]
    yield from ([text] for text in _texts(_pipe().sample(SHOWN)))


def paths(study: Study) -> Rows:
    pairs = [("I like tea.", "Where is the station?"), *_pairs(study, 2)]
    yield [f"{first} → {second}" for first, second in pairs]
    yield from map(list, zip(*(_texts(_pipe().interpolate(*p, STEPS)) for p in pairs), strict=True))


if __name__ == "__main__":
    main(__doc__, Path("runs/latent"), [rebuilt, fluency, reading, samples, paths])
