import warnings

import pytest
from transformers import pipeline

from syntax_models import InputError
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
