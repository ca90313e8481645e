"""The guide to R, in R."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.ray_nodes import BIN

GUIDE = Path(__file__).parents[2] / "docs" / "r.md"
MORE = """
write.csv(cbind(local, remote[-1]), "both.csv", row.names = FALSE)
stopifnot(nrow(label_remotely(items[1, , drop = FALSE], "item", "evt")) == 1)
"""


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R, with httr and jsonlite")
def test_a_data_frame_gets_the_same_labels_locally_and_from_a_server(server, models, tmp_path):
    shutil.copytree(models["evt"], tmp_path / "evt")
    (tmp_path / "guide.R").write_text(
        "".join(re.findall(r"```r\n(.*?)```", GUIDE.read_text(), re.DOTALL)) + MORE
    )
    variables = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "EVTCEFR_URL": server.url}
    done = subprocess.run(["Rscript", "guide.R"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    both = pd.read_csv(tmp_path / "both.csv").fillna({"item": "", "label": "", "evt_label": ""})
    expected = [
        each["label"] or ""
        for each in server.post("/v1/evt", {"texts": both["item"].tolist()}).json()["results"]
    ]
    assert both["evt_label"].tolist() == both["label"].tolist() == expected
    assert [bool(each) for each in expected] == [True, False, True]
    assert both["evt_confidence"].tolist() == pytest.approx(
        both["confidence"].tolist(), abs=0.01, nan_ok=True
    )
