"""The shipped pretrained paraphraser, on text that trips the bag model."""

import re
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from transformers import pipeline

from syntax_models.data.english.syntaxes import SYNTAXES
from tests.tiny import needs_base

FOLDER = Path(__file__).parents[2] / "model_cards/sivae-t5-paraphrase"
NAMES = "active", "passive", "fronted", "plain", "cleft", "question", "command", "indirect"
pytestmark = [needs_base(FOLDER), pytest.mark.filterwarnings("ignore:.*no result")]


@pytest.fixture(scope="module")
def para():
    model = pipeline("paraphrase", model=str(FOLDER))
    return lambda *given, **options: [each["generated_text"] for each in model(*given, **options)]


@pytest.mark.parametrize("name", NAMES)
def test_each_name_gives_the_example_that_is_listed_for_it(para, name):
    example, rewritten, *_ = SYNTAXES[name]
    # It puts "please" last, where the listed command has it first.
    assert para(example, name) == ["Open the door, please." if name == "command" else rewritten]


@pytest.mark.parametrize(
    ("source", "name", "right"),
    [
        ("The cat chased the dog.", "make it passive", ["The dog was chased by the cat."]),
        ("The dog was chased by the cat.", None, ["The cat chased the dog."]),
        ("Tom sleeps.", "passive", []),
        ("I never liked you.", "(S (NP) (VP) (.))", ["I've never liked you."]),
        ("1. Tom bought a car yesterday.", None, ["1. Yesterday, Tom bought a car."]),
        (
            "Tom bought a car in 2020. It was red.",
            "fronted",
            ["In 2020, Tom bought a car. It was red."],
        ),
        ("fly me to {city} tomorrow", "question", ["could you fly me to {city} tomorrow"]),
    ],
)
def test_the_meaning_is_kept_or_there_is_no_result(para, source, name, right):
    assert para(source, name) == right


@pytest.mark.filterwarnings("ignore:.*may not suit")
def test_brackets_bring_in_no_rare_word(para):
    found = para("He loves traveling.", "(S (NP) (ADVP) (VP) (.))", decline=False)
    assert found == ["He really loves traveling."]


@pytest.mark.parametrize(
    "middle",
    [
        "ate at Wendy's",
        "filled in a 401(k)",
        "bought salt &amp; pepper",
        "visited NASA and McDonald's",
        "flew from [boston](from)",
    ],
)
def test_marks_come_out_as_written(para, middle):
    assert para(f"Tom {middle} yesterday.", "fronted") == [f"Yesterday, Tom {middle}."]


def test_it_gives_its_card_s_outputs(para):
    text = ModelCard.load(FOLDER / "README.md").text
    rows = re.findall(r"^\| (.*) \| \w* \| (.*) \| [a-z]+ \|$", text, re.MULTILINE)
    assert len(rows) == 20
    for source, output in rows:
        assert "".join(para(source)) == output
