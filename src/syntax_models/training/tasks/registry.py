"""The task for each `model.type`. A new model is trainable and loads once it is here."""

from syntax_models.models.baselines.kneser_ney import KneserNeyModel
from syntax_models.models.baselines.language_model import LSTMLanguageModel
from syntax_models.models.baselines.modeling_lstm import LSTMSeq2SeqForConditionalGeneration
from syntax_models.models.baselines.modeling_transformer import (
    TransformerSeq2SeqForConditionalGeneration,
)
from syntax_models.models.baselines.sentence_vae import SentenceVAE
from syntax_models.models.common.tokenization.pairs import Seq2SeqTokenizer
from syntax_models.models.common.tokenization.sentences import SentenceTokenizer
from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.training.recipe.choosers import PAIR_CHOOSERS
from syntax_models.training.tasks import Task
from syntax_models.training.tasks.pairs import PairTask
from syntax_models.training.tasks.pretrained import PretrainedPairTask
from syntax_models.training.tasks.rewrites import SIVAETask
from syntax_models.training.tasks.trees import TreeTask

TASKS: dict[str, Task] = {
    "qcfg": PairTask(
        QCFGForConditionalGeneration, QCFGTokenizer, PAIR_CHOOSERS, groups="qcfg/pairs"
    ),
    "lstm_seq2seq": PairTask(LSTMSeq2SeqForConditionalGeneration, Seq2SeqTokenizer, PAIR_CHOOSERS),
    "transformer_seq2seq": PairTask(
        TransformerSeq2SeqForConditionalGeneration, Seq2SeqTokenizer, PAIR_CHOOSERS
    ),
    "pretrained_seq2seq": PretrainedPairTask(),
    "sivae": SIVAETask(),
    "sentence_vae": TreeTask(SentenceVAE, SentenceTokenizer),
    "kneser_ney": TreeTask(KneserNeyModel, SentenceTokenizer),
    "lstm_language_model": TreeTask(LSTMLanguageModel, SentenceTokenizer),
}
