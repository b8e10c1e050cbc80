import math

import pytest
import torch
from datasets import Dataset
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from syntax_models import QCFGConfig, QCFGForConditionalGeneration, QCFGTokenizer
from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.pairs import PairTokenizer
from syntax_models.pipelines.base import UnknownWordWarning
from syntax_models.pipelines.transduction import TransductionPipeline
from tests.pipelines.scripted import scripted

pytestmark = pytest.mark.filterwarnings("error::syntax_models.pipelines.base.UnknownWordWarning")

SOURCES = ["a b c", "", "a", "a b"]
BEST = [["Z"], [], ["X"], ["X Y"]]


@pytest.fixture
def pipe():
    table = {("a", "X"): 1, ("a b", "X Y"): 0.75, ("a b", "Y X"): 0.25, ("a b c", "Z"): 0.5}
    return TransductionPipeline(*scripted(table), device="cpu")


@pytest.fixture(scope="module")
def toy(toy_folder):
    return pipeline("transduction", model=str(toy_folder), device="cpu", local_files_only=True)


def texts(batch):
    return [[result["generated_text"] for result in results] for results in batch]


def test_five_asked_of_two_possible_gives_two(pipe):
    assert pipe("a b", num_return_sequences=5) == [
        {
            "generated_text": "X Y",
            "score": pytest.approx(math.log(0.75)),
            "confidence": pytest.approx(0.75),
        },
        {
            "generated_text": "Y X",
            "score": pytest.approx(math.log(0.25)),
            "confidence": pytest.approx(0.25),
        },
    ]


def test_every_container_keeps_outputs_aligned(pipe):
    dataset = Dataset.from_dict({"text": SOURCES})
    for inputs in SOURCES, tuple(SOURCES), dataset["text"], KeyDataset(dataset, "text"):
        assert texts(pipe(inputs)) == BEST
    assert pipe([]) == pipe("") == pipe.score([], []) == list(pipe(iter([]))) == []


def test_a_generator_is_read_a_batch_at_a_time(pipe):
    inputs = (source for source in SOURCES * 2)
    outputs = pipe(inputs, batch_size=4)
    assert texts(next(outputs) for _ in SOURCES) == BEST
    assert list(inputs) == SOURCES


def test_batches_are_sorted_by_length(pipe):
    pipe(SOURCES)
    pipe(SOURCES, batch_size=3)
    assert pipe.model.generated_batches == [[0, 1, 2, 3], [0, 1, 2], [3]]


def test_settings_of_a_call_override_those_of_the_pipeline(pipe):
    wide = TransductionPipeline(pipe.model, pipe.tokenizer, device="cpu", num_return_sequences=2)
    assert [len(wide("a b")), len(wide("a b", num_return_sequences=1))] == [2, 1]


def test_score_takes_a_pair_lists_or_candidates(pipe):
    assert pipe.score("a b", "Y X") == pytest.approx(math.log(0.25))
    assert pipe.score(["a b", "a"], ("X Y", "X")) == pytest.approx([math.log(0.75), 0])
    assert pipe.score("a", ["Y", "X"]) == [-math.inf, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pipe: pipe(["a", None]), "input 2: a source is a string, not NoneType"),
        (lambda pipe: pipe({"text": "a"}), "not dict"),
        (lambda pipe: pipe(["a", "a " * 100_000]), "input 2: .*100,000 words.*max_source_length"),
        (lambda pipe: list(pipe(iter(["a", "a", 3]), batch_size=2)), "input 3"),
        (lambda pipe: pipe("a", batch_size=0), "batch_size"),
        (lambda pipe: pipe.score("a", "X " * 31), "max_target_length"),
        (lambda pipe: pipe.score(["a", "a"], ["X"]), "2 sources but 1 targets"),
        (lambda pipe: pipe.score(["a"], "X"), "list of targets"),
        (lambda pipe: pipe.align("a"), "no trees"),
    ],
)
def test_mistakes_are_named(pipe, call, message):
    with pytest.raises(InputError, match=message):
        call(pipe)


def test_unknown_words_are_named(pipe):
    with pytest.warns(UnknownWordWarning, match="source words.*'zorp', 'blick'$") as caught:
        pipe(["a zorp", "zorp blick"])
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(UnknownWordWarning, match="target words.*'ZORP'"):
        pipe.score("a", "ZORP")
    with pytest.warns(UnknownWordWarning, match="'w9' and others$"):
        pipe([f"w{number}" for number in range(50)])


def test_copied_words_are_restored_without_a_warning():
    tokenizer = PairTokenizer.from_texts(["a"], ["X"], copy=True)
    pipe = TransductionPipeline(*scripted({("a zorp", "zorp X"): 1}, tokenizer), device="cpu")
    assert texts(pipe(["a zorp", "a Blick"], num_return_sequences=2)) == [["zorp X"], ["Blick X"]]
    assert pipe.score("a zorp", "zorp X") == 0
    with pytest.warns(UnknownWordWarning, match="'blick'"):
        pipe.score("a zorp", "blick X")


def test_a_grammars_results_are_scored_as_score_scores_them(toy):
    results = toy("jump twice", num_return_sequences=3, num_samples=200)
    outputs = [result["generated_text"] for result in results]
    assert outputs[0] == "JUMP JUMP"
    assert len(set(outputs)) == len(outputs)
    expected = [result["score"] for result in results]
    assert toy.score("jump twice", outputs) == pytest.approx(expected, abs=1e-4)


def test_a_grammar_takes_empty_text(toy):
    assert texts(toy(["jump twice", "", "walk"])) == [["JUMP JUMP"], [], ["WALK"]]
    assert toy("") == []
    assert toy.score("", "JUMP") == toy.score("jump", "") == toy.score("", "") == -math.inf


def test_align_uses_the_best_output_by_default(toy):
    alignment = toy.align("jump twice")
    assert alignment == toy.align("jump twice", "JUMP JUMP")
    assert alignment.target.words == ("JUMP", "JUMP")
    assert [node[:2] for node in alignment.source.nodes] == [(0, 2), (0, 1), (1, 2)]
    assert alignment.links[0] == 0
    assert toy.align(["jump twice", "", "walk"]) == [alignment, None, toy.align("walk", "WALK")]


def test_align_says_why_it_has_no_result(toy):
    with pytest.raises(InputError, match="cannot derive '' from 'jump'"):
        toy.align("jump", "")
    with pytest.raises(InputError, match="finds no output"):
        toy.align("")
    with pytest.raises(InputError, match="num_samples has no effect"):
        toy.align("jump", "JUMP", num_samples=3)


def test_a_saved_pipeline_loads_without_remote_code(toy, tmp_path):
    toy.save_pretrained(tmp_path)
    again = pipeline("transduction", model=str(tmp_path), device="cpu", trust_remote_code=False)
    assert again("walk twice") == toy("walk twice")


def test_a_grammar_copies_an_unseen_word_into_output_and_tree():
    tokenizer = QCFGTokenizer.from_texts(["a"], ["X"], copy=True)
    sizes = {"source_vocab_size": 5, "target_vocab_size": 5, "hidden_size": 8}
    torch.manual_seed(0)
    config = QCFGConfig(**sizes, nonterminals=2, preterminals=2, copy=True)
    pipe = TransductionPipeline(QCFGForConditionalGeneration(config), tokenizer, device="cpu")
    results = pipe("a zorp", num_return_sequences=100, num_samples=300, max_length=2)
    scores = {result["generated_text"]: result["score"] for result in results}
    assert scores["a zorp"] == pytest.approx(pipe.score("a zorp", "a zorp"), abs=1e-4)
    assert str(pipe.align("a zorp", "a zorp")).endswith("a zorp  ← [0] a zorp (copied)")
