"""Tables for the shipped pretrained paraphraser, beside the bag model.

python -m experiments.paraphraser --data-dir DATA [validation reading offers checks names ...]

Tune on `validation` alone: the other tables read test sentences.

Outputs are judged by reading: paraphrases/labels.tsv has a label for each. Any that lack one go to
sheet.tsv in the runs folder, shuffled and with no system's name, to be labelled and added.
"""

import json
import random
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from transformers import pipeline

from experiments import paraphraser_data as data
from experiments.runs import SEEDS, SHIPPED, Rows, Study, main
from syntax_models.data.english import detokenize
from syntax_models.data.paraphrases import read_paraphrases
from syntax_models.evaluation.judges import SimilarityJudge
from syntax_models.pipelines.paraphrase import paraphraser_for

OURS, BAG = SHIPPED / "sivae-t5-paraphrase", SHIPPED / "sivae-paraphrase"
EACH, VALIDATION_EACH, LONGEST, SHOWN = 50, 200, 30, 20
SHOTS, PARAPHRASES = 5, 3
WRONG = "changed", "broken"
LABELS = "good", "trivial", *WRONG, "declined"

Item = tuple[str, str, str]
"""The syntax that was asked for, or ""; the source; and the output."""


@cache
def _model(folder: Path) -> Any:
    return pipeline("paraphrase", model=str(folder))


def sample(data_dir: Path, split: str = "test", count: int = EACH) -> dict[str, list[str]]:
    rows = read_paraphrases(data_dir / f"tatoeba/paraphrase_{split}.jsonl")
    pools = {
        "Tatoeba": [detokenize(row.source.split()) for row in rows],
        "CLINC": data.requests(data_dir, split),
        "PAWS": [s for s in data.wiki_sentences(data_dir, split) if len(s.split()) <= LONGEST],
    }
    return {name: random.Random(0).sample(pool, count) for name, pool in pools.items()}


def _top(folder: Path, texts: list[str], name: str | None = None, **options: Any) -> list[dict]:
    """Each sentence's first result, or an empty one."""
    found = _model(folder)(texts, name, **options)
    return [own[0] if own else {"generated_text": "", "doubtful": True} for own in found]


def _labels(study: Study, items: Iterable[Item]) -> dict[Item, str]:
    known = {tuple(row[:3]): row[3] for row in data.read_file("labels.tsv")}
    if missing := sorted({item for item in items if item[2] and item not in known}):
        random.Random(0).shuffle(missing)
        sheet = study.runs / "sheet.tsv"
        sheet.write_text("".join("\t".join(item) + "\n" for item in missing), encoding="utf-8")
        sys.exit(f"{len(missing)} outputs have no label; they are in {sheet}")
    return known


@cache
def _judged(study: Study) -> dict[str, list[dict]]:
    systems = {
        "Pretrained": partial(_top, OURS),
        "Not declining": partial(_top, OURS, decline=False),
        "Bag": partial(_top, BAG),
    }
    return _read(study, sample(study.data_dir), systems)


def _read(
    study: Study, sets: dict[str, list[str]], systems: dict[str, Callable[[list[str]], list[dict]]]
) -> dict[str, list[dict]]:
    """By system, each result with its `label`. `shown` is `declined` if it is doubtful."""
    sources = [(name, text) for name, texts in sets.items() for text in texts]
    found = {title: system([text for _, text in sources]) for title, system in systems.items()}
    for results in found.values():
        for (name, text), each in zip(sources, results, strict=True):
            each |= {"set": name, "source": text, "item": ("", text, each["generated_text"])}
    labels = _labels(study, (each["item"] for results in found.values() for each in results))
    for each in (each for results in found.values() for each in results):
        each["label"] = labels.get(each["item"], "declined")
        each["shown"] = "declined" if each["doubtful"] else each["label"]
    return found


def _counts(results: Iterable[dict]) -> list[str]:
    counts = Counter(each["shown"] for each in results)
    return [str(counts[label]) for label in LABELS]


def validation(study: Study) -> Rows:
    sets = sample(study.data_dir, "validation", VALIDATION_EACH)
    return _by_set(_read(study, sets, {"Pretrained": partial(_top, OURS)}))


def reading(study: Study) -> Rows:
    return _by_set({system: _judged(study)[system] for system in ("Pretrained", "Bag")})


def _by_set(found: dict[str, list[dict]]) -> Rows:
    yield ["Model", "Sentences", *map(str.capitalize, LABELS)]
    for system, results in found.items():
        for name in dict.fromkeys(each["set"] for each in results):
            yield [system, name, *_counts(each for each in results if each["set"] == name)]
        shares = (f"**{int(count) / len(results):.1%}**" for count in _counts(results))
        yield [system, f"All {len(results)}", *shares]


def offers(study: Study) -> Rows:
    results = [each for each in _judged(study)["Pretrained"] if not each["doubtful"]]
    yield ["Offered first", *map(str.capitalize, LABELS[:-1])]
    for name, _ in Counter(each["template"] for each in results).most_common():
        yield [f"`{name}`", *_counts(each for each in results if each["template"] == name)[:-1]]


def checks(study: Study) -> Rows:
    accepts = paraphraser_for(_model(OURS).model, _model(OURS).tokenizer).accepts
    judged, wiki = _judged(study), data.wiki_pairs(study.data_dir, "test")
    groups = {
        "The bag model's wrong outputs": [
            e["item"][1:] for e in judged["Bag"] if e["label"] in WRONG
        ],
        "PAWS's non-paraphrases": [sides for *sides, same in wiki if not same],
        "The bag model's good outputs": [
            e["item"][1:] for e in judged["Bag"] if e["label"] == "good"
        ],
        "PAWS's paraphrases": [sides for *sides, same in wiki if same],
    }
    yield ["Pairs", "Count", "Accepted", "Declined"]
    verdicts = {title: [accepts(*pair) for pair in pairs] for title, pairs in groups.items()}
    for title, labels in ("Its own wrong outputs", WRONG), ("Its own good outputs", ("good",)):
        verdicts[title] = [
            not e["doubtful"] for e in judged["Not declining"] if e["label"] in labels
        ]
    for title, own in verdicts.items():
        yield [title, *map(str, (len(own), sum(own), len(own) - sum(own)))]


def names(study: Study) -> Rows:
    rows, found = data.read_file("named.tsv"), {}
    for name, applies in dict.fromkeys((name, applies) for name, applies, _ in rows):
        texts = [row[2] for row in rows if row[:2] == [name, applies]]
        outputs = (each["generated_text"] for each in _top(OURS, texts, name))
        found[name, applies] = [(name, *pair) for pair in zip(texts, outputs, strict=True)]
    labels = _labels(study, (i for key, own in found.items() if key[1] == "yes" for i in own))
    yield ["Name", "Applies", "Right", "Wrong", "Declined", "Does not apply", "Declined"]
    for name in dict.fromkeys(name for name, _ in found):
        said = [labels.get(item, "declined") for item in found[name, "yes"]]
        right, declined, others = said.count("good"), said.count("declined"), found[name, "no"]
        counts = len(said), right, len(said) - right - declined, declined, len(others)
        yield [f"`{name}`", *map(str, counts), str(sum(not item[2] for item in others))]


def _accuracy(train: torch.Tensor, answers: torch.Tensor, *test: torch.Tensor) -> float:
    """Of ridge regression on the intents, which has no seed and nothing to tune."""
    gram = train @ train.T + torch.eye(len(train))
    weights = train.T @ torch.linalg.solve(gram, torch.nn.functional.one_hot(answers).float())
    return 100 * float(((test[0] @ weights).argmax(1) == test[1]).float().mean())


def _word_counts(texts: list[str], known: list[str]) -> torch.Tensor:
    places = {word: place for place, word in enumerate(known)}
    counts = torch.zeros(len(texts), len(known))
    for row, text in enumerate(texts):
        counts[row, [places[word] for word in text.split() if word in places]] = 1
    return counts


def worth(study: Study) -> Rows:
    train, test = (
        [line.split("\t") for line in data.lines(study.data_dir / f"clinc150/{split}.tsv.gz")]
        for split in ("train", "test")
    )
    intents, encoder = sorted({intent for _, intent in train}), SimilarityJudge()
    embed = cache(lambda texts: encoder.embed(texts).clone())
    tests = [text for text, _ in test]
    scores: dict[tuple[str, str], list[float]] = {}
    for seed in SEEDS:
        draw = random.Random(seed)
        shots = [
            row for own in intents for row in draw.sample([r for r in train if r[1] == own], SHOTS)
        ]
        path = study.runs / f"clinc-{seed}.json"
        if not path.is_file():
            found = _model(OURS)([text for text, _ in shots], num_return_sequences=PARAPHRASES)
            path.write_text(json.dumps(found))
        groups = list(zip(shots, json.loads(path.read_text()), strict=True))
        added = {
            "Nothing": [],
            "Copies, as many": [row for row, own in groups for _ in own],
            "Paraphrases": [
                [each["generated_text"], row[1]] for row, own in groups for each in own
            ],
        }
        for title, more in added.items():
            texts = [text for text, _ in shots + more]
            known = sorted({word for text in texts for word in text.split()})
            answers = [
                torch.tensor([intents.index(r[1]) for r in rs]) for rs in (shots + more, test)
            ]
            for kind, features in {
                "Words": [_word_counts(own, known) for own in (texts, tests)],
                "all-MiniLM-L6-v2": [embed(tuple(own)) for own in (texts, tests)],
            }.items():
                seen, unseen = map(torch.nn.functional.normalize, features)
                score = _accuracy(seen, answers[0], unseen, answers[1])
                scores.setdefault((kind, title), []).append(score)
    yield ["Features", "Added", "Accuracy by seed", "Mean"]
    for key in sorted(scores, key=lambda key: key[0]):
        yield [*key, ", ".join(f"{s:.1f}" for s in scores[key]), f"{fmean(scores[key]):.1f}"]


def outputs(study: Study) -> Rows:
    yield ["Source", "Syntax", "Output", "Label"]
    for each in random.Random(0).sample(_judged(study)["Pretrained"], SHOWN):
        yield [each["source"], each.get("template", ""), each["generated_text"], each["shown"]]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # Each declined sentence has one.
    tables = validation, reading, offers, checks, names, worth, outputs
    main(__doc__, Path("runs/paraphraser"), tables)
