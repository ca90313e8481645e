"""The workbench, in a real browser against a real server."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

import evtcefr
from evtcefr.tasks import EVT
from tests import tiny

MARKUP = '=<img src=x onerror="document.title=1"><script>document.title=2</script> & <b>maths</b>'
ESSAY = "I like my school and my teacher. We read a lot there. It is good for me. "


@pytest.fixture
def visit(page, server):
    """Open a path. The page may neither ask another host for anything nor raise an error."""
    requested, faults = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error.message))
    yield lambda path: page.goto(server.url + path)
    assert [url for url in requested if not url.startswith((f"{server.url}/", "data:", "blob:"))] == []
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def label(page, text=None):
    if text is not None:
        page.get_by_label("Or paste").fill(text)
    press(page, "Label")
    page.locator("#outcome").wait_for()
    return page.locator("#results tbody tr")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return io.BytesIO(download.value.path().read_bytes())


def test_pasted_items_are_labelled_by_keyboard_alone_and_markup_stays_text(page, server, visit):
    items = ["i enjoy biology", MARKUP]
    page.set_viewport_size({"width": 390, "height": 800})
    page.context.grant_permissions(["clipboard-read"])
    visit("/")
    for keys in ["Tab"] * 4:
        page.keyboard.press(keys)
    page.keyboard.insert_text("\n\n".join(items))
    for keys in ("Tab", "Tab", "Enter"):
        page.keyboard.press(keys)
    page.get_by_role("status").get_by_text("2 results.").wait_for()

    expected = server.post("/v1/evt", {"texts": items}).json()["results"]
    for shown, item, result in zip(page.locator("#results tbody tr").all(), items, expected, strict=True):
        assert shown.locator(".text").text_content() == item
        assert shown.locator("strong").text_content() == EVT.meanings[result["label"]][0]
        assert "The words that mattered" in shown.text_content()
    assert page.locator("#results img, #results script, #results b").count() == 0
    assert "starter data" in page.get_by_role("status").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for keys in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(keys)
    assert page.evaluate("navigator.clipboard.readText()").splitlines()[2].split("\t")[1] == f"'{MARKUP}"
    assert pd.read_excel(downloaded(page, "Download for Excel"))["text"].tolist() == items
    page.get_by_label("Or paste").press("x")
    expect(page.locator("#outcome")).to_be_hidden()


def test_a_file_gets_the_commands_result_and_its_report(page, visit, models, tmp_path):
    frame = pd.DataFrame(
        {"id": range(130), "first": tiny.sentences(130), "second": tiny.sentences(130, seed=1)}
    )
    frame.to_csv(file := tmp_path / "items.csv", sep=";", index=False)
    visit("/")
    page.locator("#files").set_input_files(file)
    page.get_by_role("alert").get_by_text("Name one with “Column of texts”").wait_for()
    page.get_by_label("Column of texts").select_option("second")
    page.get_by_text("130 items in the column “second”").wait_for()
    rows = label(page)
    assert rows.count() == 100
    page.get_by_role("button", name="Model's score").click()
    scores = [float(each) for each in page.locator("td.number").all_text_contents() if each]
    assert scores == sorted(scores)
    page.get_by_label("Search").fill("Row 131")
    assert rows.locator(".text").all_text_contents() == [frame["second"][129]]

    evtcefr.label(file, model=models["evt"], text_column="second", precision="fp32", out=tmp_path / "own.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(downloaded(page, "Download CSV")), pd.read_csv(tmp_path / "own.csv"), atol=1e-4
    )
    with page.context.expect_page() as opened:
        press(page, "Coverage report")
    expect(opened.value.get_by_role("heading", level=1)).to_have_text("Which constructs the items measure")
    assert opened.value.locator("h1").evaluate("each => getComputedStyle(each).lineHeight") == "36px"


def test_a_folder_of_essays_gets_its_class_and_progress_reports(page, visit, tmp_path):
    for name in ("ann/pre.txt", "ann/post.txt", "bo/pre.txt"):
        (file := tmp_path / "class" / name).parent.mkdir(exist_ok=True, parents=True)
        file.write_text(ESSAY * len(name))
    visit("/")
    page.get_by_role("radio", name="CEFR").check()
    page.locator("#folder").set_input_files(tmp_path / "class")
    page.get_by_text("3 texts in the column").wait_for()
    assert "Plausible: " in label(page).first.text_content()
    press(page, "Progress report")
    page.get_by_role("alert").get_by_text("“Pattern of file names”").wait_for()
    page.get_by_label("Pattern of file names").fill("{learner}/{wave}")
    for name, words in {
        "Progress report": "pre → post",
        "Class report": "3 students",
        "Alignment report": "target of B1",
    }.items():
        with page.context.expect_page() as opened:
            press(page, name)
        expect(opened.value.locator("header")).to_contain_text(words)


def test_an_essay_under_evt_gets_a_hint_and_a_short_text_its_warning_first(page, visit):
    visit("/")
    page.get_by_label("Or paste").fill(ESSAY * 3)
    press(page, "Switch the model")
    assert page.get_by_role("radio", name="CEFR").is_checked()
    verdict = label(page, "Hello there").locator("td").nth(1)
    assert verdict.text_content().startswith("This is too short")
    assert verdict.locator("strong").count() == 0


def test_a_stalled_request_is_said_to_be_slow_and_can_be_cancelled(page, server, visit):
    page.clock.install()
    visit("/")
    page.get_by_label("Or paste").fill("i sit")
    with server.stalled("evt"):
        press(page, "Label")
        page.clock.fast_forward(16_000)
        page.get_by_text("slow to answer").wait_for()
        press(page, "Cancel")
    expect(page.get_by_role("status")).to_have_text("Cancelled.")


@pytest.mark.parametrize(
    ("status", "words"), [(401, "key was not accepted"), (429, "is busy"), (503, "starting or stopping")]
)
def test_a_refusal_gets_plain_words(page, visit, status, words):
    visit("/")
    page.route("**/v1/evt", lambda route: route.fulfill(status=status, json={"error": "Bearer"}))
    page.get_by_label("Or paste").fill("i sit")
    press(page, "Label")
    page.get_by_role("alert").get_by_text(words).wait_for()


def test_a_key_loses_its_quotes_and_invisible_characters(page, visit):
    visit("/")
    page.evaluate("document.body.append(Object.assign(document.createElement('input'), {id: 'key'}))")
    page.locator("#key").fill(" “\u200bsecret” ")
    with page.expect_request("**/v1/evt") as sent:
        label(page, "i sit")
    assert sent.value.headers["authorization"] == "Bearer secret"


def test_docs_list_the_routes_and_describe_every_field_of_a_result(page, server, visit):
    visit("/docs")
    page.get_by_text("/v1/cefr/predict").wait_for()
    assert page.locator(".opblock").count() == 10
    fields = server.get("/openapi.json").json()["components"]["schemas"]["Prediction"]["properties"]
    assert all(each["description"] for each in fields.values())
