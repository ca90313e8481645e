"""Store one of everything with release a6cb00f, for the tests that later releases still open it.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/make_v1.py tests/released/v1

The models are tiny and random. What the release computed from each is kept in expected.json.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from evtcefr.training.examples import choose_examples
from evtcefr.training.labelled_table import read_labelled

import evtcefr
from evtcefr.cluster import ray_session
from evtcefr.tasks import TASKS
from evtcefr.training.recipe import load_recipe
from tests import tiny

TEXTS = tiny.sentences(60, longest=16)
PROBES = [*TEXTS[:6], "3. I enjoy maths. (R)", "I read  my\n\nfriend’s essay. " * 120, ""]
TRAINING = {"encoder": "encoder", "epochs": 2, "batch_size": 8, "dropout": 0, "precision": "fp32"}


def predictions(model):
    return [asdict(each) for each in evtcefr.load(model, "fp32").predict(PROBES)]


def store(scratch):
    for name, task in TASKS.items():
        shutil.copytree(tiny.model(scratch / name, name, width=8, layers=1), name)
        rows = (f"{text},{task.labels[row % 6]}\n" for row, text in enumerate(TEXTS))
        Path(f"{name}.csv").write_text("text,label\n" + "".join(rows))
    evtcefr.calibrate("cefr.csv", model="cefr", out="calibrated", precision="fp32")
    evtcefr.label("evt.csv", model="evt", out="labelled.csv", precision="fp32")
    evtcefr.audit_sample("labelled.csv", size=30, out="sheet.csv")
    sheet = pd.read_csv("sheet.csv", dtype=str)
    sheet.assign(label=TASKS["evt"].labels * 5).to_csv("sheet.csv", index=False, encoding="utf-8-sig")
    audit = evtcefr.audit_estimate("labelled.csv", coded="sheet.csv", out="audit")

    tiny.encoder(Path("encoder"), "mpnet", width=8, layers=1)
    with ray_session():
        evtcefr.label("cefr.csv", model="cefr", out="parts", precision="fp32")
        evtcefr.train("evt-small", data="evt.csv", out="run", settings=TRAINING, max_steps=3)
        shutil.copytree("run", scratch / "run")
        evtcefr.train("evt-small", data="evt.csv", out=scratch / "run", settings=TRAINING, resume=True)
    shutil.rmtree("encoder")
    for noise in [*Path().rglob("*ray.log"), *Path().rglob("*report.html"), *Path().rglob("*tfevents*")]:
        noise.unlink()
    for manifest in Path().rglob("*manifest.json"):
        manifest.write_text(manifest.read_text().replace(str(Path.cwd()), "."))

    models = {name: name for name in ("evt", "cefr", "calibrated", "run")} | {"resumed": scratch / "run"}
    return {
        "texts": PROBES,
        "training": TRAINING,
        "predictions": {name: predictions(model) for name, model in models.items()},
        "fingerprints": {name: evtcefr.load(name).info.fingerprint for name in list(models)[:-1]},
        "shares": audit.tables["shares"].to_pylist(),
        "starter_data": {
            name: choose_examples(read_labelled(None, task), load_recipe(name)).fingerprint
            for name, task in TASKS.items()
        },
    }


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    study = Path(tempfile.gettempdir(), "study")
    study.mkdir()
    os.chdir(study)
    with tempfile.TemporaryDirectory() as scratch:
        Path("expected.json").write_text(json.dumps(store(Path(scratch)), indent=1) + "\n")
    shutil.move(study, destination)
