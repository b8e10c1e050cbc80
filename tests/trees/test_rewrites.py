import json

from syntax_models.trees.alignment import Alignment, rewrites
from syntax_models.trees.spans import Node, SpanTree

RIGHT_BRANCHING = [(0, 3), (0, 1), (1, 3), (1, 2), (2, 3)]


def listed(source, source_spans, target, target_nodes):
    alignment = Alignment(
        SpanTree(tuple(source.split()), tuple(Node(*span, "") for span in source_spans)),
        SpanTree(tuple(target.split()), tuple(Node(i, j, "") for i, j, _ in target_nodes)),
        tuple(link for *_, link in target_nodes),
    )
    return {f"{rule.source} -> {rule.target}": rule.is_word for rule in rewrites(alignment)}


def test_a_node_that_only_hands_on_joins_the_rule_above():
    nodes = [(0, 2, 0), (0, 1, 2), (0, 1, 4), (1, 2, 1)]
    assert listed("a after b", RIGHT_BRANCHING, "B A", nodes) == {
        "(x (after y)) -> y x": False,
        "a -> A": True,
        "b -> B": True,
    }


def test_variables_differ_from_the_words_and_may_nest():
    nodes = [(0, 3, 0), (0, 2, 2), (0, 1, 3), (1, 2, 3), (2, 3, 4)]
    found = listed("x b c", RIGHT_BRANCHING, "B B C", nodes)
    assert {"(x y=(b z)) -> y z", "(y c) -> y y"} < set(found)


def test_a_target_from_one_word_still_shows_the_dropped_words():
    found = listed("turn left", [(0, 2), (0, 1), (1, 2)], "L", [(0, 1, 2)])
    assert found == {"(turn x) -> x": False, "left -> L": True}


def test_the_command_counts_uses_and_errors(cli, toy_folder, tmp_path):
    data = tmp_path / "pairs.tsv"
    data.write_text("source\ttarget\njump\tJUMP\nwalk\tJUMP\n", encoding="utf-8")
    report = json.loads(cli("rules", toy_folder, "--data", data, "--json").out)
    assert (report["examples"], report["wrong"], report["rules"]) == (2, 1, [])
    assert list(report["words"][1].values()) == ["walk", "WALK", 1, 1, "walk"]
    _, suspects = cli("rules", toy_folder, "--data", data).out.split("Mostly in wrong outputs")
    assert "walk → WALK" in suspects and "jump" not in suspects
