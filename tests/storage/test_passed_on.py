"""What leaves the user's hands."""

import shutil

import pandas as pd
import pyarrow as pa
import pytest

import evtcefr
from evtcefr.labeling.folder import OutputFolder
from evtcefr.model_store.card import as_markdown
from evtcefr.model_store.model_info import model_behind
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import Manifest, Settings, manifest_of, now


def test_a_manifest_names_no_folder_of_the_machine_and_finds_its_model_when_both_move(evt_model, tmp_path):
    home = tmp_path / "ann-ek"
    shutil.copytree(evt_model, home / "runs" / "mine")
    (home / "items.csv").write_text("text\nI like maths.\n")
    evtcefr.label(home / "items.csv", model=home / "runs" / "mine", out=home / "out" / "labels.csv")
    assert "ann-ek" not in (home / "out" / "labels.csv.manifest.json").read_text()
    moved = home.rename(tmp_path / "elsewhere")
    assert model_behind(manifest_of(locate(moved / "out" / "labels.csv"))).source == str(
        moved / "runs" / "mine"
    )


def test_pandas_does_not_read_an_unfinished_folder_as_whole(tmp_path):
    pd.DataFrame({"text": ["a"]}).to_parquet(tmp_path / "part-000000-run.parquet")
    folder = OutputFolder(locate(tmp_path), None)
    folder.write_manifest(Manifest(model=None, settings=Settings(prefix="evt")))
    with pytest.raises(pa.ArrowInvalid, match="UNFINISHED"):
        pd.read_parquet(tmp_path)
    folder.write_manifest(Manifest(finished=now(), model=None, settings=Settings(prefix="evt")))
    assert len(pd.read_parquet(tmp_path)) == 1


def test_a_name_stays_text_in_a_model_card():
    assert as_markdown("![a](b)<img>.csv") == r"!\[a](b)\<img\>.csv"
