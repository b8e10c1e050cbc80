"""Text models with explicit syntax, for Hugging Face.

Importing the package registers its models with the Auto classes and its tasks with `pipeline`.
"""

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from syntax_models.errors import InputError
from syntax_models.models.baselines.lstm_language_model import (
    LSTMLanguageModel,
    LSTMLanguageModelConfig,
)
from syntax_models.models.baselines.sentence_vae import SentenceVAE, SentenceVAEConfig
from syntax_models.models.common.tokenization_sentences import SentenceTokenizer
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.modeling_qcfg import QCFGForConditionalGeneration
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer
from syntax_models.models.sivae.configuration_sivae import SIVAEConfig
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.pipelines.transduction import TransductionPipeline
from syntax_models.training.run import train

__all__ = [
    "InputError",
    "LSTMLanguageModel",
    "LSTMLanguageModelConfig",
    "QCFGConfig",
    "QCFGForConditionalGeneration",
    "QCFGTokenizer",
    "SIVAEConfig",
    "SIVAEForConditionalGeneration",
    "SIVAETokenizer",
    "SentenceTokenizer",
    "SentenceVAE",
    "SentenceVAEConfig",
    "TransductionPipeline",
    "train",
]

for _config, _model, _tokenizer in [
    (QCFGConfig, QCFGForConditionalGeneration, QCFGTokenizer),
    (SIVAEConfig, SIVAEForConditionalGeneration, SIVAETokenizer),
    (SentenceVAEConfig, SentenceVAE, SentenceTokenizer),
    (LSTMLanguageModelConfig, LSTMLanguageModel, SentenceTokenizer),
]:
    AutoConfig.register(_config.model_type, _config)
    AutoModelForSeq2SeqLM.register(_config, _model)
    AutoTokenizer.register(_config, tokenizer_class=_tokenizer)

PIPELINE_REGISTRY.register_pipeline(
    "transduction", pipeline_class=TransductionPipeline, pt_model=AutoModelForSeq2SeqLM
)
