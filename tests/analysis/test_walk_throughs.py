import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["research.md", "audit.md", "calibration.md"])
def test_every_command_of_a_walk_through_runs_on_the_examples(
    page, evt_model, cefr_model, tmp_path, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("evt", "evt@1", "cefr", "cefr@1", "cefr-reading@1"):  # a folder wins over a ready model
        shutil.copytree(evt_model if name.startswith("evt") else cefr_model, name)
    commands = re.findall(r"^evtcefr (.*)", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.MULTILINE)
    assert commands
    for arguments in map(shlex.split, commands):
        outcome = cli(*arguments)
        assert outcome.status == 0, outcome.stderr
        assert "--out" not in arguments or Path(arguments[arguments.index("--out") + 1]).exists()
