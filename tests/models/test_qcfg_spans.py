"""The span grammar: its search against enumeration, its target shapes, and its encoder."""

import itertools
import json
import math
import random
import shutil

import numpy as np
import pytest
import torch
from safetensors import safe_open
from transformers import AutoModel, DataCollatorForSeq2Seq, pipeline

from syntax_models import InputError, QCFGConfig, QCFGForConditionalGeneration, QCFGTokenizer, train
from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.qcfg import spans
from syntax_models.models.qcfg.forest import read_targets
from syntax_models.models.qcfg.spans import tally
from syntax_models.models.qcfg.spans.recombination import recombine
from syntax_models.models.qcfg.spans.shape import Habits, Reader
from syntax_models.trees.brackets import is_balanced
from tests.tiny import SPANS, tiny_encoder, tiny_recipe

PAIRS = [("a b", "X b"), ("b", "Y"), ("a c a", "Y X"), ("c", "c X")]


def build(pairs=PAIRS, noise=0.5, tokenizer=None, **settings):
    sources, targets = map(list, zip(*pairs, strict=True))
    options = {"copy": True, "word_shapes": True, "leave_out_copies": True, **(tokenizer or {})}
    tokenizer = QCFGTokenizer.from_texts(sources, targets, **options)
    config = QCFGConfig(
        source_vocab_size=tokenizer.vocab_size,
        target_vocab_size=tokenizer.target_vocab_size,
        brackets=tokenizer.target_brackets(),
        pretrained_encoder=tokenizer.pretrained_encoder,
        **{"hidden_size": 8, **SPANS, **settings},
    )
    model = QCFGForConditionalGeneration(config)
    with torch.no_grad():
        for parameter in model.spans.experts.parameters():
            parameter += noise * torch.randn_like(parameter)
    return model.eval(), tokenizer


def encode(tokenizer, sources, targets=None):
    return tokenizer(list(sources), text_target=targets, padding=True, return_tensors="pt")


def every_target(words, longest):
    lengths = range(1, longest + 1)
    return [" ".join(each) for n in lengths for each in itertools.product(words, repeat=n)]


def test_the_search_finds_what_enumeration_finds():
    model, tokenizer = build(experts=1, reverse_expert=False)
    targets = every_target(["X", "Y", "a", "zorp"], 3)
    scores = model(**encode(tokenizer, ["a zorp"] * len(targets), targets)).log_likelihood
    assert scores.exp().sum() < 1
    best = scores.topk(5)
    found = pipeline("transduction", model=model, tokenizer=tokenizer)(
        "a zorp", num_return_sequences=5, num_beams=64, max_length=3, num_samples=20_000
    )
    assert [each["generated_text"] for each in found] == [targets[i] for i in best.indices]
    assert [each["score"] for each in found] == pytest.approx(best.values.tolist(), abs=1e-4)


@pytest.mark.parametrize("long_history", [False, True])
def test_the_decoders_steps_multiply_to_the_charts_sum(monkeypatch, long_history):
    model, tokenizer = build(experts=1, reverse_expert=False, long_history=long_history)
    seen = []
    search = spans.beam_search
    monkeypatch.setattr(
        spans, "beam_search", lambda *a, **k: seen.append(search(*a, **k)) or seen[0]
    )
    batch = encode(tokenizer, ["a b a", "c"])
    model.generate(**batch, num_samples=50_000, max_length=5, num_return_sequences=6)
    for source, results in zip(["a b a", "c"], seen[0], strict=True):
        texts = [tokenizer.decode(list(words), source=source) for words, _ in results]
        exact = model(**encode(tokenizer, [source] * len(texts), texts)).log_likelihood
        assert [score for _, score in results] == pytest.approx(exact.tolist(), abs=0.05)


def test_a_pair_scores_and_learns_the_same_in_any_batch():
    model, tokenizer = build()
    model.train().spans.counts.zero_()  # No dropout, and no word is hidden.

    def gradient(*pairs):
        output = model(**encode(tokenizer, *map(list, zip(*pairs, strict=True))))
        grads = torch.autograd.grad(output.loss * len(pairs), list(model.parameters()))
        return output.log_likelihood, torch.cat([grad.flatten() for grad in grads])

    short, long = ("a b", "X b"), ("c a b c a", "Y X c c Y")
    (together, both), (first, one), (second, other) = (
        gradient(short, long),
        gradient(short),
        gradient(long),
    )
    torch.testing.assert_close(together, torch.cat([first, second]))
    torch.testing.assert_close(both, one + other, atol=1e-4, rtol=1e-3)


def test_a_given_tree_allows_only_its_own_orders():
    model, tokenizer = build([("a b c", "a b c")], noise=0.0, experts=1)
    source = {"source": "a b c", "tree": "(S (X (T a) (T b)) (T c))"}
    scores = model(**encode(tokenizer, [source] * 2, ["c b a", "a c b"])).log_likelihood
    assert scores[0] > scores[1] + 12


@pytest.mark.parametrize("seed", range(4))
def test_every_output_is_well_bracketed_however_poor_the_model(seed):
    torch.manual_seed(seed)
    pairs = [("a b", "f(a, [b])"), ("b", "g(f(b))"), ("a", "[a]")] * 10
    model, tokenizer = build(pairs, 1.0, {"source_units": "text", "target_units": "text"})
    results = pipeline("transduction", model=model, tokenizer=tokenizer)(
        ["a b", "a { b", "b ) ( a", "( ]"], num_return_sequences=20, max_length=8
    )
    outputs = [each["generated_text"] for found in results for each in found]
    assert all(map(is_balanced, outputs)) and any("(" in output for output in outputs)


def test_the_papers_grammar_keeps_its_brackets_too():
    tokenizer = QCFGTokenizer.from_texts(["a b"], ["( X )"])
    sizes = {"source_vocab_size": 6, "target_vocab_size": 7, "hidden_size": 8}
    model = QCFGForConditionalGeneration(QCFGConfig(**sizes, brackets=tokenizer.target_brackets()))
    found = pipeline("transduction", model=model, tokenizer=tokenizer)(
        "a b", num_return_sequences=5, num_samples=3000
    )
    assert len(found) == 5 and all(is_balanced(each["generated_text"]) for each in found)


def test_habits_learn_each_symbols_arguments_without_brackets():
    both, one, leaf, other = 4, 5, 6, 7

    def terms(depth):
        if depth == 0:
            return [(leaf,), (other,)]
        lower = terms(depth - 1)
        pairs = [(both, *left, *right) for left in lower for right in lower]
        return [*terms(0), *((one, *term) for term in lower), *pairs]

    habits = Habits(Reader(8))
    habits.observe(terms(2))
    deep = (both, one, one, leaf, both, other, both, leaf, leaf)
    good, missing, extra = habits.costs([deep, deep[:-1], (*deep, leaf)]).tolist()
    assert good == 0 and missing == extra == pytest.approx(-math.log(0.5 / 75))
    # Nothing ever ended on `one`, so that costs as well.
    assert habits.costs([(one,)]).item() > missing


def test_habits_cost_little_where_targets_are_free():
    words = torch.randint(4, 200, (100, 6)).tolist()
    habits = Habits(Reader(200))
    habits.observe(list(map(tuple, words)))
    assert habits.relation_cost < 0.05 and habits.neighbour_costs()[2::2].mean() < 0.5


def test_an_alignment_gives_each_target_word_one_source_word():
    model, tokenizer = build(noise=0.0)
    alignment = pipeline("transduction", model=model, tokenizer=tokenizer).align("p q r", "r X p q")
    leaves = [n for n, below in enumerate(alignment.target.children) if not below]
    assert [alignment.target.text(n) for n in leaves] == ["r", "X", "p", "q"]
    copies = {
        alignment.target.text(n): alignment.source.text(alignment.links[n])
        for n in alignment.copied
    }
    assert copies == {"p": "p", "q": "q", "r": "r"}
    assert len(alignment.source.nodes) == 5 and "<svg" in alignment.to_svg()


def test_a_long_source_is_refused_before_any_chart():
    model, tokenizer = build()
    with pytest.raises(InputError, match="max_source_length"):
        model.generate(**encode(tokenizer, ["a " * 5000]))


@pytest.fixture
def encoder(tmp_path):
    return tiny_encoder(tmp_path / "encoder", ["jump", "walk", "a", "b"])


def test_the_encoder_tells_unknown_words_apart_in_any_batch(encoder):
    model, tokenizer = build(tokenizer={"pretrained_encoder": encoder})
    sources = ["jump", "walk", "a " + "x" * 40 + " b walk"]
    together = model(**encode(tokenizer, sources, ["X"] * 3)).log_likelihood
    alone = [model(**encode(tokenizer, [source], ["X"])).log_likelihood for source in sources]
    torch.testing.assert_close(together, torch.cat(alone))
    assert abs(together[0] - together[1]) > 1e-3
    rows = [tokenizer(source, text_target="X") for source in sources]
    torch.testing.assert_close(
        model(**DataCollatorForSeq2Seq(tokenizer)(rows)).log_likelihood, together
    )
    assert model.generate(**encode(tokenizer, ["", ""])).tolist() == [[0], [0]]


@pytest.mark.parametrize("tuned", [False, True])
def test_a_frozen_encoder_is_named_and_a_tuned_one_is_saved(encoder, tmp_path, tuned):
    settings = {"model.pretrained_encoder": encoder, "model.tune_encoder": tuned}
    train(tiny_recipe("qcfg_spans", tmp_path), tmp_path / "run", settings=settings)
    assert json.loads((tmp_path / "run/config.json").read_text())["pretrained_encoder"] == encoder
    with safe_open(tmp_path / "run/model.safetensors", "pt") as file:
        saved = [file.get_tensor(key) for key in file.keys() if "word_embeddings" in key]  # noqa: SIM118
    assert len(saved) == tuned
    if tuned:
        moved = saved[0] - AutoModel.from_pretrained(encoder).get_input_embeddings().weight
        assert 0 < moved.abs().max() < 0.005  # Six steps at a fiftieth of 0.03.
    assert pipeline("transduction", model=str(tmp_path / "run"))("walk twice")
    shutil.rmtree(encoder)
    with pytest.raises(InputError, match="cannot load the pretrained model"):
        pipeline("transduction", model=str(tmp_path / "run"))("walk twice")


def test_a_tallys_cost_is_that_of_refitting_without_each_pair():
    draw = torch.Generator().manual_seed(0)
    inputs = torch.randn(12, 3, generator=draw).double()
    targets = [tuple(row) for row in torch.randint(4, 9, (12, 5), generator=draw).tolist()]
    model = tally.Tally(3, 7)
    model.fit(inputs, targets)
    counts = torch.zeros(12, 7).double()
    for row, target in enumerate(targets):
        for word, run in itertools.groupby(w if w < 7 else UNK for w in target):
            counts[row, word] += 1 if word == UNK else len(list(run))
    x, y = inputs - inputs.mean(0), counts - counts.mean(0)
    penalty = tally.RIDGE * x.square().sum(1).mean() * torch.eye(3)

    def error(row, rows):
        return y[row] - x[row] @ torch.linalg.solve(
            x[rows].T @ x[rows] + penalty, x[rows].T @ y[rows]
        )

    left_out = torch.stack([error(row, torch.arange(12) != row) for row in range(12)])
    spread = left_out.T @ left_out / 12 + tally.LEAST_VARIANCE * torch.eye(7)
    errors = [error(row, slice(None)) for row in range(12)]
    expected = [float(each @ spread.inverse() @ each / 2) for each in errors]
    assert model.costs(inputs, targets).tolist() == pytest.approx(expected, rel=1e-3)


def test_the_tally_ranks_until_a_model_is_trained_further(encoder, tmp_path):
    settings = {"model.pretrained_encoder": encoder, "model.tally": True, "learning_rate": 1e-6}
    recipe = tiny_recipe("qcfg_spans", tmp_path)
    recipe["data.validation_file"] = recipe["data.train_file"]
    train(recipe, tmp_path / "run", settings=settings)
    train(recipe, tmp_path / "next", init_from=tmp_path / "run")
    for folder, is_heard in ("run", True), ("next", False):
        pipe = pipeline("transduction", model=str(tmp_path / folder))
        found = [pipe("walk twice", num_return_sequences=30, tally_weight=w) for w in (0, 100)]
        assert (found[0] != found[1]) == is_heard
        assert not is_heard or found[1][0]["generated_text"] == "WALK WALK"


def recombined(rows, count=200):
    """Each row has a source, a target, and the source word behind each target word, from 1."""
    model, tokenizer = build([row[:2] for row in rows])
    batch = encode(tokenizer, [row[0] for row in rows], [row[1] for row in rows])
    targets, sources = read_targets(model.config, batch.pop("labels")), model._read(**batch)
    model.spans.habits.observe(targets)
    writers = {place: np.array(row[2]) for place, row in enumerate(rows)}
    found = set()
    for source, target, origins in recombine(
        sources, targets, writers, model.spans.habits, count, random.Random(0)
    ):
        words = [rows[row][0].split()[place - 1] for row, place in origins[1:-1]]
        assert tokenizer(" ".join(words))["input_ids"] == list(source.words)
        copies = dict(zip(source.copies, words, strict=True))
        found.add(
            (" ".join(words), " ".join(copies.get(w) or tokenizer.decode([w]) for w in target))
        )
    return found


def test_recombining_exchanges_whole_arguments_and_keeps_pairs_true():
    meanings = {"size": "SIZE (", "near": "NEAR (", "all": "ALL"}

    def translate(source):
        words = [meanings.get(word, f"NAME ( {word} )") for word in source.split()]
        return " ".join([*words, *[")"] * (len(words) - 1)])

    def row(source):
        *functions, last = source.split()
        writers = [n for n in range(1, len(functions) + 1) for _ in range(2)]
        writers += [len(functions) + 1] * (1 if last == "all" else 4)
        return source, translate(source), writers + [len(functions) + 2] * len(functions)

    found = recombined(list(map(row, ["size rome", "size near oslo", "near all", "size all"])))
    assert all(target == translate(source) for source, target in found)
    assert "near near oslo" in dict(found)


def test_a_model_that_recombines_repeats_its_run(tmp_path):
    settings = {"max_steps": 40, "model.dropout": 0.1}
    for name, share in ("a", 1.0), ("b", 1.0), ("c", 0.0):
        recipe = tiny_recipe("qcfg_spans", tmp_path, **settings | {"model.recombination": share})
        train(recipe, tmp_path / name)
    a, b, c = ((tmp_path / name / "model.safetensors").read_bytes() for name in "abc")
    assert a == b != c


def test_a_name_that_is_needed_twice_stays_on_the_compiled_chart(monkeypatch):
    monkeypatch.delattr("syntax_models.charts.spans.plain.inside")
    model, tokenizer = build()
    output = model.train()(**encode(tokenizer, ["p q", "p q p q"], ["p q p q", "p q"]))
    assert output.log_likelihood.min() > -100 and output.loss < 300


def test_a_word_spelt_alike_on_both_sides_is_a_symbol_unless_it_follows_a_label():
    names = ["rome", "oslo", "bern"]
    pairs = [(f"near {name}", f"ASK NEAR CITY {name}") for name in names * 4]
    pairs += [(f"largest near {name}", f"ASK largest NEAR CITY {name}") for name in names]
    _, tokenizer = build([*pairs, ("oddest near rome", "ASK oddest NEAR CITY rome")])
    words = "largest rome oddest"
    assert tokenizer.unknown_words(words, target=True) == ["rome", "oddest"]


def test_a_long_history_holds_the_word_before_last_unless_there_are_brackets():
    target = (4, 5, 99, 6)
    heads = [history.heads[-1] for history in Reader(8, (), True).histories(target)]
    assert heads == [2, 2, 4, 4, 5]
    brackets = [[4, "(", False], [6, ")", True]]
    assert Reader(8, brackets, True).histories(target) == Reader(8, brackets).histories(target)
