"""The parts of a model card that need no training run: its metadata, and how to load the model."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from syntax_models.trees.spans import visible

CARD = "README.md"
TAG = "syntax-models"
CAUTION = "**Caution.** "
THIS_FOLDER = 'MODEL = "."  # The folder that holds this card.'
_MODEL_LINE = re.compile(rf'^(?:{re.escape(THIS_FOLDER)}|MODEL = "[\w.-]+/[\w.-]+")$', re.MULTILINE)
INSTALLING = (
    "This model needs the `syntax_models` package. Clone its repository and run `pip install .` "
    "there. It is not on PyPI, so do not install it by name."
)


def code_block(text: str, language: str) -> str:
    """Markdown that shows `text` as it is, whatever markup it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    lines = map(visible, text.rstrip("\n").split("\n"))
    return "\n".join([fence + language, *lines, fence])


def assemble(paragraphs: Iterable[str], model_type: str, **metadata: Any) -> str:
    data = ModelCardData(library_name="transformers", tags=[TAG, model_type], **metadata)
    return "\n\n".join([f"---\n{data.to_yaml()}\n---", *filter(None, paragraphs)]) + "\n"


def bare_card(model: Any) -> str:
    """For weights that come from no known run, so that nothing can be said of their results."""
    code = (
        "import syntax_models\nfrom transformers import AutoModelForSeq2SeqLM, AutoTokenizer\n\n"
        f"{THIS_FOLDER}\ntokenizer = AutoTokenizer.from_pretrained(MODEL)\n"
        "model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)"
    )
    limits = "How these weights were trained, on what data and with what results is not recorded."
    paragraphs = [f"# {type(model).__name__}", "## Use", INSTALLING, code_block(code, "python")]
    return assemble([*paragraphs, "## Limits", limits], model.config.model_type)


def for_repository(card: str, repo_id: str) -> str:
    """The card, with its example loading from the Hub."""
    return _MODEL_LINE.sub(f'MODEL = "{repo_id}"', card, count=1)


def warn_of_cautions(card: str) -> None:
    """Repeat what the card says against sharing these weights."""
    for line in card.splitlines():
        if line.startswith(CAUTION):
            warnings.warn(visible(line.removeprefix(CAUTION)), stacklevel=3)


def is_someone_elses(path: Path) -> bool:
    """Whether a README is there that this package did not write."""
    if not path.exists():
        return False
    front_matter, closed, _ = path.read_text("utf-8", "replace").partition("\n---\n")
    return not (closed and f"- {TAG}" in front_matter.splitlines())
