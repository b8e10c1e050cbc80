import json
from xml.etree import ElementTree


def test_text_and_drawing(cli, toy_folder, tmp_path):
    status, out, err = cli("align", toy_folder, "jump twice", "--svg", tmp_path / "tree.svg")
    assert (status, err) == (0, "")
    assert "target: JUMP JUMP" in out.splitlines()
    words = ElementTree.parse(tmp_path / "tree.svg").findall(".//*[@class='word']")
    assert [word.text for word in words] == ["jump", "twice", "JUMP", "JUMP"]


def test_unknown_words_are_shown_as_typed(cli, toy_folder):
    status, out, err = cli("align", toy_folder, "jump <script>", "JUMP t(est)", "--json")
    assert status == 0
    assert json.loads(out)["source"]["words"] == ["jump", "<script>"]
    assert json.loads(out)["target"]["words"] == ["JUMP", "t(est)"]
    assert "'<script>'" in err
    assert "'t(est)'" in err


def test_an_underivable_pair_is_one_message(cli, toy_folder):
    message = "error: the grammar cannot derive '' from 'jump'\n"
    assert cli("align", toy_folder, "jump", "") == (2, "", message)
