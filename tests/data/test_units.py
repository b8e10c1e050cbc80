import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntax_models.data.units import Units, choose_kind, extend_units, learn_units
from syntax_models.trees.brackets import balanced_kinds, is_balanced

DRAW = random.Random(0)
NAMES = ["".join(DRAW.choices("abdeiklmnorstu", k=7)) for _ in range(60)]
TERMS = [f"size(town({name}, _))" for name in NAMES]
QUESTIONS = [f"how big is {name} ?" for name in NAMES]
REQUESTS = [f"Play {name.title()}: Live, please!" for name in NAMES]
SLOTS = [f"[IN:Play [SL:album {name.title()}: Live ] ]" for name in NAMES]


@pytest.mark.parametrize(
    ("texts", "side", "kind"),
    [
        (NAMES, "source", "characters"),
        (NAMES * 20, "source", "characters"),
        (NAMES, "target", "characters"),
        (NAMES * 20, "target", "whitespace"),  # Labels.
        ([" ".join(name) for name in NAMES], "target", "whitespace"),
        (QUESTIONS, "source", "text"),
        (QUESTIONS, "target", "whitespace"),
        (REQUESTS, "source", "text"),
        (TERMS, "target", "text"),
        (SLOTS, "target", "text"),
        ([f"it is n't {name} 's" for name in NAMES], "source", "whitespace"),
        (["jump", "walk"], "source", "text"),
        ([f"what's the week-end like in {name}" for name in NAMES], "source", "text"),
        ([f"{name} कहाँ है।" for name in NAMES], "target", "text"),
        ([f"أين هي {name}؟" for name in NAMES], "target", "text"),
        ([f"我{a}去{b}了" for a in "想要会能不没" for b in "山河家城海湖"], "target", "text"),
        ([f"{day}/{month}/2020" for day in range(1, 9) for month in range(1, 9)], "target", "text"),
    ],
)
def test_the_kind_that_is_chosen(texts, side, kind):
    assert choose_kind(texts, side)[0] == kind


def test_capitals_and_marks_that_training_lacked_are_passed_over():
    source, _ = learn_units(["text", "text"], QUESTIONS, TERMS)
    for typed in "How big is Rome?", "how big is rome", 'HOW big, is "Rome"...':
        assert source.split(typed) == ["how", "big", "is", "rome"]
    assert source.split("?!") == ["?", "!"]


def test_marks_that_are_part_of_a_value_are_not_passed_over():
    source, target = learn_units(["text", "whitespace"], QUESTIONS, NAMES)
    assert source.split("-5, $50 or 20%? C++ - ok") == [
        "-",
        "5",
        "$",
        "50",
        "or",
        "20",
        "%",
        *"c++",
        "ok",
    ]
    typed = "O'Hare, at 3.5"
    assert target.join(["X", *source.split(typed)], source.gaps(typed)) == "X o'hare at 3.5"


def test_the_two_sides_are_cut_so_that_names_can_be_copied():
    sources = [f"Fly to {name.title()}-on-Sea?" for name in NAMES]
    assert choose_kind([f"TO {s[7:-1]}" for s in sources], "target", sources)[0] == "text"
    for spell in str.lower, str.title:
        targets = [f"GO {spell(name)}" for name in NAMES]
        source, _ = learn_units(["text", "text"], sources, targets)
        assert source.split("Fly to Rome")[-1] == spell("rome")


def test_more_pairs_add_the_marks_and_capitals_that_they_need():
    units = learn_units(["text", "text"], QUESTIONS, TERMS)
    source, _ = extend_units(units, ["play Mozart", "a - b"], ["PLAY Mozart", "MINUS a b"])
    assert source.split("Mozart - b?") == ["Mozart", "-", "b"]
    assert extend_units(units, ["How big is it?"], ["size(it)"]).source == units.source


def test_a_final_mark_that_matters_is_kept():
    differing = learn_units(["text", "text"], ["it runs .", "it runs ?"], ["SAY", "ASK"])
    assert differing.source.split("It runs?") == ["it", "runs", "?"]
    copied = learn_units(["text", "text"], ["it runs !"], ["il court !"])
    assert copied.source.split("It runs!") == ["it", "runs", "!"]


def test_labels_stay_with_their_brackets_and_names_do_not():
    assert learn_units(["text", "text"], QUESTIONS, TERMS).target.split("size(town(a b, _))") == [
        *("size(", "town(", "a", "b", ",", "_", ")", ")")
    ]
    slots = learn_units(["text", "text"], REQUESTS, SLOTS).target
    assert slots.split("[SL:album X: Y ]") == ["[SL:album", "X", ":", "Y", "]"]
    markup = learn_units(["text", "text"], QUESTIONS, [f"[{name}](town)" for name in NAMES]).target
    assert markup.split("[rome](town)") == ["[", "rome", "]", "(town", ")"]


def test_outputs_are_spaced_as_the_targets_and_copies_as_their_source():
    source, target = learn_units(["text", "text"], REQUESTS, SLOTS)
    wanted = "[IN:Play [SL:album AC/DC - R.E.M. (2) ] ]"
    assert target.join(target.split(wanted), source.gaps("Play AC/DC - R.E.M. (2) now")) == wanted
    terms = learn_units(["text", "text"], QUESTIONS, TERMS).target
    assert terms.join(["town(", "new", "york", ",", "ny", ")"]) == "town(new york, ny)"


def test_a_character_keeps_its_accents_and_a_space_is_one():
    assert Units("characters").split("ɔ̃ b") == ["ɔ̃", " ", "b"]
    assert Units("text").split("去北京ok") == ["去", "北", "京", "ok"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(*[st.text("ab (),.é\u0303北_", max_size=8).map(lambda text: " ".join(text.split()))] * 2)
def test_splitting_loses_nothing(text, other):
    for units in Units("whitespace"), Units("characters"):
        assert units.join(units.split(text)) == text
    for units in Units("whitespace"), Units("characters"), Units("text", symbols=["a(", "(b"]):
        assert "".join(units.split(text)).replace(" ", "") == text.replace(" ", "")
        assert (units.spaced(text) == units.spaced(other)) == (text == other)
        assert len(units.chunks(text)) == units.count(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("()[]x", max_size=8))
def test_balance_equals_cancelling_pairs(text):
    rest = text.replace("x", "")
    while "()" in rest or "[]" in rest:
        rest = rest.replace("()", "").replace("[]", "")
    assert is_balanced(text) == (rest == "")


def test_only_the_kinds_that_always_balance_are_kept():
    assert balanced_kinds(["[a :) ]", "[ [b] ]"]) == "[]{}"
    assert balanced_kinds(["a", "b )"]) == ""
