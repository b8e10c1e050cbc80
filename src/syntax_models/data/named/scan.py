"""SCAN (Lake and Baroni, 2018), generated from its grammar.

C -> S | S and S | S after S          V -> U | X D | X opposite D | X around D
S -> V | V twice | V thrice           U -> walk | look | run | jump
X -> U | turn                         D -> left | right
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import product

Example = tuple[str, str]
Splits = dict[str, list[Example]]

_PRIMITIVES = {verb: [f"I_{verb.upper()}"] for verb in ("walk", "look", "run", "jump")}
_LONGEST_TRAINING_TARGET = 22


def _phrases() -> Iterator[tuple[str, list[str]]]:
    yield from _PRIMITIVES.items()
    for (verb, act), side in product({**_PRIMITIVES, "turn": []}.items(), ("left", "right")):
        turn = [f"I_TURN_{side.upper()}"]
        yield f"{verb} {side}", turn + act
        yield f"{verb} opposite {side}", turn * 2 + act
        yield f"{verb} around {side}", (turn + act) * 4


def commands() -> list[Example]:
    """All 20,910 commands, each with its actions."""
    clauses = [
        (phrase + adverb, " ".join(actions * times))
        for phrase, actions in _phrases()
        for adverb, times in (("", 1), (" twice", 2), (" thrice", 3))
    ]
    examples = list(clauses)
    for (first, first_actions), (second, second_actions) in product(clauses, repeat=2):
        examples.append((f"{first} and {second}", f"{first_actions} {second_actions}"))
        examples.append((f"{first} after {second}", f"{second_actions} {first_actions}"))
    return examples


def simple_split() -> Splits:
    """A fixed random 80% and 20%: the sizes of the official split, but not its members."""
    examples = _shuffled(commands())
    cut = len(examples) * 4 // 5
    return {"train": examples[:cut], "test": examples[cut:]}


def jump_split() -> Splits:
    """Training has `jump` only on its own, repeated to make a tenth of the examples."""
    splits = _hold_out(lambda command, _: "jump" in command)
    alone = ("jump", "I_JUMP")
    splits["test"].remove(alone)
    splits["train"] += [alone] * (len(splits["train"]) // 9)
    return splits


def around_right_split() -> Splits:
    """Training never has `around right` (Loula et al., 2018); `turn around right` is in neither."""
    splits = _hold_out(lambda command, _: "around right" in command)
    splits["test"] = [pair for pair in splits["test"] if "turn around right" not in pair[0]]
    return splits


def length_split() -> Splits:
    """Every test target is longer than every training target."""
    return _hold_out(lambda _, actions: len(actions.split()) > _LONGEST_TRAINING_TARGET)


def _hold_out(is_test: Callable[[str, str], bool]) -> Splits:
    splits: Splits = {"train": [], "test": []}
    for example in _shuffled(commands()):
        splits["test" if is_test(*example) else "train"].append(example)
    return splits


def _shuffled(examples: list[Example]) -> list[Example]:
    """Order by a hash, which unlike `random.shuffle` is the same in every Python release."""
    return sorted(examples, key=lambda example: hashlib.sha256(example[0].encode()).digest())
