import json
from collections import Counter

import pytest

from syntax_models import InputError, KneserNeyConfig, KneserNeyModel, SentenceTokenizer
from syntax_models.data.english.parser import Parser
from syntax_models.data.minimal_pairs import MinimalPair, read_minimal_pairs, spread_sample
from syntax_models.evaluation import minimal_pairs
from tests.mock_parser import mock_parser  # noqa: F401
from tests.toy_paraphraser import toy_paraphraser


def test_a_sample_is_seeded_and_spread_over_constructions():
    sizes = {"few": 4, "some": 50, "most": 500}
    pairs = [MinimalPair(str(n), "x", construction=c) for c in sizes for n in range(sizes[c])]

    def sample(seed):
        return spread_sample(pairs, 22, seed, lambda pair: int(pair.good) % 2 == 0)

    assert Counter(pair.construction for pair in sample(0)) == {"few": 2, "some": 10, "most": 10}
    assert all(int(pair.good) % 2 == 0 for pair in sample(0))
    assert sample(0) == sample(0) != sample(1)


def test_reading(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("Bad;Good;Phenomenon\na b;c d;npi\n\ne;f;\n")
    assert read_minimal_pairs(path) == [MinimalPair("c d", "a b", "npi"), MinimalPair("f", "e")]
    path.write_text("good,bad\na,b\nc,\n")
    with pytest.raises(InputError, match=":3: 'bad' is missing or empty"):
        read_minimal_pairs(path)


def test_accuracy_with_ties_and_unknown_words(cli, tmp_path):
    texts = ["dogs run .", "it runs ."]
    tokenizer = SentenceTokenizer.from_sentences(texts, lowercase=True)
    model = KneserNeyModel(KneserNeyConfig(vocab_size=tokenizer.vocab_size))
    model.observe_training_data([tokenizer(text) for text in texts])
    for part in model, tokenizer:
        part.save_pretrained(tmp_path)
    rows = [
        ("dogs run", "dogs runs", "agreement", "simple", "a"),
        ("it run", "it runs", "agreement", "complex", "b"),
        ("it run", "dogs runs", "agreement", "complex", "c"),
        ("cats run", "cats runs", "agreement", "simple", "a"),
    ]
    path = tmp_path / "pairs.jsonl"
    path.write_text("\n".join(json.dumps(MinimalPair(*row)._asdict()) for row in rows))
    report = json.loads(cli("evaluate", tmp_path, "--data", path, "--json").out)
    assert (report["examples"], report["pairs_in_file"], report["accuracy"]) == (3, 4, 0.5)
    assert report["by_phenomenon"] == {
        "agreement/complex": {"examples": 2, "accuracy": 0.25, "ties": 1},
        "agreement/simple": {"examples": 1, "accuracy": 1, "ties": 0},
    }
    assert "agreement/simple" in cli("evaluate", tmp_path, "--data", path).out
    assert "no effect" in cli("evaluate", tmp_path, "--data", path, "--rating-sheet", "x").err


def test_each_sentence_has_its_own_tree(mock_parser, monkeypatch):  # noqa: F811
    model, tokenizer = toy_paraphraser()
    monkeypatch.setattr(tokenizer, "unknown_words", lambda _: [])
    scored = []

    def by_tag(model, tokenizer, sentences, **_):
        scored.extend(sentences)
        return [-sentence.tree.count("VBZ") for sentence in sentences]

    monkeypatch.setattr(minimal_pairs, "log_probabilities", by_tag)
    pairs = [
        MinimalPair("we run", "we runs", construction="won"),
        MinimalPair("we runs", "we run", construction="swapped"),
        MinimalPair("we run", "we NOTREE", construction="unparsed"),
    ]
    with Parser() as parser:
        report = minimal_pairs.evaluate_minimal_pairs(model, tokenizer, pairs, parser)
    assert [sentence.tree for sentence in scored] == [
        "(ROOT (S (NN We) (NN run) (. .)))",
        "(ROOT (S (NN We) (VBZ runs) (. .)))",
    ]
    assert mock_parser() == ["We run .", "We runs .", "We NOTREE ."]
    accuracies = {name: group["accuracy"] for name, group in report["by_construction"].items()}
    assert (accuracies, report["unparsed"]) == ({"won": 1, "swapped": 0, "unparsed": 0.5}, 1)
    with pytest.raises(InputError, match="needs a parser"):
        minimal_pairs.evaluate_minimal_pairs(model, tokenizer, pairs)
