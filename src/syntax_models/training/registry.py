"""The task for each `model.type`. A new model is trainable once it has an entry here."""

from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.training.choosers import PAIR_CHOOSERS
from syntax_models.training.pair_task import PairTask
from syntax_models.training.task import Task

TASKS: dict[str, Task] = {
    "qcfg": PairTask(QCFGForConditionalGeneration, QCFGTokenizer, PAIR_CHOOSERS),
}
