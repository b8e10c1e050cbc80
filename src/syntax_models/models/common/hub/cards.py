"""Model cards: filling a template, and what is read back from a finished card."""

import json
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import ModelCard, ModelCardData
from jinja2 import Template
from yaml import YAMLError

from syntax_models.trees.spans import visible

CARD = "README.md"
TAG = "syntax-models"
CAUTION = "**Caution.** "
_BARE_CARD = Path(__file__).with_name("card.md")
_MODEL_LINE = re.compile(r'^MODEL = (?:"\."  # .*|"[\w.-]+/[\w.-]+")$', re.MULTILINE)
_MODEL_USE = re.compile(r'([(=]MODEL)(?:, revision="[^"]*")?\)$', re.MULTILINE)


class About(NamedTuple):
    title: str = ""
    examples: tuple[str, ...] = ()


def code_block(text: str, language: str) -> str:
    """Markdown that shows `text` as it is, whatever markup it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    lines = map(visible, text.rstrip("\n").split("\n"))
    return "\n".join([fence + language, *lines, fence])


def render(template: Path, model_type: str, metadata: dict[str, Any], **values: Any) -> str:
    """The card from a Markdown template, which may extend `bare_card` and call `code_block`."""
    data = ModelCardData(library_name="transformers", tags=[TAG, model_type], **metadata)
    values |= {"bare_card": Template(_BARE_CARD.read_text("utf-8")), "code_block": code_block}
    return ModelCard.from_template(data, str(template), caution=CAUTION, **values).content


def bare_card(model: Any) -> str:
    """For weights that come from no known run, so that nothing can be said of their results."""
    return render(_BARE_CARD, model.config.model_type, {}, model_class=type(model).__name__)


def for_repository(card: str, repo_id: str, branch: str | None = None) -> str:
    """The card, with its example loading from the Hub."""
    ending = ")" if branch in (None, "main") else f", revision={json.dumps(branch)})"
    card = _MODEL_USE.sub(lambda use: use[1] + ending, card)
    return _MODEL_LINE.sub(f'MODEL = "{repo_id}"', card, count=1)


def warn_of_cautions(card: str) -> None:
    """Repeat what the card says against sharing these weights."""
    for line in card.splitlines():
        if line.startswith(CAUTION):
            warnings.warn(visible(line.removeprefix(CAUTION)), stacklevel=3)


def read_about(path: Path) -> About:
    """A card's heading, and the inputs of its widget."""
    try:
        card = ModelCard(path.read_text("utf-8", "replace"), ignore_metadata_errors=True)
        examples = tuple(str(each["text"]) for each in card.data.get("widget") or ())
    except (YAMLError, ValueError, TypeError, KeyError):
        warnings.warn(f"{path}: its metadata cannot be read, so it gives no examples", stacklevel=2)
        return About()
    title = re.search(r"^# (.*)", card.text, re.MULTILINE)
    return About(title[1].strip() if title else "", examples)


def is_someone_elses(path: Path) -> bool:
    """Whether a README is there that this package did not write."""
    if not path.exists():
        return False
    front_matter, closed, _ = path.read_text("utf-8", "replace").partition("\n---\n")
    return not (closed and f"- {TAG}" in front_matter.splitlines())
