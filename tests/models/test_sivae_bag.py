import math
from collections import Counter
from itertools import combinations

import pytest
import torch
from safetensors.torch import load_file

from syntax_models import InputError, SIVAEConfig, SIVAEForConditionalGeneration
from syntax_models.models.sivae.bag import add_noise
from syntax_models.models.sivae.bag import search as bag_search
from syntax_models.models.sivae.bag.lexicon import (
    CONTENT,
    FUNCTION,
    KEPT,
    _closed_tags,
    contractions,
    verb_stems,
)
from syntax_models.models.sivae.bag.reader import slot_labels, template_fit, word_slots
from syntax_models.models.sivae.trees import CLOSE_ID
from tests.bag_paraphraser import FRONTED, PLAIN, untrained
from tests.sentence_models import tiny


@pytest.fixture(scope="module")
def parts():
    return untrained(shortlist_size=None)


def encode(tokenizer, texts, trees):
    return tokenizer(texts, trees=trees, padding=True, return_tensors="pt")


def cuts(length, slots):
    """The size of each slot, for every way to cut."""
    for inner in combinations(range(1, length), slots - 1):
        yield [end - start for start, end in zip((0, *inner), (*inner, length), strict=True)]


def test_the_lexicon(parts):
    model, tokenizer, _ = parts
    lexicon, ids = model.sentence_decoder.lexicon, tokenizer("Tom n't did called call zz")
    ids = torch.tensor(ids["input_ids"])
    assert lexicon.classes(ids).tolist() == [KEPT, KEPT, FUNCTION, CONTENT, CONTENT, KEPT]
    assert lexicon.other_forms(ids)[:, 0].tolist() == [0, 0, 0, ids[4], ids[3], 0]


def test_closed_tags_are_those_with_few_new_words():
    counts = {"the": Counter(DT=50), "dog": Counter(NN=9), "gnu": Counter(NN=1)}
    assert _closed_tags(counts) == {"DT"}


def test_word_families():
    forms = {"stop": "stopped", "nod": "nodded", "bake": "baked", "like": "liked", "sing": "sang"}
    verbs = {base: Counter(VB=5) for base in [*forms, "sit"]}
    verbs |= {past: Counter(VBD=5) for past in forms.values()}
    stems = verb_stems(verbs, "VB", "sing/sang/sung go/went")
    assert stems == {past: base for base, past in forms.items()}
    tags = {"all": "DT", "will": "MD", "'ll": "MD", ",": ",", ".": ".", "?": "."}
    assert contractions(tags) == {"'ll": "will", "?": "."}


def test_noise_never_touches_a_kept_word(parts):
    model, _, batch = parts
    lexicon, words = model.sentence_decoder.lexicon, batch["input_ids"]
    torch.manual_seed(0)
    noised = add_noise(words, lexicon, lexicon.size, 0.5)

    def bags(ids, kind):
        return [sorted(row[(lexicon.classes(row) == kind) & (row > 0)].tolist()) for row in ids]

    assert bags(noised, KEPT) == bags(words, KEPT)
    assert bags(noised, FUNCTION) != bags(words, FUNCTION)
    assert bags(noised, CONTENT) != bags(words, CONTENT)


def test_slots(parts):
    trees = ["(S (NP (NN) (NN)) (,) (VP (VB) (NP (NN))))", "(NN)"]
    batch = encode(parts[1], ["a b , c d", "a"], trees)
    words, trees = batch["input_ids"], batch["tree_ids"]
    assert word_slots(trees, words).tolist() == [[1, 1, 2, 3, 3], [1, 0, 0, 0, 0]]
    assert [parts[1].decode_tree(row) for row in slot_labels(trees)] == ["(NP (, (VP", "(NN"]


def test_fit_sums_over_every_cut(parts):
    batch = encode(parts[1], ["Tom called Ann today , Joe .", "Sue did call ."], [FRONTED, PLAIN])
    words, trees = batch["input_ids"], batch["tree_ids"]
    marks = parts[0].sentence_decoder.read(words).marks.detach()
    for row, fit in enumerate(template_fit(marks, words, trees)):
        labels, total = [label for label in slot_labels(trees)[row] if label], 0
        for sizes in cuts(int((words[row] > 0).sum()), len(labels)):
            path = [
                x for a, n in zip(labels, sizes, strict=True) for x in [a, *[CLOSE_ID] * (n - 1)]
            ]
            total += math.exp(sum(marks[row, i, x] for i, x in enumerate([*path, trees[row, 0]])))
        assert fit == pytest.approx(math.log(total), abs=1e-3)


@pytest.mark.parametrize("weights", [(3, 0), (2, 1)])
def test_search_scores_are_the_decoders_less_the_costs(parts, weights):
    model, tokenizer, _ = parts
    source, (meaning, order) = "Tom called Ann", weights
    found = model.generate(
        **encode(tokenizer, [source], "(S (NP) (VP))"),
        **{"meaning_weight": meaning, "order_weight": order, "max_length": 5},
        **{"num_beams": 200, "num_return_sequences": 3, "return_dict_in_generate": True},
    )
    lexicon, given = model.sentence_decoder.lexicon, tokenizer(source)["input_ids"]

    def worth(word):
        return math.log(word, lexicon.size) ** 2 if lexicon.table[word, 1] == FUNCTION else 1

    for ids, score in zip(found.sequences, found.sequences_scores, strict=True):
        ids, left = ids[ids > 0], {int(lexicon.table[word, 2]): word for word in given}
        pairs, stems = set(zip(left, list(left)[1:], strict=False)), lexicon.stems(ids).tolist()
        lost, parted = sum(map(worth, given)), len(pairs)
        for word, stem, before in zip(ids.tolist(), stems, [None, *stems], strict=False):
            if stem in left:
                lost -= worth(word) * (1 if left.pop(stem) == word else bag_search.OTHER_FORM_WORTH)
                parted -= (before, stem) in pairs
            else:
                lost += bag_search.ADDED_WORTH[int(lexicon.table[word, 1])] * worth(word)
        trees = [f"(S (NP {'(NN)' * a}) (VP {'(NN)' * b}))" for a, b in cuts(len(ids), 2)]
        batch = encode(tokenizer, [source] * len(trees), trees)
        noise = torch.zeros(len(trees), 1, model.noise_size)
        scored = model.infer(**batch, labels=ids.expand(len(trees), -1), noise=noise)
        best = scored.log_likelihoods["sentence"].max().item()
        assert score == pytest.approx((best - meaning * lost - order * parted) / 4, abs=1e-4)


@pytest.mark.parametrize("search", [{"num_beams": 6}, {"do_sample": True}])
def test_even_an_untrained_model_keeps_names_and_negation(parts, search):
    model, tokenizer, _ = parts
    texts = ["Zorp did n't call Tom , Tom", "did Blax help 42 ?"]
    settings = {"num_return_sequences": 3, "meaning_weight": 3, **search}
    together = model.generate(**encode(tokenizer, texts, PLAIN), **settings)
    outputs = tokenizer.batch_decode(together, skip_special_tokens=True, sources=texts)
    free = {"did", "call", "called", "help", "helped", "visit", "visited", "today", "yesterday"}
    kept = [sorted(w for w in output.split() if w not in {*free, *",.?"}) for output in outputs]
    assert kept == [["n't", "tom", "tom", "zorp"]] * 3 + [["42", "blax"]] * 3
    alone = model.generate(**encode(tokenizer, texts[1:], PLAIN), **settings)
    assert tokenizer.batch_decode(alone, True, sources=texts[1:]) == outputs[3:]


def test_16_bit_storage(parts, tmp_path):
    model, _, batch = parts
    model.save_pretrained(tmp_path)
    assert {v.dtype for v in load_file(tmp_path / "model.safetensors").values()} == {torch.float16}
    loaded = SIVAEForConditionalGeneration.from_pretrained(tmp_path)
    assert loaded.dtype == model.dtype == torch.float32
    assert torch.equal(
        loaded.sentence_decoder.lexicon.others, model.sentence_decoder.lexicon.others
    )
    assert loaded(**batch).loss.item() == pytest.approx(model(**batch).loss.item(), rel=1e-3)


def test_mistakes(parts):
    model, tokenizer, _ = parts
    with pytest.raises(InputError, match="full tree"):
        model(**encode(tokenizer, ["Tom called Ann ."], PLAIN))
    with pytest.raises(InputError, match="bag needs prior"):
        SIVAEConfig(bag=True)
    with pytest.raises(InputError, match="needs the lexicon"):
        SIVAEForConditionalGeneration(SIVAEConfig(**model.config.to_dict() | {"lexicon": "1,2"}))
    paper, _, batch = tiny("template")
    with pytest.raises(InputError, match="need a model with a bag"):
        paper.generate(**batch, order_weight=1)


def test_a_batch_of_no_rows_generates_none(parts):
    model, tokenizer, _ = parts
    batch = {name: ids[:0] for name, ids in encode(tokenizer, ["Tom called"], PLAIN).items()}
    found = model.generate(**batch, return_dict_in_generate=True)
    assert (len(found.sequences), len(found.sequences_scores)) == (0, 0)
