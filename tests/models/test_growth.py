"""`add_tokens`, `resize_token_embeddings` and `get_input_embeddings`."""

import pytest
import torch

from syntax_models import InputError
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.pipelines.loading import load_model
from syntax_models.training.recipe.builder import Draft, gather_settings
from tests.tiny import NEURAL, encoded_examples, has_pairs, task_for, tiny_recipe

PAIR_MODELS = ["qcfg", "qcfg_spans", "lstm_seq2seq", "transformer_seq2seq"]


def build(model_type, folder, **settings):
    draft = Draft(gather_settings(tiny_recipe(model_type, folder, **settings)))
    task, examples = draft.task, draft.plan({}, None).examples["train"]
    tokenizer = task.build_tokenizer(examples, draft.recipe)
    torch.manual_seed(0)
    return task.model_class(task.build_config(tokenizer, draft.recipe)).eval(), tokenizer


@pytest.mark.parametrize("model_type", PAIR_MODELS)
def test_added_words_keep_old_scores_and_are_saved(model_type, tmp_path):
    model, tokenizer = build(model_type, tmp_path)
    batch = task_for(model_type).collate(encoded_examples(model_type, tokenizer))
    before, size = model(**batch).log_likelihood, len(tokenizer)
    assert tokenizer.add_tokens(["hop", "jump", "hop"]) == 1
    model.resize_token_embeddings(len(tokenizer))
    torch.testing.assert_close(model(**batch).log_likelihood, before)

    assert tokenizer.add_tokens("HOP", target=True) == 1
    model.resize_token_embeddings(target_vocab_size=tokenizer.target_vocab_size)
    for part in model, tokenizer:
        part.save_pretrained(tmp_path / "saved")
    loaded, tokenizer = load_model(tmp_path / "saved")
    assert tokenizer.encode("hop hopping") == tokenizer("hop hopping")["input_ids"] == [size, 1]
    pair = tokenizer(["hop twice"], text_target=["HOP HOP"], return_tensors="pt")
    assert tokenizer.decode(pair["labels"][0]) == "HOP HOP"
    assert model(**pair).log_likelihood.isfinite().all()
    torch.testing.assert_close(loaded(**pair).log_likelihood, model(**pair).log_likelihood)


@pytest.mark.parametrize("model_type", [name for name in NEURAL if not has_pairs(name)])
def test_a_sentence_model_has_one_vocabulary(model_type, tmp_path):
    model, tokenizer = build(model_type, tmp_path, **{"model.shortlist_size": None})
    tokenizer.add_tokens("hop")
    model.resize_token_embeddings(len(tokenizer))
    for part in model, tokenizer:
        part.save_pretrained(tmp_path / "saved")
    model, tokenizer = load_model(tmp_path / "saved")
    assert tokenizer.decode(model.config.vocab_size - 1) == "hop"
    with pytest.raises(InputError, match=r"cannot grow: .*shortlist_size"):
        build(model_type, tmp_path)[0].resize_token_embeddings(100)


def test_one_table_is_given_and_what_cannot_be_done_is_refused(tmp_path):
    model, tokenizer = build("lstm_seq2seq", tmp_path)
    assert model.resize_token_embeddings(20) is model.source_words
    assert model.get_input_embeddings().num_embeddings == 20
    with pytest.raises(InputError, match="can only grow"):
        model.resize_token_embeddings(19)
    with pytest.raises(InputError, match="not one word"):
        tokenizer.add_tokens(["new york"])
    with pytest.raises(NotImplementedError, match="no single table"):
        build("qcfg_spans", tmp_path)[0].get_input_embeddings()


def test_more_pairs_bring_their_symbols_and_brackets(tmp_path):
    tokenizer = QCFGTokenizer.from_texts(["a"] * 2, ["size(a)"] * 2, target_units="text")
    tokenizer.add_texts(["b"], ["b"])
    tokenizer.add_texts(["b"], ["area(b)"])
    tokenizer.save_pretrained(tmp_path)
    tokenizer = QCFGTokenizer.from_pretrained(tmp_path)
    assert tokenizer.split("area(size(b))", target=True) == ["area(", "size(", "b", ")", ")"]
    assert [own for _, own, _ in tokenizer.target_brackets()].count("(") == 2
    tokenizer.add_texts(["c"], ["c)"])
    assert tokenizer.target_brackets() == []
