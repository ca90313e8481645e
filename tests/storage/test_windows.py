"""What Windows does differently, with Python's rules for its paths and a disk that answers alike."""

import ntpath
import os
from types import SimpleNamespace

import pytest
from pyarrow import fs as arrow_fs

from evtcefr import cli
from evtcefr.errors import UserError
from evtcefr.storage import locations
from evtcefr.storage.locations import Location
from evtcefr.storage.output import Output
from evtcefr.tables.opening import read_table


class WindowsDisk(arrow_fs.LocalFileSystem):
    def get_file_info(self, path):
        if "*" in path or "?" in path:
            raise OSError("[Windows error 123] The filename syntax is incorrect.")
        return super().get_file_info(path)


@pytest.fixture
def windows_paths(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(locations, "os", SimpleNamespace(**vars(os) | {"path": ntpath}))
    return lambda path: Location(WindowsDisk(), path)


def test_a_glob_works_on_a_disk_that_refuses_to_look_it_up(tmp_path):
    (tmp_path / "wave1").mkdir()
    (tmp_path / "wave1/a.csv").write_text("text\na\n")
    assert len(read_table(Location(WindowsDisk(), f"{tmp_path}/wave?/*.csv"))) == 1


def test_the_command_line_leaves_a_glob_as_it_was_typed(monkeypatch):
    given = {}
    monkeypatch.setattr(cli, "app", lambda _, **options: given.update(options))
    cli.main([])
    assert given["windows_expand_args"] is False


@pytest.mark.parametrize("root", ["D:/", "//server/share/"])
def test_a_drive_is_its_own_parent_and_has_no_name_that_could_lead_out_of_a_folder(windows_paths, root):
    parent = windows_paths(f"{root}x").parent
    assert (parent.path, parent.parent, parent.name) == (root, parent, "")


def test_an_output_on_a_missing_drive_is_refused(windows_paths):
    output = Output(windows_paths("Q:/runs/class"), "rate", is_folder=True)
    with pytest.raises(UserError, match="there is no drive Q:/"), output.held():
        pass
