"""Reading a template that a person typed, and suggesting known ones in place of a bad one."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from syntax_models.errors import InputError
from syntax_models.trees.linear import CLOSE, format_symbols, parse_syntax, template_symbols

AUTO = "auto"
SUGGESTIONS = 3

_INSTRUCTION = frozenset(
    re.findall(
        r"\w+",
        """please make turn put use rewrite write change convert switch rephrase it this that
        them the a an in into to as voice form sentence clause style order construction polite""",
    )
)
_LABEL = re.compile(r"[^\s()]+")


def reads_syntax(model: Any) -> bool:
    return hasattr(model.config, "syntax")


def parse_template(config: Any, tokenizer: Any, text: str) -> str:
    """A template or a tree, spelt as `(S (NP) (VP) (.))`. A model of templates keeps two levels."""
    try:
        symbols = parse_syntax(text)
    except InputError as error:
        raise InputError(f"{error} {suggest_templates(tokenizer, text)}") from None
    if config.syntax == "template":
        symbols = template_symbols(symbols)
    labels = tokenizer.tree_labels
    for label in dict.fromkeys(symbol[1:] for symbol in symbols if symbol != CLOSE):
        if label not in labels:
            nearest = get_close_matches(label[:40].upper(), labels, SUGGESTIONS, cutoff=0)
            raise InputError(
                f"the model knows no label {label[:40]!r}. Nearest labels: {', '.join(nearest)}. "
                + suggest_templates(tokenizer, format_symbols(template_symbols(symbols)))
            )
    if len(symbols) > (limit := config.max_tree_length):
        raise InputError(
            f"the tree has {len(symbols):,} symbols, over the limit of {limit:,} (max_tree_length)"
        )
    return format_symbols(symbols)


def is_auto(text: str) -> bool:
    return text.strip().lower() == AUTO


def named_syntax(text: str, names: Sequence[str]) -> str | None:
    """The syntax that `text` names, by itself or in an instruction such as `make it passive`."""
    words = re.findall(r"\w+", text[:200].lower())
    named = [word for word in words if word in names]
    if len(named) != 1 or text.lstrip().startswith("("):
        return None
    return named[0] if _INSTRUCTION.issuperset(set(words) - {named[0]}) else None


def unknown_name(text: str, names: Sequence[str]) -> str:
    nearest = get_close_matches(text[:40].lower(), [*names, AUTO], SUGGESTIONS, cutoff=0)
    return (
        f"no syntax is named {text[:40]!r}. Nearest: {', '.join(nearest)}. `templates` lists them"
    )


def is_example(tokenizer: Any, text: str) -> bool:
    """Running text, and not a template that lacks brackets, as `S NP VP` and `S (NP) (VP)` do."""
    words, labels = _LABEL.findall(text[:1000]), set(tokenizer.tree_labels)
    if text.lstrip().startswith("(") or not words:
        return False
    if len(words) == 1:  # "Go!" is a sentence, and "atuo" a typo.
        return words[0][0].isalpha() and not words[0][-1].isalnum()
    named = [word for word in words if any(map(str.isalnum, word))]
    return 2 * sum(word.strip("[],") in labels for word in named) < len(named)


def suggest_templates(tokenizer: Any, text: str) -> str:
    """Nearness is over labels, and of equally near templates the commonest comes first."""
    wanted = _LABEL.findall(text[:1000].upper())
    nearest = sorted(
        tokenizer.templates,
        key=lambda known: -SequenceMatcher(None, wanted, _LABEL.findall(known)).ratio(),
    )
    return f"Nearest known templates: {'; '.join(nearest[:SUGGESTIONS])}"
