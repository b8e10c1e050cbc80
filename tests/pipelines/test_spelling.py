"""Cutting a person's text into sentences with stand-ins, and putting it together again."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntax_models.pipelines.paraphrase.spelling import read_passage


def read(text, *keep):
    return read_passage(text, list(map(re.compile, keep)), lambda word: not word.isascii())


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("fly from {from_city} to [new york](to)", ["fly from X1 to X2"]),
        ("Mary filled in a 401(k).", ["Mary filled in a X1."]),
        ("Buy salt &amp; pepper at a.b/c, please.", ["Buy salt X1 pepper at X2, please."]),
        ("Zoë's X7 is at Wendy\u2019s.", ["X1's X2 is at Wendy's."]),
        ('He sang "Go. Now." twice.', ["He sang X1 twice."]),
        ("1. Dr. Lee left. J. Doe came!\n\n- So?", ["Dr. Lee left.", "J. Doe came!", "So?"]),
    ],
)
def test_what_a_model_reads(text, plain):
    assert [each.plain for each in read(text).sentences] == plain


def test_outputs_take_their_sentences_place_and_style():
    passage = read("2) Tom\u2019s at San Jose now.  It rains.\nshould i call {Who}", "an Jo")
    outputs = ["now, Tom's at X1.", None, "Can you tell me if I should call X1?"]
    assert passage.joined(outputs) == (
        "2) Now, Tom\u2019s at San Jose.  It rains.\ncan you tell me if i should call {Who}"
    )


PARTS = ["Tom", "a", "X1", "é", "{b}", "[", "]", "(", '"', "&", "1.", ".", "?", " ", " ", "\n", "-"]


@given(st.lists(st.sampled_from(PARTS), max_size=14).map("".join))
def test_an_unchanged_output_gives_the_text_back(text):
    passage = read(text, "om")
    assert str(passage) == text
    assert passage.joined([each.plain for each in passage.sentences]).split() == text.split()
