"""Penn-style bracketed trees, read in one pass into one clean form.

nltk's reader is not used here: it accepts a tag with no word, and knows no line numbers.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from syntax_models.errors import InputError
from syntax_models.trees.brackets import is_balanced

ROOT = "ROOT"
ROOT_LABELS = frozenset({ROOT, "TOP", "S1", "VROOT", ""})
MAX_DEPTH = 500

# Traces, and the markup that treebanks keep for turns, utterance ends and disfluencies.
_NOT_TEXT = frozenset({"-NONE-", "CODE", "SU", "-DFL-", "METADATA"})
# CorpusSearch's treebanks (IcePaHC, Keyaki, the Penn historical ones) have no -NONE- over a trace.
_TRACE = re.compile(r"\*(?:T|ICH|pro|PRO|exp|EXP|con|arb|CL|RNR)\*(?:-\d+)?|\*-\d+")
# These are words elsewhere, so they count only in one of their clauses, and under no literal tag.
_SILENT = re.compile(r"0|\*(?:[^*]+\*)?(?:-\d+)?")
_CLAUSES = ("IP-", "CP-")
_LITERAL_TAG = re.compile(r"(?:CD|OD|NUM|SYM|PU|PUNC|LS|FW|N|NN|NT|\W+)(?:-.*)?")
# A comment, or the SGML that the Chinese Treebank has around its trees.
_MARKUP = re.compile(r"\s*(?:(?:[#;%]|\*x\*).*|(?:</?\w[^<>]*>(?:[^<>(]*(?=</))?\s*)+)")
_END_TAGS = re.compile(r"(?:</\w+>)+")
_PLACED_WORD = re.compile(r"(\d{1,4})=.+")
# A tag and its word, an opening bracket and its label, or anything else. Stanford's tools write
# one token with no-break spaces inside it, such as a fraction, and CRAFT has thin ones.
_TOKEN = re.compile(
    r"\(\s*([^\s()]+)\s+([^\s()]+(?:[^\S\0-\x7f]+[^\s()]+)*)\s*\)|(\(\s*[^\s()]*)|(\)|[^\s()]+)"
)
_FUNCTION_TAGS = re.compile(r"(?<=\w|\$)[-=|].*")
_MORPHOLOGY = re.compile(r"(?<=.)##.*")
_SPELLINGS = {"\\/": "/", "\\*": "*", "{": "-LCB-", "}": "-RCB-", "-LSB-": "[", "-RSB-": "]"}
_SPELT = re.compile(r"\\[/*]|\{|\}|-(?<!\(-)[LR]SB-")  # After a bracket, -LSB- is a label.
_BRACKET_ADVICE = "A round bracket in a word is written -LRB- or -RRB-."

Fail = Callable[[int, str], InputError]


class PennTree(NamedTuple):
    """A clean tree on one line, under ROOT. Both fields are empty if it held only markup."""

    line: int
    words: tuple[str, ...]
    text: str


@lru_cache(maxsize=4096)
def plain_label(label: str) -> str:
    """A label without function tags and indices: NP for NP-SBJ=2. -LRB- stays whole."""
    label = _MORPHOLOGY.sub("", label)
    return label if label.startswith("-") else _FUNCTION_TAGS.sub("", label)


def escape_word(word: str) -> str:
    """A word that can stand in a tree: round brackets written as the Treebank writes them."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def respell(text: str) -> str:
    """Treebanks differ in the marks that they escape. This is the spelling that raw text gets."""
    return _SPELT.sub(lambda match: _SPELLINGS[match[0]], text)


def without_markup(line: str) -> str:
    """A line that starts outside any tree, without its comment or its leading SGML."""
    return line[markup.end() :] if (markup := _MARKUP.match(line)) else line


def read_trees(lines: Iterable[tuple[int, str]], fail: Fail) -> Iterator[PennTree]:
    """Stream the trees in numbered lines, however they are laid out. `fail` makes the errors."""
    stack: list[_Node] = []
    words: list[str] = []
    for number, line in lines:
        if not stack:
            line = _unescaped(without_markup(line))
        if not line.isascii():
            line = unicodedata.normalize("NFC", line).strip("\u200b")
        for tag, word, opening, other in _TOKEN.findall(line):
            if opening:
                if len(stack) >= MAX_DEPTH:
                    raise fail(number, f"the tree is over {MAX_DEPTH} brackets deep.")
                stack.append(_Node(opening[1:].lstrip(), number))
                continue
            if tag:
                start, text = (
                    number,
                    "" if _is_unspoken(tag, word, stack) else _leaf(tag, word, words),
                )
            elif not stack:
                if _END_TAGS.fullmatch(other):
                    continue
                raise fail(number, _outside(other))
            elif other == ")":
                if stack[-1].label in ROOT_LABELS and len(stack) > 1:
                    _check_nesting(stack, fail)
                node = stack.pop()
                start, text = node.line, node.close(words, fail)
            else:
                stack[-1].take(other, number, fail)
                continue
            if not stack:
                _check_order(words, start, fail)
                rooted = not text or text.startswith(f"({ROOT} (")
                yield PennTree(start, tuple(words), text if rooted else f"({ROOT} {text})")
                words.clear()
            elif text:
                stack[-1].children.append(text)
            else:
                stack[-1].pruned = True
    if stack:
        raise fail(stack[0].line, "the tree that starts here is not closed: a ')' is missing.")


def read_tree(text: str) -> PennTree:
    """The one tree in a string."""
    trees = list(read_trees([(1, text)], lambda _, cause: InputError(cause)))
    if len(trees) != 1:
        raise InputError(f"expected one tree, and found {len(trees)}.")
    return trees[0]


@dataclass(slots=True)
class _Node:
    """An open bracket. Its children are already clean text."""

    label: str
    line: int
    children: list[str] = field(default_factory=list)
    word: str = ""
    pruned: bool = False

    def take(self, token: str, line: int, fail: Fail) -> None:
        """A label or a word that was wrapped onto a later line than its bracket."""
        if self.word or self.children or self.pruned:
            raise fail(line, _untagged(token, self.label))
        if self.label:
            self.word = token
        else:
            self.label = token

    def close(self, words: list[str], fail: Fail) -> str:
        if self.word:
            if self.children or self.pruned:
                raise fail(self.line, _untagged(self.word, self.label))
            return _leaf(self.label, self.word, words)
        label, children = plain_label(self.label), self.children
        if label in ROOT_LABELS:
            label = ROOT
        elif not children and not self.pruned:
            raise fail(self.line, f"({self.label[:40]}) has no word and no children.")
        if label in _NOT_TEXT and children:
            del words[len(words) - sum(len(leaves(child)) for child in children) :]
            return ""
        if not children:
            return ""
        # Removing a trace can leave NP over NP alone, which no annotator wrote.
        doubled = len(children) == 1 and (self.pruned or label == ROOT)
        if doubled and children[0].startswith(f"({label} ("):
            return children[0]
        return f"({label} {' '.join(children)})"


def leaves(tree: str) -> list[tuple[str, str]]:
    """(tag, word) for each word of a clean tree."""
    return re.findall(r"\(([^ ()]+) ([^ ()]+)\)", tree)


def _check_nesting(stack: list[_Node], fail: Fail) -> None:
    """Only the top of a tree may be a root, or lack a label."""
    inner, outer = stack[-1], stack[-2]
    if outer.label not in ROOT_LABELS or outer.children or outer.pruned:
        cause = f"the tree that starts here is not closed when one opens on line {inner.line}"
        raise fail(stack[0].line, f"{cause}: a ')' or a label is missing.")


def _check_order(words: list[str], line: int, fail: Fail) -> None:
    """In the discbracket format each word has its place from 0 before it, as in `2=gelacht`."""
    if words and all(map(_PLACED_WORD.fullmatch, words)):
        places = sorted(int(word.partition("=")[0]) for word in words)
        if places == list(range(places[0], places[0] + len(words))) and places != [1]:
            raise fail(
                line,
                f"words such as {words[0][:40]!r} mark discontinuous brackets, which are not read. "
                "Convert the trees to continuous Penn-style ones, with plain words in order.",
            )


def _unescaped(line: str) -> str:
    """A one-line tree with its `\\(` and `\\)` as words, unless a backslash may be the word."""
    if "\\" not in line or ("\\(" not in line and is_balanced(line, "()")):
        return line
    escaped = re.sub(r"\\([()])", lambda match: escape_word(match[1]), line)
    return escaped if is_balanced(escaped, "()") else line


def _is_unspoken(tag: str, word: str, stack: list[_Node]) -> bool:
    """Whether a leaf is a sentence's id, or a trace that has no -NONE- over it."""
    if tag == "ID":
        return len(stack) == 1 and stack[0].label in ROOT_LABELS
    if word[0] not in "*0" or not _SILENT.fullmatch(word):
        return False
    in_clause = any(node.label.startswith(_CLAUSES) for node in stack)
    return bool(_TRACE.fullmatch(word)) or (in_clause and not _LITERAL_TAG.fullmatch(tag))


def _leaf(tag: str, word: str, words: list[str]) -> str:
    tag = plain_label(tag)
    if tag in _NOT_TEXT:
        return ""
    if not word.isascii() and len(parts := word.split()) > 1:
        return " ".join(_leaf(tag, part, words) for part in parts)
    words.append(sys.intern(word))
    return f"({tag} {word})"


def _outside(token: str) -> str:
    if token == ")":
        return f"a ')' closes nothing: the tree has one too many, or lacks a '('. {_BRACKET_ADVICE}"
    return (
        f"{token[:40]!r} is outside any tree. Trees look like (S (NP (PRP I)) (VP (VBP run))); "
        "`syntax-models parse` makes them from plain text."
    )


def _untagged(word: str, label: str) -> str:
    return (
        f"the word {word[:40]!r} in ({label[:40]} ...) needs a tag and a bracket of its own, "
        f"as in (NN word). {_BRACKET_ADVICE}"
    )
