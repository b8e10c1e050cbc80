"""Rules that rewrite a parsed English sentence. They make a paraphraser's training pairs.

Each pair is used both ways, so for every rule a model also learns to write a real sentence from a
made one. Nothing here runs once the model is trained.
"""

from collections.abc import Callable

from nltk import Tree

from syntax_models.data.english.rewrites import adverbials, arguments, focus, requests
from syntax_models.data.english.rewrites.clauses import Rewrite

RULES: dict[str, Callable[[Tree], Rewrite | None]] = {
    rule.__name__: rule
    for rule in (
        *(arguments.active, arguments.passive, arguments.dative, arguments.particle),
        *(arguments.negative, arguments.raised, adverbials.fronted, adverbials.plain),
        *(adverbials.connective, adverbials.reporting, adverbials.participle, focus.cleft),
        *(
            focus.pseudocleft,
            focus.likely,
            focus.comparative,
            requests.suggestion,
            focus.extraposed,
            focus.existential,
            focus.inverted,
        ),
        *(focus.possessive, focus.relative, requests.question, requests.command),
        *(requests.indirect, requests.direct, requests.request),
    )
}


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
    return {name: found for name, rule in RULES.items() if (found := rule(top))}
