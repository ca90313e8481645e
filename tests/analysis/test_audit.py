import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import evtcefr
from evtcefr.analysis.audit.population import Population
from evtcefr.errors import UserError
from evtcefr.model_store.seen import Seen, hashes
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR, EVT
from evtcefr.texts.texts import Texts
from evtcefr.training.data.labelled_table import read_labelled
from tests import tiny
from tests.analysis.corpora import coded, corpus


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    (frame := corpus()).to_parquet("corpus.parquet")
    return frame


@pytest.fixture
def sheet(frame, tmp_path):
    evtcefr.audit_sample("corpus.parquet", out="sheet.xlsx")
    return coded(tmp_path / "sheet.xlsx", frame)


def estimated(sheet, source="corpus.parquet", **options):
    sheet.to_csv("coded.csv", index=False)
    return evtcefr.audit_estimate(source, coded="coded.csv", out="audit", **options)


def test_the_sheet_has_a_drop_down_and_nothing_of_the_models(frame, cli):
    assert cli("audit", "sample", "corpus.parquet", "--size", 50, "--out", "sheet.xlsx").status == 0
    page, codebook = openpyxl.load_workbook("sheet.xlsx").worksheets
    assert tuple(cell.value for cell in codebook["A"][1:7]) == EVT.labels
    assert set(EVT.rules) <= {cell.value for cell in codebook["C"]}
    assert codebook["D2"].value.splitlines() == list(EVT.examples["ATTAINMENT_VALUE"])
    header, *rows = page.values
    assert header == ("text", "label", "note", "audit_id")
    assert len({row[0] for row in rows}) == 50
    assert {row[1:3] for row in rows} == {(None, None)}
    page["B2"] = "COST"
    page.parent.save("sheet.xlsx")
    (choices,) = page.data_validations.dataValidation
    assert (str(choices.sqref), choices.formula1) == ("B2:B51", "Codebook!$A$2:$A$7")
    assert "has been changed" in cli("audit", "sample", "corpus.parquet", "--out", "sheet.xlsx").stderr
    telling = cli("audit", "sample", "corpus.parquet", "--keep-column", "evt_label", "--out", "other.xlsx")
    assert "model's answer" in telling.stderr


def test_every_row_is_as_likely_to_be_drawn_and_a_larger_sample_extends_a_smaller():
    population = Population(np.arange(40), hashes(f"text {row % 30}" for row in range(40)))
    times = np.bincount(np.concatenate([population.draw(10, seed) for seed in range(4000)]))
    assert abs(times - 1000).max() < 4 * np.sqrt(4000 * 0.25 * 0.75)
    assert population.draw(20, 7)[:10].tolist() == population.draw(10, 7).tolist()


def test_version_1_sheets_keep_their_ids(frame):
    """Stored sheets hold such ids. If this fails, users' coded sheets no longer open."""
    drawn = evtcefr.audit_sample("corpus.parquet", out="sheet.csv", size=1).tables["sheet"].to_pylist()[0]
    assert (drawn["text"], drawn["audit_id"]) == (
        "I am text 138.",
        "v1-random-n1-seed42-b0bcf64cd7ce-e72e5ecbdaaeceb0",
    )


@pytest.mark.parametrize("task", [EVT, CEFR])
def test_the_estimate_gives_corrected_raw_and_sample_shares_and_the_agreement(task, tmp_path, cli):
    (frame := corpus(task=task)).to_csv("corpus.csv", index=False)
    evtcefr.audit_sample("corpus.csv", out="sheet.xlsx", size=300)
    (sheet := coded(tmp_path / "sheet.xlsx", frame)).to_excel("sheet.xlsx", index=False)
    outcome = cli("audit", "estimate", "corpus.csv", "--coded", "sheet.xlsx", "--out", "audit")
    assert outcome.status == 0, outcome.stderr

    shares, by_model = (
        pd.read_csv("audit/shares.csv", index_col="label"),
        frame.set_index("text")[f"{task.name}_label"],
    )
    assert shares["raw_count"].to_dict() == by_model.value_counts().to_dict()
    assert shares["sample_count"].to_dict() == sheet["label"].value_counts().to_dict()
    truth = frame["truth"].value_counts(normalize=True)[shares.index]
    assert (abs(shares["share"] - truth) < 0.75 * (shares["high"] - shares["low"])).all()
    figures = json.loads((tmp_path / "audit" / "findings.json").read_text())
    kappa = cohen_kappa_score(sheet["label"], by_model[sheet["text"]])
    assert figures["agreement"]["kappa"]["value"] == pytest.approx(kappa)


def test_a_sorted_and_resaved_sheet_or_corpus_gives_the_same_estimate(frame, sheet):
    expected = estimated(sheet).tables
    frame.sample(frac=1, random_state=0).to_csv("sorted.csv", sep=";", decimal=",", index=False)
    resaved = sheet.sort_values("label").assign(label=sheet["label"].str.lower().str.replace("_", " "))
    found = estimated(resaved.rename(columns=str.title), "sorted.csv").tables
    pd.testing.assert_frame_equal(found["shares"].to_pandas(), expected["shares"].to_pandas())


def test_uncoded_and_deleted_rows_are_reported(sheet):
    stopped = estimated(sheet.assign(label=sheet["label"].where(sheet.index < 150))[:170]).figures
    assert stopped["coded"] == 150
    assert "50 of the 200 drawn rows are uncoded. They were drawn last" in " ".join(stopped["warnings"])


def test_the_intervals_allow_for_any_label_of_skipped_rows_and_many_are_refused(sheet):
    hard = sheet.index[sheet["label"] == "COST"][:15]
    whole, found = estimated(sheet), estimated(sheet.drop(hard))
    for all_coded, bounded in zip(
        *(each.tables["shares"].to_pylist() for each in (whole, found)), strict=True
    ):
        assert bounded["low"] <= all_coded["low"] + 1e-9
        assert bounded["high"] >= all_coded["high"] - 1e-9
    assert "labelled 185 of a simple random sample of 200" in found.figures["methods"]
    with pytest.raises(UserError, match="not a random sample"):
        estimated(sheet.drop(sheet.index[:150:5]))


def with_a_chosen_row(sheet, frame):
    text = frame["text"][~frame["text"].isin(sheet["text"])].iloc[0]
    sheet.loc[0, ["text", "audit_id"]] = text, f"{sheet['audit_id'][0][:-16]}{hashes([text])[0]:016x}"
    return sheet


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet, _: sheet.drop(columns="audit_id"), "nothing shows that it is a random sample"),
        (lambda sheet, _: pd.concat([sheet, sheet[:1].assign(audit_id=None)]), "row 201 has no valid"),
        (lambda sheet, _: pd.concat([sheet, sheet[:1]]), "row 201 repeats"),
        (with_a_chosen_row, "not one that its seed draws"),
        (lambda sheet, _: sheet[sheet["label"] != "EXPECTANCY"], "what is left is not a random sample"),
        (lambda sheet, _: sheet.assign(text=sorted(sheet["text"])), "only some columns were sorted"),
        (lambda sheet, _: sheet.assign(label=None), "no coded row"),
        (lambda sheet, _: sheet[:19], "at least 20"),
        (lambda sheet, _: sheet.assign(label="FUN"), "unknown labels"),
        (lambda sheet, _: sheet.assign(audit_id=sheet["audit_id"].str.replace("v1", "v2")), "Upgrade"),
    ],
)
def test_a_sheet_that_cannot_be_trusted_is_refused(frame, sheet, change, message):
    with pytest.raises(UserError, match=message):
        estimated(change(sheet, frame))


def test_a_sheet_from_another_corpus_is_refused(frame, sheet):
    frame[:1000].to_parquet("half.parquet")
    with pytest.raises(UserError, match="another corpus"):
        estimated(sheet, "half.parquet")


def test_a_sample_that_the_model_was_trained_on_is_refused(tmp_path):
    frame, model = corpus(400)[["text", "truth"]], tiny.model(tmp_path / "model", "evt")
    frame.to_csv("raw.csv", index=False)
    Seen.of(frame["text"][:20], {}).write(locate(model))
    evtcefr.audit_sample("raw.csv", model=model, out="sheet.csv", size=100)
    sheet = coded(tmp_path / "sheet.csv", frame)
    found = estimated(sheet, "sheet-labels.parquet")
    assert "as on a like share of the corpus" in found.figures["warnings"][0]
    assert found.tables == estimated(sheet, "raw.csv", model=model).tables

    for trained_on in (sheet["text"][:8], frame["text"]):  # beyond chance; and no more than the corpus
        Seen.of(trained_on, {}).write(locate(model))
        with pytest.raises(UserError, match="was trained on"):
            estimated(sheet, "sheet-labels.parquet")
    with pytest.raises(UserError, match="was trained on 100 of"):
        evtcefr.audit_sample("sheet-labels.parquet", out="again.csv", size=100)
    model.rename(tmp_path / "moved")
    assert "could not be checked" in estimated(sheet, "sheet-labels.parquet").figures["warnings"][0]


def test_doubtful_rows_are_the_closest_calls_and_give_no_estimate(tmp_path):
    (frame := corpus(task=CEFR)).to_parquet("corpus.parquet")
    evtcefr.audit_sample("corpus.parquet", out="doubtful.csv", size=30, doubtful=True)
    sheet, chances = coded(tmp_path / "doubtful.csv", frame), frame.filter(like="_p_").to_numpy()
    best, rows = chances.argmax(axis=1), np.arange(len(frame))
    neighbours = np.pad(chances, [(0, 0), (1, 1)])[rows[:, None], best[:, None] + [0, 2]]
    closest = np.argsort(-neighbours.max(axis=1) / chances.max(axis=1))[:30]
    assert sheet["text"].tolist() == frame["text"][closest].tolist()
    with pytest.raises(UserError, match="not a random sample"):
        estimated(sheet)


def test_merging_keeps_every_row_and_says_whose_label_it_has(tmp_path, cli):
    frame = pd.concat([corpus(300)] * 2, ignore_index=True)
    frame.loc[599, ["text", "evt_label"]] = None
    frame.to_parquet("corpus.parquet")
    evtcefr.audit_sample("corpus.parquet", out="first.csv", size=40, doubtful=True)
    first = coded(tmp_path / "first.csv", frame)[:30]
    first.sample(frac=1, random_state=0).to_csv("first.csv", index=False)
    outcome = cli("audit", "merge", "corpus.parquet", "--coded", "first.csv", "--out", "final.parquet")
    assert "10 rows uncoded" in outcome.stderr

    merged, by_coder = pd.read_parquet("final.parquet"), frame["text"].isin(first["text"])
    pd.testing.assert_frame_equal(merged[frame.columns], frame)
    assert merged["evt_final_label"].equals(frame["truth"].where(by_coder, frame["evt_label"]))
    assert merged["evt_final_source"].value_counts().to_dict() == {"model": 539, "coder": 60}
    counted = evtcefr.coverage("final.parquet", out="coverage").figures["overall"]
    assert {label: counted[label] for label in EVT.labels} == merged[
        "evt_final_label"
    ].value_counts().to_dict()

    evtcefr.audit_sample("final.parquet", out="second.csv", size=20, doubtful=True)
    coded(tmp_path / "second.csv", frame).to_csv("second.csv", index=False)
    again = evtcefr.audit_merge("final.parquet", coded="second.csv", out="later.xlsx")
    assert again.figures["coded_rows"] == 100

    first.assign(label="COST").to_csv("rival.csv", index=False)
    with pytest.raises(UserError, match="disagrees with another sheet"):
        evtcefr.audit_merge("corpus.parquet", coded=["first.csv", "rival.csv"], out="never.csv")
    with pytest.raises(UserError, match="would overwrite the input"):
        evtcefr.audit_merge("corpus.parquet", coded="first.csv", out="first.csv")


def test_a_sheet_can_be_extended_by_a_larger_draw_and_lie_beside_a_copy(frame, sheet, tmp_path):
    evtcefr.audit_sample("corpus.parquet", out="larger.csv", size=250)
    with pd.ExcelWriter("both.xlsx") as book:
        sheet.to_excel(book, sheet_name="first", index=False)
        pd.concat([sheet, coded(tmp_path / "larger.csv", frame)[200:]]).to_excel(
            book, sheet_name="all", index=False
        )
    with pytest.raises(UserError, match="`coded_sheet`"):
        evtcefr.audit_estimate("corpus.parquet", coded="both.xlsx", out="audit")
    figures = evtcefr.audit_estimate(
        "corpus.parquet", coded="both.xlsx", coded_sheet="all", out="audit"
    ).figures
    assert (figures["drawn"], figures["coded"]) == (250, 250)
    assert "12% of the corpus" in " ".join(figures["warnings"])


def test_a_corrected_code_replaces_the_old_in_every_copy_and_outlasts_a_new_model(evt_model, tmp_path):
    pd.concat([corpus(20)] * 3).to_csv("corpus.csv", index=False)
    sheet = evtcefr.audit_sample("corpus.csv", out="sheet.csv", doubtful=True).tables["sheet"].to_pandas()
    for source, label, out in (
        ("corpus.csv", "COST", "1.csv"),
        ("corpus.csv", "EX", "1.csv"),
        ("1.csv", "UV", "2.csv"),
    ):
        sheet.assign(label=label).to_csv("sheet.csv", index=False)
        evtcefr.audit_merge(source, coded="sheet.csv", out=out)
    assert (
        evtcefr.coverage("2.csv", model=evt_model, out="coverage").figures["overall"]["UTILITY_VALUE"] == 60
    )
    (tmp_path / "3-report.html").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        evtcefr.audit_merge("1.csv", coded="sheet.csv", out="3.csv")


def test_a_sheet_gives_training_the_texts_that_labeling_read(evt_model):
    frame = pd.DataFrame({"stem": "I study ...", "item": [f"a) {each} (R)" for each in tiny.sentences(5)]})
    frame.to_csv("raw.csv", index=False)
    drawn = evtcefr.audit_sample("raw.csv", model=evt_model, stem_column="stem", out="sheet.csv")
    assert set(drawn.tables["sheet"]["text"].to_pylist()) == {
        f"I study ... {each}" for each in tiny.sentences(5)
    }


def test_a_coded_sheet_is_input_for_train_and_evaluate(sheet, evt_model):
    sheet.to_excel("coded.xlsx", index=False)
    data = read_labelled(Texts("coded.xlsx", Reading(), EVT))
    assert (data.texts, [EVT.labels[each] for each in data.labels]) == (
        list(sheet["text"]),
        list(sheet["label"]),
    )
    assert (
        evtcefr.evaluate("coded.xlsx", model=evt_model, out="evaluation", resamples=200).document["n"] == 200
    )


def test_a_sheet_of_items_that_were_read_without_their_stems_still_fits_them(evt_model, tmp_path):
    frame = pd.DataFrame({"stem": "I think that…", "text": tiny.sentences(40), "truth": "COST"})
    evtcefr.audit_sample(frame, model=evt_model, no_stem=True, size=30, out=tmp_path / "bare.csv")
    sheet = coded(tmp_path / "bare.csv", frame)
    assert (
        evtcefr.audit_estimate(frame, model=evt_model, coded=sheet, out=tmp_path / "bare").figures["coded"]
        == 30
    )
