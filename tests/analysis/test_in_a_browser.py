"""Every report in a real browser, at a desk and on a phone."""

import base64

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

import evtcefr
from evtcefr.tasks import CEFR, EVT
from tests import tiny
from tests.analysis.corpora import coded, corpus

# What sticks out of the screen, or has been squeezed to a few letters a line.
FAULTS = """return [...document.querySelectorAll('main *')].filter((each) => {
  const box = each.getBoundingClientRect();
  if (!box.width || each.closest('thead, [tabindex="0"]')) return false;
  return box.right > innerWidth + 1 || (each.matches('.prose:not(.empty)') && box.width < 150);
}).map((each) => each.outerHTML.slice(0, 80))"""
SMALLEST_TYPE = (
    "return Math.min(99, ...[...document.images].map((each) => (10 * 96 / 72) * each.width / "
    "each.naturalWidth))"
)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    items = corpus(120, EVT).assign(
        instrument=np.arange(120) % 4, scale=["Enjoyment", "Cost", "Usefulness"] * 40
    )
    essays = corpus(120, CEFR).assign(
        learner=np.arange(120) // 2, wave=["pre", "post"] * 60, arm=np.arange(120) // 60
    )
    evtcefr.coverage(items, scale_column="scale", intended_column="truth", out=out / "coverage")
    evtcefr.screen(items, encoder=tiny.encoder(out / "encoder", "bert"), out=out / "screen")
    evtcefr.rate(essays, out=out / "rate")
    evtcefr.progress(essays, by="arm", out=out / "progress")
    evtcefr.align(essays, target="B1", out=out / "align")
    for name, frame, by in (("evt", items, "scale"), ("cefr", essays, "arm")):
        evtcefr.evaluate(
            frame,
            task=name,
            label_column="truth",
            predicted_column=f"{name}_label",
            by=by,
            resamples=200,
            out=out / name,
        )
    evtcefr.evaluate(
        essays,
        task="cefr",
        label_column="learner",
        predicted_column="cefr_label",
        by="arm",
        resamples=200,
        out=out / "rubric",
    )
    evtcefr.audit_sample(items, size=40, out=out / "sheet.csv")
    evtcefr.audit_estimate(items, coded=coded(out / "sheet.csv", items), by="scale", out=out / "audit")
    return out


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_off_the_screen_or_too_small_to_read(browser, reports, width):
    browser.emulate(width=width)
    files = sorted(reports.rglob("*.html"))
    assert len(files) == 11
    for file in files:
        browser.open(file.as_uri())
        assert (file, browser.run("return innerWidth"), browser.run(FAULTS)) == (file, width, [])
        assert browser.run(SMALLEST_TYPE) >= 10, file


def test_a_long_table_is_searched_by_keyboard_and_printed_whole(browser, reports):
    browser.emulate()
    browser.open((reports / "progress" / "report.html").as_uri())
    rows = ".searched tbody tr"
    assert len(browser.texts(rows)) == 25
    ActionChains(browser.driver).send_keys(Keys.TAB, "zz").perform()
    assert browser.texts(rows) == []
    ActionChains(browser.driver).send_keys(Keys.BACKSPACE * 2).perform()
    browser.emulate(media="print")
    assert len(browser.texts(rows)) == 60


def test_each_student_is_printed_on_a_sheet_of_their_own(browser, reports):
    browser.emulate()
    browser.open((reports / "rate" / "students.html").as_uri())
    assert base64.b64decode(browser.driver.print_page()).count(b"/Type /Page\n") == 60
