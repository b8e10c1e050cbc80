"""The rules that make a paraphraser's training pairs, and the checks on a rewrite."""

import random
import re

import pytest
from nltk import Tree

from syntax_models.data.english import capitalize, detokenize
from syntax_models.data.english.flaws import loose_flaw, named_flaw, usable_words
from syntax_models.data.english.rewrites import RULES, rewrites
from syntax_models.data.english.syntaxes import SYNTAXES

TOM, SAM, STOP, ASK = "(NP (NNP Tom))", "(NP (NNP Sam))", "(. .)", "(. ?)"


def np(article, noun):
    return f"(NP (DT {article}) (NN {noun}))"


def said(subject, predicate, front=""):
    return f"(ROOT (S {front} {subject} (VP {predicate}) {STOP}))"


ME, IT, YOU = "(NP (PRP I))", "(NP (PRP It))", "(NP (PRP You))"
# The trees of the examples that `templates` shows.
TREES = {
    "indirect": f"(ROOT (SBARQ (WHADVP (WRB Where)) (SQ (VBZ is) {np('the', 'station')}) {ASK}))",
    "question": said("", f"(VB Open) {np('the', 'window')}"),
    "command": f"(ROOT (SQ (MD Could) (NP (PRP you)) (VP (VB open) {np('the', 'door')}) {ASK}))",
    "direct": "(ROOT (SQ (VBP Do) (NP (PRP you)) (VP (VB know) (SBAR (WHADVP (WRB where)) "
    f"(S (NP (PRP he)) (VP (VBD went))))) {ASK}))",
    "request": said(ME, "(VBP need) (S (NP (PRP you)) (VP (TO to) (VP (VB wait))))"),
    "suggestion": said("", f"(VB Let) (S (NP (PRP 's)) (VP (VB take) {np('a', 'break')}))"),
    "active": said(np("The", "cake"), f"(VBD was) (VP (VBN eaten) (PP (IN by) {TOM}))"),
    "plain": said(
        "(NP (PRP we))",
        "(MD 'll) (VP (VB stay))",
        "(SBAR (IN If) (S (NP (PRP it)) (VP (VBZ rains)))) (, ,)",
    ),
    "fronted": said(TOM, f"(VBD bought) {np('a', 'car')} (NP (NN yesterday))"),
    "inverted": said(
        "(NP (NNP Paris))", f"(VBZ is) (NP {np('the', 'capital')} (PP (IN of) (NP (NNP France))))"
    ),
    "participle": said(
        "(NP (PRP She))",
        "(VP (VBD was) (VP (VBN born) (PP (IN in) (NP (NNP Rome))))) (CC and) "
        "(VP (VBD died) (PP (IN in) (NP (NNP Oslo))))",
    ),
    "passive": said(np("The", "dog"), f"(VBD chased) {np('the', 'cat')}"),
    "connective": f"(ROOT (S (S {ME} (VP (VBD tried))) (, ,) (CC but) "
    f"(S {ME} (VP (VBD failed))) {STOP}))",
    "extraposed": said(
        IT, "(VBZ is) (ADJP (JJ hard)) (S (VP (TO to) (VP (VB learn) (NP (NNP French)))))"
    ),
    "raised": said(TOM, "(VBZ seems) (S (VP (TO to) (VP (VB be) (ADJP (JJ ill)))))"),
    "likely": said(TOM, "(VBZ is) (ADVP (RB probably)) (ADJP (JJ asleep))"),
    "comparative": said(TOM, f"(VBZ is) (ADJP (JJR taller) (PP (IN than) {SAM}))"),
    "reporting": said(ME, "(VBP think) (SBAR (S (NP (PRP it)) (VP (VBZ 's) (ADJP (JJ late)))))"),
    "pseudocleft": said(ME, f"(VBP need) {np('a', 'rest')}"),
    "dative": said(TOM, f"(VBD gave) (NP (NNP Mary)) {np('the', 'key')}"),
    "existential": said(np("A", "cat"), f"(VBZ is) (PP (IN on) {np('the', 'roof')})"),
    "possessive": said(
        ME, f"(VBD forgot) (NP {np('the', 'title')} (PP (IN of) {np('the', 'book')}))"
    ),
    "negative": said(ME, f"(VBP have) {np('no', 'money')}"),
    "relative": said(
        IT,
        f"(VBZ is) (NP {np('a', 'film')} (SBAR (WHNP (WDT that)) (S (VP (VBD was) "
        "(VP (VBN made) (PP (IN in) (NP (NNP Rome))))))))",
    ),
    "particle": said("", f"(VB Turn) (PRT (RP off)) {np('the', 'light')}"),
    "cleft": said(TOM, f"(VBD broke) {np('the', 'window')}"),
    "untagged": f"(ROOT (SQ (S {YOU} (VP (VBP love) (NP (PRP her)))) (, ,) "
    f"(SQ (VBP do) (RB n't) (NP (PRP you))) {ASK}))",
    "apposition": said(
        SAM,
        f"(VBZ is) (NP {np('a', 'sailor')} (SBAR (WHNP (WP who)) "
        "(S (VP (VBD served) (PP (IN in) (NP (NNP Cuba)))))))",
    ),
    "sequence": said(
        "(NP (PRP She))", f"(VP (VBD opened) {np('the', 'door')}) (CC and) (VP (VBD left))"
    ),
    "possible": said(TOM, "(MD might) (VP (VB come))"),
    "necessary": said(YOU, "(VBP do) (RB n't) (VP (VB have) (S (VP (TO to) (VP (VB wait)))))"),
    "predicative": said("(NP (DT This))", "(VBZ is) (NP (DT a) (JJ heavy) (NN box))"),
    "addition": said("(NP (PRP He)) (ADVP (RB also))", "(VBZ sings)"),
    "reordered": said(
        "(NP (PRP He))", "(VBD died) (PP (IN in) (NP (CD 1883))) (PP (IN in) (NP (NNP Rome)))"
    ),
    "partitive": said(SAM, f"(VBZ is) (NP {np('a', 'friend')} (PP (IN of) (NP (NN mine))))"),
    "able": said(TOM, "(MD ca) (RB n't) (VP (VB swim))"),
}


def made(tree, name):
    found = rewrites(tree).get(name)
    return found and detokenize(capitalize(found.words))


@pytest.mark.parametrize("name", SYNTAXES)
def test_a_rule_gives_its_example_and_the_checks_pass_it(name):
    example, rewritten, *_ = SYNTAXES[name]
    assert detokenize(Tree.fromstring(TREES[name]).leaves()) == example
    assert made(TREES[name], name) == rewritten and RULES.keys() == SYNTAXES.keys()
    assert named_flaw(example, rewritten, name) is None


@pytest.mark.parametrize(
    ("helpers", "verb", "expected"),
    [
        ("(VBZ does) (RB n't)", "VB write", "aren't written"),
        ("(MD wo) (RB n't)", "VB write", "won't be written"),
        ("(VBZ has)", "VBN written", "have been written"),
        ("(VBD was)", "VBG writing", "were being written"),
    ],
)
def test_a_passive_keeps_the_tense_and_agrees(helpers, verb, expected):
    tree = said("(NP (PRP She))", f"{helpers} (VP ({verb}) (NP (DT the) (NNS books)))")
    assert made(tree, "passive") == f"The books {expected} by her."


@pytest.mark.parametrize(
    ("name", "tree"),
    [
        ("passive", said(TOM, f"(VBZ has) {np('a', 'car')}")),
        ("passive", said(TOM, "(VBD washed) (NP (PRP$ his) (NN car))")),
        ("active", said(IT, "(VBD was) (VP (VBN sent) (PP (IN by) (NP (NN mail))))")),
        ("fronted", said(IT, f"(VBZ depends) (PP (IN on) {np('the', 'weather')})")),
        ("fronted", said(ME, f"(VBP wonder) (SBAR (IN if) (S {TOM} (VP (VBD left))))")),
        ("command", f"(ROOT (SQ (MD Can) (NP (PRP you)) (VP (VB speak) (NP (NNP French))) {ASK}))"),
        (
            "plain",
            said(TOM, f"(VBD said) (SBAR (S {SAM} (VP (VBD left))))", "(NP (NN Today)) (, ,)"),
        ),
    ],
)
def test_a_rule_that_would_change_the_meaning_does_not_apply(name, tree):
    assert made(tree, name) is None


def test_a_relative_clause_becomes_the_predicate_after_an_apposition():
    served = "(SBAR (WHNP (WP who)) (S (VP (VBD served))))"
    tree = said(SAM, f"(VBZ is) (NP {np('a', 'sailor')} {served})")
    assert made(tree, "apposition") == "Sam, a sailor, served."
    assert made(said(SAM, f"(VBZ is) {np('a', 'vet')}"), "apposition") is None


def test_a_name_does_not_pass_another_names_rewrite():
    asked, direct = "Can you tell me where he is?", "Where is he?"
    assert named_flaw(asked, direct, "direct") is None
    assert named_flaw(asked, direct, "command") == "has lost 'tell'"


@pytest.mark.parametrize(
    ("name", "source", "output", "flaw"),
    [
        ("fronted", "You are good to me.", "I are good to you.", "has lost 'me'"),
        ("fronted", "Tom left today.", "Today, Tom left", "has lost its final mark"),
        ("fronted", "Tom left in 1912.", "In 1912. Tom left.", "has a full stop inside it"),
        ("fronted", "He went with Al.", "With Al., he went.", "has a full stop inside it"),
        ("relative", "I like men who sing.", "I liked men that sing.", "has lost 'like'"),
        ("apposition", "Tom left today.", "Today, Tom left.", "is not apposition"),
        ("plain", "In 1912, Mr. Li left.", "Mr. Li left in 1912.", None),
        ("passive", "Today, Tom ate it.", "Tom ate it today.", "is not passive"),
        ("passive", "Can Tom drive it?", "It can be driven by Tom.", "is not passive"),
        ("able", "If so, you can go.", "You can go if so.", "is not able"),
        ("indirect", "Why did he go?", "Can you why he went?", "is not indirect"),
        ("inverted", "Tom was the cook.", "The cook is Tom.", "has changed the tense"),
        ("active", "It was hit by Al and sold by Jo.", "Al hit it and Jo sold it.", None),
        ("active", "It was hit by Al and sold by Jo.", "Al hit and Jo sold.", "has lost 'it'"),
        ("active", "The cake was sold by Jo.", "Jo sold it the cake.", "has added 'it'"),
        ("possessive", "The name of Tom is odd.", "Tom's name is odd.", None),
        ("cleft", "Let's sit down.", "It is let's that sit down.", "is not cleft"),
        ("cleft", "Tom ate at Wendy's.", "It was Tom who ate at Wendy.", 'has respelt "Wendy\'s"'),
    ],
)
def test_a_rewrite_has_its_syntax_and_its_sources_tense(name, source, output, flaw):
    assert named_flaw(source, output, name) == flaw


@pytest.mark.parametrize("name", SYNTAXES)
def test_the_usable_words_can_write_each_example(name):
    example, rewritten, *_ = SYNTAXES[name]
    usable = {word for own in usable_words(example, name) for word in own}
    wanted = set(re.findall(r"[\w']+", rewritten))
    assert {word for word in wanted if word not in usable and "'" not in word} == set()
    assert "zebra" not in usable


@pytest.mark.parametrize("number", ["2:30", "1,200", "3.5kg"])
def test_a_number_with_a_mark_in_it_is_one_word(number):
    source = f"Tom said {number} yesterday."
    assert named_flaw(source, f"Yesterday, Tom said {number}.", "fronted") is None
    assert named_flaw(source, f"Yesterday, Tom said {number[:1]}.", "fronted")


def test_no_tree_makes_a_rule_fail():
    """Parts of good trees, put together at random, stand for a parser's mistakes."""
    draw, trees = random.Random(0), [Tree.fromstring(tree) for tree in TREES.values()]
    parts = [part for tree in trees for part in tree[0].subtrees()]
    applied = 0
    for _ in range(3000):
        tree = draw.choice(trees).copy(deep=True)
        for _ in range(draw.randint(1, 2)):
            node = draw.choice([each for each in tree.subtrees() if each.height() > 2])
            place = draw.randrange(len(node))
            new = [
                draw.choice(parts).copy(deep=True) for _ in range(draw.randint(len(node) == 1, 2))
            ]
            node[:] = [*node[:place], *new, *node[place + 1 :]]
        applied += len(rewrites(tree.pformat(margin=10**6)))
    assert applied > 1000


@pytest.mark.parametrize(
    ("output", "flaw"),
    [
        ("Yesterday, Tom didn't eat at Wendy's 2 times.", None),
        ("Yesterday, Tom did eat at Wendy's 2 times.", 'has lost "n\'t"'),
        ("Yesterday, Tom didn't eat at Wendy 2 times.", 'has lost "\'s"'),
        ("Yesterday, Tom didn't eat at wendy's 2 times.", "has respelt 'Wendy'"),
        ("Yesterday, Tom didn't eat at Wendy's 3 times.", "has lost '2'"),
        ("Yesterday, Tom didn't eats at Wendy's 2 times.", "has lost 'eat'"),
        ("Times 2 Wendy's at eat didn't Tom yesterday.", "has scrambled the words"),
        ("Tom didn't eat at Wendy's 2 times, yesterday.", "is the sentence unchanged"),
    ],
)
def test_a_named_rewrite_may_only_move_words(output, flaw):
    assert named_flaw("Tom didn't eat at Wendy's 2 times yesterday.", output, "fronted") == flaw


@pytest.mark.parametrize(
    ("output", "flaw"),
    [
        ("To leave is what she must do.", "has changed a question word"),
        ("She may leave.", "has changed a modal"),
        ("He must leave.", "has changed a person"),
        ("Must she leave?", "has changed whether it asks"),
        ("She must go.", "has lost 'leave'"),
        ("Leave she must.", None),
    ],
)
def test_a_rewrite_by_template_keeps_what_matters(output, flaw):
    assert loose_flaw("She must leave.", output, same_words=True) == flaw
