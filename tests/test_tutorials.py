"""The tutorials, word for word and with the real models, and what they say that a reader will see."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from docx import Document

pytestmark = pytest.mark.ready_models

ROOT = Path(__file__).parents[1]


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Gives a page's text, and a function that runs its next command."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    left, named = [], []

    def open_page(name):
        text = (ROOT / "docs" / name).read_text(encoding="utf-8")
        left.extend(re.findall(r"^evtcefr (.*)", "".join(text.split("```")[1::2]), re.MULTILINE))
        named.extend(re.findall(r"`(runs/\S+)`", text))
        return " ".join(text.split()), run_next

    def run_next():
        outcome = cli(*shlex.split(left.pop(0)))
        assert outcome.status == 0, outcome.stderr
        return outcome

    yield open_page
    assert left == []
    assert [file for file in named if not Path(file).exists()] == []


def findings(folder):
    return json.loads(Path("runs", folder, "findings.json").read_text())


def test_a_first_review(follow):
    text, run_next = follow("first-review.md")
    run_next()
    items = pd.read_excel("runs/items.xlsx", engine="openpyxl")
    assert f"It has {len(items)} items from a PDF, a Word file, a workbook and an SPSS file" in text
    assert {Path(file).suffix for file in items["file"]} == {".pdf", ".docx", ".xlsx", ".sav"}
    assert items["instrument"].notna().all()
    assert items["subscale"].notna().mean() > 0.5

    run_next()
    scales = pd.read_csv("runs/review/scales.csv")
    assert sorted(scales.query("scale == 'Importance'")["measured"]) == ["ATTAINMENT_VALUE", "UTILITY_VALUE"]
    assert pd.read_csv("runs/review/doubtful.csv")["reason"].str.contains("double-barrelled").sum() == 1
    assert "double-barrelled" in run_next().stdout

    claims = pd.read_csv("runs/review/claims.csv", dtype=str)
    is_effort = claims["scale"] == "Effort"
    assert claims[is_effort]["claimed"].isna().tolist() == [True]
    claims.loc[is_effort, "claimed"] = "cost"
    claims.to_csv("runs/review/claims.csv", index=False)
    run_next()
    assert pd.read_csv("runs/review/scales.csv").query("scale == 'Effort'")["claimed"].tolist() == ["COST"]

    run_next()
    assert findings("similar")["pairs_between"] > 0
    paper = Document("runs/review/table.docx")
    assert len(paper.tables[0].rows) == 1 + len(scales)
    assert {"Method", "References"} <= {paragraph.text for paragraph in paper.paragraphs}


def test_a_first_class(follow, monkeypatch):
    text, run_next = follow("first-class.md")
    run_next()
    essays, students = pd.read_csv("examples/learner_texts.csv"), pd.read_csv("runs/class/students.csv")
    assert 2 * len(students) <= len(essays)
    assert students[["level", "range"]].notna().all(axis=None)
    assert Path("runs/class/students.html").read_text().count('class="student"') == len(students)

    with monkeypatch.context() as without_a_model:
        without_a_model.delattr("evtcefr.inference.predictor.Predictor")
        run_next()
    assert "gains about three quarters of a level" in text
    assert findings("progress")["gain"]["gain"] == pytest.approx(0.75, abs=0.125)

    run_next()
    assert findings("readings")["verdicts"]["above"] > 0
    assert "<mark>" in Path("runs/readings/report.html").read_text()
