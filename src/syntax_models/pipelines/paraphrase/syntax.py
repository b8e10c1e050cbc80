"""From the syntax that a person asks for to one that the model can be given."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from syntax_models.data.english import final_marks, first_word, tokenize
from syntax_models.errors import InputError
from syntax_models.pipelines.paraphrase.phrases import bind
from syntax_models.trees.linear import CLOSE, format_symbols, parse_syntax, template_symbols

AUTO = "auto"
SUGGESTIONS = 3

_LABEL = re.compile(r"[^\s()]+")


def reads_syntax(model: Any) -> bool:
    return hasattr(model.config, "syntax")


def reads_templates(model: Any) -> bool:
    return getattr(model.config, "syntax", None) == "template"


def has_bag(model: Any) -> bool:
    return getattr(model.config, "bag", False)


def bag_words(model: Any, tokenizer: Any, words: list[str]) -> list[str]:
    """A sentence as a model with a bag takes it: its phrases bound, and with a final mark.

    Of a full stop and a question mark, it gets the one that the model's reader finds likelier.
    """
    if first_word(words) is None:
        return words
    bound = bind(model, tokenizer, words)
    marks = [mark for mark in ".?" if not tokenizer.unknown_words(mark)]
    if not marks or {".", "?", "!", "..."} & set(final_marks(bound)):
        return bound
    ids = tokenizer([" ".join([*bound, mark]) for mark in marks], return_tensors="pt")["input_ids"]
    return [*bound, marks[int(model.read(ids.to(model.device)).fluency.argmax())]]


def own_template(model: Any, tokenizer: Any, words: Sequence[str]) -> list[str]:
    """The symbols of a sentence's template, as a model with a bag reads it."""
    ids = tokenizer([" ".join(words)], return_tensors="pt")["input_ids"].to(model.device)
    return parse_syntax(tokenizer.decode_tree(model.read_templates(ids)[0]))


def known_templates(tokenizer: Any, top: int | None = None) -> list[dict[str, Any]]:
    """`{"template", "count", "share"}` for the training sentences' templates, commonest first."""
    if not hasattr(tokenizer, "templates"):
        raise InputError("this model was not trained on trees, so it has no templates")
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    total = sum(tokenizer.templates.values())
    return [
        {"template": template, "count": count, "share": count / total}
        for template, count in list(tokenizer.templates.items())[:top]
    ]


def read_syntax(model: Any, tokenizer: Any, text: Any) -> list[str]:
    """The symbols of a template, a tree or an example. A model of templates keeps two levels."""
    if not reads_syntax(model):
        raise InputError(f"a {model.config.model_type} model takes no template")
    if not isinstance(text, str):
        raise InputError(f"a template is a string, not {type(text).__name__}")
    if _is_example(tokenizer, text) or text.strip().lower() == AUTO:
        if not has_bag(model):
            raise InputError(
                f"{text[:40]!r} is not a template or a tree. Only a model with a bag, such as "
                f"sivae/paraphrase trains, takes an example sentence or {AUTO}. "
                + _suggest_templates(tokenizer, text)
            )
        return own_template(model, tokenizer, bag_words(model, tokenizer, tokenize(text)))
    try:
        symbols = parse_syntax(text)
    except InputError as error:
        raise InputError(f"{error} {_suggest_templates(tokenizer, text)}") from None
    if reads_templates(model):
        symbols = template_symbols(symbols)
    labels = tokenizer.tree_labels
    for label in dict.fromkeys(symbol[1:] for symbol in symbols if symbol != CLOSE):
        if label not in labels:
            nearest = get_close_matches(label[:40].upper(), labels, SUGGESTIONS, cutoff=0)
            raise InputError(
                f"the model knows no label {label[:40]!r}. Nearest labels: {', '.join(nearest)}. "
                + _suggest_templates(tokenizer, format_symbols(template_symbols(symbols)))
            )
    if len(symbols) > (limit := model.config.max_tree_length):
        raise InputError(
            f"the tree has {len(symbols):,} symbols, over the limit of {limit:,} (max_tree_length)"
        )
    return symbols


def doubt_about(tokenizer: Any, symbols: Sequence[str]) -> str | None:
    """Why the model may not follow this syntax, if there is a reason."""
    template = format_symbols(template_symbols(symbols))
    if template in tokenizer.templates:
        return None
    suggestion = _suggest_templates(tokenizer, template)
    return f"no training sentence had the template {template}. {suggestion}"


def _is_example(tokenizer: Any, text: str) -> bool:
    """Running text, and not a template that lacks brackets, as `S NP VP` and `S (NP) (VP)` do."""
    words, labels = _LABEL.findall(text[:1000]), set(tokenizer.tree_labels)
    if text.lstrip().startswith("(") or not words:
        return False
    if len(words) == 1:  # "Go!" is a sentence, and "atuo" a slip.
        return words[0][0].isalpha() and not words[0][-1].isalnum()
    named = [word for word in words if any(map(str.isalnum, word))]
    return 2 * sum(word.strip("[],") in labels for word in named) < len(named)


def _suggest_templates(tokenizer: Any, text: str) -> str:
    """Nearness is over labels, and of equally near templates the commonest comes first."""
    wanted = _LABEL.findall(text[:1000].upper())
    nearest = sorted(
        tokenizer.templates,
        key=lambda known: -SequenceMatcher(None, wanted, _LABEL.findall(known)).ratio(),
    )
    return f"Nearest known templates: {'; '.join(nearest[:SUGGESTIONS])}"
