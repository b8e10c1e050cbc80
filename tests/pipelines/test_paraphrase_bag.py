import gzip
import warnings
from unittest.mock import patch

import pytest
from transformers import pipeline

from syntax_models import InputError
from syntax_models.data.english import tokenize
from syntax_models.pipelines.paraphrase import base, paraphraser_for
from tests.bag_paraphraser import FRONTED, PLAIN, QUESTION, bag_paraphraser
from tests.toy_paraphraser import toy_paraphraser

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("bag")
    for part in bag_paraphraser():
        part.save_pretrained(path)
    return path


@pytest.fixture(scope="module")
def para(folder):
    return pipeline("paraphrase", model=str(folder))


def texts(results):
    return [result["generated_text"] for result in results]


@pytest.mark.parametrize(
    ("source", "template", "expected"),
    [
        ("Tom called Mary today.", FRONTED, "Today, Tom called Mary."),
        ("Mary called Tom today.", FRONTED, "Today, Mary called Tom."),
        ("Today, Zorp didn't help McBlax.", PLAIN, "Zorp didn't help McBlax today."),
        ("Ann visited Joe yesterday.", QUESTION, "Did Ann visit Joe yesterday?"),
        ("Tom called Mary today.", "Yesterday, Sue helped Bob.", "Today, Tom called Mary."),
    ],
)
def test_rewrites(para, source, template, expected):
    assert texts(para(source, template)) == [expected]


def test_auto_picks_another_template_and_keeps_a_statement_one(para):
    source = "Tom called Mary today."
    results = para(source, "auto", num_return_sequences=3)
    assert results[0]["generated_text"] == "Today, Tom called Mary."
    assert {result["template"] for result in results} == {FRONTED}
    assert para(source) == results[:1]


def test_a_template_that_does_not_suit_is_refused(para, cli, folder):
    source, flags = "Tom Mary Ann Sue Joe.", ["--template", FRONTED, "--min-score"]
    suited = para("Tom called Mary today.", FRONTED)[0]["score"]
    least = (suited + para(source, FRONTED, min_score=-99)[0]["score"]) / 2
    with pytest.warns(UserWarning, match=r"input 2: no result, as the template .* not suit 'Tom"):
        found = para(["Tom called Mary today.", source], FRONTED, min_score=least)
    assert list(map(len, found)) == [1, 0]
    with warnings.catch_warnings(action="always"):
        status, out, err = cli("paraphrase", folder, source, *flags, least)
    assert (status, out) == (0, "\n") and "does not suit" in err


def test_a_low_score_or_an_unchanged_sentence_is_doubtful(para):
    source = "Tom called Mary today."
    [good] = para(source, FRONTED, good_score=-5)
    with pytest.warns(UserWarning, match="may not suit .* scores only"):
        [low] = para(source, FRONTED, good_score=good["score"] + 0.1)
    with pytest.warns(UserWarning, match="is the sentence unchanged"):
        [same] = para(source, PLAIN, good_score=-5)
    assert [result["doubtful"] for result in (good, low, same)] == [False, True, True]


def test_a_name_that_is_also_a_word_keeps_its_form(para):
    [result] = para("Ann visited Called yesterday.", QUESTION)
    assert result["generated_text"] == "Did Ann visit Called yesterday?"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Ann visited São Paulo yesterday.", "Did Ann visit São Paulo yesterday?"),
        ("Ann visited Joe (the Sue) yesterday.", "Did Ann visit Joe (the Sue) yesterday?"),
        ('Ann visited "Joe, today" yesterday.', 'Did Ann visit "Joe, today" yesterday?'),
        ("Ann visited 20 000 yesterday.", "Did Ann visit 20 000 yesterday?"),
        ("Ann visited VISIT yesterday.", "Did Ann visit VISIT yesterday?"),
    ],
)
def test_a_phrase_is_kept_whole(para, source, expected):
    assert texts(para(source, QUESTION)) == [expected]


def test_a_sentence_with_no_final_mark_is_given_its_own(para):
    assert texts(para("Tom called Mary today")) == ["Today, Tom called Mary."]
    asked = para("Tom called Mary today.", "Did Ann visit Joe yesterday")
    assert [result["template"] for result in asked] == [QUESTION]


@pytest.mark.filterwarnings("ignore:.*no result")
def test_two_sentences_get_a_warning(para):
    with pytest.warns(UserWarning, match="input 1: give one sentence at a time"):
        para("Tom called. Mary helped Ann.", FRONTED)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Today, Tom called "Mary".', None),
        ('Tom called "Mary today.', "is the sentence unchanged"),
        ('Today, Tom called "Mary.', "has lost or moved a quote or a bracket"),
        ('Today, Tom helped "Mary".', "has lost or added a content word"),
    ],
)
def test_flaws(para, text, expected):
    paraphraser = paraphraser_for(para.model, para.tokenizer)
    source = paraphraser.read_sentence('Tom called "Mary" today.', "input 1", ())
    assert paraphraser.flaw(source, tokenize(text)) == expected


def test_a_source_and_each_output_are_analysed_once(para):
    paraphraser = paraphraser_for(para.model, para.tokenizer)
    requests = paraphraser.requests("Tom called Mary today.", [FRONTED, QUESTION], "input 1")
    with (
        patch.object(base, "tokenize", wraps=tokenize) as tokenized,
        patch.object(para.model, "look_up", wraps=para.model.look_up) as looked_up,
    ):
        [results] = paraphraser.paraphrase([requests], 8, {"good_score": 99})
    assert [result["doubtful"] for result in results] == [True, True]
    assert tokenized.call_count == looked_up.call_count == 2


def test_the_other_task_refuses_the_model(folder):
    with pytest.raises(InputError, match="is not trained on pairs"):
        pipeline("transduction", model=str(folder))


@pytest.mark.parametrize("name", ["old.txt", "old.txt.gz"])
def test_an_old_output_outlives_a_mistake(cli, folder, tmp_path, name):
    path = tmp_path / name
    path.write_text("precious")
    command = "paraphrase", folder, "Tom called Mary today.", "--output", path
    assert cli(*command, "--temperature", 0).status == 2
    assert path.read_text() == "precious" and list(tmp_path.iterdir()) == [path]
    assert cli(*command).status == 0
    written = gzip.decompress(path.read_bytes()) if name.endswith("gz") else path.read_bytes()
    assert written == b"Today, Tom called Mary.\n"


@pytest.mark.parametrize("flags", [["--by", "x"], ["--max-words", 1], ["--extra-metrics"]])
def test_evaluate_ignores_no_flag(cli, folder, tmp_path, flags):
    path = tmp_path / "rows.tsv"
    path.write_text(f"source\treference\ttemplate\nTom left.\tTom went.\t{PLAIN}\n")
    status, _, err = cli("evaluate", folder, "--data", path, *flags)
    assert status == 2 and f"{flags[0]} has no effect on paraphrase rows" in err


def test_sampling_takes_the_place_of_the_saved_beam(para):
    source = "Tom called Mary today."
    assert texts(para(source, FRONTED, do_sample=True, temperature=0.1)) == texts(
        para(source, FRONTED)
    )
    with pytest.raises(InputError, match="choose one"):
        para(source, FRONTED, do_sample=True, num_beams=2)


@pytest.mark.parametrize("text", ["S NP VP .", "S (NP) (VP)", "atuo", ""])
def test_a_slip_is_not_an_example(para, text):
    with pytest.raises(InputError, match="Nearest known templates"):
        para("Tom called Mary.", text)


def test_the_papers_model_takes_no_example():
    model, tokenizer = toy_paraphraser()
    for text in "auto", "Today, we left.":
        with pytest.raises(InputError, match="Only a model with a bag"):
            pipeline("paraphrase", model=model, tokenizer=tokenizer)("Tom left.", text)


def test_interpolation_and_samples(para):
    ends = "Zorp called Mary today.", "Did Ann visit Blax yesterday?"
    path = texts(para.interpolate(*ends, steps=3))
    assert (path[0], path[-1]) == ends and path[1] not in ends
    assert all(texts(para.sample(3)))


def test_samples_are_drawn_unless_a_search_is_asked_for(para):
    drawn = para.sample(8)
    assert drawn == para.sample(8, do_sample=True)
    assert len(set(texts(drawn))) > len(set(texts(para.sample(8, num_beams=4))))
