"""The task for each `model.type`. A new model is trainable once it has an entry here."""

from syntax_models.models.baselines.lstm_language_model import LSTMLanguageModel
from syntax_models.models.baselines.sentence_vae import SentenceVAE
from syntax_models.models.common.tokenization_sentences import SentenceTokenizer
from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.training import card_texts
from syntax_models.training.choosers import PAIR_CHOOSERS
from syntax_models.training.pair_task import PairTask
from syntax_models.training.task import Task
from syntax_models.training.tree_task import TreeTask

TASKS: dict[str, Task] = {
    "qcfg": PairTask(QCFGForConditionalGeneration, QCFGTokenizer, PAIR_CHOOSERS, card_texts.QCFG),
    "sivae": TreeTask(SIVAEForConditionalGeneration, SIVAETokenizer),
    "sentence_vae": TreeTask(SentenceVAE, SentenceTokenizer),
    "lstm_language_model": TreeTask(LSTMLanguageModel, SentenceTokenizer),
}
