"""The syntaxes that a paraphraser can be asked for by name."""

from typing import NamedTuple


class Syntax(NamedTuple):
    example: str
    rewritten: str
    opposite: str | None
    """The name that leads back, if any."""
    adds: str = ""
    """The words that may come or go, besides commas, `that`, and forms of `be` and `do`."""
    inflects: bool = False
    """Whether a verb may change its form."""


_POLITE = "can could would will you please"
_ASKING = f"{_POLITE} tell me if whether"
# The first that suits a sentence is the one that is offered first.
SYNTAXES = {
    "indirect": Syntax(
        "Where is the station?", "Can you tell me where the station is?", "direct", _ASKING, True
    ),
    "question": Syntax("Open the window.", "Could you open the window?", "command", _POLITE),
    "command": Syntax("Could you open the door?", "Please open the door.", "question", _POLITE),
    "direct": Syntax(
        "Do you know where he went?",
        "Where did he go?",
        "indirect",
        f"{_ASKING} i want need like to know find out let wonder should",
        True,
    ),
    "request": Syntax(
        "I need you to wait.",
        "Could you wait?",
        None,
        f"{_ASKING} i want need like to know find out",
    ),
    "suggestion": Syntax(
        "Let's take a break.", "Why don't we take a break?", "suggestion", "let us why not we"
    ),
    "active": Syntax("The cake was eaten by Tom.", "Tom ate the cake.", "passive", "by", True),
    "plain": Syntax("If it rains, we'll stay.", "We'll stay if it rains.", "fronted"),
    "fronted": Syntax("Tom bought a car yesterday.", "Yesterday, Tom bought a car.", "plain"),
    "inverted": Syntax(
        "Paris is the capital of France.", "The capital of France is Paris.", "inverted"
    ),
    "participle": Syntax(
        "She was born in Rome and died in Oslo.",
        "Born in Rome, she died in Oslo.",
        "participle",
        "and",
    ),
    "passive": Syntax(
        "The dog chased the cat.", "The cat was chased by the dog.", "active", "by", True
    ),
    "connective": Syntax(
        "I tried, but I failed.",
        "Although I tried, I failed.",
        "connective",
        "but although though so because",
    ),
    "extraposed": Syntax(
        "It is hard to learn French.", "Learning French is hard.", "extraposed", "it to", True
    ),
    "raised": Syntax("Tom seems to be ill.", "It seems that Tom is ill.", "raised", "it to", True),
    "likely": Syntax(
        "Tom is probably asleep.",
        "It's likely that Tom is asleep.",
        "likely",
        "it probably likely",
    ),
    "comparative": Syntax(
        "Tom is taller than Sam.",
        "Sam isn't as tall as Tom.",
        None,
        "not as than more",
        True,
    ),
    "reporting": Syntax("I think it's late.", "It's late, I think.", "reporting"),
    "pseudocleft": Syntax("I need a rest.", "What I need is a rest.", None, "what"),
    "dative": Syntax("Tom gave Mary the key.", "Tom gave the key to Mary.", "dative", "to for"),
    "existential": Syntax(
        "A cat is on the roof.", "There is a cat on the roof.", "existential", "there"
    ),
    "possessive": Syntax(
        "I forgot the title of the book.", "I forgot the book's title.", "possessive", "the of '"
    ),
    "negative": Syntax(
        "I have no money.",
        "I don't have any money.",
        "negative",
        "not no any nothing anything nobody anybody anyone one",
        True,
    ),
    "relative": Syntax(
        "It is a film that was made in Rome.", "It is a film made in Rome.", "relative", "who which"
    ),
    "particle": Syntax("Turn off the light.", "Turn the light off.", "particle"),
    "cleft": Syntax("Tom broke the window.", "It was Tom that broke the window.", None, "it who"),
}
REWORDED = "reworded"
"""The name under which a model learns pairs that have no template. Their words may differ."""
