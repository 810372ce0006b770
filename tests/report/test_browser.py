"""The report in a real browser, with text that has special meaning in HTML, SVG, Jinja and matplotlib."""

import json
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import cosmopolis
from cosmopolis.study.schedule import plan_route_trial
from tests.recordings import RecordingBuilder, make_track
from tests.studies import make_study, require_program

SPECIAL_TEXT = '</svg><script>window.ran = 1</script> a, "b" =1+1 {{ 7 * 7 }} &amp; <img src=x>'
ROUTE, CONDITION = "$5^$ <b>", "_街 $\\x$"
SETTINGS = f"""
name = {json.dumps(SPECIAL_TEXT)}
[[questions]]
name = "why"
text = {json.dumps(SPECIAL_TEXT)}
options = [{json.dumps(SPECIAL_TEXT)}, "no"]
"""


@pytest.fixture(scope="module")
def loaded_page(tmp_path_factory):
    """The page with every <details> open, its console messages and errors, and the URLs that it requested."""
    chromium = require_program("chromium")
    routes, conditions = f"[routes]\n'{ROUTE}' = 'A1 A2 C2'", f"[conditions.'{CONDITION}']\n[conditions.other]"
    study = make_study(tmp_path_factory.mktemp("étude à part"), SETTINGS, routes=routes, conditions=conditions)

    def write_and_answer(builder):
        builder.add_event("note", text=SPECIAL_TEXT)
        builder.add_event("answer", question="why", value=SPECIAL_TEXT, when="trial", latency=1.0)

    trials = [plan_route_trial(study, ROUTE, condition, n) for n, condition in enumerate(study.conditions, 1)]
    builder = RecordingBuilder(study, trials, "NA", "simulated").add_attempt(
        1, make_track(study.city, "A1 A2 C2"), after_walk=write_and_answer
    )
    builder.add_attempt(2, make_track(study.city, "A1 C1 C2")).write_recording()
    report = cosmopolis.write_report(study, models=["paper", "chance"])

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page, messages, requests = browser.new_page(offline=True), [], []
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        yield page, messages, requests
        browser.close()


def test_the_page_needs_no_network_and_logs_no_error(loaded_page):
    page, messages, requests = loaded_page
    page.get_by_role("link", name="Methods").click()
    assert messages == []
    assert [url.rpartition("/")[2] for url in requests] == ["report.html"]


def test_every_figure_is_drawn_within_the_page(loaded_page):
    page = loaded_page[0]
    boxes = [svg.bounding_box() for svg in page.locator("figure svg").all()]
    assert len(boxes) >= 7
    assert all(box["width"] > 800 and box["height"] > 100 for box in boxes)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_what_users_wrote_stays_text(loaded_page):
    page = loaded_page[0]
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert page.locator("h1").inner_text() == SPECIAL_TEXT
    assert {SPECIAL_TEXT, f"{SPECIAL_TEXT}: 1"} <= set(page.locator("#quality td").all_inner_texts())
    assert f"{ROUTE}, {CONDITION}" in page.locator("#maps svg text").all_text_contents()
    assert CONDITION in page.locator("#checks svg text").all_text_contents()


def test_each_figure_is_saved_as_a_labelled_svg(loaded_page):
    page, messages, _ = loaded_page
    names = []
    for button in page.get_by_role("button", name="Save as SVG").all():
        with page.expect_download() as saved:
            button.click()
        svg = ElementTree.parse(saved.value.path()).getroot()
        assert svg.tag == "{http://www.w3.org/2000/svg}svg"
        assert "SIMULATED DATA" in list(svg.itertext())
        names.append(saved.value.suggested_filename)
    assert names[0] == "finding.svg"
    assert len(set(names)) == page.locator("figure").count()
    assert messages == []
