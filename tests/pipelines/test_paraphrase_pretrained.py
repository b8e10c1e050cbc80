"""The paraphraser on a pretrained model: a tiny local T5, taught to move one word."""

import itertools
import json
import math
import random
import warnings
from types import SimpleNamespace

import pytest
import torch
from safetensors import safe_open
from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer, pipeline

from syntax_models import InputError, SIVAETokenizer, train
from syntax_models.data.english.flaws import UNCHANGED
from syntax_models.data.paraphrases import read_paraphrases
from syntax_models.evaluation.paraphrases import generate_paraphrases
from syntax_models.models.common.sentences.generation import Search, SentenceGenerationSettings
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD
from syntax_models.pipelines.paraphrase import paraphraser_for, pretrained
from syntax_models.pipelines.paraphrase.base import Output
from syntax_models.training.step import mixed_precision
from syntax_models.training.tasks import rewrite_rows

NAMES, VERBS, TIMES = ["Tom", "Ann", "X1"], ["left", "slept"], ["today", "yesterday"]
PLAIN = "(S (NP) (VP) (.))"


def local_t5(folder):
    words = [*NAMES, *VERBS, *TIMES, "Today", "Yesterday", "tom", "ann", "x1", "came"]
    pieces = ["<pad>", "</s>", "<unk>", "▁", ".", ",", *(f"▁{word}" for word in words)]
    T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(folder)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 4}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = T5Config(vocab_size=len(pieces), decoder_start_token_id=0, **sizes)
        model = T5ForConditionalGeneration(config)
    # Adapters cannot change how sure it can be, or how well it tells places apart.
    model.decoder.final_layer_norm.weight.data *= 3
    for part in model.encoder, model.decoder:
        part.block[0].layer[0].SelfAttention.relative_attention_bias.weight.data *= 15
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    trees = [
        f"(ROOT (S (NP (NNP {name})) (VP (VBD {verb}) {time and f'(NP (NN {time}))'}) (. .)))\n"
        for name, verb, time in itertools.product(NAMES, VERBS, [*TIMES, ""])
    ]
    (folder / "a.trees").write_text("".join(trees * 8), encoding="utf-8")
    (folder / "b.trees").write_text("".join(trees[:3]), encoding="utf-8")
    settings = {"data.train_file": str(folder / "a.trees"), "max_steps": 600, "epochs": None}
    settings |= {"data.validation_file": str(folder / "b.trees"), "learning_rate": 0.006}
    settings |= {"model.pretrained_model": local_t5(folder / "base"), "model.adapter_rank": 16}
    settings |= {"warmup_steps": 10, "model.encoder_size": 8, "model.tree_hidden_size": 8}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rewrite_rows, "ONLY_READ", 1.0)
        patch.setattr(rewrite_rows, "BY_TEMPLATE", 0.25)
        patch.setattr(rewrite_rows, "BARE_SHARES", (0.3, 0.3))
        train("sivae/t5-paraphrase", folder / "run", settings=settings)
    return folder / "run"


@pytest.fixture(scope="module")
def para(run):
    return pipeline("paraphrase", model=str(run))


def texts(results):
    return [each["generated_text"] for each in results]


@pytest.mark.parametrize("template", [None, "auto", "fronted", "Make it FRONTED."])
def test_it_rewrites_by_name_or_unasked(para, template):
    (found,) = para("Ann slept today.", template, num_return_sequences=1 + 2 * (template is None))
    assert (found["generated_text"], found["template"]) == ("Today, Ann slept.", "fronted")
    assert found["doubtful"] is False


def test_what_does_not_apply_is_declined_unless_that_is_turned_off(para):
    for text, name in ("Tom left.", "fronted"), ("Tom left today.", "passive"), ("Tom left.", None):
        with pytest.warns(UserWarning, match="could not be safely rewritten"):
            assert para(text, name) == []
        with pytest.warns(UserWarning, match="may not suit"):
            assert [each["doubtful"] for each in para(text, name, decline=False)] == [True]


def test_a_paragraph_keeps_its_spans_its_numbers_and_its_style(para):
    text = "1. {who} left today. Tom slept.\n2. Mr Big slept yesterday.\nann left today"
    assert texts(para(text, keep="Mr Big")) == [
        "1. Today, {who} left. Tom slept.\n2. Yesterday, Mr Big slept.\ntoday, ann left"
    ]


def test_brackets_and_examples_work_too(para):
    for template in PLAIN, "Tom left.":
        assert texts(para("Today, Ann left.", template)) == ["Ann left today."]


def test_brackets_get_the_commonest_pieces_and_the_source_s_but_no_others(para, monkeypatch):
    monkeypatch.setattr(pretrained, "COMMON_PIECES", 5)
    stock = paraphraser_for(para.model, para.tokenizer)._stock("Ann left.", PLAIN).tolist()
    own, other = (set(para.tokenizer(text).input_ids) for text in ("Ann left.", "Tom"))
    common = set(range(FIRST_WORD, FIRST_WORD + 5))
    assert own | common <= set(stock) and other - set(stock)


def test_samples_for_brackets_are_distinct_and_the_same_in_any_batch(para):
    sampling = {"do_sample": True, "temperature": 3.0, "num_return_sequences": 3, "decline": False}
    with warnings.catch_warnings(action="ignore"):
        alone = texts(para("Today, Ann left.", PLAIN, **sampling))
        _, beside = para(["Tom slept yesterday.", "Today, Ann left."], PLAIN, **sampling)
    assert len(set(alone)) == 3 and alone[0] == "Ann left today." and texts(beside) == alone


def test_outputs_for_brackets_are_ranked_by_their_fit_and_the_words_that_they_keep(
    para, monkeypatch
):
    outputs = ["Today, Ann left.", "Ann left.", "Ann left today.", "Ann left today."]
    paraphraser, plain = (
        paraphraser_for(para.model, para.tokenizer),
        [*para.tokenizer.templates].index(PLAIN),
    )
    monkeypatch.setattr(paraphraser, "_write", lambda *_: None)

    def ranked(fits, flaw, ranks, decline):
        written = [Output(o, PLAIN, -n / 2) for n, o in enumerate(outputs)]
        written[0].flaw = flaw
        attempt = pretrained._Try(outputs[0], PLAIN, 1.0, True, written)
        logits = torch.tensor(fits)[:, None] * (torch.arange(2) == plain)
        monkeypatch.setattr(para.model, "read", lambda _: SimpleNamespace(template=logits))
        paraphraser._fit([attempt], ranks, SimpleNamespace(decline=decline))
        return [each.text for each in attempt.outputs], [each.score for each in attempt.outputs]

    fit = -pretrained.FIT_WEIGHT * math.log1p(math.exp(-2))
    expected = [fit - 1, fit - 0.5 - pretrained.LOST_WEIGHT]
    found = ranked([2.0, 2, 0], None, 2, decline=True)
    assert found == (["Ann left today.", "Ann left."], pytest.approx(expected))
    found = ranked([2.0, 2, 2], UNCHANGED, 3, decline=False)
    assert found == (outputs[2::-1], pytest.approx([*expected, fit - pretrained.UNCHANGED_WEIGHT]))


def test_a_final_stop_is_a_piece_of_its_own():
    pieces = ["<pad>", "</s>", "<unk>", "▁", ".", "▁1912.", "▁1912"]
    base = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    assert base.tokenize("1912.") == ["▁1912."]
    assert SIVAETokenizer.from_pieces(base, [PLAIN], ["fronted"]).tokenize("1912.") == [
        "▁1912",
        ".",
    ]


def test_the_check_refuses_another_systems_wrong_output(para):
    check = paraphraser_for(para.model, para.tokenizer).accepts
    outputs = "Today, Ann left.", "Today, Tom left.", "Left, Ann today."
    assert [check("Ann left today.", output) for output in outputs] == [True, False, False]


@pytest.mark.parametrize("beams", [1, 4])
def test_decoding_scores_are_the_models_own_in_any_batch(para, beams):
    model, tokenizer = para.model, para.tokenizer
    sources, trees = ["Ann left today.", "Tom", "Yesterday, X1 slept."], ["(fronted)", PLAIN, PLAIN]
    batch = tokenizer(sources, trees=trees, padding=True, return_tensors="pt")
    found = model.generate(**batch, num_beams=beams, max_length=8, return_dict_in_generate=True)
    for source, tree, ids, score in zip(sources, trees, *found.to_tuple()[:2], strict=True):
        alone = tokenizer([source], trees=tree, return_tensors="pt")
        assert float(model(**alone, labels=ids[None]).log_likelihood) == pytest.approx(
            float(score), abs=1e-3
        )


@pytest.mark.parametrize("openings", [1, 2])
def test_a_search_within_a_stock_finds_the_best_of_all_that_it_can_spell(para, openings):
    model, tokenizer = para.model, para.tokenizer
    sources, stocks = ["Ann left today.", "Tom slept."], ["Today Tom left .", "Tom Tom slept"]
    batch = tokenizer(sources, trees=["(fronted)"] * 2, padding=True, return_tensors="pt")
    stock = tokenizer(stocks, padding=True, return_tensors="pt").input_ids
    settings = model.resolve_generation(None, {"num_beams": 200})
    found = model.rewrite(batch.input_ids, batch.tree_ids, stock, settings, 3 * openings, openings)
    for row, source in enumerate(sources):
        pieces = tokenizer(stocks[row]).input_ids
        every = {own for n in range(len(pieces)) for own in itertools.permutations(pieces, n + 1)}
        alone = tokenizer([source], trees="(fronted)", return_tensors="pt")
        scores = {
            own: float(model(**alone, labels=torch.tensor([own])).log_likelihood) for own in every
        }
        firsts = found.sequences[:, 0].view(2, openings, 3)[row, :, 0].tolist()
        assert len(set(firsts)) == openings
        for first, given in zip(firsts, found.sequences_scores.view(2, -1, 3)[row], strict=True):
            among = [score for own, score in scores.items() if openings == 1 or own[0] == first]
            assert given.tolist() == pytest.approx(sorted(among, reverse=True)[:3], abs=1e-3)


def test_the_openings_are_the_likeliest_first_tokens_that_an_output_may_have():
    scores = torch.randn(3, 12, generator=torch.Generator().manual_seed(0)).log_softmax(1)
    search = Search(SentenceGenerationSettings(max_length=1), None, ranks=4, openings=4)
    ids, _ = search.run(lambda _, state: (scores[state[0]], state), (torch.arange(3),))
    usable = [token for token in range(12) if token not in (PAD, BOS, EOS)]
    best = [sorted(usable, key=lambda token: -row[token])[:4] for row in scores]
    assert ids.view(3, 4).tolist() == best


def test_a_stocks_softmax_does_not_depend_on_the_batch(para, monkeypatch):
    monkeypatch.setattr("syntax_models.models.sivae.pretrained.COMMON_PIECES", 6)
    sources = ["Ann left today.", "Tom slept yesterday."]
    together = [found[0] for found in para(sources)]
    assert texts(together) == ["Today, Ann left.", "Yesterday, Tom slept."]
    for source, found in zip(sources, together, strict=True):
        assert para(source)[0]["score"] == pytest.approx(found["score"], abs=1e-4)


def test_autocast_scores_alike_and_leaves_full_precision_as_it_was(para):
    batch = para.tokenizer(
        ["Ann left today."], trees=["(fronted)"], text_target=["Ann slept."], return_tensors="pt"
    )
    full = para.model(**batch).log_likelihood
    with mixed_precision(full.device):
        narrow = para.model(**batch).log_likelihood
    assert narrow != full and narrow.item() == pytest.approx(full.item(), rel=0.05)
    assert para.model(**batch).log_likelihood == full


def test_only_the_adapters_are_saved(run, para):
    with safe_open(run / "model.safetensors", "pt") as file:
        assert not any("shared" in key or "block" in key for key in file.keys())  # noqa: SIM118
    assert all(
        not each.requires_grad for each in para.model.pretrained.adapters.base().parameters()
    )
    assert 1 < json.loads((run / "results.json").read_text())["validation"]["perplexity"] < 1.2


def test_the_command_keeps_each_rows_span_and_lists_the_names(cli, run, tmp_path):
    path = tmp_path / "in.tsv"
    path.write_text("source\tslot\tsyntax\nMr Big left today.\tMr Big\tfronted\n", encoding="utf-8")
    flags = "--input", path, "--keep-column", "slot", "--template-column", "syntax"
    assert cli("paraphrase", run, *flags).out == "Today, Mr Big left.\n"
    path.write_text("source\tslot\tsyntax\nTom left.\tAnn\tfronted\n", encoding="utf-8")
    assert "in.tsv:2: the span to keep, 'Ann', is not in" in cli("paraphrase", run, *flags).err
    assert "passive  The dog chased the cat. → The cat was" in cli("templates", run).out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda para: para("Tom left.", "pasive"), "no syntax is named 'pasive'. Nearest: passive"),
        (lambda para: para("Tom left.", keep="("), "is not a regular expression"),
        (lambda para: para("Tom " * 200), "input 1: a sentence has 200 pieces"),
        (lambda para: para("Tom. " * 5000), "25,000 characters, over the limit"),
        (lambda para: para.sample(1), "cannot sample"),
        (lambda para: para.interpolate("Tom left.", "Ann left."), "cannot interpolate"),
    ],
)
def test_what_it_cannot_do_is_one_message(para, call, message):
    with pytest.raises(InputError, match=message):
        call(para)


def test_a_users_own_pairs_adapt_it(run, tmp_path):
    rows = "".join(f"{name} left.\t{name} came.\n" for name in NAMES)
    (tmp_path / "mine.tsv").write_text("source\ttarget\n" + rows * 8, encoding="utf-8")
    settings = {"data.train_file": str(tmp_path / "mine.tsv"), "max_steps": 40, "epochs": 100}
    settings |= {"learning_rate": 0.02, "warmup_steps": 0, "data.validation_share": 0}
    with warnings.catch_warnings(action="ignore"):
        train("sivae/t5-paraphrase", tmp_path / "next", settings=settings, init_from=run)
    adapted = pipeline("paraphrase", model=str(tmp_path / "next"))
    assert texts(adapted("Ann left.", "reworded")) == ["Ann came."]


def test_a_pair_may_name_its_syntax(run, tmp_path):
    path = tmp_path / "mine.csv"
    rows = "".join(f"{name} left.,left {name}.,Fronted\n" for name in NAMES)
    path.write_text("Source,Target,Syntax\n" + rows * 8, encoding="utf-8")
    settings = {
        "data.train_file": str(path),
        "max_steps": 150,
        "epochs": 100,
        "old_weights_rate": 0.5,
    }
    settings |= {"learning_rate": 0.02, "warmup_steps": 0, "data.validation_share": 0}
    with warnings.catch_warnings(action="ignore"):
        train("sivae/t5-paraphrase", tmp_path / "next", settings=settings, init_from=run)
    adapted = pipeline("paraphrase", model=str(tmp_path / "next"))
    assert texts(adapted("Ann left.", "fronted")) == ["Left Ann."]
    path.write_text("source,target,syntax\na b,b a,pasive\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"mine\.csv:2: no syntax is named 'pasive'"):
        train("sivae/t5-paraphrase", tmp_path / "bad", settings=settings, init_from=run)


def test_labels_teach_the_checker_what_to_decline(run, tmp_path):
    path = tmp_path / "read.tsv"
    rows = "".join(
        f"{name} {verb} today.\tToday, {name} {verb}.\tfronted\t{label}\n"
        for name in NAMES
        for verb, label in (("left", "Good"), ("slept", "wrong"))
    )
    path.write_text("source\ttarget\tsyntax\tlabel\n" + rows * 8, encoding="utf-8")
    settings = {"data.train_file": str(path), "max_steps": 150, "epochs": 1000}
    settings |= {"learning_rate": 0.003, "warmup_steps": 0, "data.validation_share": 0}
    with warnings.catch_warnings(action="ignore"):
        train("sivae/t5-corrections", tmp_path / "next", settings=settings, init_from=run)
        adapted = pipeline("paraphrase", model=str(tmp_path / "next"))
        found = adapted(["Ann left today.", "Ann slept today."], decline=False)
    assert [own["doubtful"] for (own,) in found] == [False, True]
    check = paraphraser_for(adapted.model, adapted.tokenizer)
    tries = [pretrained._Try(f"Ann {verb} today.", "fronted", 1.0, False) for verb in VERBS]
    for each, verb in zip(tries, VERBS, strict=True):
        each.outputs = [Output(f"Today, Ann {verb}.", "fronted", 0.0)]
    check._judge(tries, -2.0)  # The writer's own score is left out.
    assert [each.outputs[0].doubtful for each in tries] == [False, True]


def test_a_label_says_what_is_written_read_and_compared(tmp_path, monkeypatch):
    for name, value in {"BARE_SHARES": (0, 0), "BACKWARDS": 1, "COMPARED": 0}.items():
        monkeypatch.setattr(rewrite_rows, name, value)
    path = tmp_path / "read.csv"
    lines = "a,b,passive,wrong", "a,c,passive,marked", "a,-,cleft,impossible", "d,e,cleft,good"
    path.write_text("\n".join(["source,target,syntax,label", *lines, "f,-,plain,impossible"]))
    rows = rewrite_rows.training_rows(rewrite_rows.read_rewrites(path, None), random.Random(0))
    assert [row[:4] for row in rows] == [
        ("passive: a | b", "(reworded)", "", {"reworded": 2}),
        ("a", "(passive)", "c", {"passive": 1, "cleft": 0}),
        ("c", "(active)", "a", {"active": 2}),
        ("passive: a | c", "(reworded)", "", {"reworded": 1}),
        ("d", "(cleft)", "e", {"cleft": 2}),
        ("f", "(reworded)", "", {"plain": 0}),
    ]
    for cells, message in ("cleft,bad", "one of good, marked"), (",good", "needs a syntax's name"):
        path.write_text(f"source,target,syntax,label\na b,b a,{cells}\n")
        with pytest.raises(InputError, match=rf"read\.csv:2: a label .*{message}"):
            rewrite_rows.read_rewrites(path, None)


@pytest.mark.parametrize(("count", "decline"), [(1, True), (1, False), (2, True)])
def test_the_tries_that_are_passed_over_would_change_no_result(para, monkeypatch, count, decline):
    names, draw = ["fronted", "plain", "reordered", "particle"], random.Random(0)
    sources = [f"{n} {v} {t}." for n, v, t in itertools.product(NAMES, VERBS, TIMES)]
    chances = {text: {name: (1.0, draw.uniform(0.1, 1)) for name in names} for text in sources}
    monkeypatch.setattr(
        pretrained.PretrainedParaphraser, "_chances", lambda _, own: [chances[t] for t in own]
    )
    with warnings.catch_warnings(action="ignore"):
        quick = para(sources, num_return_sequences=count, decline=decline)
        monkeypatch.setattr(pretrained, "_is_worth_trying", lambda own, at, *_: at < len(own))
        every = para(sources, num_return_sequences=count, decline=decline)
    assert any(quick) and list(map(texts, quick)) == list(map(texts, every))


@pytest.mark.filterwarnings("ignore")
def test_evaluation_gives_it_each_rows_template(para, tmp_path):
    rows = [("Today, Ann left.", "Ann left today."), ("Tom slept.", "Tom slept.")]
    lines = ["source\treference\ttemplate", *("\t".join([*row, PLAIN]) for row in rows)]
    (tmp_path / "rows.tsv").write_text("\n".join(lines), encoding="utf-8")
    found = generate_paraphrases(
        para.model, para.tokenizer, read_paraphrases(tmp_path / "rows.tsv")
    )
    assert found == ["Ann left today.", ""]


def test_validation_with_nothing_to_rewrite_has_no_perplexity(run, tmp_path):
    (tmp_path / "b.trees").write_text("(ROOT (NP (NNP Tom) (. .)))\n", encoding="utf-8")
    files = {"train_file": run.parent / "a.trees", "validation_file": tmp_path / "b.trees"}
    settings = {f"data.{key}": str(path) for key, path in files.items()}
    settings |= {"model.pretrained_model": str(run.parent / "base"), "max_steps": 1}
    results = train("sivae/t5-paraphrase", tmp_path / "run", settings=settings)
    assert results["validation"].keys() == {"examples", "misjudged_syntaxes"}


def test_what_cannot_be_learnt_is_said(run, tmp_path):
    base = {"model.pretrained_model": str(run.parent / "base"), "max_steps": 1}
    (tmp_path / "a.trees").write_text("(ROOT (NP (DET der) (N Hund) (P .)))\n", encoding="utf-8")
    with pytest.raises(InputError, match="no training sentence can be rewritten"):
        train(
            "sivae/t5-paraphrase",
            tmp_path / "a",
            settings=base | {"data.train_file": str(tmp_path / "a.trees")},
        )
    tree = "(ROOT (S (NP (NNP {})) (VP (VBD left)) (. .)))".format
    rows = f"source\ttarget\n{tree('Tom')}\t{tree('Ann')}\n{tree('Ann')}\t{tree('Zoë')}\n"
    (tmp_path / "b.tsv").write_text(rows, encoding="utf-8")
    files = {"data.train_file": str(tmp_path / "b.tsv"), "data.validation_share": 0}
    with pytest.warns(UserWarning, match="1 rewrites are not learnt.* as in '[Zz]oë left"):
        train("sivae/t5-paraphrase", tmp_path / "b", settings=base | files)
