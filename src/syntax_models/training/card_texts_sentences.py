"""What a card says of SIVAE and its baselines."""

from dataclasses import replace

from syntax_models.training.card_texts import CardText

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
_WORDS = "It knows only the words of its training data, and writes `<unk>` for others."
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
    limits=(_WORDS, _LATENT, _RECONSTRUCTION),
)
LSTM_LANGUAGE_MODEL = replace(
    SIVAE,
    title="LSTM language model baseline",
    summary="A one-layer LSTM language model. It has no latent and no explicit syntax.",
    usage=_SAMPLE,
    limits=(_WORDS,),
)
KNESER_NEY = replace(
    LSTM_LANGUAGE_MODEL,
    title="Kneser-Ney baseline",
    summary=(
        "An n-gram model with interpolated modified Kneser-Ney smoothing. It is counted before "
        "the first training step, and the steps change nothing."
    ),
    limits=(_WORDS, "Its tables hold the n-grams of its training text."),
)
