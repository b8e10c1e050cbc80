import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    BartTokenizer,
    pipeline,
)

from syntax_models import InputError, PretrainedSeq2SeqTokenizer, train
from syntax_models.data.pairs import Pair
from syntax_models.pipelines.loading import load_model
from syntax_models.training.memory import plan_run
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.recipe.files import as_settings
from syntax_models.training.tasks.registry import TASKS
from tests.tiny import tiny_recipe, tiny_t5

RECIPE = "baselines/pairs-pretrained"
AWKWARD = ["t ɔ̃ d i", "f{x}<y", "pʰ ﬁ …", "a </s> <pad><unk> b", "▁a b▁ ␣", "New York"]


def tiny_bart(folder):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), "<mask>"]
    BartTokenizer(vocab={p: i for i, p in enumerate(pieces)}, merges=[]).save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    halves = {f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in sizes.items()}
    config = BartConfig(vocab_size=len(pieces), d_model=8, max_position_embeddings=40, **halves)
    BartForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def untied_t5(folder):
    """As Flan-T5 is saved."""
    name = tiny_t5(folder)
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.weight"] = torch.randn_like(weights["shared.weight"])
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return name


def new_model(base, pairs):
    task, recipe = (
        TASKS["pretrained_seq2seq"],
        load_recipe(RECIPE, {"model.pretrained_model": base}),
    )
    tokenizer = task.build_tokenizer([Pair(*pair) for pair in pairs], recipe)
    model = task.model_class(task.build_config(tokenizer, recipe)).eval()
    model.observe_training_data([])
    return model, tokenizer


def pieces_for(tmp_path, sources, targets, make=tiny_t5, **settings):
    base = make(tmp_path / "base")
    built = PretrainedSeq2SeqTokenizer.from_texts(
        sources, targets, pretrained_model=base, **settings
    )
    built.save_pretrained(tmp_path / "saved")
    return PretrainedSeq2SeqTokenizer.from_pretrained(tmp_path / "saved")


def seen(tokenizer, source):
    ids = tokenizer(source)["input_ids"]
    return "".join(tokenizer.convert_ids_to_tokens(ids)).replace("▁", " ").strip()


@pytest.mark.parametrize("make", [tiny_t5, tiny_bart])
@pytest.mark.parametrize("units", ["whitespace", "text", "characters"])
def test_every_training_target_comes_back_exactly(tmp_path, units, make):
    tokenizer = pieces_for(tmp_path, ["a"] * len(AWKWARD), AWKWARD, make, target_units=units)
    rows = tokenizer(text_target=AWKWARD)["input_ids"]
    assert tokenizer.batch_decode(rows, skip_special_tokens=True) == AWKWARD
    assert min(map(min, rows)) > tokenizer.eos_token_id


def test_sources_reach_the_model_as_the_units_say(tmp_path):
    text = pieces_for(tmp_path, ["walk a dog"], ["x"], source_units="text")
    assert seen(text, "Walk, a  DOG?") == "walk a dog"
    assert text.unknown_words("walk a zebra née") == ["née"]
    with pytest.raises(InputError, match="no new words"):
        text.add_tokens("née")

    marked = pieces_for(tmp_path, ["a big dog ; big"], ["x"], emphasis_separator=";")
    assert seen(marked, {"source": "a big dog", "emphasis": "dog"}) == "a big dog ; dog"

    source = {"source": "Öl", "features": "n;pl"}
    layout = {"source_units": "characters", "feature_columns": (3,)}
    read = pieces_for(tmp_path, [], [], **layout).read_source(source)
    assert seen(pieces_for(tmp_path, [read], ["x"], **layout), source) == "Ö l ⟨N PL⟩"


@pytest.mark.parametrize("make", [tiny_t5, untied_t5, tiny_bart])
def test_a_new_model_scores_as_the_pretrained_one_and_saves_whole(tmp_path, make):
    base, pairs = make(tmp_path / "base"), [("walk a dog", "jump"), ("jump", "walk a cat")]
    model, tokenizer = new_model(base, pairs)
    stock, own = AutoModelForSeq2SeqLM.from_pretrained(base), AutoTokenizer.from_pretrained(base)
    expected = []
    for source, target in pairs:
        batch = own(source, text_target=target, return_tensors="pt")
        scores = stock(**batch).logits[0, :, : len(own)].log_softmax(1)
        each = scores.gather(1, batch["labels"].T)
        expected.append(each[make is tiny_bart :].sum().item())  # BART's first label is given.
    model.save_pretrained(tmp_path / "saved")
    shutil.rmtree(base)
    sources, targets = map(list, zip(*pairs, strict=True))
    batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    for each in model, AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "saved"):
        assert each(**batch).log_likelihood.tolist() == pytest.approx(expected, rel=1e-4)

    del batch["labels"]
    found = model.generate(**batch, num_beams=3, max_length=5, return_dict_in_generate=True)
    rescored = model(**batch, labels=found.sequences).log_likelihood
    torch.testing.assert_close(found.sequences_scores, rescored)


def test_one_beam_writes_what_the_library_s_greedy_search_does(tmp_path):
    model, tokenizer = new_model(tiny_t5(tmp_path / "base"), [("a", "a")])
    stock, own = model.network, AutoTokenizer.from_pretrained(tmp_path / "base")
    for source in "walk a dog", "jump":
        found = model.generate(**tokenizer([source], return_tensors="pt"), max_length=12)
        expected = stock.generate(
            **own([source], return_tensors="pt"),
            min_new_tokens=1,
            max_new_tokens=12,
            suppress_tokens=[own.pad_token_id, own.unk_token_id],
        )
        written = tokenizer.convert_ids_to_tokens(found[0].tolist())
        assert written == own.convert_ids_to_tokens(expected[0].tolist(), skip_special_tokens=True)


def test_added_pieces_start_as_far_apart_as_the_others(tmp_path):
    model, tokenizer = new_model(tiny_t5(tmp_path / "base"), [("a", "ABCDEFGHIJKLMNOP")])
    old, new = model.network.get_input_embeddings().weight.split(tokenizer.base_ids["size"])
    assert len(new) == 16
    assert new.std(0).mean().item() == pytest.approx(old.std(0).mean().item(), rel=0.3)


def test_text_beyond_the_model_s_positions_is_refused(tmp_path):
    model, tokenizer = new_model(tiny_bart(tmp_path / "base"), [("a", "b")])
    with pytest.raises(InputError, match=r"a source has 52 pieces, and .* takes 40"):
        model.generate(**tokenizer(["a" * 50], return_tensors="pt"))


def test_it_learns_to_write_characters_that_it_lacked(cli, tmp_path):
    path = tmp_path / "forms.tsv"
    path.write_text("ab\tɔ̃{\tsg\nab\tʁ ɔ̃\tpl\n", encoding="utf-8")
    base = tiny_t5(tmp_path / "base", d_model=32, d_kv=16, d_ff=32, dropout_rate=0.0)
    settings = {"model.pretrained_model": base, "data.train_file": path}
    settings |= {"tokenizer.feature_columns": [3], "tokenizer.target_units": "characters"}
    settings |= {"epochs": 120, "learning_rate": 0.01, "data.validation_share": 0}
    plan = plan_run(RECIPE, as_settings(settings, "test"))
    assert plan["unknown_words"]["train"] == {"source": 0, "target": 0}
    assert plan["parameters"] == train(RECIPE, tmp_path / "run", settings=settings)["parameters"]
    shutil.rmtree(tmp_path / "base")
    assert cli("predict", tmp_path / "run", "ab", "--features", "pl").out == "ʁ ɔ̃\n"
    model, source = pipeline("transduction", str(tmp_path / "run")), {"source": "ab"}
    [result] = model(source | {"features": "sg"})
    assert result["generated_text"] == "ɔ̃{" and 0.5 < result["confidence"] <= 1
    assert model.score(source | {"features": "sg"}, "ɔ̃{") == pytest.approx(
        result["score"], abs=1e-4
    )


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, capsys):
    def stop(_, fraction):
        if fraction == 0.5:
            raise KeyboardInterrupt

    recipe = tiny_recipe("pretrained_seq2seq", tmp_path, checkpoint_every=3)
    train(recipe, tmp_path / "unbroken")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TASKS["pretrained_seq2seq"].model_class, "set_training_progress", stop)
        train(recipe, tmp_path / "run")
    train(recipe, tmp_path / "run")
    assert "Resuming from step 3" in capsys.readouterr().err
    resumed, unbroken = (load_model(tmp_path / run)[0].state_dict() for run in ("run", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_training_goes_on_from_a_run_with_its_pieces(tmp_path):
    base, path = tiny_t5(tmp_path / "base"), tmp_path / "more.tsv"
    recipe = tiny_recipe("pretrained_seq2seq", tmp_path)
    train(recipe, tmp_path / "old", settings={"model.pretrained_model": base})
    shutil.rmtree(base)
    settings = {"data.train_file": path, "old_weights_rate": 0, "max_steps": 2}
    path.write_text("hop\thop\nwalk\tx{\n")
    with pytest.raises(InputError, match=r"more\.tsv:2: the model has no pieces to write 'x\{'"):
        train(RECIPE, tmp_path / "new", settings=settings, init_from=tmp_path / "old")
    path.write_text("hop\thop\n")
    train(RECIPE, tmp_path / "new", settings=settings, init_from=tmp_path / "old")
    old, new = (load_model(tmp_path / run)[0].state_dict() for run in ("old", "new"))
    torch.testing.assert_close(new, old, rtol=0, atol=0)


def test_mistakes_are_named(tmp_path):
    recipe, base = tiny_recipe("pretrained_seq2seq", tmp_path), tmp_path / "pickled"
    tiny_t5(base)
    torch.save(load_file(base / "model.safetensors"), base / "pytorch_model.bin")
    (base / "model.safetensors").unlink()
    for settings, message in [
        ({"model.pretrained_model": str(base)}, "cannot load the pretrained model .*safetensors"),
        ({"model.pretrained_model": "nobody/nothing"}, "no such folder, and the Hub was not asked"),
        ({"tokenizer.min_count": 2}, "min_count has no effect"),
    ]:
        with pytest.raises(InputError, match=message):
            train(recipe, tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()
