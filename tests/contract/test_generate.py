from dataclasses import fields

import numpy as np
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from syntax_models import InputError


def words(sequences):
    return [[word for word in row if word] for row in sequences.tolist()]


def test_a_batch_generates_as_its_rows_do(subject):
    options = {"num_return_sequences": 2, "return_dict_in_generate": True}
    together = subject.model.generate(**subject.inputs(), **options)
    assert together.sequences.dtype == torch.long and len(together.sequences) == 8
    for row in range(4):
        alone = subject.model.generate(**subject.inputs(slice(row, row + 1)), **options)
        own = slice(2 * row, 2 * row + 2)
        assert words(alone.sequences) == words(together.sequences[own])
        scores = together.sequences_scores[own].tolist()
        assert alone.sequences_scores.tolist() == pytest.approx(scores, abs=1e-4)


def test_habitual_arguments_change_nothing(subject):
    model, tokenizer, others = subject.model, subject.tokenizer, subject.inputs()
    ids = others.pop("input_ids")
    expected = words(model.generate(input_ids=ids, **others, num_beams=1))
    assert any(expected)
    habits = {
        "num_beams": 1,
        "use_cache": True,
        "do_sample": False,
        "temperature": 1,
        "top_k": None,
    }
    habits |= {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    assert words(model.generate(ids, **others, **habits)) == expected
    habits["eos_token_id"] = [tokenizer.eos_token_id]
    assert words(model.generate(inputs=ids, **others, **habits)) == expected


def test_do_sample_is_taken_only_by_a_model_that_samples(subject):
    if "seed" in [field.name for field in fields(subject.model.generation_settings)]:
        assert len(subject.model.generate(**subject.inputs(), do_sample=True)) == 4
    else:
        with pytest.raises(InputError, match="do_sample"):
            subject.model.generate(**subject.inputs(), do_sample=True)


def test_settings_come_from_keywords_then_a_config(subject):
    def generate(**settings):
        return subject.model.generate(**subject.inputs(), **settings)

    assert generate(num_return_sequences=20).shape[1] > 1
    for name in ("max_length", "max_new_tokens"):
        assert generate(num_return_sequences=20, **{name: np.int64(1)}).shape == (80, 1)
        config = GenerationConfig(**{name: 1}, return_dict_in_generate=True)
        config.num_return_sequences = 20
        assert generate(generation_config=config).sequences.shape == (80, 1)
        assert generate(generation_config=config, max_length=6).sequences.shape[1] > 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_length", value) for value in (0, -1, 2.5, "9", True)),
        *(("num_return_sequences", value) for value in (0, 1.5, "2", 10_001)),
        *(("temperature", value) for value in (0, float("nan"), "hot")),
        *(("num_beams", value) for value in (0, 1001)),
        ("num_samples", 100_001),
        ("eos_token_id", [3, 7]),
        ("max_new_tokens", "9"),
        ("top_p", 0.9),
        ("pad_token_id", 7),
        ("max_lenght", 9),
        ("generation_config", {"max_length": 9}),
        ("input_ids", "some words"),
        ("input_ids", torch.tensor([4, 5])),
    ],
    ids=str,
)
def test_a_bad_argument_is_named(subject, name, value):
    with pytest.raises(InputError, match=name):
        subject.model.generate(**subject.inputs() | {name: value})


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
def test_generating_in_another_dtype(subject, dtype):
    model = AutoModelForSeq2SeqLM.from_pretrained(subject.folder, dtype=dtype)
    outputs = [
        each.generate(**subject.inputs(), return_dict_in_generate=True)
        for each in (model, subject.model)
    ]
    assert all(words(outputs[0].sequences)) and outputs[0].sequences_scores.isfinite().all()
    if dtype == torch.float64:
        assert words(outputs[0].sequences) == words(outputs[1].sequences)


def test_results_cannot_widen_a_beam_past_its_limit(subject, model_type):
    inputs = subject.inputs(slice(1)) | {"num_return_sequences": 1001}
    if model_type == "qcfg":  # It samples.
        assert len(subject.model.generate(**inputs)) == 1001
    else:
        with pytest.raises(InputError, match=r"num_return_sequences .* to 1,000, not 1001"):
            subject.model.generate(**inputs)
