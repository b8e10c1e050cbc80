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
    """Whether a word may change its form."""
    negates: bool = False
    """Whether a negation may come or go."""
    shows: str = ""
    """A pattern that the rewrite has more often than its source, in lower case."""
    only_moves: bool = False
    """Whether even the small words stay as they are."""
    shifts_tense: bool = False
    """Whether a past form of `be` may stand for a present one, or the reverse."""
    resumes: bool = False
    """Whether the second of two joined verbs may get a pronoun for what they shared."""


_POLITE = "can could would will you please"
_ASKING = f"{_POLITE} tell me if whether"
SYNTAXES = {
    "indirect": Syntax(
        "Where is the station?",
        "Can you tell me where the station is?",
        "direct",
        _ASKING,
        True,
        shows=r"you (please )?tell me (\w+ )?(if|wh|how)",
    ),
    "question": Syntax(
        "Open the window.",
        "Could you open the window?",
        "command",
        _POLITE,
        shows=r"(can|could|will|would) you\b",
    ),
    "command": Syntax(
        "Could you open the door?", "Please open the door.", "question", f"{_POLITE} mind", True
    ),
    "direct": Syntax(
        "Do you know where he went?",
        "Where did he go?",
        "indirect",
        f"{_ASKING} i want need like to know find out let wonder should what",
        True,
    ),
    "request": Syntax(
        "I need you to wait.",
        "Could you wait?",
        None,
        f"{_ASKING} i want need like to know find out mind",
        True,
    ),
    "untagged": Syntax(
        "You love her, don't you?",
        "Don't you love her?",
        None,
        "i you he she it we they have had can could will would should",
        True,
    ),
    "suggestion": Syntax(
        "Let's take a break.",
        "Why don't we take a break?",
        "suggestion",
        "let us why not we",
        negates=True,
    ),
    "active": Syntax(
        "The cake was eaten by Tom.", "Tom ate the cake.", "passive", "by", True, resumes=True
    ),
    "plain": Syntax(
        "If it rains, we'll stay.", "We'll stay if it rains.", "fronted", only_moves=True
    ),
    "fronted": Syntax(
        "Tom bought a car yesterday.", "Yesterday, Tom bought a car.", "plain", only_moves=True
    ),
    "inverted": Syntax(
        "Paris is the capital of France.", "The capital of France is Paris.", "inverted"
    ),
    "participle": Syntax(
        "She was born in Rome and died in Oslo.",
        "Born in Rome, she died in Oslo.",
        "participle",
        "and , ( )",
        True,
    ),
    "apposition": Syntax(
        "Sam is a sailor who served in Cuba.",
        "Sam, a sailor, served in Cuba.",
        None,
        "and who which is was",
        shifts_tense=True,
    ),
    "passive": Syntax(
        "The dog chased the cat.",
        "The cat was chased by the dog.",
        "active",
        "by",
        True,
        shows=r"\bby\b",
        resumes=True,
    ),
    "connective": Syntax(
        "I tried, but I failed.",
        "Although I tried, I failed.",
        "connective",
        "but although though so because despite",
        True,
        resumes=True,
    ),
    "sequence": Syntax(
        "She opened the door and left.",
        "After opening the door, she left.",
        None,
        "and after then later",
        True,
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
    "possible": Syntax(
        "Tom might come.",
        "It's possible that Tom will come.",
        None,
        "it possible may might maybe perhaps will have can for to",
        True,
    ),
    "necessary": Syntax(
        "You don't have to wait.",
        "There's no need for you to wait.",
        None,
        "it there necessary no not need needs needed have had must for to",
    ),
    "comparative": Syntax(
        "Tom is taller than Sam.",
        "Sam isn't as tall as Tom.",
        None,
        "not as so than more",
        True,
        True,
    ),
    "reporting": Syntax("I think it's late.", "It's late, I think.", "reporting"),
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
        "not no any nothing anything nobody anybody anyone one longer anymore",
        True,
    ),
    "predicative": Syntax("This is a heavy box.", "This box is heavy.", None, "a"),
    "addition": Syntax("He also sings.", "In addition, he sings.", None, "also in addition"),
    "reordered": Syntax(
        "He died in 1883 in Rome.", "He died in Rome in 1883.", "reordered", only_moves=True
    ),
    "partitive": Syntax(
        "Sam is a friend of mine.",
        "Sam is one of my friends.",
        None,
        "a one of the my mine your yours our ours her hers",
        True,
    ),
    "able": Syntax("Tom can't swim.", "Tom isn't able to swim.", None, "can could able to"),
    "relative": Syntax(
        "It is a film that was made in Rome.",
        "It is a film made in Rome.",
        "relative",
        "who which that is located",
    ),
    "particle": Syntax("Turn off the light.", "Turn the light off.", "particle", only_moves=True),
    "pseudocleft": Syntax(
        "I need a rest.",
        "What I need is a rest.",
        None,
        "what doing",
        True,
        shows=r"\bwhat\b",
    ),
    "cleft": Syntax(
        "Tom broke the window.",
        "It was Tom that broke the window.",
        None,
        "it who",
        shows=r"\bit( is| was|'s) (?!let's).*\b(that|who)\b",
    ),
}
REWORDED = "reworded"
"""The name under which a model learns pairs that have no template. Their words may differ."""


def comparison(name: str, source: str, rewrite: str) -> str:
    """What a model reads to check a rewrite.

    Its two verdicts on `REWORDED` are then that the rewrite is stilted or worse, and that it is
    wrong. They are objections, since an untrained verdict is "no".
    """
    return f"{name}: {source} | {rewrite}"
