"""Imports what the package exports, and registers it with the Auto classes and `pipeline`."""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from syntax_models.errors import InputError
from syntax_models.models.baselines.configuration_seq2seq import (
    LSTMSeq2SeqConfig,
    PretrainedSeq2SeqConfig,
    TransformerSeq2SeqConfig,
)
from syntax_models.models.baselines.kneser_ney import KneserNeyConfig, KneserNeyModel
from syntax_models.models.baselines.language_model import (
    LSTMLanguageModel,
    LSTMLanguageModelConfig,
)
from syntax_models.models.baselines.modeling_lstm import LSTMSeq2SeqForConditionalGeneration
from syntax_models.models.baselines.modeling_pretrained import (
    PretrainedSeq2SeqForConditionalGeneration,
)
from syntax_models.models.baselines.modeling_transformer import (
    TransformerSeq2SeqForConditionalGeneration,
)
from syntax_models.models.baselines.sentence_vae import SentenceVAE, SentenceVAEConfig
from syntax_models.models.baselines.tokenization_pretrained import PretrainedSeq2SeqTokenizer
from syntax_models.models.common.tokenization.pairs import Seq2SeqTokenizer
from syntax_models.models.common.tokenization.sentences import SentenceTokenizer
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.pipelines.paraphrase import NoBareModel, ParaphrasePipeline
from syntax_models.pipelines.transduction import TransductionPipeline
from syntax_models.training.run import train
from syntax_models.training.tasks.registry import TASKS

for _model_type, _task in TASKS.items():
    AutoConfig.register(_model_type, _task.config_class)
    AutoModelForSeq2SeqLM.register(_task.config_class, _task.model_class)
    AutoTokenizer.register(_task.config_class, tokenizer_class=_task.tokenizer_class)
for _config in SIVAEConfig, SentenceVAEConfig:
    AutoModel.register(_config, NoBareModel)

PIPELINE_REGISTRY.register_pipeline(
    "transduction", pipeline_class=TransductionPipeline, pt_model=AutoModelForSeq2SeqLM
)
PIPELINE_REGISTRY.register_pipeline(
    "paraphrase", pipeline_class=ParaphrasePipeline, pt_model=AutoModelForSeq2SeqLM
)
