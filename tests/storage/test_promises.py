"""What docs/files.md promises about a command's files, as a user meets it."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import typer

import evtcefr
from evtcefr.cli import app
from evtcefr.errors import UserError
from evtcefr.reports.outline import Page
from evtcefr.storage.locations import Location
from tests import tiny

STORED = Path(__file__).parents[1] / "released"
SIGNAL_AT_THE_REPORT = """
import os, sys
from evtcefr.cli import main
from evtcefr.storage.locations import Location

def move_to(self, destination, move=Location.move_to):
    move(self, destination)
    if destination.name == "report.html":
        Location.move_to = move
        os.kill(os.getpid(), int(sys.argv[1]))

Location.move_to = move_to
main(["coverage", "second.csv", "--out", "out"])
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_two_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("first.csv").write_text("text,evt_label\nI like maths.,INTRINSIC_VALUE\nIt takes my time.,COST\n")
    Path("second.csv").write_text("text,evt_label\nI can do sums.,EXPECTANCY\n")
    Path("raw.csv").write_text("text\n" + "\n".join(tiny.sentences(12)))


def contents(folder="out"):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def while_the_report_is_made(monkeypatch, action):
    def html(*arguments, html=Page.html):
        action()
        return html(*arguments)

    monkeypatch.setattr(Page, "html", html)


@pytest.mark.parametrize("name", ["coverage.csv", "report.html", "findings.json"])
def test_a_file_that_another_program_holds_leaves_the_earlier_result_whole(monkeypatch, name):
    def move_as_windows_does(self, destination, move=Location.move_to):
        if name in (self.name, destination.name):
            raise PermissionError(13, "The file is being used by another process")
        move(self, destination)

    evtcefr.coverage("first.csv", out="out")
    before = contents()
    with monkeypatch.context() as patched:
        patched.setattr(Location, "move_to", move_as_windows_does)
        with pytest.raises(UserError, match="no other program has it open") as refusal:
            evtcefr.coverage("second.csv", out="out")
    assert contents() == before
    assert name in str(refusal.value)
    assert evtcefr.coverage("second.csv", out="out").figures["rows"] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_among_the_renames_leaves_the_earlier_result_whole(number):
    evtcefr.coverage("first.csv", out="out")
    before = contents()
    assert (
        subprocess.run([sys.executable, "-c", SIGNAL_AT_THE_REPORT, str(number)]).returncode == 128 + number
    )
    assert contents() == before


def test_the_next_command_undoes_a_kill_among_the_renames_and_keeps_a_later_edit():
    evtcefr.coverage("first.csv", out="out")
    before = contents()
    assert subprocess.run([sys.executable, "-c", SIGNAL_AT_THE_REPORT, "9"]).returncode == -9
    Path("out/coverage.csv").write_text("mine")
    with pytest.raises(UserError, match=r"coverage\.csv .* has been changed"):
        evtcefr.coverage("second.csv", out="out")
    assert contents() == before | {"coverage.csv": b"mine"}


@pytest.mark.parametrize("stop", [UserError, KeyboardInterrupt])
def test_a_stopped_analysis_leaves_its_labels_as_they_were(evt_model, monkeypatch, stop):
    def raise_it():
        raise stop

    evtcefr.coverage("raw.csv", model=evt_model, out="out")
    before = contents()
    assert "labels.parquet" in before
    while_the_report_is_made(monkeypatch, raise_it)
    for out in ("out", "new"):
        with pytest.raises(stop):
            evtcefr.coverage("second.csv", model=evt_model, out=out)
    assert contents() == before
    assert not Path("new").exists()


def test_labels_stay_an_analysis_own_while_they_are_its_input(evt_model):
    evtcefr.coverage("raw.csv", model=evt_model, out="out")
    labels = contents()["labels.parquet"]
    evtcefr.coverage("out/labels.parquet", out="out")
    assert contents()["labels.parquet"] == labels
    assert evtcefr.coverage("second.csv", model=evt_model, out="out").figures["rows"] == 1


@pytest.mark.parametrize("overwrite", [{}, {"overwrite": True}])
@pytest.mark.parametrize("name", ["coverage.csv", "table.docx"])
def test_an_edit_saved_during_the_run_is_kept(monkeypatch, overwrite, name):
    evtcefr.coverage("first.csv", out="out")
    before = contents()
    while_the_report_is_made(monkeypatch, lambda: Path("out", name).write_text("mine"))
    with pytest.raises(UserError, match=f"{name} changed during the run"):
        evtcefr.coverage("second.csv", out="out", **overwrite)
    assert contents() == before | {name: b"mine"}


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        ("coverage first.csv --out out", "out/report.html"),
        ("coverage first.csv --out out", "out/findings.json"),
        ("items raw.csv --out items.csv", "items-report.html"),
        ("audit sample first.csv --out sheet.csv", "sheet.csv"),
    ],
)
def test_an_edited_file_is_replaced_only_with_overwrite(cli, command, edited):
    assert [cli(*command.split()).status for _ in range(2)] == [0, 0]
    with open(edited, "a") as file:
        file.write("\n\t\t")
    refused = cli(*command.split())
    assert "has been changed since" in refused.stderr
    assert Path(edited).read_text().endswith("\t\t")
    assert cli(*command.split(), "--overwrite").status == 0
    assert not Path(edited).read_text().endswith("\t\t")


def test_one_table_can_be_written_in_two_formats_which_share_a_report():
    for out in ("items.csv", "items.xlsx", "items.csv"):
        assert evtcefr.items("raw.csv", out=out).report.name == "items-report.html"


def test_every_command_that_writes_takes_overwrite():
    commands = typer.main.get_command(app).commands
    options = {
        name: {each.name for each in command.params}
        for name, command in (commands | commands["audit"].commands).items()
    }
    assert [name for name, own in options.items() if "out" in own and "overwrite" not in own] == []


def test_a_rerun_keeps_permissions_and_writes_through_a_link():
    evtcefr.coverage("first.csv", out="out")
    Path("out/coverage.csv").chmod(0o600)
    Path("site").mkdir()
    Path("out/report.html").rename("site/index.html")
    Path("out/report.html").symlink_to("../site/index.html")
    evtcefr.coverage("second.csv", out="out")
    assert stat.S_IMODE(Path("out/coverage.csv").stat().st_mode) == 0o600
    assert Path("out/report.html").is_symlink()
    assert os.listdir("site") == ["index.html"]
    assert b"second.csv" in contents("site")["index.html"]


def test_overwrite_never_deletes_a_folder_that_stands_where_a_file_would(evt_model):
    shutil.copytree(STORED / "v1/run", "run", ignore=shutil.ignore_patterns("splits.csv"))
    for folder, command in {
        "items-report.html": partial(evtcefr.items, "raw.csv", out="items.csv"),
        "out.csv.manifest.json": partial(evtcefr.label, "raw.csv", model=evt_model, out="out.csv"),
        "run/splits.csv": partial(evtcefr.train, "evt-quick", out="run"),
    }.items():
        Path(folder).mkdir()
        Path(folder, "thesis.tex").write_text("mine")
        with pytest.raises(UserError, match="is a folder"):
            command(overwrite=True)
        assert contents(folder) == {"thesis.tex": b"mine"}


def test_overwrite_replaces_a_damaged_manifest(evt_model):
    Path("out.csv.manifest.json").write_text("{")
    assert evtcefr.label("raw.csv", model=evt_model, out="out.csv", overwrite=True).rows == 12


def test_a_long_name_that_is_not_ascii_works(evt_model):
    name = "問" * 78 + ".csv"  # 252 bytes with its manifest's ending, where 255 fit
    for _ in range(2):
        assert evtcefr.label("raw.csv", model=evt_model, out=name).rows == 12


def test_a_model_is_replaced_only_with_overwrite_and_never_by_its_own_copy(evt_model):
    Path("coded.csv").write_text("text,label\n" + "".join(f"{each},COST\n" for each in tiny.sentences(30)))
    evtcefr.calibrate("coded.csv", model=evt_model, out="mine", coverage=0.8)
    Path("mine/training_hashes.parquet").write_text("another model's")
    with pytest.raises(UserError, match="overwrite=True"):
        evtcefr.calibrate("coded.csv", model=evt_model, out="mine")
    with pytest.raises(UserError, match="would overwrite the input"):
        evtcefr.calibrate("coded.csv", model="mine", out="mine", overwrite=True)
    evtcefr.calibrate("coded.csv", model=evt_model, out="mine", coverage=0.9, overwrite=True)
    assert evtcefr.load("mine").info.calibration.coverage == 0.9
    assert not Path("mine/training_hashes.parquet").exists()


def test_files_of_the_first_release_count_as_changed_if_they_are_newer_than_their_description():
    shutil.copytree(STORED / "v1", "study", copy_function=shutil.copy)
    os.chdir("study")
    for file, description, command in [
        (
            "labelled.csv",
            "labelled.csv.manifest.json",
            lambda: evtcefr.label("evt.csv", model="evt", out="labelled.csv"),
        ),
        (
            "audit/shares.csv",
            "audit/findings.json",
            lambda: evtcefr.audit_estimate(STORED / "v1/labelled.csv", coded="sheet.csv", out="audit"),
        ),
    ]:
        os.utime(description, (1000, 1000))
        os.utime(file, (1060, 1060))
        with pytest.raises(UserError, match="has been changed since"):
            command()
        os.utime(file, (999, 999))
        command()
        assert os.stat(file).st_mtime > 1060
