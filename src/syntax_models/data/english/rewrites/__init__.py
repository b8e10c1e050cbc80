"""Rules that rewrite a parsed English sentence. They make a paraphraser's training pairs.

Each pair is used both ways, so for every rule a model also learns to write a real sentence from a
made one. Nothing here runs once the model is trained.
"""

from collections.abc import Callable

from nltk import Tree

from syntax_models.data.english.rewrites import (
    adverbials,
    arguments,
    focus,
    links,
    modals,
    nouns,
    requests,
)
from syntax_models.data.english.rewrites.clauses import Rewrite, labels, words

Rule = Callable[[Tree], Rewrite | None]
RULES: dict[str, Rule] = {
    rule.__name__: rule
    for rule in (
        *(adverbials.fronted, adverbials.plain, adverbials.reordered),
        *(arguments.active, arguments.passive, arguments.dative, arguments.particle),
        *(focus.cleft, focus.pseudocleft, focus.comparative, focus.extraposed),
        *(focus.existential, focus.inverted),
        *(links.connective, links.reporting, links.participle, links.sequence),
        *(links.apposition, links.addition),
        *(modals.likely, modals.possible, modals.necessary, modals.able),
        *(modals.negative, modals.raised),
        *(nouns.possessive, nouns.partitive, nouns.predicative, nouns.relative),
        *(requests.question, requests.command, requests.indirect, requests.direct),
        *(requests.request, requests.suggestion, requests.untagged),
    )
}
# These may also rewrite one of two joined clauses.
_LOCAL = arguments.active, arguments.passive, arguments.dative, focus.inverted, modals.negative


def rewrites(tree: str) -> dict[str, Rewrite]:
    """By name, for each syntax that a clean tree can take. They start with no capital."""
    root = Tree.fromstring(tree)
    top = root[0] if len(root) == 1 and root.height() > 3 else root
    if len(own := top.pos()) < 3 or top.height() < 3:
        return {}
    first = next((n for n, (word, _) in enumerate(own) if word[0].isalnum()), 0)
    word, tag = own[first]
    if not tag.startswith("NNP") and word != "I" and word[1:] == word[1:].lower():
        top[top.leaf_treeposition(first)] = word.lower()
    found = {name: rule(top) or _in_one_clause(rule, top) for name, rule in RULES.items()}
    return {name: each for name, each in found.items() if each}


def _in_one_clause(rule: Rule, tree: Tree) -> Rewrite | None:
    if rule not in _LOCAL or labels(tree).split().count("S") != 2:
        return None
    for place, child in enumerate(tree):
        if found := child.height() > 2 and rule(child):
            return found._replace(words=words(tree[:place], found.words, tree[place + 1 :]))
    return None
