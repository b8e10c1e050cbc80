"""Starting from a trained model: new words are learnt, and old ones are kept."""

import json
import random
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from syntax_models import InputError, train
from syntax_models.data.named.scan import commands, simple_split
from syntax_models.data.pairs import Pair
from syntax_models.evaluation.pairs import evaluate_pairs
from syntax_models.models.common.growth import leading
from syntax_models.pipelines.loading import load_model
from syntax_models.training.loop import TrainingLoop
from tests.tiny import has_pairs, tiny_encoder, tiny_recipe

SCAN = Path(__file__).parents[2] / "model_cards" / "qcfg-scan"
GROWING = ["qcfg", "qcfg_spans", "lstm_seq2seq", "transformer_seq2seq"]
GROWING += ["sivae", "sentence_vae", "lstm_language_model"]
NEW_PAIRS = [("hop", "HOP"), ("hop twice", "HOP HOP"), ("walk and hop", "WALK HOP")]
NEW_TREE = "(ROOT (S (NP (PRP it)) (VP (VBZ hop)) (. .)))"


def write(path, pairs):
    path.write_text("".join(f"{x}\t{y}\n" for x, y in [("source", "target"), *pairs]), "utf-8")
    return str(path)


def hopping(pairs, action="I_HOP"):
    return [(x.replace("run", "hop"), y.replace("I_RUN", action)) for x, y in pairs if "run" in x]


def accuracy(folder, pairs):
    pairs = [Pair(source, target, "test") for source, target in pairs]
    results = evaluate_pairs(*load_model(folder), pairs)
    return sum(results.right) / len(pairs)


@pytest.mark.parametrize(("seed", "action"), [(1, "I_HOP"), (2, "I_JUMP")])
def test_the_scan_model_learns_a_verb_from_40_pairs(cli, tmp_path, seed, action):
    draw, run = random.Random(seed), tmp_path / "run"
    taught = [("hop", action), *draw.sample(hopping(simple_split()["train"], action), 39)]
    flags = "--train-file", write(tmp_path / "hop.tsv", taught), "--seed", seed
    status, _, err = cli("train", "qcfg/pairs", "--init-from", SCAN, *flags, "--output-dir", run)
    assert status == 0, err
    test = simple_split()["test"]
    assert accuracy(run, draw.sample(hopping(test, action), 100)) >= 0.99
    assert accuracy(run, draw.sample(test, 100)) >= 0.99
    card = (run / "README.md").read_text("utf-8")
    assert "It started from" in card and "qcfg-scan" in card and str(SCAN) not in card
    words = json.loads((run / "rules.json").read_text("utf-8"))["words"]
    assert {("hop", action), ("run", "I_RUN")} <= {(w["source"], w["target"]) for w in words}


def test_old_pairs_alone_add_no_word_and_move_old_weights(tmp_path):
    settings = {"data.train_file": write(tmp_path / "a.tsv", commands()[:8]), "max_steps": 2}
    train("baselines/pairs-lstm", tmp_path / "run", settings=settings, init_from=SCAN)
    old, new = (load_file(each / "model.safetensors") for each in (SCAN, tmp_path / "run"))
    assert {k: v.shape for k, v in old.items()} == {k: v.shape for k, v in new.items()}
    assert not torch.equal(old["rules.words"], new["rules.words"])
    assert torch.equal(old["lexicon.target_groups"], new["lexicon.target_groups"])


def further(model_type, folder, **settings):
    """Trains a tiny model into `old`, and gives a recipe that goes on from it."""
    settings |= {} if has_pairs(model_type) else {"model.shortlist_size": None}
    train(tiny_recipe(model_type, folder, **settings), folder / "old")
    path = folder / "new.tsv"
    write(path, NEW_PAIRS) if has_pairs(model_type) else path.write_text(NEW_TREE, "utf-8")
    recipe = tiny_recipe(model_type, folder, init_from=str(folder / "old"), **settings)
    return recipe | {"data.train_file": str(path)}


@pytest.mark.parametrize("model_type", GROWING)
def test_old_ids_and_weights_are_kept(model_type, tmp_path):
    train(further(model_type, tmp_path, old_weights_rate=0), tmp_path / "new")
    (old, before), (new, after) = (load_model(tmp_path / name) for name in ("old", "new"))
    assert after.get_vocab() == before.get_vocab() | {"hop": len(before)}
    for name, weights in old.named_parameters():
        assert torch.equal(new.get_parameter(name)[leading(weights.shape)], weights), name


@pytest.mark.parametrize("model_type", ["qcfg_spans", "lstm_seq2seq", "transformer_seq2seq"])
def test_new_pairs_are_learnt(model_type, tmp_path):
    train(further(model_type, tmp_path) | {"max_steps": 200}, tmp_path / "new")
    assert accuracy(tmp_path / "new", NEW_PAIRS) == 1


@pytest.mark.parametrize("tuned", [False, True])
def test_a_pretrained_encoder_is_kept(tmp_path, tuned):
    encoder = tiny_encoder(tmp_path / "encoder", ["jump", "walk"])
    settings = {"model.pretrained_encoder": encoder, "model.tune_encoder": tuned}
    path = further("qcfg_spans", tmp_path, **settings)["data.train_file"]
    settings = {"data.train_file": path, "max_steps": 2, "old_weights_rate": 0}
    train("qcfg/pairs", tmp_path / "new", settings=settings, init_from=tmp_path / "old")
    (old, _), (new, _) = (load_model(tmp_path / name) for name in ("old", "new"))
    assert (new.config.pretrained_encoder, new.config.tune_encoder) == (encoder, tuned)
    for name, weights in old.named_parameters():
        assert torch.equal(new.get_parameter(name)[leading(weights.shape)], weights), name


def test_a_fine_tuned_model_keeps_its_pieces_and_its_weights(tmp_path):
    path = further("pretrained_seq2seq", tmp_path)["data.train_file"]
    settings = {"data.train_file": path, "max_steps": 2, "old_weights_rate": 0}
    recipe = "baselines/pairs-pretrained"
    with pytest.raises(InputError, match="no pieces to write 'HOP'"):
        train(recipe, tmp_path / "new", settings=settings, init_from=tmp_path / "old")
    write(Path(path), [("walk", "WALK")])
    train(recipe, tmp_path / "new", settings=settings, init_from=tmp_path / "old")
    old, new = (load_file(tmp_path / name / "model.safetensors") for name in ("old", "new"))
    torch.testing.assert_close(new, old, rtol=0, atol=0)


def test_a_run_resumes_but_not_from_a_changed_model(tmp_path, monkeypatch):
    given = further("qcfg_spans", tmp_path)
    recipe = {key: given[key] for key in ("init_from", "data.train_file")}
    recipe |= {"base": "qcfg/pairs", "checkpoint_every": 2, "max_steps": 6}
    train(recipe, tmp_path / "whole")
    take_step = TrainingLoop._take_step

    def stop_at_three(loop):
        if loop.state.step == 3:
            raise KeyboardInterrupt
        take_step(loop)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, "_take_step", stop_at_three)
        for name in "resumed", "refused":
            with pytest.raises(KeyboardInterrupt):
                train(recipe, tmp_path / name)
    train(recipe, tmp_path / "resumed")
    whole, resumed = (load_file(tmp_path / n / "model.safetensors") for n in ("whole", "resumed"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    train(tiny_recipe("qcfg_spans", tmp_path, seed=2), tmp_path / "old", overwrite=True)
    with pytest.raises(InputError, match="the starting model's data has changed"):
        train(recipe, tmp_path / "refused")


def test_refusals(tmp_path):
    recipe = tiny_recipe("kneser_ney", tmp_path)
    train(recipe, tmp_path / "counted")
    with pytest.raises(InputError, match="is counted and not trained"):
        train(recipe, tmp_path / "run", init_from=tmp_path / "counted")
    with pytest.raises(InputError, match="the run would replace it"):
        train(recipe, tmp_path / "counted", init_from=tmp_path / "counted", overwrite=True)
    with pytest.raises(InputError, match=r"model.hidden_size is 64, but the model .* has 32"):
        train("qcfg/pairs", tmp_path / "run", init_from=SCAN, settings={"model.hidden_size": 64})
    assert not (tmp_path / "run").exists()
