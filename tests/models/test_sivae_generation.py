import itertools
from collections import Counter

import pytest
import torch

from syntax_models import InputError
from syntax_models.data.treebanks import Sentence
from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.sivae.trees import check_balanced, depths, templates_of
from syntax_models.trees.linear import format_symbols, tree_symbols
from tests.sentence_models import KINDS, SENTENCES, WITH_LATENTS, WITH_TREES, tiny

SEARCHES = [{}, {"do_sample": True, "temperature": 2.0}, {"num_beams": 3}]
ONE_WORD = [Sentence.from_tree("(S (X a))")]


def generate(model, batch, **settings):
    return model.generate(**batch, **{"max_length": 4, **settings}, return_dict_in_generate=True)


def rows(ids):
    return [tuple(filter(None, row)) for row in ids.tolist()]


def without_trees(batch):
    return {"input_ids": batch["input_ids"]}


@pytest.fixture(scope="module", params=["vae", "conditional", "independent"])
def overfitted(request):
    sizes = {"hidden_size": 24} | ({} if request.param == "vae" else {"tree_hidden_size": 24})
    model, tokenizer, batch = tiny(request.param, SENTENCES[:2], kl_weight=0, **sizes)
    optimizer = torch.optim.Adam(model.train().parameters(), lr=0.01)
    for _ in range(200):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    return model.eval(), tokenizer, batch


def test_overfitted_sentences_reconstruct_as_themselves(overfitted):
    model, tokenizer, batch = overfitted
    output = generate(model, batch, **({"decode_tree": True} if "tree_ids" in batch else {}))
    texts = tokenizer.batch_decode(output.sequences, skip_special_tokens=True)
    assert texts == ["the dog runs .", "is it late ?"]
    if "tree_ids" in batch:
        trees = [format_symbols(tree_symbols(sentence.tree)) for sentence in SENTENCES[:2]]
        assert [tokenizer.decode_tree(tree) for tree in output.tree_sequences] == trees


def test_an_interpolation_runs_from_one_sentence_to_the_other(overfitted):
    model, _, batch = overfitted
    path = rows(model.interpolate(**batch, steps=5).sequences)
    assert len(path) == 5 and [path[0], path[-1]] == rows(batch["input_ids"])


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("kind", WITH_TREES)
@pytest.mark.parametrize("close_bias", [-9, 0, 9])
def test_decoded_trees_balance_whatever_the_decoder_wants(kind, search, close_bias):
    model, _, _ = tiny(kind, max_tree_length=15)
    model.tree_decoder.output.softmax.bias.data[4] = close_bias
    trees = model.sample(8, max_length=2, **search).tree_sequences
    check_balanced(trees)
    assert trees.shape[1] <= 15
    assert kind != "template" or depths(trees).max() <= 2


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("close_bias", [-9, 0])
def test_a_model_of_full_trees_fills_in_a_template_and_keeps_a_full_tree(search, close_bias):
    model, _, batch = tiny("independent", max_tree_length=21)
    model.tree_decoder.output.softmax.bias.data[4] = close_bias
    full = batch["tree_ids"].clone()
    outlines = templates_of(full)
    batch["tree_ids"][:3] = torch.nn.functional.pad(outlines, (0, full.shape[1]))[
        :3, : full.shape[1]
    ]
    trees = generate(model, batch, **search).tree_sequences
    check_balanced(trees)
    assert rows(templates_of(trees)) == rows(outlines) and rows(trees)[3] == rows(full)[3]
    assert trees.shape[1] <= 21
    assert close_bias == 0 or rows(trees)[0] != rows(outlines)[0]


def test_each_output_has_its_own_template():
    model, tokenizer, _ = tiny("template")
    templates = ["(S (NP) (VP) (.))", "(SQ (VBZ) (NP))"]
    batch = tokenizer(["the dog"] * 2, trees=templates, return_tensors="pt")
    trees = generate(model, batch, num_return_sequences=2).tree_sequences
    assert list(map(tokenizer.decode_tree, trees)) == [t for t in templates for _ in range(2)]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("kind", WITH_LATENTS)
def test_a_score_is_the_decoders_log_probability(kind, search):
    model, _, batch = tiny(kind)
    told = model.message  # `infer` always reports the whole noise.
    model.message = lambda z_x, _: told(z_x, 1.0)
    output = generate(model, batch, **search)
    # A Gaussian draws its mean from no noise. So does the sphere, having no direction to move in.
    noise = torch.zeros(4, 1, model.noise_size)
    if kind == "spherical":
        at_rest = model.infer(**batch, noise=noise).latents["sentence"].posterior.mean
        tree = model.tree_posterior(batch["tree_ids"], at_rest).mean
        noise = 99 * torch.cat([at_rest, tree], 2)
    scored = model.infer(**batch, labels=output.sequences, noise=noise).log_likelihoods["sentence"]
    torch.testing.assert_close(output.sequences_scores, scored[:, 0], atol=1e-3, rtol=0)


def test_a_wide_beam_lists_every_sentence_in_order():
    model, _, _ = tiny("lstm", ONE_WORD)
    every = [ids for size in (1, 2, 3) for ids in itertools.product([1, 4], repeat=size)]
    scores = {ids: model(torch.tensor([ids])).log_likelihood.item() for ids in every}
    output = generate(
        model, {"input_ids": torch.tensor([[0]])}, max_length=3, num_return_sequences=16
    )
    assert rows(output.sequences) == [*sorted(every, key=lambda ids: -scores[ids]), (), ()]
    expected = [*sorted(scores.values(), reverse=True), -torch.inf, -torch.inf]
    assert output.sequences_scores.tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("temperature", [1.0, 0.3])
def test_sampling_follows_the_softmax(temperature):
    model, _, _ = tiny("lstm", ONE_WORD)
    model.decoder.output.softmax.bias.data[4] = 0.6
    first, _ = model.decoder.step(torch.tensor([2]), model.decoder.start(torch.zeros(1, 0)))
    counts = Counter(rows(model.sample(2000, max_length=1, temperature=temperature).sequences))
    assert set(counts) == {(1,), (4,)}
    expected = (first[0, [1, 4]] / temperature).softmax(0)[1].item()
    assert counts[4,] / 2000 == pytest.approx(expected, abs=0.03)


def test_the_language_model_continues_a_prompt():
    model, _, _ = tiny("lstm")
    prompts = torch.tensor([[5, 6, 7], [8, 0, 0]])
    output = generate(model, {"input_ids": prompts})
    for prompt, new, score in zip(
        rows(prompts), rows(output.sequences), output.sequences_scores, strict=True
    ):
        states = model.decoder.read(torch.tensor([prompt + new]), torch.zeros(1, 0))[0]
        each = model.decoder.output(states[len(prompt) :], torch.tensor([*new, 3]))
        torch.testing.assert_close(score, each.sum())


@pytest.mark.parametrize("kind", KINDS)
def test_random_results_depend_on_the_seed_and_not_on_the_batch(kind):
    model, _, batch = tiny(kind, dropout=0.5)
    settings = {"do_sample": True, "num_return_sequences": 3}
    settings |= {} if kind == "lstm" else {"latent_temperature": 1.0}
    batch = without_trees(batch)
    together = rows(generate(model.train(), batch, **settings).sequences)
    assert model.training and len(set(together[6:9])) > 1
    alone = generate(model, {"input_ids": batch["input_ids"][2:3, :1]}, **settings)
    assert rows(alone.sequences) == together[6:9]
    assert rows(generate(model, batch, **settings, seed=1).sequences) != together
    assert len(generate(model, {"input_ids": batch["input_ids"][:0]}, **settings).sequences) == 0


def test_the_latent_temperature_is_apart_from_the_softmaxs():
    model, _, _ = tiny("conditional")
    cold, warm = (model.sample(6, max_length=3, latent_temperature=t) for t in (0, 1))
    assert cold.sequences_scores.std() < 1e-5 < 1e-2 < warm.sequences_scores.std()


@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 0.5},
        {"do_sample": True, "num_beams": 2},
        {"latent_temperature": -1},
        {"max_length": 0},
        {"seed": -1},
        {"top_k": 3},
    ],
)
def test_a_bad_generation_setting_is_named(settings):
    model, _, batch = tiny("conditional")
    with pytest.raises(InputError, match=list(settings)[-1]):
        generate(model, batch, **settings)


def test_a_beam_does_not_cut_a_sentence_short_for_its_score():
    model, _, _ = tiny("lstm")
    model.decoder.output.softmax.bias.data[3] = -3
    output = generate(model, {"input_ids": torch.tensor([[0]])}, num_return_sequences=2)
    assert list(map(len, rows(output.sequences))) == [4, 4]


@pytest.mark.parametrize(("kind", "method"), [("lstm", "generate"), ("vae", "interpolate")])
def test_a_model_that_reads_no_trees_refuses_them(kind, method):
    model, _, batch = tiny(kind)
    words = batch["input_ids"][:2]
    with pytest.raises(InputError, match="takes no tree_ids"):
        getattr(model, method)(words, tree_ids=words)


@pytest.mark.parametrize("search", SEARCHES)
def test_unknown_words_can_be_kept_to_where_the_input_had_one(search):
    model, _, batch = tiny("vae")
    model.decoder.output.softmax.bias.data[UNK] = 20
    ends, settings = batch["input_ids"][:2], {"max_length": 4, **search}
    assert UNK in model.sample(3, **settings).sequences
    settings["avoid_unknown"] = True
    assert UNK not in model.sample(3, **settings).sequences
    assert UNK not in model.interpolate(ends, **settings).sequences
    ends[0, 0] = UNK
    assert UNK in model.interpolate(ends, **settings).sequences
