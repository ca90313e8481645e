"""The page, in Chromium and in Firefox, against a real server."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import evtcefr
from evtcefr.tasks import EVT
from tests import tiny
from tests.conftest import _lacks

MARKUP = '=<img src=x onerror="document.title=1"><script>document.title=2</script> & <b>maths</b>'
ESSAY = "I like my school and my teacher. We read a lot there. It is good for me. "
# Every address but loopback goes to a proxy that is not there.
_NO_NETWORK = {"server": "http://127.0.0.1:9", "bypass": "127.0.0.1"}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    """Playwright drives a Firefox as it is shipped through WebDriver BiDi."""
    program = shutil.which(request.param)
    if program is None:
        _lacks(f"{request.param} on PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=program, proxy=_NO_NETWORK)
        else:
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox", proxy=_NO_NETWORK)


@pytest.fixture
def page(page, server):
    """The page may neither ask another host for anything nor raise an error."""
    requested, faults = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.goto(server.url)
    yield page
    assert [url for url in requested if not url.startswith((f"{server.url}/", "data:", "blob:"))] == []
    assert faults == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def label(page, text=None):
    if text is not None:
        page.get_by_label("Or paste").fill(text)
    press(page, "Label")
    expect(page.locator("#labeling").get_by_role("status")).to_contain_text("result")
    return page.locator("#results tbody tr")


def drop(page, files, words, kind="files"):
    page.locator(f"#{kind}").set_input_files(files)
    page.locator("#labeling").get_by_text(words).wait_for()


def copied(page):
    page.evaluate(
        "addEventListener('copy', (event) => (window.copied = event.clipboardData.getData('text/plain')))"
    )
    page.locator("#copy").click()
    return [line.split("\t") for line in page.evaluate("window.copied").splitlines()]


def report(page, name):
    press(page, "Reports")
    page.get_by_role("radio", name=name).check()
    press(page, "Make the report")
    return page.frame_locator("iframe")


def test_pasted_items_are_labelled_by_keyboard_on_a_phone_and_markup_stays_text(page, server):
    items = ["i enjoy biology", MARKUP]
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Or paste").fill("\n\n".join(items))
    for keys in ("Tab", "Tab", "Enter"):
        page.keyboard.press(keys)
    page.get_by_role("status").get_by_text("2 results.").wait_for()

    expected = server.post("/v1/evt", {"texts": items}).json()["results"]
    for shown, item, result in zip(page.locator("#results tbody tr").all(), items, expected, strict=True):
        assert shown.locator(".text").text_content() == item
        assert shown.locator("strong").text_content() == EVT.meanings[result["label"]][0]
        assert "The words that mattered" in shown.text_content()
    assert page.locator("#results img, #results script, #results b").count() == 0
    assert 0 < page.locator("#results strong").first.bounding_box()["y"] < 600
    assert "starter data" in page.locator("#model").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.get_by_label("Search").fill("maths")
    press(page, "Download")
    assert [row[1] for row in copied(page)] == ["Text", f"'{MARKUP}"]
    expect(page.locator("#downloading")).to_contain_text("Copied only the 1 of 2 rows")
    page.get_by_label("Or paste").press("x")
    expect(page.locator("#outcome")).to_be_hidden()


def test_a_pasted_item_that_wraps_is_one(page):
    cases = [
        ["I expect to do well in\nthis course.", "I like maths."],
        ["I would like to go on with my studies in\nEnglish next year.", "Maths is fun."],
        ["1. What I learn here is something that\nI can use", "2. I like maths", "3. It is\nhard"],
        ["i enjoy biology", "i like maths"],
        ["I enjoy biology", "I like maths", "Maths is useful"],
        ["Interest", "I like maths.", "Maths is fun. (R)", "I study because…", "it is fun."],
    ]
    split = "async (typed) => typed.map((await import('./static/pasted.js')).itemsIn)"
    found = page.evaluate(split, ["\n".join(items) for items in cases])
    assert found == [[item.replace("\n", " ") for item in items] for items in cases]


def test_files_are_added_corrected_downloaded_and_dropped_back(page, models, tmp_path):
    for name, seed in (("a.csv", 0), ("b.csv", 2)):
        frame = {
            "id": range(65),
            "first": tiny.sentences(65, seed=seed),
            "second": tiny.sentences(65, seed=seed + 1),
        }
        pd.DataFrame(frame).to_csv(tmp_path / name, sep=";", index=False)
    drop(page, tmp_path / "a.csv", "Name one with “Column of texts”")
    page.get_by_label("Column of texts").select_option("second")
    page.get_by_text("Check the 65 items").wait_for()
    rows = label(page)
    theirs = next(
        each for each in EVT.labels if EVT.name_of(each) != rows.first.locator("strong").text_content()
    )
    rows.first.get_by_label("Your own label").select_option(theirs)
    press(rows.nth(1), "Remove")
    press(rows.nth(2), "Add below")
    page.get_by_role("textbox", name="Wording").fill("i love maths")
    press(page, "Save")
    rows.nth(3).locator("strong").wait_for()

    drop(page, tmp_path / "b.csv", "Check the 130 items")
    assert page.locator("#file-list .quiet").all_text_contents() == ["65 items"] * 2
    assert label(page).count() == 100
    page.get_by_role("link", name="For programmers").click()
    page.wait_for_url("**/docs")
    page.go_back()
    expect(rows.first).to_contain_text("Your label.")

    press(page, "Download")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").dblclick()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    table = pd.read_csv(file)
    assert (len(table), table["second"][2], table["evt_final_label"][0]) == (130, "i love maths", theirs)
    expected = evtcefr.load(models["evt"], "fp32").predict(table["second"].tolist())
    assert table["evt_confidence"].tolist() == pytest.approx([each.confidence for each in expected], abs=1e-4)

    drop(page, file, "The download has taken the place of the earlier files")
    expect(label(page).first).to_contain_text("Your label.")
    expect(report(page, "Coverage report").locator(".facts")).to_contain_text("Labels from a coder1")
    press(page, "Check")
    rows.first.get_by_label("Your own label").select_option("")
    assert page.locator("iframe").count() == 0


def test_a_folder_of_essays_gets_a_hint_its_reports_and_one_students_page(page, tmp_path):
    for name in ("ann_pre.txt", "ann_post.txt", "bo_pre.txt"):
        (file := tmp_path / "class" / name).parent.mkdir(exist_ok=True)
        file.write_text(ESSAY * len(name))
    drop(page, sorted((tmp_path / "class").iterdir()), "Check the 3 items")
    press(page, "Switch the model")
    page.get_by_text("Check the 3 texts").wait_for()
    rows = label(page)
    assert "Plausible: " in rows.first.text_content()
    expect(page.locator(".score:visible")).to_have_count(0)

    page.get_by_label("Search").fill("bo_")
    press(rows, "Student's page")
    expect(page.frame_locator("iframe").locator(".student:visible h2")).to_have_text(["bo_pre"])
    expect(report(page, "Alignment report").locator(".facts")).to_contain_text("reading, fingerprint")
    page.get_by_label("Target level").select_option("C1")
    expect(page.locator("#report")).to_be_hidden()
    progress = report(page, "Progress report")
    page.get_by_role("alert").get_by_text("“Pattern of file names”").wait_for()
    page.get_by_label("Pattern of file names").fill("{learner}_{wave}")
    press(page, "Make the report")
    expect(progress.locator("header")).to_contain_text("pre → post")


def test_a_stalled_request_is_said_to_be_slow_and_can_be_cancelled(page, server):
    page.clock.install()
    page.get_by_label("Or paste").fill("i sit")
    with server.stalled("evt"):
        press(page, "Label")
        page.clock.fast_forward(16_000)
        page.get_by_text("slow to answer").wait_for()
        press(page, "Cancel")
    expect(page.locator("#labeling")).to_contain_text("Cancelled.")


def test_a_refusal_gets_plain_words_and_a_key_loses_its_quotes(page):
    page.evaluate("document.body.append(Object.assign(document.createElement('input'), {id: 'key'}))")
    page.locator("#key").fill(" “\u200bsecret” ")
    page.get_by_label("Or paste").fill("i sit")
    for status, words in {401: "key was not accepted", 503: "starting or stopping"}.items():
        page.route("**/v1/evt", lambda route, _, status=status: route.fulfill(status=status, json={}))
        with page.expect_request("**/v1/evt") as sent:
            press(page, "Label")
        page.get_by_role("alert").get_by_text(words).wait_for()
    assert sent.value.headers["authorization"] == "Bearer secret"


def test_docs_describe_every_field_of_a_result_and_their_form_uploads_as_it_is_filled(page, server, tmp_path):
    fields = server.get("/openapi.json").json()["components"]["schemas"]["Prediction"]["properties"]
    assert all(each["description"] for each in fields.values())
    (file := tmp_path / "a.csv").write_text("text\ni enjoy maths\n")
    page.goto(f"{server.url}/docs")
    route = page.locator(".opblock", has=page.locator('[data-path="/v1/evt/export"]'))
    route.locator(".opblock-summary-control").click()
    press(route, "Try it out")
    route.locator("[data-property-name=files] input[type=file]").set_input_files(file)
    with page.expect_response("**/v1/evt/export") as reply:
        press(route, "Execute")
    assert reply.value.status == 200
