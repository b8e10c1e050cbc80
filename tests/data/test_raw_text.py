import pytest

from syntax_models.data.english import capitalize, detokenize, tokenize
from syntax_models.data.treebanks import Sentence
from syntax_models.trees.penn import leaves


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('He said, "I can\'t go (yet)."', "He said , `` I ca n't go -LRB- yet -RRB- . ''"),
        ("She cannot pay $5.50, or 20%...", "She can not pay $ 5.50 , or 20 % ..."),
        ("It's the boys' 'fault', isn't it?!", "It 's the boys ' ` fault ' , is n't it ? !"),
        ("AT&T mailed a.b@c.org at 5:30.", "AT&T mailed a.b@c.org at 5:30 ."),
        ("See ADDRESS (https://x.org/?a=1).", "See ADDRESS -LRB- https://x.org/?a=1 -RRB- ."),
        ("Mr. Müller's gonna win.", "Mr. Müller 's gon na win ."),
        ("Ask @maria about C# and #rust.", "Ask @maria about C# and #rust ."),
        (
            "Try x.com/a?b=1 or http://x.org/A_(b).",
            "Try x.com/a?b=1 or http://x.org/A_-LRB-b-RRB- .",
        ),
        ("We're #1 in the U.S.", "We 're # 1 in the U.S. ."),
        ("A 401(k), or 501(c)(3).", "A 401-LRB-k-RRB- , or 501-LRB-c-RRB--LRB-3-RRB- ."),
        ("Did (s)he pay US$5.50 :)", "Did -LRB-s-RRB-he pay US$5.50 :-RRB-"),
        ("Salt &amp; Tom&#39;s <b>big</b> a[0].", "Salt &amp; Tom&#39;s <b>big</b> a[0] ."),
        ("Ask AT&T; it (AT&T) knows.", "Ask AT&T ; it -LRB- AT&T -RRB- knows ."),
        ("Add 1/2 {cup} [sic].", "Add 1/2 -LCB- cup -RCB- [ sic ] ."),
        ("", ""),
    ],
)
def test_text_to_tokens_and_back(text, tokens):
    assert tokenize(text) == tokens.split()
    assert detokenize(tokens.split()) == text


def test_typographic_marks_are_straightened():
    assert tokenize("\u201cI\u2019m\xa0here\u201d") == ["``", "I", "'m", "here", "''"]


def test_a_treebanks_own_spellings():
    assert detokenize(["say", '"', "hi", '"', "-lrb-", "now", "-rrb-"]) == 'say "hi" (now)'
    assert detokenize([r"1\/2", "-LSB-", r"\*", "-RSB-"]) == "1/2 [*]"


@pytest.mark.parametrize(
    "marks", [r"1\/2 -LCB- \* -RCB- -LSB- a -RSB-", "1/2 { * } [ a ]"], ids=["escaped", "plain"]
)
def test_a_treebanks_words_are_those_of_raw_text(marks):
    sentence = Sentence.from_tree(f"(S {' '.join(f'(-LSB- {word})' for word in marks.split())})")
    assert list(sentence.words) == tokenize("1/2 {*} [a]")
    assert leaves(sentence.tree) == [("-LSB-", word) for word in sentence.words]
    assert detokenize(sentence.words) == "1/2 {*} [a]"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("`` yes , i saw Tom", "`` Yes , I saw Tom"),
        ("iPhone sales", "iPhone sales"),
        ("a@b.org wrote", "a@b.org wrote"),
        ("3 dogs", "3 dogs"),
        ("<unk> left", "<unk> left"),
        ("?", "?"),
    ],
)
def test_capitals(words, expected):
    assert capitalize(words.split()) == expected.split()
