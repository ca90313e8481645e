"""The manual's commands run, its links lead somewhere, and its reference is the program's."""

import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from docs.reference import PAGE, reference
from tests import tiny

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for folder in ("docs", "evtcefr", "examples", "ready") for page in (ROOT / folder).rglob("*.md")),
]
WALK_THROUGHS = ["questionnaires", "codebooks", "writing", "audit", "calibration"]


@pytest.mark.usefixtures("tiny_mpnet")
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in WALK_THROUGHS)])
def test_every_command_of_a_walk_through_runs_on_the_examples(
    page, evt_model, cefr_model, tmp_path, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("evt", "evt@2", "cefr", "cefr@2", "cefr-reading@1"):  # a folder wins over a ready model
        shutil.copytree(evt_model if name.startswith("evt") else cefr_model, name)
    monkeypatch.setattr(
        "evtcefr.analysis.similar.command.MINILM",
        SimpleNamespace(hub_id="tiny", fetch=lambda: tiny.encoder(tmp_path / "encoder", "bert")),
    )
    text = (ROOT / page).read_text(encoding="utf-8")
    commands = re.findall(r"^evtcefr (.*)", "".join(text.split("```")[1::2]), re.MULTILINE)
    assert commands
    for arguments in map(shlex.split, commands):
        outcome = cli(*arguments)
        assert outcome.status == 0, outcome.stderr
        assert "--out" not in arguments or Path(arguments[arguments.index("--out") + 1]).exists()
    assert [file for file in re.findall(r"`(runs/\S+)`", text) if not Path(file).exists()] == []


def test_every_link_leads_to_a_file_and_a_heading():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    broken = []
    for page in PAGES:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (heading and heading not in headings(target)):
                broken.append((page.name, path, heading))
    assert broken == []


def test_the_command_reference_is_the_programs_own():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run python -m docs.reference"
