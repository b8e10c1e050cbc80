"""The task for each `model.type`. A new model is trainable once it has an entry here."""

from syntax_models.models.baselines.kneser_ney import KneserNeyModel
from syntax_models.models.baselines.lstm_language_model import LSTMLanguageModel
from syntax_models.models.baselines.modeling_lstm import LSTMSeq2SeqForConditionalGeneration
from syntax_models.models.baselines.modeling_transformer import (
    TransformerSeq2SeqForConditionalGeneration,
)
from syntax_models.models.baselines.sentence_vae import SentenceVAE
from syntax_models.models.baselines.tokenization_seq2seq import Seq2SeqTokenizer
from syntax_models.models.common.tokenization_sentences import SentenceTokenizer
from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.training import card_texts, card_texts_sentences, card_texts_seq2seq
from syntax_models.training.choosers import PAIR_CHOOSERS
from syntax_models.training.pair_task import PairTask
from syntax_models.training.task import Task
from syntax_models.training.tree_task import TreeTask

TASKS: dict[str, Task] = {
    "qcfg": PairTask(
        QCFGForConditionalGeneration,
        QCFGTokenizer,
        PAIR_CHOOSERS,
        card_texts.QCFG,
        groups="qcfg/pairs",
    ),
    "lstm_seq2seq": PairTask(
        LSTMSeq2SeqForConditionalGeneration,
        Seq2SeqTokenizer,
        PAIR_CHOOSERS,
        card_texts_seq2seq.LSTM,
    ),
    "transformer_seq2seq": PairTask(
        TransformerSeq2SeqForConditionalGeneration,
        Seq2SeqTokenizer,
        PAIR_CHOOSERS,
        card_texts_seq2seq.TRANSFORMER,
    ),
    "sivae": TreeTask(
        SIVAEForConditionalGeneration, SIVAETokenizer, card=card_texts_sentences.SIVAE
    ),
    "sentence_vae": TreeTask(
        SentenceVAE, SentenceTokenizer, card=card_texts_sentences.SENTENCE_VAE
    ),
    "kneser_ney": TreeTask(KneserNeyModel, SentenceTokenizer, card=card_texts_sentences.KNESER_NEY),
    "lstm_language_model": TreeTask(
        LSTMLanguageModel, SentenceTokenizer, card=card_texts_sentences.LSTM_LANGUAGE_MODEL
    ),
}
