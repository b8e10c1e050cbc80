"""SIVAE, the plain VAE and the LSTM language model: scores and objectives."""

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, DataCollatorForSeq2Seq

from syntax_models import InputError, SIVAEConfig, SIVAETokenizer
from syntax_models.models.common.sentences.layers import OutputLayer, SequenceEncoder
from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.sivae.adversary import TemplateAdversary, template_keys
from syntax_models.models.sivae.trees import CLOSE_ID, templates_of
from syntax_models.trees.linear import template_of
from tests.sentence_models import KINDS, SENTENCES, TREES, WITH_LATENTS, tiny

TEXTS = [" ".join(sentence.words) for sentence in SENTENCES]


def test_the_encoder_is_a_bidirectional_lstm_on_each_row_alone():
    torch.manual_seed(0)
    embedding, encoder = torch.nn.Embedding(9, 3), SequenceEncoder(3, 4)
    stock = torch.nn.LSTM(3, 4, bidirectional=True)
    backwards = {f"{name}_reverse": w for name, w in encoder.backwards.state_dict().items()}
    stock.load_state_dict(encoder.forwards.state_dict() | backwards)
    encodings = encoder(torch.tensor([[4, 5, 6], [7, 0, 0], [0, 0, 0]]), embedding)
    for encoding, row in zip(encodings, [[4, 5, 6, 3], [7, 3], [3]], strict=True):
        torch.testing.assert_close(encoding, stock(embedding(torch.tensor(row)))[1][0].flatten())


@pytest.mark.parametrize("shortlist", [None, 3, 5, 100])
@pytest.mark.parametrize("shared", [False, True])
def test_the_output_layer_sums_to_one_and_scores_targets_alike(shortlist, shared):
    torch.manual_seed(0)
    layer = OutputLayer(4, 40, shortlist, torch.nn.Embedding(40, 3) if shared else None)
    states = torch.randn(40, 4)
    for parameter in layer.parameters():
        parameter.data.normal_(std=0.5)
    every = layer.log_probabilities(states)
    torch.testing.assert_close(every.exp().sum(1), torch.ones(40))
    torch.testing.assert_close(layer(states, torch.arange(40)), every.diag())
    for scale in 1, 30:  # Sharp distributions put the best word in a cluster.
        scores, ids = layer.candidates(scale * states)
        every = layer.log_probabilities(scale * states)
        torch.testing.assert_close(scores, every.gather(1, ids))
        torch.testing.assert_close(scores[:, 4:].amax(1), every[:, 4:].amax(1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_score_is_the_same_alone_in_a_batch_and_padded_on_the_left(kind):
    model, _, batch = tiny(kind)
    together = model(**batch).log_likelihood
    for row in range(len(SENTENCES)):
        alone = {name: ids[row, ids[row] > 0][None] for name, ids in batch.items()}
        torch.testing.assert_close(model(**alone).log_likelihood[0], together[row])
    shifted = {name: torch.nn.functional.pad(ids, (2, 0)) for name, ids in batch.items()}
    torch.testing.assert_close(model(**shifted).log_likelihood, together)


@pytest.mark.parametrize("kind", KINDS)
def test_the_auto_classes_load_the_same_model(kind, tmp_path):
    model, tokenizer, batch = tiny(kind, dropout=0.5, word_dropout=0.5)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    loaded, again = (
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path),
        AutoTokenizer.from_pretrained(tmp_path),
    )
    trees = {"trees": TREES} if "tree_ids" in batch else {}
    encoded = again(TEXTS, **trees, padding=True, return_tensors="pt")
    assert torch.equal(loaded(**encoded).log_likelihood, model(**batch).log_likelihood)
    assert (again.typical_length, again.longest_length) == (4, 6)
    if trees:
        assert list(again.templates.items()) == [
            ("(S (NP) (VP) (.))", 2),
            ("(S (VP))", 1),
            ("(SQ (VBZ) (NP) (ADJP) (.))", 1),
        ]


@pytest.mark.parametrize("kind", KINDS)
def test_every_weight_gets_a_finite_gradient(kind):
    model, _, batch = tiny(kind)
    model.train()(**batch).loss.backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


def seen_by(module, call):
    seen = []
    module.register_forward_hook(lambda _, inputs, output: seen.append(inputs[0]))
    call()
    return seen[-1]


def test_full_word_dropout_gives_the_decoder_only_the_unknown_word():
    model, _, batch = tiny("conditional", word_dropout=1.0)
    embedding = model.sentence_decoder.embedding
    assert (seen_by(embedding, lambda: model.train()(**batch)) == UNK).all()
    assert (seen_by(embedding, lambda: model.eval()(**batch)) != UNK).all()


def test_shared_embeddings_score_each_word_by_its_own_row_after_growth_too():
    model, _, _ = tiny("lstm", shared_embeddings=True)
    model.resize_token_embeddings(model.config.vocab_size + 2)
    model.get_input_embeddings().weight.data.normal_()
    output, states = model.decoder.output, torch.randn(3, 8)
    logits = output.projection(states) @ model.get_input_embeddings().weight.T + output.softmax.bias
    torch.testing.assert_close(output.log_probabilities(states), logits.log_softmax(1))


def test_in_training_the_decoder_is_told_how_much_noise_each_draw_has():
    model, _, batch = tiny("vae", least_noise=0.25)
    words, noise = batch["input_ids"].repeat(100, 1), torch.ones(400, 1, 5)
    latent, message = model.train().infer_sentence(words, noise)
    levels = (latent.value - latent.posterior.mean) / latent.posterior.log_std.exp()
    torch.testing.assert_close(message, torch.cat([latent.value, 4 * levels[..., :1] - 2], 2))
    assert 0.249 < levels.min() < 0.27 and 0.98 < levels.max() < 1.001
    latent, message = model.eval().infer_sentence(words, noise)  # A bound needs the whole noise.
    torch.testing.assert_close(latent.value, latent.posterior.draw(noise))
    assert (message[..., -1] == 2).all()


def test_means_are_read_as_exact_and_samples_and_midpoints_as_noisy():
    model, _, batch = tiny("vae", least_noise=0.25)
    seen, start = [], model.decoder.start
    model.decoder.start = lambda context: seen.append(context) or start(context)
    model.generate(batch["input_ids"][:2])
    model.interpolate(batch["input_ids"][:2], steps=5)
    model.sample(2)
    model.sample(2, sample_temperature=0.5)
    model.sample(2, sample_temperature=0.5, latent_temperature=1.0)
    means, path, drawn, cooler, overruled = seen
    assert path[:, -1].tolist() == [-1, 2, 2, 2, -1] and cooler[:, -1].tolist() == [2, 2]
    torch.testing.assert_close(path[::4], means)
    torch.testing.assert_close(path[2, :-1], means[:, :-1].mean(0))
    torch.testing.assert_close(cooler[:, :-1], drawn[:, :-1] / 2)
    torch.testing.assert_close(overruled, drawn)


def test_the_output_layer_sees_no_padding():
    model, _, batch = tiny("lstm")
    assert len(seen_by(model.decoder.output, lambda: model(**batch))) == 4 + 4 + 1 + 6 + 4


def test_an_inputless_decoder_sees_no_previous_token():
    model, _, _ = tiny("inputless")
    for decoder in model.tree_decoder, model.sentence_decoder.words:
        context = torch.ones(2, decoder.lstm.input_size - decoder.embedding.embedding_dim)
        torch.testing.assert_close(*decoder.read(torch.tensor([[4, 5, 6], [7, 7, 5]]), context))


@pytest.mark.parametrize(("progress", "weight"), [(0, 0), (0.2, 0.4), (0.4, 0.8), (0.9, 0.8)])
@pytest.mark.parametrize("free_bits", [0, 0.05])
def test_the_loss_anneals_the_kl_above_its_free_bits(progress, weight, free_bits):
    model, _, batch = tiny("conditional", free_bits=free_bits)
    model.train().set_training_progress(progress)
    torch.manual_seed(1)
    loss = model(**batch).loss
    torch.manual_seed(1)
    inference = model.infer(**batch, noise=model.noise_for(4))
    units = [kl for z in inference.latents.values() for kl in z.kl().mean((0, 1)).tolist()]
    assert min(units) < 0.05 < max(units)
    expected = weight * sum(max(kl, free_bits) for kl in units) - inference.reconstruction().mean()
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize(("kind", "depends"), [("conditional", True), ("independent", False)])
def test_only_the_conditional_tree_latent_depends_on_the_sentence(kind, depends):
    model, _, batch = tiny(kind)
    batch["tree_ids"] = batch["tree_ids"][:1].expand(4, -1)
    tree = model.infer(**batch, noise=model.noise_for(4)).latents["tree"]
    for distribution in tree.prior, tree.posterior:
        assert (distribution.mean.expand_as(tree.value).std(0).max() > 1e-4) == depends


@pytest.mark.parametrize("kind", WITH_LATENTS)
def test_labels_are_what_is_scored(kind):
    model, _, batch = tiny(kind)
    own = batch["input_ids"].masked_fill(batch["input_ids"] == 0, -100)
    assert torch.equal(model(**batch, labels=own).loss, model(**batch).loss)
    assert not torch.equal(model(**batch, labels=own.roll(1, 0)).loss, model(**batch).loss)


def test_the_adversary_estimates_information_and_each_side_moves_alone():
    torch.manual_seed(0)
    trees = tiny("independent")[2]["tree_ids"][:2].repeat(100, 1)
    latent = (torch.randn(200, 2) + torch.tensor([[5.0], [-5.0]]).repeat(100, 1)).requires_grad_()
    adversary = TemplateAdversary(2)
    adversary.observe(template_keys(trees).tolist() * 100)
    optimizer = torch.optim.Adam(adversary.parameters(), lr=0.02)
    for _ in range(40):
        adversary(latent, trees)[0].backward()
        optimizer.step()
        optimizer.zero_grad()
    assert latent.grad is None
    information = adversary(latent, trees)[1]
    assert information.item() == pytest.approx(0.693, abs=0.01)
    information.backward()
    assert latent.grad.any() and all(weight.grad is None for weight in adversary.parameters())


def test_templates_of_ids_are_the_templates_of_trees():
    _, tokenizer, batch = tiny("conditional")
    found = [tokenizer.decode_tree(row) for row in templates_of(batch["tree_ids"])]
    assert found == [template_of(sentence.tree) for sentence in SENTENCES]
    keys = template_keys(batch["tree_ids"]).tolist()
    assert keys[0] == keys[3] and len(set(keys)) == 3
    assert template_keys(batch["tree_ids"][2:3]).item() == keys[2]


def test_the_tokenizer_handles_trees():
    tokenizer = SIVAETokenizer.from_trees(["Go Tom", "Tom go"], ["(X)"] * 2, lowercase=True)
    assert tokenizer("go", trees="(X)")["tree_ids"] == [CLOSE_ID + 1, CLOSE_ID]
    assert tokenizer.decode_tree(tokenizer.encode_tree("(X (NEW go))")) == "(X (<unk>))"
    assert tokenizer.spellings == {"tom": "Tom"}
    rows = [tokenizer("go", trees="(X (X))"), tokenizer("go go go go go", trees="(X)")]
    assert DataCollatorForSeq2Seq(tokenizer)(rows)["tree_ids"].tolist() == [
        [5, 5, 4, 4],
        [5, 4, 0, 0],
    ]
    with pytest.raises(InputError, match="2 sentences but 1 trees"):
        tokenizer(["a", "b"], trees=["(X)"])


@pytest.mark.parametrize("tree", [[5], [4, 5], [5, 5, 4], [5, 4, 5, 4], [5, 4, 4], [0, 0]])
def test_unbalanced_tree_ids_are_refused(tree):
    with pytest.raises(InputError, match="balanced"):
        tiny("conditional")[0](torch.tensor([[4]]), tree_ids=torch.tensor([tree]))


@pytest.mark.parametrize(
    ("settings", "dropped", "message"),
    [
        ({}, "tree_ids", "pass trees="),
        ({"max_sentence_length": 5}, None, "6 words, over the limit of 5"),
        ({"max_tree_length": 5}, None, "over the limit of 5 .max_tree_length"),
    ],
)
def test_bad_input_is_refused(settings, dropped, message):
    model, _, batch = tiny("conditional", **settings)
    batch.pop(dropped, None)
    with pytest.raises(InputError, match=message):
        model(**batch)


@pytest.mark.parametrize(
    "settings",
    [
        {"prior": "flat"},
        {"free_bits": -1},
        {"word_dropout": 2},
        {"shortlist_size": 0},
        {"least_noise": 0},
        {"least_noise": 0.5, "latent": "von_mises_fisher"},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        SIVAEConfig(**settings)
