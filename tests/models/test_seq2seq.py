from itertools import product

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, pipeline

import syntax_models as sm

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the vocabulary")

KINDS = {
    "lstm": (sm.LSTMSeq2SeqConfig, sm.LSTMSeq2SeqForConditionalGeneration),
    "transformer": (sm.TransformerSeq2SeqConfig, sm.TransformerSeq2SeqForConditionalGeneration),
}
every_model = pytest.mark.parametrize(("kind", "copy"), list(product(KINDS, [False, True])))


def build(kind, copy, sources=("a b c",), targets=("a X",), separator=None, **settings):
    tokenizer = sm.Seq2SeqTokenizer.from_texts(
        sources, targets, copy=copy, emphasis_separator=separator
    )
    config_class, model_class = KINDS[kind]
    sizes = {"source_vocab_size": len(tokenizer), "target_vocab_size": tokenizer.target_vocab_size}
    settings = {"hidden_size": 16, "layers": 2, "marked_words": bool(separator)} | settings
    torch.manual_seed(0)
    model = model_class(config_class(copy=copy, **sizes, **settings))
    return pipeline("transduction", model=model, tokenizer=tokenizer)


@every_model
@pytest.mark.parametrize("rank_by", ["total", "per_word"])
def test_a_wide_beam_equals_enumeration(kind, copy, rank_by):
    pipe = build(kind, copy)
    sources = ["zorp a zorp", "a", "c b a b"]
    found = pipe(sources, num_beams=130, num_return_sequences=6, max_length=3, rank_by=rank_by)
    for source, results in zip(sources, found, strict=True):
        words = {"a", "X", "<unk>", *(source.split() if copy else ())}
        targets = [" ".join(t) for size in (1, 2, 3) for t in product(sorted(words), repeat=size)]
        scores = dict(zip(targets, pipe.score(source, targets, batch_size=200), strict=True))
        targets.sort(key=lambda t: -scores[t] / (len(t.split()) if rank_by == "per_word" else 1))
        assert [result["generated_text"] for result in results] == targets[:6]
        expected = [scores[target] for target in targets[:6]]
        assert [result["score"] for result in results] == pytest.approx(expected, abs=1e-4)


@every_model
def test_each_next_word_has_a_distribution(kind, copy):
    pipe = build(kind, copy)
    batch = pipe.tokenizer(["zorp a zorp", "b"], padding=True, return_tensors="pt")
    memory, _ = pipe.model._read(batch["input_ids"], None, batch.get("copy_ids"), None)
    totals = pipe.model.output.next_word(torch.randn(2, 1, 16), memory).exp().sum(1)
    assert totals.tolist() == pytest.approx([1, 1], abs=1e-5)


@every_model
def test_the_batch_the_padding_side_and_saving_change_nothing(kind, copy, tmp_path):
    pipe = build(kind, copy, dropout=0.5)
    sources, targets = ["a b", "c zorp a b a", "", "b"], ["X", "a zorp X X", "X", ""]
    alone = pipe.score(sources, targets, batch_size=1)
    outputs = [
        [r["generated_text"] for r in rs] for rs in pipe(sources, batch_size=1, max_length=4)
    ]
    assert alone[2:] == [-torch.inf] * 2
    assert outputs[2] == []
    pipe.save_pretrained(tmp_path)
    pipe.model = AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    for pipe.tokenizer.padding_side in "right", "left":
        assert pipe.score(sources, targets) == pytest.approx(alone, abs=1e-4)
        assert [[r["generated_text"] for r in rs] for rs in pipe(sources, max_length=4)] == outputs
    batch = pipe.tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    pipe.model.train()(**batch).loss.backward()
    assert all(p.grad.isfinite().all() for p in pipe.model.parameters() if p.requires_grad)


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_to_copy_an_unseen_marked_word(kind):
    names = [f"w{number}" for number in range(3)]
    rows = [(f"{' '.join(names)} ; {name}", f"see {name}") for name in names]
    pipe = build(kind, True, ["see ;"], ["see"], separator=";", layers=1, label_smoothing=0.01)
    sources, targets = zip(*rows, strict=True)
    batch = pipe.tokenizer(sources, text_target=targets, return_tensors="pt")
    optimizer = torch.optim.Adam(pipe.model.parameters(), lr=0.02)
    for _ in range(40):
        optimizer.zero_grad()
        pipe.model.train()(**batch).loss.backward()
        optimizer.step()
    pipe.model.eval()
    found = pipe(["zorp dax wug ; dax", "zorp dax wug ; wug"])
    assert [results[0]["generated_text"] for results in found] == ["see dax", "see wug"]


def test_limits_are_named():
    pipe = build("transformer", False, max_source_length=2, max_target_length=3)
    assert len(pipe("a b", num_return_sequences=100)) == 3 + 9 + 27
    with pytest.raises(sm.InputError, match=r"row 1 .* 3 words.*max_source_length"):
        pipe.model.generate(torch.tensor([[4, 4, 4]]))
    with pytest.raises(sm.InputError, match="no trees to align"):
        pipe.align("a")
