"""The page's jobs give the rows and figures that the commands give, also after a person's corrections."""

import io
import re
from dataclasses import asdict
from pathlib import Path

import docx
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import evtcefr
from evtcefr.model_store import hub
from evtcefr.tables.opening import read_table
from evtcefr.tasks import EVT
from tests import tiny
from tests.serving.in_process import LocalModels
from tests.workbooks import workbook

EXAMPLES = Path(__file__).parents[2] / "examples"
ESSAYS = pd.read_csv(EXAMPLES / "learner_texts.csv")["text"].tolist()
OF_ESSAYS = ("learner_texts.csv", "readings.csv")
CODEBOOKS = ("achievement_goals.csv", "cost_facets.csv")
INPUTS = sorted(str(each.relative_to(EXAMPLES)) for each in EXAMPLES.rglob("*") if each.suffix != ".md")


@pytest.fixture(scope="module")
def served(models):
    return LocalModels(models)


@pytest.fixture
def tiny_encoder(models, monkeypatch):
    """In the place of the sentence encoders that would be downloaded."""
    monkeypatch.setattr(type(hub.MINILM), "fetch", lambda _: models["evt"].with_name("evt-encoder"))


def word_file(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    document = docx.Document()
    document.add_paragraph(text)
    document.save(file)


def table(made, name):
    return pd.read_csv(io.BytesIO(made[name]))


def words(made, name="report.html"):
    return " ".join(BeautifulSoup(made[name], "html.parser").body.get_text(" ").split())


def as_the_page(served, name, kind, source, corrections=(), parts=(), **options):
    """Read, label and export, as the page does."""
    reading = {key: value for key, value in options.items() if key in ("text_column", "sheet")}
    texts = served.job(name, "read", source, **reading)["texts"]
    reply = {"model": served.served[name].summary, "results": list(map(asdict, served.predict(name, texts)))}
    parts = {"results": reply, "corrections": corrections, **dict(parts)}
    return served.job(name, kind, source, parts=parts, **options)


def assert_same(made, findings):
    tables = [file for file in findings.files if file.suffix == ".csv"]
    assert {file.name for file in findings.files} | {"report.html"} == set(made)
    assert tables
    for file in tables:
        pd.testing.assert_frame_equal(table(made, file.name), pd.read_csv(file.path), atol=2e-3)
    assert not re.search(r"`|--[a-z]|evtcefr-|\.parquet|data frame", words(made))


def assert_same_download(served, name, source, tmp_path, **options):
    (content, _) = as_the_page(served, name, "csv", source, **options).values()
    evtcefr.label(source, model=served.sources[name], precision="fp32", out=tmp_path / "own.csv", **options)
    download = pd.read_csv(io.BytesIO(content))
    pd.testing.assert_frame_equal(download, pd.read_csv(tmp_path / "own.csv"), atol=1e-4)
    return download


@pytest.mark.parametrize("name", INPUTS)
def test_each_example_downloads_as_label_writes_it(served, tmp_path, name):
    options = {"text_column": "example"} if name in CODEBOOKS else {}
    assert_same_download(served, "cefr" if name in OF_ESSAYS else "evt", EXAMPLES / name, tmp_path, **options)


@pytest.mark.parametrize(
    ("name", "kind", "source", "options"),
    [
        ("evt", "coverage", "questionnaires", {"scale_column": "subscale"}),
        ("evt", "coverage", "item_pool.csv", {"intended_column": "intended"}),
        ("cefr", "rate", "learner_texts.csv", {}),
        ("cefr", "progress", "learner_texts.csv", {}),
    ],
)
def test_a_report_has_the_commands_tables(served, tmp_path, name, kind, source, options):
    own = getattr(evtcefr, kind)(
        EXAMPLES / source, model=served.sources[name], precision="fp32", out=tmp_path / "out", **options
    )
    made = as_the_page(served, name, kind, EXAMPLES / source, **options)
    assert_same(made, own)
    assert source in words(made)


@pytest.mark.parametrize("chosen", ["cefr", "cefr-reading"])
def test_alignment_is_by_the_reading_model_whichever_is_chosen(served, models, tmp_path, chosen):
    source = EXAMPLES / "readings.csv"
    own = evtcefr.align(
        source, target="A2", model=models["cefr-reading"], precision="fp32", out=tmp_path / "out"
    )
    assert_same(as_the_page(served, chosen, "align", source, target="A2"), own)


def test_a_request_cannot_name_a_model_that_is_not_served(served, models):
    with pytest.raises(evtcefr.UserError, match="no such model"):
        served.job("cefr", "align", EXAMPLES / "readings.csv", reading_model=str(models["cefr"]))


@pytest.mark.usefixtures("tiny_encoder")
def test_similar_items_are_the_commands(served, tmp_path):
    own = evtcefr.similar(EXAMPLES / "item_pool.csv", min_similarity=0.95, out=tmp_path / "out")
    assert_same(as_the_page(served, "evt", "similar", EXAMPLES / "item_pool.csv", min_similarity=0.95), own)


def test_results_that_come_back_are_not_computed_again(served):
    served.scored.clear()
    as_the_page(
        served, "cefr", "progress", EXAMPLES / "learner_texts.csv", [{"row": 0, "text": ESSAYS[1][:90]}]
    )
    assert served.scored == [ESSAYS[1][:90]]


def test_any_column_of_a_workbooks_sheets_can_be_chosen_and_none_vanishes(served, tmp_path):
    header = ["No", "Item", "Second try", "Loading"]
    source = workbook(
        tmp_path / "pool.xlsx",
        Art=[
            header,
            [1, "I enjoy drawing.", "I love to draw faces.", 0.6],
            [2, "I can paint well.", "I am able to paint.", 0.7],
        ],
        Music=[
            header,
            [1, "I enjoy singing.", "I love to sing songs.", 0.8],
            [2, "I can play well.", "I am able to play.", 0.9],
        ],
    )
    read = served.job("evt", "read", source)
    assert (read["choices"], read["sheets"]) == (["Second try", "Loading"], ["Art", "Music"])
    download = assert_same_download(served, "evt", source, tmp_path, text_column="Second try")
    assert download.loc[2, ["text", "Item", "Loading"]].tolist() == [
        "I love to sing songs.",
        "I enjoy singing.",
        0.8,
    ]


def test_a_level_stays_with_its_row_under_a_title_also_after_corrections(served, tmp_path):
    rows = [["Class 7B"], [], ["Essay"], *([essay] for essay in ESSAYS[:4])]
    source = workbook(tmp_path / "class.xlsx", Sheet=rows)
    assert served.job("cefr", "read", source)["details"]["place"] == ["row 4", "row 5", "row 6", "row 7"]
    made = as_the_page(
        served, "cefr", "rate", source, [{"row": 0, "action": "remove"}, {"row": 2, "label": "C2"}]
    )
    students = table(made, "students.csv")
    assert students["student"].tolist() == ["row 5", "row 6", "row 7"]
    assert (students["level"][1], students["set_by_hand"].tolist()) == ("C2", [False, True, False])
    assert "a person removed 1 text" in words(made)
    assert "A level was set by hand" in words(made)
    assert words(made, "students.html").count("A person has read this writing") == 1


def test_word_essays_in_folders_of_groups_are_compared(served, models, tmp_path):
    essays = iter(ESSAYS)
    for group, learners in {"control": ("ann", "bo"), "feedback": ("cy", "di")}.items():
        for name in (f"{learner}_{wave}.docx" for learner in learners for wave in ("pre", "post")):
            word_file(tmp_path / "study" / group / name, next(essays))
    pattern = {"name_pattern": "{group}/{learner}_{wave}"}
    own = evtcefr.progress(
        tmp_path / "study", model=models["cefr"], precision="fp32", out=tmp_path / "out", **pattern
    )
    assert_same(made := as_the_page(served, "cefr", "progress", tmp_path / "study", **pattern), own)
    assert table(made, "groups.csv")["group"].tolist() == ["control", "feedback"]


def test_a_sheet_with_pre_and_post_columns_compares_its_groups(served, models, tmp_path):
    rows = [
        [name, "AB"[row // 2], *ESSAYS[2 * row : 2 * row + 2]]
        for row, name in enumerate(["Al", "Bo", "Cy", "Di"])
    ]
    source = workbook(tmp_path / "study.xlsx", Sheet=[["student", "group", "pre", "post"], *rows])
    own = evtcefr.progress(source, model=models["cefr"], precision="fp32", out=tmp_path / "out")
    assert_same(made := as_the_page(served, "cefr", "progress", source), own)
    assert table(made, "groups.csv")["learners"].tolist() == [2, 2]
    details = served.job("cefr", "read", source)["details"]
    assert [details[each][3] for each in ("name", "when", "place")] == ["Bo", "post", "row 3"]


def test_each_file_has_its_count_and_a_bad_one_blocks_no_other(served, tmp_path):
    for name, count in (("a.csv", 3), ("c.csv", 2)):
        pd.DataFrame({"item": tiny.sentences(count)}).to_csv(tmp_path / name, index=False)
    (tmp_path / "b.xlsx").write_bytes(b"no workbook")
    read = served.job("evt", "read", tmp_path)
    assert (read["counts"], read["problem"]) == ([3, 0, 2], None)
    assert "Going on without b.xlsx" in read["notes"][0]
    assert "Going on without b.xlsx" in words(as_the_page(served, "evt", "coverage", tmp_path))


def test_a_questionnaires_items_come_with_their_details(served, tmp_path):
    own = evtcefr.items(EXAMPLES / "questionnaires", out=tmp_path / "items.csv").tables["items"].to_pylist()
    read = served.job("evt", "read", EXAMPLES / "questionnaires")
    shown = {
        "number": "number",
        "scale": "subscale",
        "stem": "stem",
        "page": "page",
        "doubt": "doubt",
        "place": "file",
    }
    for detail, column in shown.items():
        assert read["details"][detail] == [str(row[column] or "") for row in own]
    assert (sum(read["counts"]), read["obvious"]["scale_column"]) == (len(own), "subscale")


def test_beside_a_subscale_the_scale_is_not_suggested(served, tmp_path):
    (tmp_path / "draft.csv").write_text("scale,subscale,intended_label,text\nMSQ,Fun,COST,I like maths.\n")
    suggested = served.job("evt", "read", tmp_path / "draft.csv")["obvious"]
    assert (suggested["scale_column"], suggested["intended_column"]) == ("subscale", "intended_label")


def test_an_added_item_shares_both_the_scale_and_the_subscale(served, tmp_path):
    (file := tmp_path / "draft.csv").write_text("scale,subscale,text\nMSQ,Fun,I like maths.\n")
    added = [{"row": 0, "action": "add", "text": "I like school."}]
    got = pd.read_csv(io.BytesIO(as_the_page(served, "evt", "csv", file, added)["draft-labelled.csv"]))
    assert got[["scale", "subscale"]].to_numpy().tolist() == [["MSQ", "Fun"]] * 2


def test_essays_that_are_read_as_items_get_a_hint_and_questionnaires_none(served, tmp_path):
    for number, essay in enumerate(ESSAYS[:3]):
        word_file(tmp_path / f"{number}.docx", essay)
    assert served.job("evt", "read", tmp_path)["may_be_essays"]
    assert served.job("evt", "read", tmp_path / "0.docx")["may_be_essays"]
    assert not served.job("evt", "read", EXAMPLES / "questionnaires/statistics.docx")["may_be_essays"]


@pytest.fixture
def corrections(served):
    (first,) = served.predict("evt", served.job("evt", "read", EXAMPLES / "item_pool.csv")["texts"][:1])
    return [
        {"row": 0, "label": next(label for label in EVT.labels if label != first.label)},
        {"row": 1, "text": "I love to read history.", "scale": "Interest"},
        {"row": 2, "action": "remove"},
        {"row": 2, "action": "add", "text": "=It costs me time and effort.", "label": "COST"},
    ]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("with_manifest", [False, True])
def test_a_corrected_download_means_the_same_to_page_and_command(
    served, tmp_path, corrections, kind, with_manifest
):
    source, options = EXAMPLES / "item_pool.csv", {"scale_column": "subscale"}
    (folder := tmp_path / "downloads").mkdir()
    for name, content in list(as_the_page(served, "evt", kind, source, corrections).items())[
        : 1 + with_manifest
    ]:
        (folder / name).write_bytes(content)
        assert served.sources["evt"].encode() not in content
    download = folder / f"item_pool-labelled.{kind}"
    rows = read_table(download).to_pandas().fillna({"evt_by_hand": ""})
    assert rows["evt_final_source"][:4].tolist() == ["coder", "model", "coder", "model"]
    assert rows["evt_by_hand"][:4].tolist() == ["", "edited", "added", ""]
    assert rows["subscale"][:3].tolist() == ["Confidence", "Interest", "Confidence"]
    assert rows["evt_label"][1] == served.predict("evt", [corrections[1]["text"]])[0].label

    own = evtcefr.coverage(download, out=tmp_path / "out", **options)
    assert own.figures["coded_rows"] == 2
    at_once = as_the_page(served, "evt", "coverage", source, corrections, **options)
    dropped_back = as_the_page(served, "evt", "coverage", folder, **options)
    for made in (at_once, dropped_back):
        assert "Labels from a coder 2" in words(made)
        for name in ("coverage.csv", "scales.csv"):
            pd.testing.assert_frame_equal(table(made, name), pd.read_csv(tmp_path / "out" / name))


def test_a_label_typed_into_a_download_is_the_persons_until_they_give_it_back(served, tmp_path, corrections):
    rows = table(as_the_page(served, "evt", "csv", EXAMPLES / "item_pool.csv"), "item_pool-labelled.csv")
    as_downloaded = rows.copy()
    rows.loc[0, "evt_label"] = corrections[0]["label"]
    rows.to_csv(source := tmp_path / "mine.csv", index=False)
    assert served.job("evt", "read", source)["details"]["label"][:2] == [corrections[0]["label"], ""]
    again = as_the_page(served, "evt", "csv", source, [{"row": 0, "label": ""}])
    pd.testing.assert_frame_equal(table(again, "mine-labelled.csv"), as_downloaded)


@pytest.mark.parametrize(
    "correction", [{"row": 48}, {"row": -1}, {"row": 0, "label": "B1"}, {"row": 0, "x": 1}]
)
def test_a_correction_that_fits_no_row_is_refused(served, correction):
    with pytest.raises(evtcefr.UserError, match="correction"):
        served.job("evt", "csv", EXAMPLES / "item_pool.csv", parts={"corrections": [correction]})
