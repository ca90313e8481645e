"""Store what release 3c261b7 added, for the tests that later releases still open it.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/make_v2.py tests/released/v2

The models are tiny and random. What the release computed from each is kept in expected.json.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

import evtcefr
from evtcefr.cluster import ray_session
from evtcefr.model_store.seen import Seen
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR, EVT
from tests import tiny

QUESTIONNAIRES = Path(evtcefr.__file__).parents[1] / "examples" / "questionnaires"
TEXTS = tiny.sentences(60, longest=16)
PROBES = [*TEXTS[:4], "ST29Q01 I enjoy maths. (R)", "I read  my\n\nfriend’s essay. " * 120, ""]
PARENTS_TEXT = "An essay that only the ready model was trained on."
EXACT = {"dropout": 0, "precision": "fp32"}
LORA = {**EXACT, "encoder": "evt", "batch_size": 8, "frozen_layers": 1, "validation_share": 0.1}
WENT_ON = {**EXACT, "frozen_layers": 1, "learning_rate": 0.01}
REFIT = {**EXACT, "encoder": "cefr"}


def predictions(model):
    return [asdict(each) for each in evtcefr.load(model, "fp32").predict(PROBES)]


def store_starting_points(scratch):
    shutil.copytree(tiny.model(scratch / "evt", "evt", width=8), "evt")
    tiny.model(scratch / "cefr", "cefr", width=8, layers=1)
    shutil.copytree(scratch / "cefr", "cefr")
    # A folder wins over a ready model of its name. This one has the ready model's network and a licence.
    tiny.encoder.__kwdefaults__["width"] = 8
    shutil.copytree(tiny.pooled_model(scratch / "pooled", layers=range(1, 3)), "cefr@1")
    Seen.of([PARENTS_TEXT], {}).write(locate("cefr@1"))

    pd.DataFrame({"text": TEXTS, "label": EVT.labels * 10}).to_csv("evt.csv", index=False)
    scores = [each.score for each in evtcefr.load("cefr@1", "fp32").predict(TEXTS)]
    levels = [CEFR.labels[rank // 10] for rank in np.argsort(np.argsort(scores))]
    essays = {
        "learner": [f"learner {row // 5}" for row in range(60)],
        "date": [f"2024-{1 + 2 * (row % 5):02}-15" for row in range(60)],
        "text": TEXTS,
        "label": levels,
    }
    pd.DataFrame(essays).to_csv("cefr.csv", index=False)


def fill_in(sheet, name, code_of):
    """Save `sheet` as `name`, with the code that `code_of` gives each row's text."""
    book = openpyxl.load_workbook(sheet)
    header, *rows = book.worksheets[0].rows
    columns = [cell.value for cell in header]
    for row in rows:
        row[columns.index("label")].value = code_of(row[columns.index("text")].value)
    book.save(name)


def store_audit():
    first = dict(zip(TEXTS, EVT.labels * 10, strict=True))
    second = first | dict.fromkeys(TEXTS[::5], "OTHER")
    settled = first | dict.fromkeys(TEXTS[::10], "OTHER")
    evtcefr.audit_sample("labelled.csv", size=30, out="sheet.xlsx")
    fill_in("sheet.xlsx", "first.xlsx", first.get)
    fill_in("sheet.xlsx", "second.xlsx", second.get)
    compared = evtcefr.audit_compare("labelled.csv", coded=["first.xlsx", "second.xlsx"], out="compared")
    fill_in("compared/disagreements.xlsx", "settled.xlsx", settled.get)
    sheets = ["first.xlsx", "second.xlsx", "settled.xlsx"]
    estimated = evtcefr.audit_estimate("labelled.csv", coded=sheets, out="audit")
    evtcefr.audit_merge("labelled.csv", coded=sheets, out="final.csv")
    return {
        "disagreements": compared.tables["disagreements"]["text"].to_pylist(),
        "shares": estimated.tables["shares"].to_pylist(),
    }


def store_items():
    Path("questionnaires").mkdir()
    shutil.copy(QUESTIONNAIRES / "chemistry.pdf", "questionnaires")
    tasks = ["Solving equations", "Drawing graphs", "Writing a proof"]
    wordings = [f"How confident are you that you can do this? - {task}" for task in tasks]
    answers = pd.DataFrame({f"Q1_{number}": [1, 3, 5] for number in (1, 2, 3)})
    pyreadstat.write_sav(answers, "questionnaires/maths.sav", column_labels=wordings)
    evtcefr.items("questionnaires", out="items.csv")
    evtcefr.label("items.csv", model="evt", out="items-labelled.xlsx", stem_column="stem", precision="fp32")


def store_analyses():
    evtcefr.label("evt.csv", model="evt", out="labelled.csv", precision="fp32")
    evtcefr.adapt("cefr.csv", model="cefr@1", out="adapted", precision="fp32")
    evtcefr.label("cefr.csv", model="adapted", out="rated.parquet", precision="fp32")
    evtcefr.evaluate("evt.csv", model="evt", out="evaluation", precision="fp32", resamples=200)
    coverage = evtcefr.coverage("evt.csv", model="evt", out="coverage", precision="fp32")
    progress = evtcefr.progress("rated.parquet", out="progress")
    return {"coverage": coverage.figures["overall"], "learners": progress.tables["learners"].to_pylist()}


def store_runs(scratch):
    with ray_session():
        evtcefr.label("cefr.csv", model="adapted", out="parts", precision="fp32")
        evtcefr.train("cefr-quick", data="cefr.csv", out="went-on", settings=WENT_ON)
        evtcefr.train("cefr-refit", data="cefr.csv", out="refit", settings=REFIT)
        evtcefr.train("evt-lora", data="evt.csv", out="lora", settings=LORA, max_steps=3)
        shutil.copytree("lora", scratch / "lora")
        evtcefr.train("evt-lora", data="evt.csv", out=scratch / "lora", settings=LORA, resume=True)
    Path("parts", "_ray.log").unlink()
    for run in ("went-on", "refit", "lora"):
        for noise in ("ray.log", "evaluation/report.html", "evaluation/table.docx"):
            Path(run, noise).unlink(missing_ok=True)
        shutil.rmtree(Path(run, "tensorboard"))


def store(scratch):
    store_starting_points(scratch)
    store_items()
    figures = store_analyses() | store_audit()
    store_runs(scratch)
    for parent in ("cefr", "cefr@1"):
        shutil.rmtree(parent)
    for manifest in Path().rglob("*manifest.json"):
        manifest.write_text(manifest.read_text().replace(str(Path.cwd()), "."))

    models = ("evt", "adapted", "went-on", "refit", "lora")
    return {
        "texts": PROBES,
        "parents_text": PARENTS_TEXT,
        "lora": LORA,
        "predictions": {name: predictions(name) for name in models},
        "resumed": predictions(scratch / "lora"),
        "fingerprints": {name: evtcefr.load(name).info.fingerprint for name in models},
        **figures,
    }


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    study = Path(tempfile.gettempdir(), "study")
    study.mkdir()
    os.chdir(study)
    with tempfile.TemporaryDirectory() as scratch:
        expected = store(Path(scratch))
    Path("expected.json").write_text(json.dumps(expected, indent=1, default=str) + "\n")
    shutil.move(study, destination)
