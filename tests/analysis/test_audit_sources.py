"""Audits of labels that no model of evtcefr's gave."""

import openpyxl
import pandas as pd
import pytest

import evtcefr
from evtcefr.errors import UserError
from tests.analysis.corpora import coded, corpus

OWN = {"COST": "Effort, time", "EXPECTANCY": "=Skill", "INTRINSIC_VALUE": "Fun"}


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (frame := corpus(600)).to_csv("ours.csv", index=False)
    return frame


def theirs(frame, names):
    renamed = pd.DataFrame({"text": frame["text"], "gpt": frame["evt_label"].map(names)})
    renamed.to_csv("theirs.csv", index=False)
    return frame.assign(truth=frame["truth"].map(names))


def test_a_column_of_evts_labels_gives_what_a_models_own_give(frame, tmp_path):
    theirs(frame, lambda label: label.replace("_", " ").title())
    evtcefr.audit_sample("theirs.csv", out="sheet.csv", size=100, predicted_column="GPT")
    coded(tmp_path / "sheet.csv", frame).to_csv("coded.csv", index=False)
    found = evtcefr.audit_estimate("theirs.csv", coded="coded.csv", out="a", predicted_column="gpt")
    assert found.tables == evtcefr.audit_estimate("ours.csv", coded="coded.csv", out="b").tables
    assert "by a classifier (“gpt”)" in found.figures["methods"]
    assert found.figures["model"] is None


def test_a_codebook_reaches_the_sheet_the_methods_and_the_final_labels(frame, tmp_path, cli):
    frame = theirs(frame, lambda label: OWN.get(label, "other"))
    book = {
        "label": OWN.values(),
        "definition": ["It takes a lot", "=1+1", "It is liked"],
        "example": list("abc"),
    }
    pd.DataFrame(book).to_csv("book.csv", index=False)
    source = ["theirs.csv", "--predicted-column", "gpt", "--codebook", "book.csv"]
    assert cli("audit", "sample", *source, "--size", 100, "--out", "sheet.xlsx").status == 0
    rows = list(openpyxl.load_workbook("sheet.xlsx")["Codebook"].iter_rows(min_row=2, max_row=5))
    assert [row[0].value for row in rows] == [*OWN.values(), "OTHER"]
    assert (rows[1][2].value, rows[1][2].data_type, rows[1][3].value) == ("=1+1", "s", "b")

    (sheet := coded(tmp_path / "sheet.xlsx", frame)).to_parquet("coded.parquet")
    options = {"coded": "coded.parquet", "predicted_column": "gpt", "codebook": "book.csv"}
    assert (
        "Fun: It is liked." in evtcefr.audit_estimate("theirs.csv", out="audit", **options).figures["methods"]
    )
    evtcefr.audit_merge("theirs.csv", out="final.parquet", **options)
    final = pd.read_parquet("final.parquet").set_index("text")
    assert list(final.columns) == ["gpt", "gpt_final_label", "gpt_final_source"]
    assert (
        final.loc[sheet["text"], "gpt_final_label"].str.lower().tolist()
        == sheet["label"].str.lower().tolist()
    )
    assert (final["gpt_final_source"] == "coder").sum() == 100


def test_without_a_codebook_the_labels_are_the_columns_values(frame):
    theirs(frame, lambda label: OWN.get(label, "Rest"))
    found = evtcefr.audit_sample("theirs.csv", out="sheet.csv", predicted_column="gpt")
    assert all(label in " ".join(found.figures["notes"]) for label in (*OWN.values(), "Rest"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keep_columns": "gpt"}, "model's answer"),
        ({"doubtful": True}, "nothing says which are doubtful"),
        ({"model": "evt"}, "names the labels"),
        ({"codebook": "cefr"}, 'Column "gpt" has unknown labels'),
    ],
)
def test_what_does_not_suit_such_labels_is_refused(frame, options, cause):
    theirs(frame, str)
    with pytest.raises(UserError, match=cause):
        evtcefr.audit_sample("theirs.csv", out="sheet.csv", predicted_column="gpt", **options)


def test_a_stray_answer_is_named(frame):
    frame.loc[7, "evt_label"] = "I cannot say."
    theirs(frame, str)
    with pytest.raises(UserError, match="the first in data row 8"):
        evtcefr.audit_sample("theirs.csv", out="sheet.csv", predicted_column="gpt")
