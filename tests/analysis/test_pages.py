import pandas as pd
import pytest
from bs4 import BeautifulSoup

from evtcefr.reports.wording import CAUTION
from evtcefr.tasks import CEFR, EVT
from tests import tiny

HOSTILE = '=<script>alert(1)</script> "$x$" 日本\x1b[2J'


@pytest.mark.parametrize(
    ("task", "command"),
    [
        (EVT, ["coverage", "--intended-column", "label"]),
        (CEFR, ["progress"]),
        (CEFR, ["align", "--target", "B1"]),
        (CEFR, ["calibrate"]),
    ],
)
def test_a_report_is_self_contained_and_keeps_users_text_as_text(task, command, tmp_path, cli):
    model = tiny.model(tmp_path / "model", task.name, starter_data_only=True)
    texts = [f"This is what I wrote about it: {each} {HOSTILE}" for each in tiny.sentences(24)]
    frame = pd.DataFrame(
        {"text": texts, "label": task.labels * 4, "date": pd.date_range("2025-01-01", periods=24)}
    )
    frame.assign(instrument=HOSTILE, learner=HOSTILE, title=HOSTILE).to_parquet(tmp_path / "<b>.parquet")
    outcome = cli(*command, tmp_path / "<b>.parquet", "--model", model, "--out", tmp_path / "out")
    assert outcome.status == 0, outcome.stderr
    assert "\x1b" not in outcome.stdout + outcome.stderr

    page = BeautifulSoup((tmp_path / "out" / "report.html").read_text(), "html.parser")
    assert not page.find_all(["script", "link", "a"])
    assert page.img
    assert all(image["src"].startswith("data:") for image in page.find_all("img"))
    for shown in (page.get_text(), outcome.stdout):
        assert "<b>.parquet" in shown
        assert CAUTION in shown
        assert "only on the bundled starter data" in shown
    assert command == ["calibrate"] or "<script>alert(1)</script>" in page.get_text()
    assert all('"=' not in table.read_text().replace('""', "") for table in (tmp_path / "out").glob("*.csv"))
