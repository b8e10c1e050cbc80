import base64
import http.client
import re
import socket
from html import escape
from urllib.parse import urlsplit

import pytest

from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import About, read_about
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.paraphrase import ParaphrasePipeline

pytest.importorskip("gradio")

from syntax_models.demo.server import build_page, serve

MARKUP = '<script>alert("x")</script>'


def answers(folder, about=None):
    """The functions behind a page's controls."""
    events = build_page(*load_model(folder), about).fns.values()
    return list(dict.fromkeys(event.fn for event in events if event.fn.__name__ == "answer"))


def transducer(folder):
    [answer] = answers(folder)
    return lambda source, target="": answer(source, 3, target, ("", ""))[0]


def test_a_grammar_shows_its_outputs_and_trees(toy_folder):
    answer = transducer(toy_folder)
    page = answer("jump twice")
    assert re.search("<td>(.*?)</td>", page)[1] == "JUMP JUMP"
    drawing = base64.b64decode(re.search('base64,(.*?)"', page)[1]).decode()
    assert "jump twice → JUMP JUMP" in drawing
    assert "Type a source" in answer(" ")
    assert "max_source_length" in answer("jump " * 9) and "nput 1" not in answer("jump " * 9)


def test_only_what_was_typed_gets_a_warning(toy_folder):
    answer = transducer(toy_folder)
    assert re.findall(r"(\w+) words outside", answer("hop twice")) == ["Source"]
    assert re.findall(r"(\w+) words outside", answer("jump twice", "HOP")) == ["Target"]


def test_markup_stays_text(toy_folder, tiny_run):
    transduce, (rewrite, walk) = transducer(toy_folder), answers(tiny_run("sivae"))
    assert escape(MARKUP) in transduce(f"jump {MARKUP}").partition("<table>")[0]
    pages = [
        transduce(MARKUP, MARKUP),
        rewrite(MARKUP, [], 1),
        rewrite("it runs", [f"({MARKUP})"], 1),
        walk(MARKUP, MARKUP),
    ]
    assert all('class="note"' in page and "<script" not in page for page in pages)
    blocks = build_page(*load_model(toy_folder), About(MARKUP)).blocks.values()
    assert any(f"<h1>{escape(MARKUP)}" in str(getattr(each, "value", "")) for each in blocks)


@pytest.mark.parametrize("model_type", ["sivae", "sentence_vae"])
def test_a_vae_shows_what_its_pipeline_gives(tiny_run, model_type):
    pipeline = ParaphrasePipeline(*load_model(tiny_run(model_type)))
    rewrite, walk = answers(tiny_run(model_type))
    templates = ["(S (NP) (VP) (.))"] if model_type == "sivae" else []
    [result] = pipeline("it runs.", templates or None)
    assert f"<td>{result['score']:.3f}</td>" in rewrite("it runs.", templates, 1)
    way = pipeline.interpolate("run.", "is it late?", steps=3)
    for place, result in zip((0, 0.5, 1), way, strict=True):
        row = f"<td>{escape(result['generated_text'])}</td><td>{place:.1f}</td>"
        assert row in walk("run.", "is it late?")


def test_a_card_gives_its_title_and_examples(tmp_path):
    card = tmp_path / "README.md"
    card.write_text("---\nwidget:\n- text: jump\n- text: 5\n---\n\n# Jumps\n")
    assert read_about(card) == ("Jumps", ("jump", "5"))
    for metadata in "widget: [", "widget: 3", "widget:\n- src: a.png", "- a":
        card.write_text(f"---\n{metadata}\n---\n")
        with pytest.warns(UserWarning, match="gives no examples"):
            assert read_about(card) == About()


def test_a_model_with_nothing_to_show_is_refused(cli, tiny_run):
    status, _, err = cli("demo", tiny_run("kneser_ney"))
    assert status == 2 and "no latent" in err


def test_the_page_is_served_on_loopback_and_may_load_nothing_from_outside(toy_folder):
    page = build_page(*load_model(toy_folder))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot listen on port {port}"):
            serve(page, port)
    try:
        address = urlsplit(serve(page, port))
        assert (address.hostname, page.share, page.analytics_enabled) == ("127.0.0.1", False, False)
        connection = http.client.HTTPConnection(address.hostname, address.port)
        connection.request("GET", "/")
        response = connection.getresponse()
        assert response.getheader("content-security-policy").startswith("default-src 'self' ")
        assert not re.search(rb'(src|href)="https?://(?!127\.0\.0\.1)', response.read())
        connection.close()
    finally:
        page.close()
