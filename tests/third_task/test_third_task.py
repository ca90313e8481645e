import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import evtcefr
from tests import tiny
from tests.ray_nodes import free_port

HERE = Path(__file__).parent


@pytest.mark.ray
@pytest.mark.cluster
def test_a_folder_and_one_registration_give_a_task_that_trains_labels_and_serves(tmp_path):
    package = shutil.copytree(Path(evtcefr.__file__).parent, tmp_path / "evtcefr")
    shutil.copytree(HERE / "pace", package / "tasks" / "pace")
    registry = package / "tasks" / "__init__.py"
    registry.write_text(
        registry.read_text() + "from evtcefr.tasks.pace import PACE\nTASKS[PACE.name] = PACE\n"
    )
    tiny.encoder(tmp_path / "encoder", "bert")
    texts = {
        f"{text} {word * 3}": pace
        for text in tiny.sentences(50)
        for word, pace in (("0 ", "SLOW"), ("9 ", "FAST"))
    }
    pd.DataFrame({"text": texts.keys(), "label": texts.values()}).to_csv(tmp_path / "texts.csv", index=False)

    done = subprocess.run(
        [sys.executable, HERE / "use.py", str(free_port()), "my class 0 0 0", "my class 9 9 9"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "EVTCEFR_API_KEY": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert (
        json.loads((tmp_path / "run/evaluation/metrics.json").read_text())["metrics"]["kappa"]["value"] > 0.8
    )
    labelled = pd.read_parquet(tmp_path / "labels")
    assert (labelled["pace_label"] == labelled["label"]).mean() > 0.9
    assert [each["label"] for each in json.loads(done.stdout)["results"]] == ["SLOW", "FAST"]
