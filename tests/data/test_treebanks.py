import gzip
import json
from pathlib import Path

import pytest

from syntax_models.data.treebanks import Treebank, is_treebank, load_treebank, read_treebank
from syntax_models.errors import InputError
from syntax_models.trees.linear import tree_symbols

SHIPPED = Path(__file__).parents[3] / "shared/data/treebanks/as_shipped"
TEXT = "( (S (NP-SBJ (NN café))\n\t(VP (VBZ opens))))\n\n( (NP (NN tea)))\n"
TREES = ["(ROOT (S (NP (NN café)) (VP (VBZ opens))))", "(ROOT (NP (NN tea)))"]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("é", "e\u0301").encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=["bom", "utf-16", "decomposed", "gzip"],
)
def test_files_as_they_are_saved(tmp_path, content):
    path = tmp_path / "trees.txt"
    path.write_bytes(content)
    assert is_treebank(path)
    sentences = read_treebank(path)
    assert [sentence.tree for sentence in sentences] == TREES
    assert [sentence.origin for sentence in sentences] == [f"{path}:1", f"{path}:4"]


@pytest.mark.parametrize(
    "layout",
    [
        "<DOC>\n<DOCID> X.1 </DOCID>\n<DATE>1997</DATE>\n<S ID=1>\n{}</S>\n</DOC>\n",
        "%% word (tag\n" * 60 + "{}%% end\n",
    ],
    ids=["sgml", "negra"],
)
def test_markup_between_trees_is_passed_over(save, layout):
    path = save("corpus.txt", layout.format(TEXT))
    assert is_treebank(path)
    assert [sentence.tree for sentence in read_treebank(path)] == TREES


def test_a_folder_tells_what_it_passed_over(tmp_path):
    (tmp_path / "01").mkdir()
    (tmp_path / "01/b.MRG").write_text("( (CODE <TURN>))\n( (NN last))")
    (tmp_path / "00.mrg").write_text(TEXT, encoding="utf-8")
    (tmp_path / "README").write_text("(c) Someone")
    (tmp_path / "._00.mrg").write_bytes(b"\0\5")
    with pytest.warns(UserWarning) as caught:
        assert [s.tree for s in read_treebank(tmp_path)] == [*TREES, "(ROOT (NN last))"]
    assert "not trees: README." in str(caught[0].message)
    assert "b.MRG:1: passed over a tree with no words" in str(caught[1].message)


def test_pairs_with_brackets_are_not_trees(tmp_path):
    (tmp_path / "pairs.txt").write_text("( a + b ) * c\tx\n")
    assert not is_treebank(tmp_path / "pairs.txt")


def test_a_named_treebank_is_never_another_ones_files(tmp_path):
    folder = tmp_path / "treebanks/gum"
    folder.mkdir(parents=True)
    (folder / "train.trees.gz").write_bytes(gzip.compress(TEXT.encode()))
    assert len(load_treebank("gum", "train", tmp_path)) == 2
    assert len(load_treebank("gum", "train", folder)) == 2
    with pytest.raises(InputError, match="must hold treebanks/masc"):
        load_treebank("masc", "train", folder)


def test_inspect(cli, tmp_path):
    path = tmp_path / "a.mrg"
    path.write_text(TEXT, encoding="utf-8")
    summary = json.loads(cli("inspect", path, "--json").out)
    assert summary["examples"] == 2
    assert summary["preview"] == [["café opens", TREES[0]], ["tea", TREES[1]]]
    assert summary["top_templates"] == {"(S (NP) (VP))": 1, "(NP (NN))": 1}
    assert "1 to 2 words, mean 1.5" in cli("inspect", path).out
    path.write_text("\n")
    assert cli("inspect", path) == (2, "", f"error: {path}: holds no trees with words.\n")


@pytest.mark.skipif(not SHIPPED.is_dir(), reason="needs ../shared/data")
@pytest.mark.filterwarnings("ignore:.*no words")
@pytest.mark.parametrize(
    ("name", "trees"),
    [
        ("gum/GUM_news_iodine.ptb", 41),
        ("gum/GUM_bio_byron.ptb", 25),
        ("gum/GUM_academic_exposure.ptb", 24),
        ("masc/110CYL067.mrg", 46),
        ("masc/117CWL009.mrg.txt", 13),
        ("masc/PolkMaria.mrg", 106),
        ("masc/enron-thread-159550.mrg", 55),
        ("masc/pmed.0010029.mrg", 15),
        ("masc/ch5.mrg", 219),
    ],
)
def test_files_as_their_makers_wrote_them(name, trees):
    treebank = Treebank(SHIPPED / name)
    sentences = list(treebank)
    assert len(sentences) + treebank.wordless == trees
    labels = {symbol[1:] for sentence in sentences for symbol in tree_symbols(sentence.tree)}
    assert {label for label in labels if "-" in label} <= {"-LRB-", "-RRB-"}
    assert not labels & {"CODE", "SU"}
