"""The stock arguments of `forward`, the input embeddings, and adapters."""

from pathlib import Path

import pytest
import torch
from torch import nn

from syntax_models import InputError
from syntax_models.pipelines.loading import load_model
from tests.tiny import NEURAL


def test_stock_arguments_work_or_are_named(subject):
    model, batch = subject.model, subject.batch()
    expected = model(**batch)
    unused = {"inputs_embeds": None, "output_attentions": False, "use_cache": False}
    assert model(**batch, **unused, return_dict=True).loss == expected.loss
    loss, scores = model(**batch, return_dict=False)
    assert loss == expected.loss and scores.equal(expected.log_likelihood)
    for name, value in ("output_hidden_states", True), ("inputs_embeds", torch.ones(1, 2, 8)):
        with pytest.raises(InputError, match=f"takes no {name}"):
            model(**batch, **{name: value})


def assert_reads_its_table(model, batch):
    table = model.get_input_embeddings()
    assert table(batch["input_ids"]).shape == (*batch["input_ids"].shape, table.embedding_dim)
    model(**batch).loss.backward()
    assert table.weight.grad[batch["input_ids"][0, 0]].any()


def test_the_input_embeddings_are_those_of_the_source_ids(subject, model_type):
    if model_type in ("qcfg_spans", "kneser_ney", "pretrained_seq2seq"):
        with pytest.raises(NotImplementedError, match=r"model has no .*table"):
            subject.model.get_input_embeddings()
    else:
        assert subject.model.get_input_embeddings().num_embeddings == len(subject.tokenizer)
        assert_reads_its_table(subject.model, subject.batch())


def test_a_compositional_grammar_has_input_embeddings():
    model, tokenizer = load_model(Path(__file__).parents[2] / "model_cards/qcfg-scan")
    batch = tokenizer("jump left", text_target="I_TURN_LEFT I_JUMP", return_tensors="pt")
    assert_reads_its_table(model, batch)


@pytest.mark.parametrize("model_type", NEURAL)
def test_every_lora_adapter_learns_and_merges(subject):
    peft = pytest.importorskip("peft")
    layers = [name for name, part in subject.model.named_modules() if isinstance(part, nn.Linear)]
    # peft would match a name's end, and T5's output layer is tied to its embeddings.
    pattern = "|".join(name for name in layers if name != "network.lm_head")
    config = peft.LoraConfig(
        task_type="SEQ_2_SEQ_LM", target_modules=pattern, r=2, init_lora_weights=False
    )
    model = peft.get_peft_model(subject.model, config).train()
    model(**subject.batch()).loss.backward()
    adapters = {name: each for name, each in model.named_parameters() if each.requires_grad}
    assert adapters and [name for name, each in adapters.items() if each.grad is None] == []
    scores = model.eval()(**subject.batch()).log_likelihood
    assert len(model.generate(**subject.inputs())) == 4
    merged = model.merge_and_unload()(**subject.batch()).log_likelihood
    torch.testing.assert_close(scores, merged, rtol=1e-3, atol=1e-3)
