"""Induced rules: cutting and parsing against enumeration, and what a learnt grammar reaches."""

import itertools
import math
import random
from collections import Counter

import pytest

from syntax_models.models.qcfg.induced import grammar as grammars
from syntax_models.models.qcfg.induced import parser as parsers
from syntax_models.models.qcfg.induced.compression import cuts, wholeness
from syntax_models.models.qcfg.induced.grammar import Grammar
from syntax_models.models.qcfg.induced.learning import answer, induce
from syntax_models.models.qcfg.induced.lexicon import learn_lexicon
from syntax_models.models.qcfg.induced.parser import ROOT, Parser
from syntax_models.models.qcfg.induced.rules import Example, Rule, is_slot, spell
from tests.nested_language import pairs

SIZE = 1000
IDS = {}


def text(words):
    """x, y and z are slots."""
    return "".join(
        chr("xyz".index(w)) if w in ("x", "y", "z") else spell([IDS.setdefault(w, len(IDS) + 4)])
        for w in words.split()
    )


def rule(source, target):
    return Rule(text(source), text(target))


def examples(rows):
    return [Example(text(source), text(source), text(target)) for source, target in rows]


def share_right(grammar, rows):
    return sum(answer(grammar, each) == each.target for each in examples(rows)) / len(rows)


def random_rule(draw, slots):
    source = [*"xyz"[:slots], *draw.choices("ab", k=draw.randint(slots < 2, 2))]
    target = [*"xyz"[:slots], *draw.choices([*"AB", *"xyz"[:slots]], k=draw.randint(not slots, 2))]
    draw.shuffle(source)
    draw.shuffle(target)
    return Rule.numbered(*rule(" ".join(source), " ".join(target)))


def composed(outer, inner, slot):
    moved = {place: place + 8 for place in range(8)}
    sides = zip(outer, inner, strict=True)
    return Rule.numbered(*(own.replace(chr(slot), part.translate(moved)) for own, part in sides))


@pytest.mark.parametrize("seed", range(30))
def test_the_cuts_are_the_ways_to_compose_a_rule(seed):
    draw = random.Random(seed)
    whole = composed(random_rule(draw, 2), random_rule(draw, draw.randint(1, 2)), draw.randrange(2))
    found = cuts(whole, lambda _: True)
    for outer, inner in found:
        assert whole in [composed(outer, inner, slot) for slot in range(4)]
    expected = set()
    for (i, j), (a, b) in itertools.product(
        *(itertools.combinations(range(len(side) + 1), 2) for side in whole)
    ):
        inner = whole.source[i:j], whole.target[a:b]
        slots = [set(filter(is_slot, side)) for side in inner]
        rest = whole.source.replace(inner[0], "\x1f"), whole.target.replace(inner[1], "\x1f")
        is_first = all(a <= whole.target.index(slot) < b for slot in slots[1])
        is_proper = slots[0] and 1 < j - i < len(whole.source)
        if is_proper and is_first and slots[0] == slots[1] and slots[0].isdisjoint(rest[1]):
            expected.add((Rule.numbered(*rest), Rule.numbered(*inner)))
    assert expected and expected == {cut for cut in found if any(map(is_slot, cut[1].source))}


def derivations(rules, source, slot, log_p):
    """Every target of `source` in `slot`, with the log-probability of each derivation."""
    for each in rules:
        for gaps in itertools.combinations(range(1, len(source)), len(each.source) - 1):
            pieces = [source[a:b] for a, b in itertools.pairwise([0, *gaps, len(source)])]
            matched = list(zip(each.source, pieces, strict=True))
            if all(is_slot(symbol) or symbol == piece for symbol, piece in matched):
                below = [
                    derivations(rules, piece, (each, ord(symbol)), log_p)
                    for symbol, piece in matched
                    if is_slot(symbol)
                ]
                for parts in itertools.product(*map(list, below)):
                    score = log_p(slot, each) + sum(score for _, score in parts)
                    yield each.filled([part for part, _ in parts]), score


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_beam_sums_every_derivation(monkeypatch, seed):
    monkeypatch.setattr(parsers, "BEAM", 10**6)
    monkeypatch.setattr(parsers, "PARTIAL_BEAM", 10**6)
    draw = random.Random(seed)
    rules = {rule("a", "A"), rule("b", "B"), rule("x y", "y x")}
    rules = sorted(rules | {random_rule(draw, draw.randrange(3)) for _ in range(5)})
    source = text(" ".join(draw.choices("ab", k=4)))

    def log_p(slot, filler):
        return -random.Random(repr((slot, filler))).random() * 3

    sums, best = Counter(), {}
    for target, score in derivations(rules, source, ROOT, log_p):
        sums[target] += math.exp(score)
        best[target] = max(score, best.get(target, -math.inf))
    parser = Parser(rules, log_p, lambda *_: 0.0)
    found = parser.parse(source, source, 10**4)
    assert {t: math.exp(total) for t, (total, _) in found.items()} == pytest.approx(dict(sums))
    for target, (total, tree) in list(found.items())[:5]:
        assert sum(log_p(s, own.rule) for s, own in tree.fillings()) == pytest.approx(best[target])
        ((only, (alone, _)),) = parser.parse(source, source, 10**4, target).items()
        assert (only, alone) == (target, pytest.approx(total))


@pytest.fixture(scope="module")
def grammar():
    return induce(examples(pairs(700, 2)), SIZE)


def test_rules_reach_any_depth_and_a_modifier_in_a_new_place(grammar):
    deep = [pair for pair in pairs(60, 9, seed=1) if len(pair[0].split()) > 20]
    assert len(deep) > 10 and share_right(grammar, deep) == 1
    assert share_right(grammar, pairs(60, 1, on_subject=True, seed=2)) == 1


def test_a_slots_probabilities_sum_to_one(grammar, monkeypatch):
    monkeypatch.setattr(grammars, "UNFIT", 1e-300)
    for slot in grammar.counts:
        assert sum(math.exp(grammar.log_p(slot, r)) for r in grammar.rules) == pytest.approx(1)


def test_a_saved_grammar_parses_the_same(grammar):
    again = Grammar.from_lines(grammar.to_lines())
    assert (again.stop, again.neighbours) == (text("."), grammar.neighbours)
    for source, copies, _ in examples(pairs(10, 3, on_subject=True, seed=3)):
        one, other = (own.parse(source, copies, 200) for own in (grammar, again))
        assert {t: s for t, (s, _) in one.items()} == pytest.approx(
            {t: s for t, (s, _) in other.items()}
        )


def test_a_word_seen_once_takes_every_place_of_its_kind(grammar):
    more = [("the newt runs1 .", "RUNS_1 OPEN who is def NEWT SHUT")]
    asked = [("Name1 sees2 a newt", "SEES_2 OPEN who is Name1 and whom is NEWT SHUT")]
    assert share_right(grammar, asked) == 0
    assert share_right(induce(examples(pairs(600, 1) + more), SIZE), asked) == 1


@pytest.mark.parametrize("operands", ["abcd", "abcdefgh"])
def test_operators_get_a_rule_each_where_their_precedence_differs(operands):
    draw = random.Random(0)

    def formula(count, operators=("or", "and")):
        if not operators:
            return (word := draw.choice(operands)), word.upper()
        last = draw.randint(1, count) if operators[1:] else 1
        source, target = formula(last, operators[1:])
        if last == count:
            return source, target
        before, inner = formula(count - last, operators)
        return f"{before} {operators[0]} {source}", f"{operators[0].upper()} {inner} {target}"

    found = induce(examples([formula(draw.randint(1, 6)) for _ in range(1000)]), SIZE)
    assert rule("x and y", "AND x y") in found.rules
    assert share_right(found, [formula(10) for _ in range(30)]) == 1


def test_a_few_faulty_pairs_do_no_harm():
    rows = pairs(700, 2)
    rows[:4] = [(source, " ".join(target.split()[:-1])) for source, target in rows[:4]]
    rows.append((".", "NOTHING"))
    assert share_right(induce(examples(rows), SIZE), pairs(60, 4, on_subject=True, seed=4)) > 0.95


def test_pairs_with_no_order_in_them_get_no_grammar():
    draw, words = random.Random(0), [f"w{n}" for n in range(50)]
    rows = [[" ".join(draw.choices(words, k=4)) for _ in range(2)] for _ in range(200)]
    assert induce(examples(rows), SIZE) is None


def test_the_lexicon_holds_phrases_and_leaves_out_words_that_only_keep_company():
    rows = [(f"{a} {verb}", f"{b} {head}") for a, b in [("i", "JE"), ("it", "CE LA"), ("he", "IL")]
            for verb, head in [("ran", "RUN"), ("was run", "RUN BY"), ("sat", "SIT")]]  # fmt: skip
    lexicon = learn_lexicon(examples(rows), SIZE, {})
    assert [lexicon[text(word)] for word in ("it", "sat")] == [text("CE LA"), text("SIT")]
    assert lexicon.get(text("was")) != lexicon.get(text("run"))


def test_a_whole_phrase_keeps_the_targets_relations():
    targets = ["f [ x ]", "g [ x , y ]", "f [ g [ x , y ] ]", "g [ f [ x ] , y ]", "f [ f [ x ] ]"]
    is_whole = wholeness([rule("x y", target) for target in targets])
    assert is_whole(text("f [ x ]")) and not is_whole(text("x ]")) and not is_whole(text("x y"))
