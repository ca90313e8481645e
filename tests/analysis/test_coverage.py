import pandas as pd
import pytest

import evtcefr
from evtcefr.errors import UserError
from evtcefr.tasks import EVT
from tests import tiny
from tests.analysis.corpora import corpus, with_columns

#           instrument, intended, and the scores of AV, CO, EX, IV, UV
ITEMS = [
    ("A", "expectancy", [0.1, 0.1, 0.9, 0.2, 0.1]),
    ("a ", "expectancy", [0.1, 0.1, 0.95, 0.6, 0.1]),
    ("A", "expectancy", [0.1, 0.1, 0.8, 0.72, 0.1]),
    ("A", "cost", [0.1, 0.4, 0.1, 0.1, 0.1]),
    ("B", "utility value", [0.7, 0.1, 0.1, 0.1, 0.65]),
    ("B", "cost", [0.1, 0.05, 0.85, 0.9, 0.1]),
    ("B", "other", [0.1, 0.1, 0.1, 0.2, 0.1]),
    ("B", None, [0.1, 0.1, 0.1, 0.6, 0.1]),
]


@pytest.fixture
def pool(tmp_path):
    frame = pd.DataFrame([row[:2] for row in ITEMS], columns=["Instrument", "intended"])
    frame = with_columns(EVT, frame.assign(item=tiny.sentences(len(ITEMS))), [row[2] for row in ITEMS])
    frame.to_csv(tmp_path / "pool.csv", index=False)
    return tmp_path / "pool.csv"


def test_missing_and_thin_constructs_are_named(pool, tmp_path, cli):
    outcome = cli("coverage", pool, "--out", tmp_path / "out", "--format", "xlsx")
    assert "Missing: cost and utility value. Thin: attainment value and intrinsic value." in outcome.stdout
    assert pd.read_excel(tmp_path / "out" / "coverage.xlsx", engine="openpyxl").fillna(
        ""
    ).to_numpy().tolist() == [
        ["A", 4, 0, 0, 3, 0, 1, 0, "ATTAINMENT_VALUE;COST;INTRINSIC_VALUE;UTILITY_VALUE", ""],
        ["B", 4, 1, 0, 0, 2, 1, 0, "COST;EXPECTANCY;UTILITY_VALUE", "ATTAINMENT_VALUE;INTRINSIC_VALUE"],
    ]


def test_items_are_judged_against_their_intended_construct_worst_first(pool, tmp_path):
    found = evtcefr.coverage(pool, out=tmp_path / "out", intended_column="Intended")
    assert found.tables["items"].select(
        ["row", "verdict", "rival", "margin"]
    ).to_pandas().to_numpy().tolist() == [
        [6, "off target", "INTRINSIC_VALUE", -0.85],
        [4, "off target", "OTHER", -0.1],
        [5, "ambiguous", "ATTAINMENT_VALUE", -0.05],
        [3, "ambiguous", "INTRINSIC_VALUE", 0.08],
        [7, "on target", "INTRINSIC_VALUE", 0.3],
        [2, "on target", "INTRINSIC_VALUE", 0.35],
        [1, "on target", "OTHER", 0.4],
    ]
    assert "no verdict, for 1 item" in found.figures["warnings"][-1]
    lenient = evtcefr.coverage(pool, out=tmp_path / "out", intended_column="intended", threshold=0.35)
    assert lenient.figures["verdicts"] == {"off target": 1, "ambiguous": 2, "on target": 4}


def test_a_streamed_folder_gives_the_counts_and_texts_of_all_its_parts(tmp_path):
    frame = corpus(21_000).assign(scale=lambda rows: rows.index % 3, subscale=lambda rows: rows.index % 2)
    (tmp_path / "parts").mkdir()
    for start in range(0, len(frame), 9000):
        frame[start : start + 9000].to_parquet(tmp_path / "parts" / f"part-{start:05}.parquet", index=False)
    found = evtcefr.coverage(
        tmp_path / "parts", out=tmp_path / "out", group_column=["scale", "subscale"], intended_column="truth"
    )
    expected = pd.crosstab([frame["scale"], frame["subscale"]], frame["evt_label"])
    assert (
        found.tables["coverage"].to_pandas()[expected.columns].to_numpy().tolist()
        == expected.to_numpy().tolist()
    )
    items = found.tables["items"].to_pandas().sort_values("row")
    assert items["text"].tolist() == frame["text"].tolist()


def test_raw_input_is_labelled_once_and_its_labels_can_be_reused(evt_model, cefr_model, tmp_path):
    pd.DataFrame({"item": tiny.sentences(30)}).to_csv(raw := tmp_path / "raw.csv", index=False)
    with pytest.raises(UserError, match="this command needs Expectancy"):
        evtcefr.coverage(raw, model=cefr_model, out=tmp_path / "out")
    first = evtcefr.coverage(raw, model=evt_model, out=tmp_path / "out")
    stored = tmp_path / "out" / "labels.parquet"
    again = evtcefr.coverage(stored, model=evt_model, out=tmp_path / "again")
    assert again.tables["coverage"] == first.tables["coverage"]
    assert not (tmp_path / "again" / "labels.parquet").exists()

    other = evtcefr.coverage(stored, model=evt_model, text_column="evt_label", out=tmp_path / "again")
    assert other.tables["coverage"] != first.tables["coverage"]
    evtcefr.coverage(raw, model=evt_model, out=tmp_path / "again")  # over its own labels
    evtcefr.label(raw, model=evt_model, out=tmp_path / "again" / "labels.parquet", prefix="own")
    with pytest.raises(UserError, match=r"labels\.parquet.* would be overwritten"):
        evtcefr.coverage(raw, model=evt_model, out=tmp_path / "again")

    evtcefr.label(stored, model=evt_model, out=tmp_path / "both.csv", prefix="strict", threshold=1)
    with pytest.raises(UserError, match="`prefix='evt'` or `prefix='strict'`"):
        evtcefr.coverage(tmp_path / "both.csv", out=tmp_path / "again")
    strict = evtcefr.coverage(tmp_path / "both.csv", out=tmp_path / "again", prefix="strict").figures
    assert (strict["threshold"], strict["overall"]["OTHER"]) == (1, 30)
    (tmp_path / "both.csv.manifest.json").unlink()
    assert (
        evtcefr.coverage(tmp_path / "both.csv", out=tmp_path / "again", prefix="strict").figures["threshold"]
        is None
    )
    with pytest.raises(UserError, match="Give it with `threshold`"):
        evtcefr.coverage(
            tmp_path / "both.csv", out=tmp_path / "again", prefix="strict", intended_column="evt_label"
        )


def test_it_replaces_its_own_outputs_and_nothing_else(pool, tmp_path):
    out = tmp_path / "out"
    evtcefr.coverage(pool, out=out, intended_column="intended")
    (out / "items.xlsx").write_text("mine")
    evtcefr.coverage(pool, out=out)
    assert sorted(each.name for each in out.iterdir()) == [
        ".evtcefr-output.json",
        "coverage.csv",
        "doubtful.csv",
        "findings.json",
        "items.xlsx",
        "report.html",
        "table.docx",
    ]
    with pytest.raises(UserError, match="would be overwritten"):
        evtcefr.coverage(pool, out=out, intended_column="intended", format="xlsx")
    (out / ".evtcefr-output.json").unlink()
    with pytest.raises(UserError, match="would be overwritten"):
        evtcefr.coverage(pool, out=out)
    with pytest.raises(UserError, match="would overwrite the input"):
        evtcefr.coverage(pool.rename(tmp_path / "items.csv"), out=tmp_path)


def test_a_table_too_large_for_excel_leaves_the_earlier_result_whole(pool, tmp_path, monkeypatch):
    out = tmp_path / "out"
    evtcefr.coverage(pool, out=out, intended_column="intended")
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    monkeypatch.setattr("evtcefr.tables.formats.workbook_writer.MAX_ROWS", 2)
    with pytest.raises(UserError, match="An Excel sheet holds"):
        evtcefr.coverage(pool, out=out, intended_column="intended", format="xlsx")
    assert {file.name: file.read_bytes() for file in out.iterdir()} == before
