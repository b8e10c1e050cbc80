import csv
import io
import json
import math
from pathlib import Path

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from syntax_models.data.english.meaning import content_words, count_kept, keeps_negation
from syntax_models.data.english.parser import Parser
from syntax_models.data.paraphrases import ParaphraseRow, read_paraphrases
from syntax_models.evaluation.judges import FluencyJudge, SimilarityJudge
from syntax_models.evaluation.paraphrases import (
    Judges,
    measure_paraphrases,
    write_rating_sheet,
    yardsticks,
)
from tests.mock_parser import mock_parser  # noqa: F401
from tests.toy_paraphraser import FRONTED, save_toy_paraphraser

TEST_ROWS = Path(__file__).parents[3] / "shared/data/tatoeba/paraphrase_test.jsonl"
TEXTS = ["Tom left.", "Today, Tom left today.", "Tom"]


@pytest.fixture(scope="module")
def judge_folders(tmp_path_factory):
    words = ["<s>", "?", "Tom", "left", "today", "Today", ",", "."]
    backend = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="?"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>")
    sizes = {"vocab_size": 8, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    gpt = GPT2LMHeadModel(
        GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=1.0)
    )
    folders = []
    for model in gpt, BertModel(BertConfig(**sizes, intermediate_size=8)):
        folders.append(str(tmp_path_factory.mktemp("judge")))
        model.save_pretrained(folders[-1])
        tokenizer.save_pretrained(folders[-1])
    return folders


def test_batched_judges_match_one_text_at_a_time(judge_folders):
    fluency, similarity = FluencyJudge(judge_folders[0]), SimilarityJudge(judge_folders[1])
    rows = [torch.tensor([[0, *fluency.tokenizer.encode(text)]]) for text in TEXTS]
    expected = [fluency.model(ids, labels=ids).loss.exp().item() for ids in rows]
    assert fluency.perplexities(TEXTS) == pytest.approx(expected, rel=1e-4)
    vectors = [similarity.model(ids[:, 1:]).last_hidden_state.mean(1) for ids in rows]
    expected = [torch.cosine_similarity(vectors[0], vector).item() for vector in vectors]
    assert similarity.similarities(TEXTS[:1] * 3, TEXTS) == pytest.approx(expected, abs=1e-5)


def test_content_words_by_stem():
    tree = "(ROOT (S (PRP He) (VBZ has) (RB often) (VBN walked) (CD 2) (JJ big) (NNS Dogs) (. .)))"
    assert content_words(tree) == ["often", "walked", "2", "big", "Dogs"]
    assert count_kept(content_words(tree), ["Walking", "a", "dog", "has"]) == 2


@pytest.mark.parametrize(
    ("source", "output", "kept"),
    [
        ("do n't go", "Never go", True),
        ("not a", "a", False),
        ("a", "no a", False),
        ("no , not a", "no , a", False),
    ],
)
def test_negation(source, output, kept):
    assert keeps_negation(source.split(), output.split()) == kept


@pytest.mark.usefixtures("mock_parser")
def test_a_refusal_misses_on_every_measure(judge_folders):
    common, rare = "(S (NN) (NN) (NN) (.))", "(S (NN) (VBZ) (.))"
    text, tree = "Tom left today.", "(ROOT (S (NNP Tom) (VBD left) (NN today) (. .)))"
    rows = [ParaphraseRow(text, text, template, tree) for template in (common, common, rare)]
    rows[0] = ParaphraseRow(text, text, common)
    fluency, similarity = FluencyJudge(judge_folders[0]), SimilarityJudge(judge_folders[1])
    with Parser() as parser:
        judges = Judges(parser, fluency, similarity)
        figures = measure_paraphrases(rows, [text, "", text], judges)
        refused = measure_paraphrases(rows, ["", "", ""], judges)
    assert figures == pytest.approx(
        {
            "examples": 3,
            "refusals": 1,
            "unchanged": 2 / 3,
            "template_match": 1 / 3,
            "template_match_commonest": 1 / 2,
            "template_match_others": 0,
            "content_words_kept": 2 / 3,
            "negation_kept": 2 / 3,
            "median_perplexity": fluency.perplexities([text])[0],
            "similarity": 2 / 3,
            "bleu": 100 * math.exp(1 - 3 / 2),
        },
        rel=1e-4,
    )
    assert refused.pop("median_perplexity") == math.inf
    assert list(refused.values()) == [3, 3] + [0] * 8


def test_the_sheet_is_blind_and_the_key_opens_it():
    rows = [ParaphraseRow(f"source {n}", "", "") for n in range(6)]
    systems = {"ours": [*"abcde", ""], "theirs": [*"fghij", "=SUM(1)"]}
    sheet, key = io.StringIO(), io.StringIO()
    write_rating_sheet(sheet, key, rows, systems)
    items, owners = (list(csv.DictReader(s.getvalue()[1:].splitlines())) for s in (sheet, key))
    assert list(items[0]) == [
        "item",
        "source",
        "paraphrase",
        "relevance",
        "readability",
        "diversity",
    ]
    assert owners.pop() == {"item": "", "system": "ours", "example": "6"}
    assert [owner["system"] for owner in owners] != sorted(owner["system"] for owner in owners)
    for item, owner in zip(items, owners, strict=True):
        expected = systems[owner["system"]][int(owner["example"]) - 1].replace("=", "'=")
        assert (item["item"], item["paraphrase"]) == (owner["item"], expected)


@pytest.mark.usefixtures("mock_parser")
def test_the_command(cli, tmp_path, judge_folders):
    folder, path = save_toy_paraphraser(tmp_path / "toy"), tmp_path / "rows.jsonl"
    row = {"source": "Tom left today .", "reference": "Today , Tom left .", "template": FRONTED}
    path.write_text(f"{json.dumps(row)}\n{json.dumps(row | {'template': '(FRAG (X))'})}\n")
    judges = ["--fluency-judge", judge_folders[0], "--similarity-judge", judge_folders[1]]
    files = ["--rating-sheet", tmp_path / "sheet.csv", "--predictions", tmp_path / "out.jsonl"]
    _, out, err = cli("evaluate", folder, "--data", path, "--json", *judges, *files)
    report = json.loads(out)
    assert f"counted as a refusal: {path}:2" in err
    assert (report["refusals"], report["bleu"]) == (1, pytest.approx(100 / math.e))
    assert report["by_system"]["references"]["bleu"] == pytest.approx(100)
    assert report["by_system"]["copied_source"]["similarity"] == pytest.approx(1)
    written = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [line["paraphrase"] for line in written] == ["Today, Tom left.", ""]
    assert "copied_source" in (tmp_path / "sheet.key.csv").read_text(encoding="utf-8")
    by_temperature = cli("evaluate", folder, "--data", path, *judges, "--latent-temperature", 0.1)
    assert "copied_source" in by_temperature.out and "refusal:" not in by_temperature.err
    absent = cli("evaluate", folder, "--data", path, "--fluency-judge", tmp_path / "mock")
    assert absent.status == 2 and "cannot load this judge" in absent.err


@pytest.mark.skipif(not TEST_ROWS.is_file(), reason="needs ../shared/data")
def test_copying_scores_the_data_sets_stated_bleu():
    rows = read_paraphrases(TEST_ROWS)
    figures = measure_paraphrases(rows, yardsticks(rows)["copied_source"], Judges())
    assert round(figures["bleu"], 1) == 36.3
    assert figures["template_match"] is figures["similarity"] is None
