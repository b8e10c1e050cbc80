"""The demo pages of the shipped models, as a new user meets them in Chromium."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from syntax_models.models.common.hub.cards import read_about
from syntax_models.pipelines.loading import load_model
from tests.tiny import needs_base

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")

from syntax_models.demo.server import build_page, serve  # noqa: E402

CARDS = Path(__file__).parents[2] / "model_cards"
CHROMIUM = shutil.which("chromium")
PHONE = {"width": 375, "height": 700}
PATIENCE_MS = 90_000  # The first answer compiles the charts.

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
expect = playwright.expect


@contextmanager
def opened(folder):
    blocks = build_page(*load_model(folder), read_about(folder / "README.md"))
    expect.set_options(timeout=PATIENCE_MS)
    try:
        address = serve(blocks, None)
        with playwright.sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=CHROMIUM).new_page(viewport=PHONE)
            page.set_default_timeout(PATIENCE_MS)
            page.goto(address)
            yield page
    finally:
        blocks.close()


def press(page, button, **boxes):
    for label, value in boxes.items():
        page.get_by_role("textbox", name=label.replace("_", " ")).fill(value)
    page.get_by_role("button", name=button, exact=True).click()


def fits_a_phone(page, *parts):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for part in parts:
        box = part.bounding_box()
        assert box["width"] > 0.75 * PHONE["width"] and box["x"] + box["width"] <= PHONE["width"]


def test_the_scan_page():
    with opened(CARDS / "qcfg-scan") as page:
        outputs, words = page.locator("#outputs"), page.locator("#words")
        best, target = outputs.locator("td").first, page.get_by_role("textbox", name="target")
        expect(page.locator("#about")).to_contain_text(re.compile("SCAN.*click an example"))

        press(page, "turn opposite right thrice and turn opposite left")
        expect(best).to_have_text("I_TURN_RIGHT " * 6 + "I_TURN_LEFT I_TURN_LEFT")
        expect(words).to_contain_text("after and around jump left")
        expect(outputs).to_contain_text("The trees of the model's answer")
        fits_a_phone(page, outputs.locator("img"), target)

        wrong = "I_TURN_RIGHT I_RUN I_LOOK"
        press(page, "Generate", Source="jump twice after walk left", own_target=wrong)
        expect(outputs).to_contain_text(
            re.compile(r"not the model's answer. Its own log p is -\d\d")
        )
        expect(outputs).to_contain_text("The likeliest trees for your target")

        press(page, "Generate", Source="Jump twice")
        expect(best).to_have_text("I_JUMP I_JUMP")
        expect(outputs.locator(".note")).to_have_text([re.compile("was for another source")])
        expect(target).to_have_value("")
        expect(outputs).not_to_contain_text("<unk>")

        press(page, "Generate", own_target="I_JUMP  I_JUMP")
        expect(outputs).to_contain_text("Your target is the model's answer")


def test_the_paraphrase_page():
    with opened(CARDS / "sivae-paraphrase") as page:
        outputs, picker = page.locator("#paraphrases"), page.get_by_label("Syntax")
        press(page, "Tom bought a car yesterday.")
        expect(outputs.locator("td").first).to_have_text(re.compile("Yesterday,? Tom bought"))
        fits_a_phone(page, outputs.locator("table"), page.get_by_role("textbox", name="From"))

        picker.click()
        page.get_by_role("option", name="two clauses: I tried, but I failed.").click()
        picker.blur()
        press(page, "Paraphrase", Sentence="Tom sleeps.")
        expect(outputs.locator("tr").nth(1)).to_contain_text(re.compile("two clauses.*doubtful"))
        expect(outputs.locator(".note")).to_contain_text("may not suit")
        expect(outputs).not_to_contain_text(re.compile("input 1|such in all", re.IGNORECASE))

        steps = page.locator("#interpolation")
        press(page, "Interpolate")
        expect(steps).to_have_text("Type two sentences.")
        press(page, "Interpolate", From="I like tea.", To="Where is the station?")
        expect(steps.locator("tr")).to_have_count(12)
        expect(page.get_by_role("spinbutton")).to_have_count(0)


@needs_base(CARDS / "sivae-t5-paraphrase")
def test_the_pretrained_paraphraser_s_page():
    with opened(CARDS / "sivae-t5-paraphrase") as page:
        outputs, picker = page.locator("#paraphrases"), page.get_by_label("Syntax")
        expect(page.locator("#about")).to_contain_text("declines")
        press(page, "Tom bought a car yesterday.")
        expect(outputs.locator("td").first).to_have_text("Yesterday, Tom bought a car.")
        fits_a_phone(page, outputs.locator("table"))

        picker.click()
        page.get_by_role("option", name="passive: The cat was chased by the dog.").click()
        picker.blur()
        press(page, "Paraphrase", Sentence="Mary opened the door.")
        expect(outputs.locator("td").first).to_have_text("The door was opened by Mary.")

        press(page, "Paraphrase", Sentence="Tom sleeps.")
        expect(outputs.locator(".note")).to_contain_text("could not be safely rewritten as passive")
        expect(outputs.locator("table")).to_have_count(0)
        expect(page.get_by_role("button", name="Interpolate")).to_have_count(0)
