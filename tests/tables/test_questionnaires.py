"""Items are found in documents as their authors lay them out. All wordings here are model-written."""

import shutil
from pathlib import Path

import docx
import pandas as pd
import pytest
from reportlab.pdfgen.canvas import Canvas

import evtcefr
from evtcefr.errors import UserError

EXAMPLES = Path(__file__).parents[2] / "examples" / "questionnaires"
WRAPPED = ["I keep working on a proof even when", "my friends have given up."]


def pdf(file, lines, **options):
    canvas = Canvas(str(file), **options)
    for index, line in enumerate(lines):
        canvas.drawString(90 if line[0].islower() else 72, 760 - 15 * index, line)
    canvas.showPage()
    canvas.save()
    return file


def found(source, tmp_path):
    return evtcefr.items(source, out=tmp_path / "items.csv").tables["items"].to_pandas()


def test_a_mixed_folder_gives_one_table(tmp_path):
    items = found(EXAMPLES, tmp_path)
    assert items["instrument"].value_counts().to_dict() == {
        "statistics": 14,
        "chemistry": 9,
        "French": 6,
        "Reading": 6,
        "computing": 4,
    }
    assert items.query("reversed")["text"].tolist() == [
        "Statistics is beyond my abilities.",
        "I am bored in statistics lectures.",
    ]
    wrapped = items.query("text.str.endswith('think them through.')").iloc[0]
    assert (wrapped["subscale"], wrapped["number"], wrapped["page"]) == ("Confidence", "5", 1)
    assert wrapped["text"].startswith("I can solve")
    assert items["Item ID"].count() == 12


def test_instructions_scales_and_keys_are_not_items_and_a_key_names_subscales(tmp_path):
    lines = [
        "Proof Habits",
        "Please read each statement and circle a number.",
        "1 = never   2 = sometimes   3 = always",
    ]
    lines += [
        f"1. {WRAPPED[0]}",
        WRAPPED[1],
        "2. Proofs bore me.",
        "3. I check each step.",
        "4. What is your gender?",
    ]
    items = found(
        pdf(tmp_path / "a.pdf", [*lines, "Scoring", "Persistence: 1, 3", "Reverse items 2 and 3."]), tmp_path
    )
    assert items["text"].tolist() == [" ".join(WRAPPED), "Proofs bore me.", "I check each step."]
    assert items["subscale"][[0, 2]].tolist() == ["Persistence"] * 2
    assert items["reversed"].tolist() == [False, True, True]


def test_a_word_table_keeps_its_stem_which_the_model_then_reads(evt_model, tmp_path):
    document, endings = docx.Document(), ["it is fun.", "my parents want me to.", "I will need it."]
    document.add_paragraph("I study geography because…")
    table = document.add_table(0, 5)
    for cells in [
        ["", "", "Never", "Often", "Always"],
        *([f"{n}.", each, "1", "2", "3"] for n, each in enumerate(endings, 1)),
    ]:
        for cell, text in zip(table.add_row().cells, cells, strict=True):
            cell.text = text
    document.save(file := tmp_path / "scale.docx")
    evtcefr.label(file, model=evt_model, precision="fp32", out=tmp_path / "labels.parquet")
    labels = pd.read_parquet(tmp_path / "labels.parquet")
    assert (labels["text"].tolist(), set(labels["stem"])) == (endings, {"I study geography because…"})
    whole = evtcefr.load(evt_model, "fp32").predict(
        [f"I study geography because… {each}" for each in endings]
    )
    assert labels["evt_confidence"].tolist() == pytest.approx([each.confidence for each in whole], abs=1e-5)


def test_a_file_that_gives_nothing_is_named_with_its_cause_and_the_others_go_on(tmp_path, cli):
    shutil.copytree(EXAMPLES, folder := tmp_path / "review")
    pdf(folder / "scan.pdf", [])
    pdf(folder / "locked.pdf", ["1. I like maths."], encrypt="secret")
    pdf(folder / "letter.pdf", ["Dear reader"])
    outcome = cli("items", folder, "--out", tmp_path / "items.csv")
    assert (outcome.status, len(pd.read_csv(tmp_path / "items.csv"))) == (0, 39)
    said = " ".join(outcome.stderr.split())
    for name, cause in {"scan.pdf": "scan", "locked.pdf": "password", "letter.pdf": "no item"}.items():
        assert name in said
        with pytest.raises(UserError) as error:
            evtcefr.items(folder / name, out=tmp_path / "one.csv")
        assert cause in str(error.value).replace(name, "")


def test_for_cefr_a_pdf_is_one_essay(cefr_model, tmp_path):
    evtcefr.label(pdf(tmp_path / "essay.pdf", WRAPPED), model=cefr_model, out=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["text"].tolist() == [" ".join(WRAPPED)]
