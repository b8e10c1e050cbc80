"""A small English-like language whose targets nest, with no word spelt alike on the two sides."""

import random

NOUNS = [f"noun{n}" for n in range(25)]
NAMES = [f"Name{n}" for n in range(12)]


def sentence(draw, depth, on_subject=False):
    """`depth` bounds both clauses in clauses and modifiers of modifiers."""

    def word(kind, count):
        number = draw.randrange(count)
        return f"{kind}{number}", f"{kind.upper()}_{number}"

    def phrase(modifiers):
        if not modifiers and draw.random() < 0.3:
            return (draw.choice(NAMES),) * 2
        article, mark = draw.choice([("the", "def "), ("a", "")])
        noun, head = word("noun", len(NOUNS))
        if not modifiers:
            return f"{article} {noun}", mark + head
        (place, relation), (text, term) = word("near", 3), phrase(modifiers - 1)
        return f"{article} {noun} {place} {text}", f"{mark}{head} OPEN {relation} is {term} SHUT"

    def clause(left):
        x, first = phrase(on_subject)
        if left and draw.random() < 0.5:
            (verb, head), (y, second) = word("says", 4), clause(left - 1)
            return f"{x} {verb} that {y}", f"{head} OPEN who is {first} and what is {second} SHUT"
        kind, (y, second) = draw.randrange(5), phrase(draw.randint(0, depth))
        verb, head = word(
            *[("runs", 5), ("melts", 5), ("sees", 8), ("sees", 8), ("tries", 3)][kind]
        )
        act, inner = word("go", 4)
        return [
            (f"{x} {verb}", f"{head} OPEN who is {first} SHUT"),
            (f"{x} {verb}", f"{head} OPEN whom is {first} SHUT"),
            (f"{x} {verb} {y}", f"{head} OPEN who is {first} and whom is {second} SHUT"),
            (f"{x} was {verb} by {y}", f"{head} OPEN who is {second} and whom is {first} SHUT"),
            (
                f"{x} {verb} to {act}",
                f"{head} OPEN who is {first} and how is {inner} OPEN who is {first} SHUT SHUT",
            ),
        ][kind]

    source, target = clause(depth)
    return f"{source} .", target


def pairs(count, depth, on_subject=False, seed=0):
    draw = random.Random(seed)
    return [sentence(draw, depth, on_subject) for _ in range(count)]
