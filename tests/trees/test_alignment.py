import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntax_models.trees.alignment import Alignment
from syntax_models.trees.spans import Node, SpanTree, display_width

SVG = "{http://www.w3.org/2000/svg}"


def right_branching(words):
    nodes = []
    for start in range(len(words) - 1):
        nodes += [Node(start, len(words), "N"), Node(start, start + 1, "P")]
    return SpanTree(tuple(words), (*nodes, Node(len(words) - 1, len(words), "P")))


def with_itself(words):
    tree = right_branching(words)
    return Alignment(tree, tree, tuple(range(len(tree.nodes))))


def drawn(alignment, kind):
    return ElementTree.fromstring(alignment.to_svg().encode()).findall(f".//*[@class='{kind}']")


@pytest.fixture
def alignment():
    source = SpanTree(("a", "b"), (Node(0, 2, "[0]"), Node(0, 1, "[1]"), Node(1, 2, "[2]")))
    nodes = (Node(0, 3, "N0"), Node(0, 1, "N1"), Node(0, 1, "P0"), Node(1, 3, "N2"))
    return Alignment(source, SpanTree(("東京", "a", "b"), nodes), (0, 0, 2, 0), frozenset({3}))


def test_text_shows_unary_chains_copies_and_wide_words(alignment):
    assert str(alignment).splitlines() == [
        "source: a b",
        "[0]",
        "├─ [1] a",
        "└─ [2] b",
        "",
        "target: 東京 a b",
        "N0             ← [0] a b",
        "├─ N1          ← [0] a b",
        "│  └─ P0 東京  ← [2] b",
        "└─ N2 a b      ← [0] a b (copied)",
    ]


def test_dict_survives_json(alignment):
    data = json.loads(json.dumps(alignment.to_dict()))
    assert data == alignment.to_dict()
    assert data["target"]["nodes"][0] == {"start": 0, "end": 3, "label": "N0", "children": [1, 3]}
    assert data["links"][2:] == [
        {"source": 2, "target": 2, "copied": False},
        {"source": 0, "target": 3, "copied": True},
    ]


def test_svg_numbers_target_nodes_by_their_source_node(alignment):
    numbers = [node.find(f"{SVG}text").text for node in drawn(alignment, "node")]
    assert numbers == ["0", "1", "2", "0", "0", "2", "0"]
    dashed = ["stroke-dasharray" in link.attrib for link in drawn(alignment, "link")]
    assert dashed == [False, True]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=False), st.integers(1, 8))
def test_children_are_recovered_from_spans(random, length):
    nodes, expected = [], []

    def grow(start, end, unary=True):
        index = len(nodes)
        nodes.append(Node(start, end, "N"))
        expected.append([])
        if unary and random.random() < 0.3:
            expected[index] = [grow(start, end, unary=False)]
        elif end - start > 1 and random.random() < 0.9:
            split = random.randint(start + 1, end - 1)
            expected[index] = [grow(start, split), grow(split, end)]
        return index

    grow(0, length)
    assert SpanTree(("w",) * length, tuple(nodes)).children == expected


def test_markup_stays_words():
    words = ["f", "(", "t(est)", "<unk>", "<script>", "=SUM(1)", "&amp;", "]]>", '"', "[red]"]
    alignment = with_itself(words)
    assert [word.text for word in drawn(alignment, "word")] == words * 2
    assert "<script>" not in alignment.to_svg()
    assert f"source: {' '.join(words)}" in str(alignment)


def test_control_characters_are_spelt_out():
    words = ["a\x00b", "\x1b[2J", "\ud800", "\uffff", "\u202e"]
    spelt = [r"a\x00b", r"\x1b[2J", r"\ud800", r"\uffff", r"\u202e"]
    alignment = with_itself(words)
    assert [word.text for word in drawn(alignment, "word")] == spelt * 2
    assert all(line.isprintable() for line in str(alignment).split("\n"))
    assert alignment.to_dict()["source"]["words"] == words


def test_wide_and_combining_characters_are_measured():
    assert [display_width(word) for word in ("ab", "東京", "e\u0301")] == [2, 4, 1]


def test_a_long_target_fits_a_page():
    source, target = right_branching(["a"]), right_branching(["I_TURN_RIGHT"] * 48)
    svg = ElementTree.fromstring(Alignment(source, target, (0,) * 95).to_svg())
    assert int(svg.get("width")) < 1300


def test_depth_needs_no_recursion():
    alignment = with_itself(["w"] * 1100)
    assert len(drawn(alignment, "link")) == 1100
    assert len(str(alignment).splitlines()) == 2 * 2199 + 3
    assert len(json.loads(json.dumps(alignment.to_dict()))["links"]) == 2199
