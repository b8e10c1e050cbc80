"""What a card says of each kind of model. The registry hands these to the tasks."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class CardText:
    title: str
    summary: str
    hub_task: str
    """The `task.type` of its `model-index`."""
    usage: str
    """Python that may use `MODEL`, the model's folder or id, and `TEXT`, a sentence."""
    limits: tuple[str, ...]
    example: tuple[str, str] | None = None
    """Among the keys of a run's outputs: an input, and what `usage` prints for it."""


_TRANSDUCE = """\
import syntax_models
from transformers import pipeline

model = pipeline("transduction", model=MODEL)
for result in model(TEXT):
    print(result["generated_text"])
"""
_WORDS = "It splits text at spaces, and knows only the words of its training data."

UNDESCRIBED = CardText(
    title="Model",
    summary="",
    hub_task="text-generation",
    usage="""\
import syntax_models
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
print(tokenizer(TEXT))
""",
    limits=(),
)

QCFG = CardText(
    title="Neural QCFG",
    summary=(
        "A neural quasi-synchronous context-free grammar (Kim, 2021, *Sequence-to-Sequence "
        "Learning with Latent Neural Grammars*). It parses the source, then derives a target tree "
        "in which every node translates a node of the source tree. `model.align(TEXT)` shows both "
        "trees and their links."
    ),
    hub_task="translation",
    usage=_TRANSDUCE,
    example=("source", "output"),
    limits=(
        _WORDS,
        "Decoding samples derivations and rescores them, so it can miss the best output.",
        "Some pairs cannot be derived. They score `-inf`, and perplexity leaves them out.",
        "Its trees are learnt to fit the pairs, and need not be a linguist's.",
        "Time grows with the cube of a sentence's length.",
    ),
)


_PARAPHRASE = """\
import syntax_models
from transformers import pipeline

model = pipeline("paraphrase", model=MODEL)
for result in model(TEXT):
    print(result["generated_text"])
"""
_SAMPLE = """\
import syntax_models
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
print(tokenizer.batch_decode(model.sample(3).sequences, skip_special_tokens=True))
"""
_KNOWN_WORDS = "It knows only the words of its training data, and writes `<unk>` for others."
_LATENT = "A sentence passes through a small latent, so a rewrite can lose or change its meaning."
_RECONSTRUCTION = (
    "Reconstruction perplexity is measured with a latent that has seen the sentence. Compare "
    "`importance_weighted_perplexity`, not that, with a language model's."
)

SIVAE = CardText(
    title="SIVAE",
    summary=(
        "A syntax-infused variational autoencoder (Zhang et al., 2019, *Syntax-Infused Variational "
        "Autoencoder for Text Generation*). It has one latent for a sentence and one for its "
        "constituency tree, and writes the tree before the sentence."
    ),
    hub_task="text-generation",
    usage=_PARAPHRASE,
    limits=(
        "Without `bag` in its recipe, it knows only the words of its training data, and writes "
        "`<unk>` for others.",
        "A rewrite can lose or change the sentence's meaning, and need not follow its tree.",
        _RECONSTRUCTION
        + " With `bag`, the decoder sees the sentence's words, and neither compares.",
    ),
)
SENTENCE_VAE = replace(
    SIVAE,
    title="Sentence VAE baseline",
    summary="An LSTM variational autoencoder (Bowman et al., 2016). It has no explicit syntax.",
    limits=(_KNOWN_WORDS, _LATENT, _RECONSTRUCTION),
)
LSTM_LANGUAGE_MODEL = replace(
    SIVAE,
    title="LSTM language model baseline",
    summary="A one-layer LSTM language model. It has no latent and no explicit syntax.",
    usage=_SAMPLE,
    limits=(_KNOWN_WORDS,),
)
KNESER_NEY = replace(
    LSTM_LANGUAGE_MODEL,
    title="Kneser-Ney baseline",
    summary=(
        "An n-gram model with interpolated modified Kneser-Ney smoothing. It is counted before "
        "the first training step, and the steps change nothing."
    ),
    limits=(_KNOWN_WORDS, "Its tables hold the n-grams of its training text."),
)


LSTM = replace(
    QCFG,
    title="LSTM sequence-to-sequence baseline",
    summary="A BiLSTM encoder and an LSTM decoder with attention. It has no explicit syntax.",
    limits=(QCFG.limits[0], "Decoding is a beam search, so it can miss the best output."),
)
TRANSFORMER = replace(
    LSTM,
    title="Transformer baseline",
    summary="A small Transformer, trained from scratch. It has no explicit syntax.",
)
