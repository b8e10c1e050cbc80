"""Which source words have a translation of their own, and pairs with slots in their place."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from syntax_models.models.qcfg.induced.rules import (
    COPY,
    SLOTS,
    UNKNOWN,
    Example,
    Rule,
    is_slot,
)

# A word's translation is in this share of its pairs, and this share of a translation's uses are
# accounted for by its words. Neither is 1, so that a few faulty pairs do no harm.
IMPLIED, EXPLAINED = 0.95, 0.9
# A word that is used this often, and only in places that take few words, is part of a construction.
LONE_USES = 10


def learn_lexicon(
    examples: Sequence[Example], size: int, known: Mapping[str, str], closed: int = 1
) -> dict[str, str]:
    """Each word takes the rarest target words that always come with it; see `template`.

    Commoner words choose first, and what they explain is not counted again. So a word that is seen
    once still finds its translation. Target ids from `size` on are copies. A word is left out if
    its places take at most `closed` words, counting itself.
    """

    def comes_with(phrase: str, rows: list[int]) -> bool:
        return sum(phrase in examples[row].target for row in rows) >= IMPLIED * len(rows)

    first_copy, rows = chr(SLOTS + size), defaultdict(list)
    left = [{word for word in each.target if word < first_copy} for each in examples]
    totals = Counter(word for own in left for word in own)
    for row, example in enumerate(examples):
        copied = {rule.source for _, rule in word_rules(example, size, {})}
        for word in dict.fromkeys(example.source):
            if word not in copied:
                rows[word].append(row)
    lexicon, unexplained = dict(known), totals.copy()
    for word in sorted(rows, key=lambda word: (word not in known, -len(rows[word]))):
        own = rows[word]
        if word not in known:
            together = Counter(each for row in own for each in left[row])
            rarity = {
                each: unexplained[each] / count
                for each, count in together.items()
                if 2 * count > len(own)
                and totals[each] < EXPLAINED * len(examples)
                and comes_with(each, own)
            }
            if not rarity or word == UNKNOWN:
                continue
            best = {each for each in rarity if rarity[each] == min(rarity.values())}
            phrase = "".join(dict.fromkeys(w for w in examples[own[0]].target if w in best))
            if not phrase or not comes_with(phrase, own):
                continue
            lexicon[word] = phrase
        for row in own:
            unexplained.subtract(left[row].intersection(lexicon[word]))
            left[row].difference_update(lexicon[word])
    lexicon = {
        word: phrase
        for word, phrase in lexicon.items()
        if word in known or all(unexplained[w] <= (1 - EXPLAINED) * totals[w] for w in phrase)
    }
    fixed = _seldom_exchanged(examples, size, lexicon, closed) - known.keys()
    return {word: phrase for word, phrase in lexicon.items() if word not in fixed}


def template(
    example: Example, size: int, lexicon: Mapping[str, str]
) -> tuple[Rule, list[Rule]] | None:
    """The pair with a slot for each word that is copied or translated, and those words' rules.

    None if that is in doubt, as when two words have the same translation.
    """
    pattern, target = list(example.source), example.target
    words: list[Rule] = []
    for place, rule in word_rules(example, size, lexicon):
        phrase = example.copies[place] if rule.target == COPY else rule.target
        if phrase not in target or len(words) == SLOTS - 1:
            return None
        pattern[place], target = chr(len(words)), target.replace(phrase, chr(len(words)))
        words.append(rule)
    source = "".join(pattern)
    return None if UNKNOWN in source + target else (Rule(source, target), words)


def word_rules(
    example: Example, size: int, lexicon: Mapping[str, str]
) -> Iterator[tuple[int, Rule]]:
    """Each source word that is copied or translated in this pair: its place and its rule."""
    first_copy = chr(SLOTS + size)
    for place, (word, copy) in enumerate(zip(example.source, example.copies, strict=True)):
        if copy >= first_copy and copy in example.target:
            yield place, Rule(word, COPY)
        elif word in lexicon and lexicon[word] in example.target:
            yield place, Rule(word, COPY if lexicon[word] == copy else lexicon[word])


def _seldom_exchanged(
    examples: Sequence[Example], size: int, lexicon: dict[str, str], closed: int
) -> set[str]:
    places: dict[tuple[Rule, int], Counter[str]] = defaultdict(Counter)
    for example in examples:
        if found := template(example, size, lexicon):
            for place, (symbol, word) in enumerate(
                zip(found[0].source, example.source, strict=True)
            ):
                if is_slot(symbol):
                    places[found[0], place][word] += 1
    closed = min(closed, max([2, *map(len, places.values())]) - 1)  # The largest class stays open.
    alone = Counter(
        word for own in places.values() if len(own) <= closed for word in own.elements()
    )
    exchanged = {word for words in places.values() if len(words) > closed for word in words}
    return {word for word, count in alone.items() if count >= LONE_USES} - exchanged
