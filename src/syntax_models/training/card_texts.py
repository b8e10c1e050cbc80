"""What a card says of each kind of model. The registry hands these to the tasks."""

from dataclasses import dataclass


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
