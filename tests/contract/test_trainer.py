import numpy as np
import pytest
import torch
from transformers import (
    AutoModelForSeq2SeqLM,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    Trainer,
    TrainingArguments,
)

from syntax_models.pipelines.loading import load_model
from syntax_models.training.recipe import Recipe
from syntax_models.training.step import TrainingStep, mixed_precision
from tests.tiny import NEURAL

QUIET = {"use_cpu": True, "report_to": [], "disable_tqdm": True}


def collator(subject):
    return DataCollatorForSeq2Seq(subject.tokenizer, model=subject.model)


def labelled(subject):
    """A Trainer evaluates only examples with labels. A sentence's labels are its own words."""
    return [{"labels": example["input_ids"], **example} for example in subject.examples]


def test_the_stock_collator_gives_the_same_scores(subject):
    scores = subject.model(**collator(subject)(labelled(subject))).log_likelihood
    torch.testing.assert_close(scores, subject.model(**subject.batch()).log_likelihood)


@pytest.mark.parametrize("model_type", NEURAL)
def test_the_stock_trainer_learns_and_saves(subject, tmp_path):
    def loss(model):
        return model.eval()(**subject.batch()).loss.item()

    before = loss(subject.model)
    arguments = TrainingArguments(
        tmp_path, max_steps=5, learning_rate=0.02, per_device_train_batch_size=4, **QUIET
    )
    trainer = Trainer(
        subject.model,
        arguments,
        collator(subject),
        labelled(subject),
        processing_class=subject.tokenizer,
    )
    trainer.train()
    assert loss(subject.model) < before
    assert loss(AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "checkpoint-5")) == loss(
        subject.model
    )
    assert trainer.evaluate(labelled(subject))["eval_loss"] == pytest.approx(loss(subject.model))
    model, _ = load_model(tmp_path / "checkpoint-5")
    assert model.generation_config.eos_token_id in (3, [3])  # The Trainer's own addition.
    assert model.generate(**subject.inputs()).equal(subject.model.generate(**subject.inputs()))


def test_seq2seq_trainer_generates(subject, tmp_path):
    model = subject.model
    settings = model.resolve_generation(None, {})
    arguments = Seq2SeqTrainingArguments(
        tmp_path, max_steps=1, predict_with_generate=True, per_device_eval_batch_size=3, **QUIET
    )
    trainer = Seq2SeqTrainer(
        model, arguments, collator(subject), labelled(subject), processing_class=subject.tokenizer
    )
    trainer.train()
    expected = load_model(tmp_path / "checkpoint-1")[0].generate(**subject.inputs())
    predictions = trainer.predict(labelled(subject)).predictions
    assert isinstance(predictions, np.ndarray)
    decode = subject.tokenizer.batch_decode
    assert decode(predictions, True) == decode(expected, True)
    # It writes the stock defaults into the generation config, and a later save keeps them.
    model.save_pretrained(tmp_path)
    assert AutoModelForSeq2SeqLM.from_pretrained(tmp_path).resolve_generation(None, {}) == settings


@pytest.mark.parametrize("model_type", NEURAL)
def test_mixed_precision_gives_float32_scores_near_the_exact_ones(subject):
    exact = subject.model(**subject.batch()).log_likelihood
    with mixed_precision(torch.device("cpu")):
        mixed = subject.model(**subject.batch()).log_likelihood
    assert mixed.dtype == torch.float32
    torch.testing.assert_close(mixed, exact, rtol=0.05, atol=0.05)
    assert TrainingStep(subject.model, Recipe(mixed_precision="bf16"))(subject.batch()).applied
