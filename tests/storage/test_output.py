"""`Output` and its claim, on a disk and on S3."""

import json
import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from threading import Barrier, Event

import pytest
from pyarrow.fs import S3FileSystem

import evtcefr
from evtcefr.errors import UserError
from evtcefr.storage import claims, locations
from evtcefr.storage.locations import Location, locate
from evtcefr.storage.output import Output
from evtcefr.training.run_folder import RunFolder
from tests.ray_nodes import wait_until

ITEMS = "text,label,tool\nI like maths.,IV,IV\nIt takes my time.,CO,CO\n"
HOLD = """
import sys
from evtcefr.storage.locations import locate
from evtcefr.training.run_folder import RunFolder
with RunFolder(locate(sys.argv[1])).output(()).held():
    print(flush=True)
    input()
"""
KILL_AFTER_MOVES = """
import os, sys
from evtcefr.storage.locations import Location, locate
from evtcefr.storage.output import Output

out, moves = locate(sys.argv[1]), [None] * int(sys.argv[2])

def move_to(self, destination, move=Location.move_to):
    move(self, destination)
    moves.pop()
    if not moves:
        os.kill(os.getpid(), 9)

Location.move_to = move_to
with Output(out, "test", is_folder=True).held() as output:
    output.remove_if_own(out / "dropped")
    for name in ("added", "replaced"):
        output.write(out / name, b"new")
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "items.csv").write_text(ITEMS)


@pytest.fixture(params=["disk", "s3"])
def out(request, tmp_path):
    if request.param == "disk":
        return locate(tmp_path / "run")
    return locate(f"{request.getfixturevalue('s3_bucket').uri}/{uuid.uuid4().hex}")


@contextmanager
def held_by_another_process(out):
    command = [sys.executable, "-c", HOLD, str(out)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


def test_a_live_run_keeps_other_commands_out_and_a_killed_one_does_not(out):
    with held_by_another_process(out) as process:
        for option in ("resume", "overwrite"):
            with pytest.raises(UserError, match=f"Another evtcefr command .*process {process.pid}"):
                evtcefr.train("evt-quick", out=str(out), **{option: True})
    with RunFolder(out).output(()).held():
        assert len(out.children()) == 1


def test_of_commands_that_start_together_one_gets_the_output(out):
    together, lost = Barrier(2), Event()

    def start(_):
        together.wait()
        try:
            with RunFolder(out).output(()).held():
                return lost.wait(30)
        except UserError:
            return lost.set()

    assert sorted(ThreadPoolExecutor(2).map(start, range(2)), key=bool) == [None, True]


def test_the_claim_of_another_machine_counts_while_it_is_renewed(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "LOCAL_TIMES", (0.05, 1.0))
    monkeypatch.setattr(claims.Holder, "is_running", lambda _: None)
    run = RunFolder(locate("run"))
    with run.output(()).held():
        (mark,) = (tmp_path / "run").iterdir()
        while not (left := mark.read_bytes()):  # it is being renewed
            pass
        with pytest.raises(UserError, match="Another evtcefr command"), run.output(()).held():
            pass
    mark.parent.mkdir()
    mark.write_bytes(left)
    with run.output(()).held():
        assert not mark.exists()


def test_a_kill_at_any_rename_mixes_nothing_and_the_next_command_undoes_it(out):
    def contents():
        return {file.name: file.read_bytes() for file in out.children()}

    with Output(out, "test", is_folder=True).held() as output:
        for name in ("dropped", "replaced"):
            output.write(out / name, b"old")
    before = contents()
    for moves in count(1):
        if subprocess.run([sys.executable, "-c", KILL_AFTER_MOVES, str(out), str(moves)]).returncode != -9:
            break
        assert len({content for name, content in contents().items() if name[0] != "."}) <= 1
        with Output(out, "test", is_folder=True).held():
            pass
        assert contents() == before
    assert moves == 8  # the journal, three files out and three in; the record is one of each three
    assert [file.name for file in out.children()] == [".evtcefr-output.json", "added", "replaced"]


def test_a_file_too_large_for_s3_to_copy_is_published_and_replaced(s3_bucket, monkeypatch):
    class SmallS3(S3FileSystem):
        def move(self, source, destination):
            if self.get_file_info(source).size > 1000:
                raise OSError("The specified copy source is larger than the maximum allowable size")
            super().move(source, destination)

    monkeypatch.setattr(locations, "_LARGEST_REMOTE_MOVE", 1000)
    small = SmallS3(endpoint_override=s3_bucket.environment["AWS_ENDPOINT_URL"], region="us-east-1")
    file = replace(locate(f"{s3_bucket.uri}/{uuid.uuid4().hex}/large.parquet"), fs=small)
    for content in (os.urandom(12 << 20), os.urandom(2000)):
        with Output(file, "test", is_folder=False).held() as output:
            output.write(file, content)
        assert file.read_bytes() == content
    assert len(file.parent.children()) == 2


def test_a_claim_on_s3_is_one_write_and_then_one_a_minute(s3_bucket, monkeypatch):
    written, pauses = [], []

    class Watched(Event):
        def wait(self, timeout=None):
            pauses.append(timeout)
            return super().wait(timeout)

    def writing(self, writing=Location.writing):
        written.append(self)
        return writing(self)

    monkeypatch.setattr(claims.threading, "Event", Watched)
    monkeypatch.setattr(Location, "writing", writing)
    with Output(locate(f"{s3_bucket.uri}/{uuid.uuid4().hex}"), "test", is_folder=True).held():
        pass
    assert (len(written), list(filter(None, pauses))) == (1, [60])


def test_a_record_of_a_later_release_is_refused(tmp_path):
    (tmp_path / ".evtcefr-output.json").write_text('{"format_version": 2}')
    with pytest.raises(UserError, match="Upgrade"), Output(locate("."), "test", is_folder=True).held():
        pass


def test_label_replaces_its_own_file_only_as_it_left_it(evt_model, tmp_path):
    coded = tmp_path / "coded.csv"
    coded.write_text("mine")
    with pytest.raises(UserError, match=r"did not write it.*overwrite=True"):
        evtcefr.label("items.csv", model=evt_model, out=coded)
    assert coded.read_text() == "mine"
    evtcefr.label("items.csv", model=evt_model, out=coded, overwrite=True)
    evtcefr.label("items.csv", model=evt_model, out=coded, threshold=0.9)
    coded.write_bytes(coded.read_bytes() + b"a coder's row")
    with pytest.raises(UserError, match="has been changed since"):
        evtcefr.label("items.csv", model=evt_model, out=coded)


@pytest.mark.parametrize("overwrite", [False, True])
def test_no_input_is_replaced(evt_model, tmp_path, overwrite):
    with pytest.raises(UserError, match="would overwrite the input"):
        evtcefr.label(".", model=evt_model, out="items.csv", overwrite=overwrite)
    (tmp_path / "run/work").mkdir(parents=True)
    data = (tmp_path / "items.csv").rename(tmp_path / "run/work/items.csv")
    with pytest.raises(UserError, match="would overwrite the input"):
        evtcefr.train("evt-quick", data=data, out="run", overwrite=overwrite)
    assert data.read_text() == ITEMS


def test_an_input_that_changes_during_the_run_gives_no_output(evt_model, tmp_path, monkeypatch):
    from evtcefr.inference import stream

    def label_and_replace(*arguments, label_batch=stream.label_batch):
        (tmp_path / "items.csv").write_text(ITEMS.replace("maths", "music"))
        return label_batch(*arguments)

    monkeypatch.setattr(stream, "label_batch", label_and_replace)
    with pytest.raises(UserError, match="changed during the run"):
        evtcefr.label("items.csv", model=evt_model, out="out.csv")
    assert os.listdir() == ["items.csv"]


def fill_the_disk_at(monkeypatch, name):
    def writing(self, permissions_of=None, write=Location.writing):
        if permissions_of is not None and name in permissions_of.name:
            raise OSError(28, "No space left on device")
        return write(self, permissions_of)

    monkeypatch.setattr(Location, "writing", writing)


def test_a_file_and_its_manifest_change_together(evt_model, cefr_model, tmp_path, monkeypatch):
    evtcefr.label("items.csv", model=evt_model, out="out.csv")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    fill_the_disk_at(monkeypatch, "manifest")
    with pytest.raises(UserError, match="No space left"):
        evtcefr.label("items.csv", model=cefr_model, out="out.csv")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["predictions", "report", "metrics"])
def test_evaluate_runs_again_after_a_full_disk(tmp_path, monkeypatch, name):
    arguments = {"task": "evt", "predicted_column": "tool", "out": "out", "resamples": 200}
    with monkeypatch.context() as patched, pytest.raises(UserError, match="No space left"):  # noqa: PT012
        fill_the_disk_at(patched, name)
        evtcefr.evaluate("items.csv", **arguments)
    assert evtcefr.evaluate("items.csv", **arguments).metrics["accuracy"].value == 1


def test_a_command_that_lost_its_claim_publishes_nothing(tmp_path):
    def lose(output: Output):
        output.write(locate("run/run.json"), b"{}")
        next(tmp_path.glob("run/*.claim-*")).unlink()

    with pytest.raises(UserError, match="took over"), RunFolder(locate("run")).output(()).held() as output:
        lose(output)
    assert not (tmp_path / "run").exists()


def test_a_temporary_folder_that_cannot_be_written_is_named(evt_model, tmp_path, monkeypatch):
    evtcefr.load(evt_model)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "items.csv"))
    with pytest.raises(UserError, match=r"temporary folder .* TMPDIR"):
        evtcefr.label("items.csv", model=evt_model, out="out.xlsx")


def test_sigterm_leaves_no_rows_behind(evt_model, tmp_path):
    (tmp_path / "items.csv").write_text("text\n" + "".join(f"private row {n}\n" for n in range(200_000)))
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "evtcefr", "label", "items.csv", "--model", evt_model, "--out", "a.xlsx"]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as process:
        wait_until(lambda: any(file.stat().st_size for file in scratch.glob("evtcefr-*/*")))
        process.send_signal(signal.SIGTERM)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 143
    assert sorted(file.name for file in tmp_path.rglob("*") if file.is_file()) == ["items.csv"]


@pytest.mark.parametrize(
    "arguments",
    [
        "audit sample items.csv --size 5 --size 9",
        "progress items.csv --learner-column student --learner-column cond",
        "label items.csv --model evt --model=cefr",
        "evaluate items.csv --text-column a --text-column b",
        "train evt --set epochs=1 --set epochs=2",
    ],
)
def test_an_option_given_twice_is_refused(cli, arguments):
    outcome = cli(*arguments.split(), "--out", "out")
    assert (outcome.status, os.listdir()) == (2, ["items.csv"])
    assert "once" in outcome.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": None}, "damaged"),
        ({"max_tokens": 10**30}, "max_tokens"),
        ({"max_tokens": "many"}, "max_tokens"),
    ],
)
def test_a_damaged_model_setting_is_named(evt_model, tmp_path, change, message):
    locate(evt_model).copy_to(locate("model"))
    settings = tmp_path / "model/evtcefr.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | change))
    with pytest.raises(UserError, match=message):
        evtcefr.load("model")
