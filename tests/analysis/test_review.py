"""A review's steps after its items are found: scales, like items, two coders, and the paper's table."""

import docx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import evtcefr
from evtcefr.errors import UserError
from evtcefr.reports.paper import Paper
from evtcefr.tasks import EVT
from tests import tiny
from tests.analysis.corpora import coded, corpus, with_columns


def pool(scales):
    rows = [(*key, label) for key, labels in scales.items() for label in labels.split()]
    frame = pd.DataFrame(rows, columns=["instrument", "scale", "truth"])
    frame = frame.assign(item_id=[f"Q{each}" for each in frame.index], text=tiny.sentences(len(frame)))
    return with_columns(
        EVT,
        frame,
        [[0.9 * (EVT.label_named(each) == output) for output in EVT.outputs] for each in frame["truth"]],
    )


def test_scales_are_judged_by_their_claims_which_the_user_can_correct(tmp_path):
    frame = pool(
        {
            ("A", "Self-efficacy"): "EX EX EX",
            ("A", "Importance"): "UV UV UV",
            ("B", "Importance"): "AV AV AV",
            ("B", "Confidence"): "EX EX CO",
        }
    )
    found = evtcefr.coverage(frame, scale_column="scale", out=tmp_path)
    scales = found.tables["scales"].to_pandas().set_index(["group", "scale"])
    assert scales.loc[("A", "Importance"), ["claimed", "measured", "verdict"]].tolist() == [
        "ATTAINMENT_VALUE",
        "UTILITY_VALUE",
        "not as claimed",
    ]
    assert scales.loc[("B", "Confidence"), "purity"] == pytest.approx(2 / 3, abs=1e-3)
    assert {(row["kind"], row["shared"].lower()) for row in found.tables["names"].to_pylist()} == {
        ("jingle", "importance"),
        ("jangle", "expectancy"),
    }
    assert found.tables["coverage"]["missing"].to_pylist() == ["ATTAINMENT_VALUE", ""]
    assert set(found.tables["doubtful"]["item_id"].to_pylist()) == {"Q3", "Q4", "Q5", "Q11"}

    claims = pd.read_csv(tmp_path / "claims.csv")
    claims.loc[(claims["group"] == "A") & (claims["scale"] == "Importance"), "claimed"] = "utility value"
    claims.to_csv(tmp_path / "claims.csv", index=False)
    again = evtcefr.coverage(frame, scale_column="scale", claims=tmp_path / "claims.csv", out=tmp_path)
    assert "not as claimed" not in again.tables["scales"]["verdict"].to_pylist()
    paper = docx.Document(tmp_path / "table.docx")
    assert "Self-efficacy" in " ".join(cell.text for row in paper.tables[0].rows for cell in row.cells)
    assert again.figures["methods"] in [each.text for each in paper.paragraphs]
    assert "Eccles & Wigfield, 2020" in again.figures["methods"]


def test_rows_have_the_numbers_that_the_spreadsheet_shows(tmp_path):
    lines = pool({("A", "Enjoyment"): "IV IV CO"}).to_csv(index=False).splitlines()
    (tmp_path / "pool.csv").write_text("\n".join(["My items", "", *lines[:2], "", *lines[2:]]))
    found = evtcefr.coverage(tmp_path / "pool.csv", scale_column="scale", out=tmp_path / "out")
    assert found.tables["doubtful"].select(["row", "sheet_row"]).to_pylist() == [{"row": 3, "sheet_row": 7}]
    assert "A, row 7" in (tmp_path / "out" / "report.html").read_text()


def test_items_of_questionnaires_have_their_own_numbers(tmp_path):
    (folder := tmp_path / "scales").mkdir()
    items = [
        "I like to solve problems in class.",
        "I am good at reading maps.",
        "I often feel tired at school.",
    ]
    for name in "ab":
        document = docx.Document()
        for number, item in enumerate(items, 11):
            document.add_paragraph(f"{number}. {item}")
        document.save(folder / f"{name}.docx")
    encoder = tiny.encoder(tmp_path / "encoder", "bert")
    evtcefr.similar(folder, encoder=encoder, min_similarity=0.9999, out=tmp_path / "out")
    report = (tmp_path / "out" / "report.html").read_text()
    assert "b, item 13" in report
    assert ", row " not in report


def test_like_items_are_found_within_and_between_instruments(tmp_path):
    texts = tiny.sentences(6, longest=9)
    frame = pd.DataFrame({"instrument": [*"AAABBBCA"], "text": [*texts, texts[0], texts[1]]})
    found = evtcefr.similar(
        frame, encoder=tiny.encoder(tmp_path / "encoder", "bert"), min_similarity=0.9999, out=tmp_path / "out"
    )
    pairs = found.tables["pairs"].to_pandas()
    assert sorted(map(sorted, pairs.filter(regex="^row").to_numpy().tolist())) == [[1, 7], [2, 8]]


def test_two_coders_are_compared_and_their_settled_disagreements_are_merged(tmp_path):
    (frame := corpus(300)).to_parquet(source := tmp_path / "corpus.parquet")
    evtcefr.audit_sample(source, size=60, out=tmp_path / "sheet.csv")
    first = coded(tmp_path / "sheet.csv", frame)
    second = first.assign(label=np.where(first.index < 10, "COST", first["label"]))
    sheets = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for sheet, file in zip((first, second), sheets, strict=True):
        sheet.to_csv(file, index=False)

    found = evtcefr.audit_compare(source, coded=sheets, out=tmp_path / "coders")
    assert found.tables["agreement"]["value"][0].as_py() == pytest.approx(
        cohen_kappa_score(first["label"], second["label"]), abs=1e-4
    )
    assert len(found.tables["disagreements"]) == (first["label"] != second["label"]).sum()
    with pytest.raises(UserError, match="audit compare"):
        evtcefr.audit_merge(source, coded=sheets, out=tmp_path / "final.csv")
    coded(tmp_path / "coders" / "disagreements.xlsx", frame).to_csv(tmp_path / "settled.csv", index=False)
    evtcefr.audit_merge(source, coded=[*sheets, tmp_path / "settled.csv"], out=tmp_path / "final.csv")
    final = pd.read_csv(tmp_path / "final.csv").query("evt_final_source == 'coder'")
    assert (len(final), (final["evt_final_label"] == final["truth"]).all()) == (60, True)


def test_a_corpus_that_is_wholly_coded_has_its_own_shares_and_no_error(tmp_path, cli):
    (frame := corpus(80)).to_parquet(source := tmp_path / "corpus.parquet")
    evtcefr.audit_sample(source, size=80, out=tmp_path / "sheet.csv")
    coded(tmp_path / "sheet.csv", frame).to_csv(tmp_path / "coded.csv", index=False)
    outcome = cli(
        "audit",
        "estimate",
        source,
        "--coded",
        tmp_path / "coded.csv",
        "--finite-population",
        "--out",
        tmp_path / "out",
    )
    shares = pd.read_csv(tmp_path / "out" / "shares.csv").set_index("label")
    for column in ("share", "low", "high"):
        assert shares[column].to_dict() == pytest.approx(
            frame["truth"].value_counts(normalize=True).to_dict(), abs=1e-4
        )
    assert "100%" in outcome.stdout
    assert (tmp_path / "out" / "table.docx").exists()


def test_a_papers_table_is_the_same_file_whenever_it_is_made(monkeypatch):
    paper = Paper("Title", ["Construct", "n"], [["Cost", 3]], "A note.", "A method.")
    first = paper.as_word_file()
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert paper.as_word_file() == first
