"""The task for each `model.type`. A new model is trainable once it has an entry here."""

from typing import Any

from syntax_models.models.baselines.kneser_ney import KneserNeyModel
from syntax_models.models.baselines.language_model import LSTMLanguageModel
from syntax_models.models.baselines.modeling_lstm import LSTMSeq2SeqForConditionalGeneration
from syntax_models.models.baselines.modeling_transformer import (
    TransformerSeq2SeqForConditionalGeneration,
)
from syntax_models.models.baselines.sentence_vae import SentenceVAE
from syntax_models.models.common.tokenization.pairs import QCFGTokenizer, Seq2SeqTokenizer
from syntax_models.models.common.tokenization.sentences import SentenceTokenizer
from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.training.cards import CARD_TEXTS
from syntax_models.training.recipe.choosers import PAIR_CHOOSERS
from syntax_models.training.tasks import Task
from syntax_models.training.tasks.pairs import PairTask
from syntax_models.training.tasks.trees import TreeTask


def _pairs(model: Any, tokenizer: type, groups: str | None = None) -> Task:
    card = CARD_TEXTS[model.config_class.model_type]
    return PairTask(model, tokenizer, PAIR_CHOOSERS, card, groups)


def _trees(model: Any, tokenizer: type) -> Task:
    return TreeTask(model, tokenizer, card=CARD_TEXTS[model.config_class.model_type])


TASKS: dict[str, Task] = {
    "qcfg": _pairs(QCFGForConditionalGeneration, QCFGTokenizer, groups="qcfg/pairs"),
    "lstm_seq2seq": _pairs(LSTMSeq2SeqForConditionalGeneration, Seq2SeqTokenizer),
    "transformer_seq2seq": _pairs(TransformerSeq2SeqForConditionalGeneration, Seq2SeqTokenizer),
    "sivae": _trees(SIVAEForConditionalGeneration, SIVAETokenizer),
    "sentence_vae": _trees(SentenceVAE, SentenceTokenizer),
    "kneser_ney": _trees(KneserNeyModel, SentenceTokenizer),
    "lstm_language_model": _trees(LSTMLanguageModel, SentenceTokenizer),
}
