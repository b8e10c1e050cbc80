import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntax_models.errors import InputError
from syntax_models.trees.linear import format_symbols, parse_syntax, template_of, tree_symbols
from syntax_models.trees.penn import read_tree, read_trees

DOG = "(S (NP (DT the) (NN dog)) (VP (VBZ runs)) (. .))"

TREES = st.recursive(
    st.builds(nltk.Tree, st.sampled_from(["NN", "PRP$", "-LRB-", "."]), st.just(["é'x"])),
    lambda children: st.builds(
        nltk.Tree, st.sampled_from(["S", "NP"]), st.lists(children, min_size=1, max_size=3)
    ),
    max_leaves=12,
)


def read(text):
    lines = enumerate(text.split("\n"), 1)
    return list(read_trees(lines, lambda line, cause: InputError(f"f:{line}: {cause}")))


def shape(tree, depth):
    children = [child for child in tree if isinstance(child, nltk.Tree) and depth > 1]
    return f"({' '.join([tree.label(), *(shape(child, depth - 1) for child in children)])})"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(TREES, st.integers(5, 80))
def test_any_layout_reads_as_nltk_reads_it(tree, margin):
    [found] = read(tree.pformat(margin=margin))
    assert nltk.Tree.fromstring(found.text) == nltk.Tree("ROOT", [tree])
    assert list(found.words) == tree.leaves()
    symbols = tree_symbols(found.text)
    assert format_symbols(symbols) == shape(tree, 100)
    assert template_of(found.text) == shape(tree, 2)
    assert parse_syntax(found.text) == parse_syntax(format_symbols(symbols)) == symbols


@pytest.mark.parametrize("wrap", ["{}", "({})", "( {} )", "(TOP {})", "(S1 {})", "( (ROOT {}))"])
def test_every_root_becomes_one(wrap):
    assert read_tree(wrap.format(DOG)).text == f"(ROOT {DOG})"


def test_a_root_keeps_several_children():
    tree = read_tree("( (S (NN a)) (S (NN b)))").text
    assert tree == "(ROOT (S (NN a)) (S (NN b)))"
    assert template_of(tree) == "(ROOT (S) (S))"


def test_traces_function_tags_and_markup_go():
    tree = read_tree(
        "( (S-TPC=2 (CODE (X <a>)) (NP-SBJ-1 (NP (PRP$ my) (-LRB- -LRB-)) (SBAR (-NONE- 0) "
        "(S (-NONE- *T*-1)))) (ADVP|PRT (RB up-to)) (SU /)))"
    )
    assert tree.text == "(ROOT (S (NP (PRP$ my) (-LRB- -LRB-)) (ADVP (RB up-to))))"
    assert tree.words == ("my", "-LRB-", "up-to")


def test_comments_and_several_trees_a_line():
    trees = read(f"*x* Copyright (C) *x*\n# id (1\n{DOG} {DOG}\n\n( (CODE <TURN>))\n(())")
    assert [(tree.line, len(tree.words)) for tree in trees] == [(3, 4), (3, 4), (5, 0), (6, 0)]


@pytest.mark.parametrize("space", ["\xa0", "\u200a", "\u202f", "\u3000", "\u2009\xa0"])
def test_a_typographic_space_parts_a_word(space):
    tree = "(NP_(CD_1_1/2))".replace("_", space)
    assert read_tree(tree).text == "(ROOT (NP (CD 1) (CD 1/2)))"


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("( (IP-MAT (NP-SBJ *pro*) (VBD sang)) (ID DEMO,1.1))", "(IP (VBD sang))"),
        (
            "( (CP-QUE (WNP-1 (WPRO who)) (C 0) (IP-SUB (NP-SBJ *T*-1) (VBD left))) (ID A,2))",
            "(CP (WNP (WPRO who)) (IP (VBD left)))",
        ),
        (
            "( (IP-MAT (NP-SBJ *speaker*) (NP-OB1 *) (NUM 0) (SYM *)) (ID 1_a;JP))",
            "(IP (NUM 0) (SYM *))",
        ),
        ("(E (ID x) (OP *) (C 0) (UH *sigh*))", "(E (ID x) (OP *) (C 0) (UH *sigh*))"),
        (
            "(TOP (S (N-HD##lem=katu|case=abs## Katua) (-LRB-##_## -LRB-) (# #) (.##lem=.## .)))",
            "(S (N Katua) (-LRB- -LRB-) (# #) (. .))",
        ),
        (r"(S (SYM :\)) (NN a))", "(S (SYM :-RRB-) (NN a))"),
        (r"(S (SYM \() (SYM \)))", "(S (SYM -LRB-) (SYM -RRB-))"),
        (r"(S (NN C:\) (NN a))", r"(S (NN C:\) (NN a))"),
        ("(S (CD 1=1))", "(S (CD 1=1))"),
        ("<S ID=1>(S (SYM <b>) (SYM </b>))</S>", "(S (SYM <b>) (SYM </b>))"),
    ],
)
def test_other_treebanks_conventions(text, clean):
    tree = read_tree(text)
    assert tree.text == f"(ROOT {clean})"
    assert list(tree.words) == nltk.Tree.fromstring(clean.replace("\\", "\\ ")).leaves()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(NP (NN savings)\n(HYPH ) (NN loan))", r"f:3: \(HYPH\) has no word"),
        (f"{DOG[:-1]}\n{DOG}", "f:2: .*not closed"),
        (f"(ROOT {DOG}\n(ROOT {DOG}))", "f:2: .*not closed when one opens on line 3"),
        (f"( {DOG[:-1]})\n( {DOG}))", "f:2: .*not closed when one opens on line 3"),
        (f"(ROOT {DOG}\n(ROOT (NN a)))", "f:2: .*not closed when one opens on line 3"),
        (f"{DOG})", "f:2: .*closes nothing"),
        ("(S (NN a)\n(SYM :\\)))", "f:3: .*closes nothing.*-RRB-"),
        ("(S (VP (PP 0=Darüber) (VVPP 2=gelacht)) (VAFIN 1=wurde))", "f:2: .*discontinuous"),
        ("(NP (NN t(est)))", "f:2: .*est"),
        ("(NP the (NN dog))", "f:2: the word 'the'"),
        ("(NP (NN hot dog))", "f:2: the word 'dog'"),
        ("The dog runs.", "f:2: 'The' is outside any tree"),
        ("(S " * 10_000, "f:2: .*over 500 brackets deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_tree_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(f"{DOG}\n{text}")


@pytest.mark.parametrize(
    "typed", ["(S(NP)(VP)(.))", "( ROOT ( S ( NP-SBJ ) ( VP ) ( . ) ) )", "( (S (NP) (VP)\n(.)))"]
)
def test_a_template_however_it_is_typed(typed):
    assert format_symbols(parse_syntax(typed)) == "(S (NP) (VP) (.))"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "must start"),
        ("S NP VP", "must start"),
        ("(S (NP) (VP)", r"lacks 1 '\)'"),
        ("(S (NP)) (VP)", "follows the bracket"),
        ("(S NP VP .)", "'NP' needs brackets"),
        ("(S (NP VP) (.))", "'VP' needs brackets"),
        ("(S () (VP))", "no label"),
        ("()", "no label"),
        pytest.param("(S " * 10_000, "deep", id="deep"),
    ],
)
def test_a_malformed_template(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_syntax(typed)
