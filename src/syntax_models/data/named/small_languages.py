"""Two made-up languages, unlike SCAN, to check that a recipe generalises by composition.

Each has a training set of short expressions and a test set of what those leave out: longer
expressions, a pair of operators never seen together, and a word that was only seen alone.
"""

import random
from collections.abc import Callable

from syntax_models.data.named.scan import Splits

Words = tuple[list[str], list[str]]  # An expression's source and target.
Draw = Callable[[random.Random], Words]
TRAIN_SIZE, TEST_SIZE = 4000, 1000

SHAPES = {
    "dot": "DOT",
    "ring": "RING",
    "star": "STAR",
    "house": "BOX ROOF",
    "tree": "TRUNK CROWN",
    "kite": "KITE",
}
NUMBERS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "nine": "9"}


def drawing() -> Splits:
    """Prefix operators that stack, words of two tokens, and `between`, which repeats its object.

    `double frame red house between dot` is `DOT [ BOX ROOF RED ] [ BOX ROOF RED ] DOT`.
    """
    return _split(_scene, SHAPES, lone="kite", unseen="triple frame", longest=9)


def arithmetic() -> Splits:
    """Infix sums and products, which group to the left, and postfix operators, to prefix form.

    `one plus two squared times three` is `+ 1 * * 2 2 3`.
    """
    return _split(_sum, NUMBERS, lone="nine", unseen="negated squared", longest=8)


def _figure(rng: random.Random) -> Words:
    name = rng.choice(list(SHAPES))
    source, target = [name], SHAPES[name].split()
    if colour := rng.choice(["", "", "red", "blue"]):
        source, target = [colour, *source], [*target, colour.upper()]
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        operator = rng.choice(["double", "triple", "frame"])
        results = {"double": target * 2, "triple": target * 3, "frame": ["[", *target, "]"]}
        source, target = [operator, *source], results[operator]
    return source, target


def _group(rng: random.Random) -> Words:
    source, target = _figure(rng)
    if rng.random() < 0.4:
        outer, sides = _figure(rng)
        return [*source, "between", *outer], sides + target + sides
    return source, target


def _scene(rng: random.Random) -> Words:
    source, target = _group(rng)
    if operator := rng.choice(["", "over", "under"]):
        other, more = _group(rng)
        first, second = (target, more) if operator == "over" else (more, target)
        return [*source, operator, *other], [*first, "DOWN", *second]
    return source, target


def _factor(rng: random.Random) -> Words:
    name = rng.choice(list(NUMBERS))
    source, target = [name], [NUMBERS[name]]
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        operator = rng.choice(["squared", "negated"])
        target = ["*", *target, *target] if operator == "squared" else ["~", *target]
        source = [*source, operator]
    return source, target


def _chain(rng: random.Random, part: Draw, signs: dict[str, str]) -> Words:
    source, target = part(rng)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        operator, (other, more) = rng.choice(list(signs)), part(rng)
        source, target = [*source, operator, *other], [signs[operator], *target, *more]
    return source, target


def _sum(rng: random.Random) -> Words:
    def product(rng: random.Random) -> Words:
        return _chain(rng, _factor, {"times": "*", "by": "/"})

    return _chain(rng, product, {"plus": "+", "minus": "-"})


def _split(draw: Draw, words: dict[str, str], lone: str, unseen: str, longest: int) -> Splits:
    rng = random.Random(0)
    train = dict(words)
    test: dict[str, str] = {}
    while len(train) < TRAIN_SIZE or len(test) < TEST_SIZE:
        source, target = draw(rng)
        text = " ".join(source)
        is_new = len(source) > longest or unseen in text or (lone in source and len(source) > 1)
        part, size = (test, TEST_SIZE) if is_new else (train, TRAIN_SIZE)
        if len(part) < size and len(target) <= 60:
            part[text] = " ".join(target)
    return {"train": list(train.items()), "test": list(test.items())}
