import json

import numpy as np
import pyarrow as pa
import pytest

import evtcefr
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from evtcefr.texts.texts import Texts
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled
from evtcefr.training.data.splits import TRAIN
from evtcefr.training.recipe import load_recipe
from tests import tiny


def test_rows_without_a_label_train_and_are_never_held_out(tmp_path):
    texts = tiny.sentences(200)
    labels = [*(EVT.labels * 20)[:100], *[None] * 200]
    write_table(pa.table({"text": texts + texts[:100], "label": labels}), tmp_path / "a.csv")
    data = read_labelled(Texts(tmp_path / "a.csv", Reading(), EVT), needs_labels=False)
    splits = choose_examples(data, load_recipe("evt-small", {"teacher": "any"})).splits
    assert (splits[100:200] == TRAIN).all()
    assert 0 < (splits[:100] > TRAIN).sum() < 50
    assert ((splits[200:] == TRAIN) == (splits[:100] == TRAIN)).all()  # a copy of a held-out text is left out


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.cluster
def test_a_smaller_student_learns_a_teachers_probabilities_from_unlabelled_texts(tmp_path, caplog):
    teacher, texts = tiny.model(tmp_path / "teacher", "evt", seed=3), tiny.sentences(80, longest=3)
    Seen.of(["what the teacher saw"], {}).write(locate(teacher))
    write_table(pa.table({"text": texts}), tmp_path / "texts.csv")
    settings = {
        "teacher": str(teacher),
        "encoder": str(tiny.encoder(tmp_path / "encoder", "bert")),
        "layers": 1,
    }
    settings |= {
        "epochs": 20,
        "patience": None,
        "batch_size": 8,
        "learning_rate": 0.003,
        "average_best": 0,
        "layer_decay": 1,
        "dropout": 0,
    }
    trained = evtcefr.train("evt-small", data=tmp_path / "texts.csv", out=tmp_path / "run", settings=settings)

    found, expected = (evtcefr.load(each).score(texts).probabilities for each in (trained.model, teacher))
    assert np.linalg.norm(found - expected) < 0.8 * np.linalg.norm(expected - expected.mean(axis=0))
    assert json.loads((tmp_path / "run/model/config.json").read_text())["num_hidden_layers"] == 1
    assert trained.evaluation.document["data"]["label_column"] == "the teacher's label"
    assert "agreement with the teacher, not with people" in caplog.text
    assert read_seen(describe_model(trained.model)).has_texts(["what the teacher saw"]).all()
