import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from bs4 import BeautifulSoup

from evtcefr import evaluate
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.reports import charts, outline
from evtcefr.reports.outline import Listing, Section, Statistic
from evtcefr.reports.wording import CAUTION, TITLES, listing, number
from evtcefr.tables.writing import write_table
from evtcefr.tasks import CEFR, EVT

HOSTILE = """<script>alert(1)</script></td><img src=//x onerror='a'>{{ 7 * 7 }} [a](b) $\\frac$ \x1b[31m"""
SHOWN = HOSTILE.replace("\x1b", "\N{REPLACEMENT CHARACTER}")


class Page(HTMLParser):
    def __init__(self, assessment):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(assessment.report.read_bytes().decode())
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)


def assess(folder, task, columns, **options):
    write_table(pa.table(columns), folder / "rows.parquet")
    predicted = f"{task.name}_label"
    return evaluate(
        folder / "rows.parquet",
        out=folder / "out",
        task=task.name,
        predicted_column=predicted,
        resamples=200,
        **options,
    )


@pytest.fixture(scope="module", params=[EVT, CEFR], ids=lambda task: task.name)
def full(request, tmp_path_factory):
    """An evaluation with every section, and markup wherever a user's text can go."""
    task, rng = request.param, np.random.default_rng(0)
    probabilities, labels = rng.dirichlet(np.ones(len(task.outputs)), size=80), np.array(task.labels)
    columns = {
        "text": [f"{HOSTILE} {row}" for row in range(80)],
        "label": rng.choice(labels, 80),
        f"{task.name}_label": labels[task.decide(probabilities)[0]],
        **{f"{task.name}_p_{name.lower()}": p for name, p in zip(task.outputs, probabilities.T, strict=True)},
        f"{task.name}_flags": [HOSTILE] * 80,
        f"group {HOSTILE}": [f"{row % 3} {HOSTILE}" for row in range(80)],
        f"rater {HOSTILE}": rng.choice(labels, 80),
    }
    named = {
        "group_column": f"group {HOSTILE}",
        "by": f"group {HOSTILE}",
        "rater_columns": f"rater {HOSTILE}",
    }
    return assess(tmp_path_factory.mktemp("report"), task, columns, **named)


def test_the_page_runs_nothing_and_fetches_nothing(full):
    page = Page(full)
    assert not {"script", "link", "iframe", "a"} & {tag for tag, _ in page.elements}
    assert not any(name.startswith("on") for _, attributes in page.elements for name in attributes)
    assert not re.search(r"url\(|@import", page.text)
    images = [attributes for tag, attributes in page.elements if tag == "img"]
    assert len(images) == (3 if full.task.ordinal else 4)
    for image in images:
        kind, content = image["src"].split(",")
        assert (kind, bool(image["alt"])) == ("data:image/svg+xml;base64", True)
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")


def test_a_users_markup_stays_text_in_page_terminal_and_model_card(full, capsys):
    text = Page(full).text
    for expected in (f"Subgroups by “group {SHOWN}”", f"2 {SHOWN}", f"label and rater {SHOWN}"):
        assert expected in text
    full.show()
    assert "\x1b" not in capsys.readouterr().out
    assert "script" in full.markdown()
    assert not re.search(r"(?<!\\)(<|\[a\])|\x1b", full.markdown())


def test_the_page_holds_every_overall_figure_and_its_cautions(full):
    text = Page(full).text.replace("−", "-").replace("+", "")
    for estimate in full.metrics.values():
        assert f"{estimate.value:z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]" in text
    assert CAUTION in text
    assert ("The model's scores are not chances" in text) == (full.task is EVT)
    assert not re.search("human|expert|annotat", full.document["methods"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("task", "label"), [(EVT, "OTHER"), (CEFR, "B1")], ids=["evt", "cefr"])
@pytest.mark.parametrize("rows", [1, 5])
def test_what_is_undefined_is_shown_with_its_reason(tmp_path, capsys, task, label, rows):
    columns = {"label": [label] * rows, f"{task.name}_label": [label] * rows, "school": [None] * rows}
    assessment = assess(tmp_path, task, columns, by="school")
    assessment.show()
    for text in (Page(assessment).text, capsys.readouterr().out, assessment.markdown()):
        assert "undefined" in text
        assert "Both sides gave every row one and the same label" in text
        assert not re.search(r"\b(nan|None)\b", text)


def test_the_terminal_shows_every_statistic_and_every_subgroup(tmp_path, capsys):
    schools = [f"school {row % 20:02}" for row in range(120)]
    columns = {"label": CEFR.labels * 20, "cefr_label": sorted(CEFR.labels * 20), "school": schools}
    assessment = assess(tmp_path, CEFR, columns, by="school")
    assessment.show()
    shown = capsys.readouterr().out
    for name in assessment.metrics:
        assert f"\n{TITLES[name]}  " in shown
    assert re.findall(r"^school \d\d", shown, re.MULTILINE) == schools[:20]
    assert re.search(r"\(QWK\) +▲ ", shown)
    assert "DSM is a subgroup's mean prediction" in shown


def test_a_cells_letter_leads_to_its_own_note(capsys):
    rows = [
        ["one", Statistic("0.1", note="Only in a browser."), Statistic("0.2", note="Too few rows.")],
        ["two", Statistic("0.3"), Statistic("0.4", note="Too few rows.")],
    ]
    section = Section("Pairs", "", listing=Listing(["Pair", "x", "y"], rows), in_terminal=(0, 2))
    page = outline.Page("Kind", "Title", "Lead.", [], [section])
    drawn = BeautifulSoup(page.html([], {}), "html.parser")
    assert [mark.text for mark in drawn.select("td sup")] == ["a", "b", "b"]
    assert [note.text for note in drawn.select("ol[type=a] li")] == ["Only in a browser.", "Too few rows."]
    page.show()
    assert " ".join(capsys.readouterr().out.split()).endswith("one (b) 0.2 two (b) 0.4 (b) Too few rows.")


def test_a_chart_shows_dollar_signs_as_they_are():
    image = charts.intervals([r"$\oops$"], {"": [Estimate(-0.4)]})
    assert r"$\oops$" in base64.b64decode(image.split(",")[1]).decode()


@pytest.mark.parametrize(
    ("value", "name", "written"),
    [
        (0.7118, "kappa", "0.712"),
        (-0.0001, "kappa", "0.000"),
        (-0.25, "kappa", "−0.250"),
        (0.064, "smd", "+0.064"),
        (0.0, "smd", "0.000"),
        (1200.0, "excess", "+1,200"),
        (10.0, "excess", "+10"),
        (None, "f1", "undefined"),
    ],
)
def test_numbers(value, name, written):
    assert number(value, name) == written


def test_listings():
    assert [listing("abc"[:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]
