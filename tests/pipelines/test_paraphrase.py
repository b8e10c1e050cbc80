import pytest
from transformers import pipeline

from syntax_models import InputError, SentenceTokenizer, SentenceVAE, SentenceVAEConfig
from syntax_models.pipelines.paraphrase import paraphraser_for
from syntax_models.pipelines.paraphrase.base import Output, Paraphraser
from tests.toy_paraphraser import FRONTED, PLAIN, save_toy_paraphraser


@pytest.fixture(scope="module")
def para(tmp_path_factory):
    return pipeline("paraphrase", model=str(save_toy_paraphraser(tmp_path_factory.mktemp("toy"))))


def texts(results):
    return [result["generated_text"] for result in results]


def test_raw_text_in_and_out(para):
    [result] = para("I can\u2019t see Tom today.", template=FRONTED)
    assert list(result) == ["generated_text", "template", "score"]
    assert (result["generated_text"], result["template"]) == ("Today, I can't see Tom.", FRONTED)
    assert -1 < result["score"] < 0


def test_each_output_names_its_template(para):
    results = para("Tom left today.", template=[FRONTED, PLAIN])
    assert texts(results) == ["Today, Tom left.", "Tom left today."]
    assert [result["template"] for result in results] == [FRONTED, PLAIN]


def test_a_full_tree_with_words(para):
    tree = "(ROOT (S (NP-TMP (NN Now)) (, ,) (NP (PRP we)) (VP (VBP go)) (. .)))"
    assert para("Tom left today.", template=tree) == para("Tom left today.", template=FRONTED)


def test_outputs_stay_aligned_with_inputs(para):
    inputs = ["Today, I can't see Tom.", "", "Today, Tom left."]
    expected = [["I can't see Tom today."], [], ["Tom left today."]]
    for given in inputs, tuple(inputs), iter(inputs):
        assert [texts(found) for found in para(given, PLAIN, batch_size=2)] == expected
    assert para([]) == []


@pytest.mark.parametrize("search", [{}, {"do_sample": True, "temperature": 5.0}])
def test_several_results_are_distinct_and_best_first(para, search):
    results = para("Tom left today.", PLAIN, num_return_sequences=3, max_length=8, **search)
    scores = [result["score"] for result in results]
    assert len(set(texts(results))) == len(results) == 3
    assert scores == sorted(scores, reverse=True)


def test_repeated_draws_are_given_once(para):
    found = para("Tom left today.", PLAIN, num_return_sequences=3, latent_temperature=0.001)
    assert texts(found) == ["Tom left today."]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Today , Tom left", "Tom left today."),
        ("left TODAY", "Tom left TODAY."),
        ("see `` Today", "Tom left today."),
        ("see Today", "Tom left Today."),
    ],
)
def test_capitals_follow_the_source(para, source, expected):
    generated = {
        "sequences": para.tokenizer(["tom left today ."])["input_ids"],
        "sequences_scores": [0],
    }
    paraphraser = paraphraser_for(para.model, para.tokenizer)
    [output] = paraphraser.decode(generated, range(1), source.split())
    assert output.text == expected


@pytest.mark.parametrize(
    ("template", "parts"),
    [
        ("(S (NP) (VPP) (.))", ["no label 'VPP'", "Nearest labels: VP,", f"templates: {PLAIN};"]),
        ("(s (np))", ["Nearest labels: S,"]),
        ("(S (NP) (,) (NP) (VP) (.)", ["lacks 1 ')'", f"templates: {FRONTED};"]),
        ([], ["empty"]),
        (3, ["not int"]),
    ],
)
def test_a_bad_template_names_the_nearest(para, template, parts):
    with pytest.raises(InputError) as raised:
        para("Tom left.", template=template)
    assert all(part in str(raised.value) for part in parts)


@pytest.mark.parametrize(
    ("text", "template", "warning"),
    [
        ("Tom left.", "(S (VP) (.))", "no training sentence had the template"),
        ("Tom left " * 6, PLAIN, r"input 1: 12 tokens is far longer .* longest 8"),
        ("Zorp left.", PLAIN, "(?i)zorp"),
    ],
)
def test_warnings(para, text, template, warning):
    with pytest.warns(UserWarning, match=warning):
        assert para(text, template=template)


def test_bad_sentences(para):
    with pytest.raises(InputError, match="input 2: the sentence has 100,000 words"):
        para(["Tom left.", "a " * 100_000])
    with pytest.raises(InputError, match="input 1: a sentence is a string"):
        para([None])


def test_templates_and_interpolation(para):
    assert para.templates(top=1) == [{"template": PLAIN, "count": 3, "share": 0.6}]
    path = texts(para.interpolate("Tom left today.", "I can't see Tom today.", 4, FRONTED))
    assert (len(path), path[0], path[-1]) == (4, "Today, Tom left.", "Today, I can't see Tom.")


def test_the_plain_vae_has_no_templates():
    tokenizer = SentenceTokenizer.from_sentences(["a b"])
    sizes = dict.fromkeys(["embedding_size", "hidden_size", "encoder_size", "latent_size"], 4)
    model = SentenceVAE(SentenceVAEConfig(vocab_size=tokenizer.vocab_size, **sizes))
    vae = pipeline("paraphrase", model=model, tokenizer=tokenizer)
    assert vae("a b", max_length=3)[0]["template"] is None
    with pytest.raises(InputError, match="takes no template"):
        vae("a b", template=PLAIN)


class Shouter(Paraphraser):
    """Takes raw text and a syntax by name, declines questions, and doubts a text with no change."""

    templates = sample = interpolate = None

    def __init__(self, *parts):
        super().__init__(*parts)
        self.batches, self.refusals = [], 0

    def read_sentence(self, text, origin, keep):
        return text

    def read_template(self, text):
        return None if text == "auto" else text

    def rewrite(self, batch, generation):
        self.batches.append([(request.source, request.template) for request in batch])
        return [
            [Output(text.upper(), "loud", 0.0, doubtful=text.isupper(), flaw="is no louder")]
            * ("?" not in text)
            for text, _ in self.batches[-1]
        ]

    def refusal(self, request):
        self.refusals += 1
        return f"{request.quoted()} is a question"


def test_any_paraphraser_gets_batching_and_warnings(para):
    shouter = Shouter(para.model, para.tokenizer)
    templates = shouter.read_templates(["auto", "loud", "auto"])
    inputs = enumerate(["who?", "", "OH", "{a}"], 1)
    found = shouter.paraphrase(
        [shouter.requests(t, templates, f"row {n}") for n, t in inputs], 2, {}
    )
    assert list(map(texts, found)) == [[], [], ["OH", "OH"], ["{A}", "{A}"]]
    assert shouter.batches == [
        [("OH", "loud"), ("{a}", "loud")],
        [("who?", "loud")],
        [("OH", None), ("{a}", None)],
        [("who?", None)],
    ]
    with pytest.warns(UserWarning) as caught:
        shouter.notes.warn()
    assert [str(warning.message) for warning in caught] == [
        "row 1: 'who?' is a question (2 such in all)",
        "row 3: the best template may not suit 'OH': a result is no louder (2 such in all)",
    ]
    assert shouter.refusals == 1


def test_encode_gives_each_sentences_posterior_mean(para):
    raw = ["Today, I can't see Tom.", "", "Tom left today."]
    found = para.encode(iter(raw), batch_size=2)
    assert (found.shape, para.encode([]).shape) == ((3, 4), (0, 4))
    for row, tokens in zip(
        found, ["today , i ca n't see tom .", "", "tom left today ."], strict=True
    ):
        words = para.tokenizer([tokens], return_tensors="pt").input_ids
        assert row == pytest.approx(
            para.model.sentence_posterior(words).mean[0, 0].tolist(), abs=1e-5
        )
    assert para.encode(raw[2]) == pytest.approx(found[2], abs=1e-5)
    with pytest.raises(ValueError, match=r'call pipeline\("paraphrase", model=...\).encode'):
        pipeline("feature-extraction", model=para.model.name_or_path)
