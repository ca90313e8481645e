"""The page, in Chromium and in Firefox, against a real server."""

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys

import evtcefr
from evtcefr.tasks import EVT
from tests import tiny
from tests.ray_nodes import wait_until

MARKUP = '=<img src=x onerror="document.title=1"><script>document.title=2</script> & <b>maths</b>'
ESSAY = "I like my school and my teacher. We read a lot there. It is good for me. "


BROWSERS = ["chromium", pytest.param("firefox", marks=pytest.mark.cluster)]
pytestmark = pytest.mark.parametrize("browser", BROWSERS, indirect=True)


@pytest.fixture
def tab(browser, server):
    """The page may neither raise an error nor break its policy, which lets it ask no other host."""
    tab = browser
    tab.driver.set_window_size(1100, 900)
    tab.open(server.url)
    yield tab
    assert tab.run("return window.faults ?? []") == []


def row(number):
    return f"#results tbody tr:nth-child({number})"


def label(tab):
    tab.press("Label")
    tab.wait_for("result", "#labeling [role=status]")


def drop(tab, *files, then):
    tab.upload("#files", *files)
    tab.wait_for(then, "#labeling")


def make_report(tab, name):
    tab.press("Reports")
    tab.field(name).click()
    tab.press("Make the report")


def test_pasted_items_are_labelled_by_keyboard_in_a_narrow_window_and_markup_stays_text(tab, server):
    items = ["i enjoy biology", MARKUP]
    tab.driver.set_window_size(390, 800)
    tab.fill("Or paste", "\n\n".join(items))
    ActionChains(tab.driver).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
    tab.wait_for("2 results.", "#labeling")

    expected = server.post("/v1/evt", {"texts": items}).json()["results"]
    assert tab.texts("#results .text") == items
    assert tab.texts("#results strong") == [EVT.name_of(result["label"]) for result in expected]
    assert len(tab.texts("#results .why")) == 2
    assert tab.texts("#results :is(img, script, b)") == []
    assert "starter data" in tab.texts("#model")[0]
    assert tab.run("return document.querySelector('strong').getBoundingClientRect().bottom < innerHeight")
    assert tab.run("return document.documentElement.scrollWidth <= innerWidth")
    tab.choose("Your own label", "COST", row(1))
    assert tab.run("return document.querySelector('td.label').offsetWidth") > 200

    tab.fill("Search", "maths")
    tab.press("Download")
    tab.run(
        "addEventListener('copy', (event) => (window.copied = event.clipboardData.getData('text/plain')))"
    )
    tab.press("Copy only the 1 of 2 rows that your search or filter shows")
    assert [line.split("\t")[1] for line in tab.run("return copied").splitlines()] == ["Text", f"'{MARKUP}"]
    tab.field("Or paste").send_keys("x")
    assert tab.texts("#outcome") == []


def test_a_pasted_item_that_wraps_is_one(tab):
    cases = [
        ["I expect to do well in\nthis course.", "I like maths."],
        ["I would like to go on with my studies in\nEnglish next year.", "Maths is fun."],
        ["1. What I learn here is something that\nI can use", "2. I like maths", "3. It is\nhard"],
        ["i enjoy biology", "i like maths"],
        ["I enjoy biology", "I like maths", "Maths is useful"],
        ["Interest", "I like maths.", "Maths is fun. (R)", "I study because…", "it is fun."],
    ]
    split = "return import(`${location}static/pasted.js`).then(({itemsIn}) => arguments[0].map(itemsIn))"
    found = tab.run(split, ["\n".join(items) for items in cases])
    assert found == [[item.replace("\n", " ") for item in items] for items in cases]


def test_files_are_added_corrected_downloaded_and_dropped_back(tab, models, tmp_path):
    for name, seed in (("a.csv", 0), ("b.csv", 2)):
        columns = {"first": tiny.sentences(55, seed=seed), "second": tiny.sentences(55, seed=seed + 1)}
        pd.DataFrame({"id": range(55), **columns}).to_csv(tmp_path / name, sep=";", index=False)
    drop(tab, tmp_path / "a.csv", then="Name one with “Column of texts”")
    tab.choose("Column of texts", "second")
    tab.wait_for("Check the 55 items", "#labeling")
    label(tab)
    theirs = next(each for each in EVT.labels if [EVT.name_of(each)] != tab.texts(f"{row(1)} strong"))
    tab.choose("Your own label", theirs, row(1))
    tab.press("Remove", row(2))
    tab.press("Add below", row(3))
    tab.fill("Wording", "i love maths")
    tab.press("Save")
    tab.wait_for("", f"{row(4)} strong")

    drop(tab, tmp_path / "b.csv", then="Check the 110 items")
    assert tab.texts("#file-list .quiet") == ["55 items"] * 2
    label(tab)
    tab.press("For programmers: the HTTP interface")
    tab.wait_for("/v1/evt")
    tab.driver.back()
    tab.wait_for("Your label.", row(1))
    assert len(tab.texts("#results tbody tr")) == 100

    tab.press("Download")
    ActionChains(tab.driver).double_click(tab.button("Download CSV")).perform()
    file = tab.downloads / "items-labelled.csv"
    wait_until(lambda: list(tab.downloads.iterdir()) == [file] and file.stat().st_size, what="one download")
    table = pd.read_csv(file)
    assert (len(table), table["second"][2], table["evt_final_label"][0]) == (110, "i love maths", theirs)
    expected = evtcefr.load(models["evt"], "fp32").predict(table["second"].tolist())
    assert table["evt_confidence"].tolist() == pytest.approx([each.confidence for each in expected], abs=1e-4)

    drop(tab, file, then="The download has taken the place of the earlier files")
    label(tab)
    tab.wait_for("Your label.", row(1))
    make_report(tab, "Coverage report")
    assert "Labels from a coder1" in tab.in_the_report(".facts tr")
    tab.press("Check")
    tab.choose("Your own label", "", row(1))
    assert tab.run("return document.querySelector('iframe')") is None


def test_essays_get_a_hint_their_reports_and_one_students_page(tab, tmp_path):
    for name in ("ann_pre.txt", "ann_post.txt", "bo_pre.txt"):
        (tmp_path / name).write_text(ESSAY * len(name))
    drop(tab, *sorted(tmp_path.iterdir()), then="Check the 3 items")
    tab.press("Switch the model")
    tab.wait_for("Check the 3 texts", "#labeling")
    label(tab)
    tab.wait_for("Plausible: ", row(1))
    assert tab.texts(".score") == []

    tab.fill("Search", "bo_")
    tab.press("Student's page", row(1))
    assert tab.in_the_report(".student h2") == ["bo_pre"]
    make_report(tab, "Alignment report")
    assert any("reading, fingerprint" in each for each in tab.in_the_report(".facts td"))
    tab.choose("Target level", "C1")
    assert tab.texts("#report") == []
    make_report(tab, "Progress report")
    tab.wait_for("“Pattern of file names”", "#reporting [role=alert]")
    tab.fill("Pattern of file names", "{learner}_{wave}")
    tab.press("Make the report")
    assert "pre → post" in tab.in_the_report("header")[0]


def test_a_stalled_request_is_said_to_be_slow_and_can_be_cancelled(tab, server):
    tab.run("const wait = setTimeout; window.setTimeout = (then, ms) => wait(then, ms === 15000 ? 0 : ms)")
    tab.fill("Or paste", "i sit")
    with server.stalled("evt"):
        tab.press("Label")
        tab.wait_for("slow to answer")
        tab.press("Cancel")
    tab.wait_for("Cancelled.")


def test_a_refusal_gets_plain_words_and_a_key_loses_its_quotes(tab):
    key = " “\u200bsecret” "
    tab.run(
        "document.body.append(Object.assign(document.createElement('input'), arguments[0]))",
        {"id": "key", "value": key},
    )
    tab.fill("Or paste", "i sit")
    for status, words in {401: "key was not accepted", 503: "starting or stopping"}.items():
        reply = "new Response('{}', {status: arguments[0]})"
        refuse = f"window.fetch = async (_, sent) => (window.sent = sent, {reply})"
        tab.run(refuse, status)
        tab.press("Label")
        tab.wait_for(words, "#labeling [role=alert]")
    assert tab.run("return sent.headers.Authorization") == "Bearer secret"


def test_docs_describe_every_field_of_a_result_and_their_form_uploads_as_it_is_filled(tab, server, tmp_path):
    fields = server.get("/openapi.json").json()["components"]["schemas"]["Prediction"]["properties"]
    assert all(each["description"] for each in fields.values())
    (file := tmp_path / "a.csv").write_text("text\ni enjoy maths\n")
    tab.driver.get(f"{server.url}/docs")
    tab.find('.//button[.//*[@data-path="/v1/evt/export"]]').click()
    tab.press("Try it out")
    tab.wait_for("", chooser := "[data-property-name=files] input[type=file]")
    tab.upload(chooser, file)
    tab.press("Execute")
    tab.wait_for("200", ".live-responses-table .response-col_status")
