import pickle
import re

import pandas as pd
import pyarrow as pa
import pytest

import evtcefr
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import manifest_of
from evtcefr.tables.columns import fold
from evtcefr.tasks import stored_task
from evtcefr.tasks.labels import MISSING, parse_labels
from tests import tiny


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (("Cost", "cost"), 'keep the labels "Cost" and "cost" apart'),
        (("1.1", "1.10"), 'keep the labels "1.1" and "1.10" apart'),
        (("yes", "NA"), "for an empty cell"),
        (("a", "b; c"), "has a semicolon"),
        (("a",), "this one has 1"),
        (tuple(map(str, range(61))), "this one has 61"),
    ],
)
def test_labels_that_no_table_could_keep_are_refused(labels, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        tiny.codebook(*labels)


@pytest.mark.parametrize(
    ("labels", "cells", "expected"),
    [
        (("Effort cost", "None"), ["effort_cost", " EFFORT  COST", "none", "NA", None], [0, 0, 1, -1, -1]),
        (("A+", "A", "A-"), ["a-", "A", "a+"], [2, 1, 0]),
        (("-1", "0", "1"), ["1.0", "-1", "0", "01"], [2, 0, 1, 2]),
        (("Mühe", "[]"), ["Mu\u0308he", "[]", '["mühe"]'], [0, 1, 0]),
    ],
)
def test_a_label_is_known_however_a_coder_or_a_spreadsheet_spells_it(labels, cells, expected):
    assert MISSING == -1
    assert parse_labels(tiny.codebook(*labels), pa.array(cells), column="label").tolist() == expected


def test_a_number_that_is_no_level_is_not_read_as_a_place():
    task = tiny.codebook("1", "3", "5", ordered=True)
    with pytest.raises(UserError, match=r'unknown labels.*"2"'):
        parse_labels(task, pa.array(["1", "2"]), column="label", level_base=1)


def test_each_label_has_a_plain_column_of_its_own():
    assert tiny.codebook("Effort, time", "Mühe").probability_columns == ("p_effort_time", "p_mühe")
    columns = tiny.codebook("+", "-", "A+", "A-", "1", *"bcdefg", "=1").probability_columns
    assert len(set(map(fold, columns))) == 12
    assert all(re.fullmatch(r"\w+", column) for column in columns)


def test_a_codebook_travels_through_the_folder_a_pickle_and_the_labels(tmp_path):
    task = tiny.codebook("Attainment value", "Effort, time", "OTHER", has_other=True)
    model = tiny.model(tmp_path / "model", task)
    info = describe_model(model)
    assert info.task == pickle.loads(pickle.dumps(info)).task == task

    pd.DataFrame({"text": tiny.sentences(5)}).to_csv(tmp_path / "items.csv", index=False)
    evtcefr.label(tmp_path / "items.csv", model=model, out=tmp_path / "labels.csv")
    summary = manifest_of(locate(tmp_path / "labels.csv")).model
    assert stored_task(summary.task, summary.codebook) == task

    pd.read_csv(tmp_path / "labels.csv").to_excel(tmp_path / "saved.xlsx", index=False)
    for name in ("labels.csv", "saved.xlsx"):
        assert texts_to_analyse("audit", tmp_path / name, {}, None)[0].task == task
