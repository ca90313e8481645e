"""One file through every way in gives the model the same texts."""

import pandas as pd
import pytest

import evtcefr
from evtcefr.inference.predictor import Predictor
from evtcefr.reading import Reading
from evtcefr.tasks import EVT
from evtcefr.texts.texts import Texts
from evtcefr.training import driver
from tests.serving.in_process import LocalModels

STEMS = ["I expect to do well in", "I really enjoy", None]
ENDINGS = [f"{subject} {number}" for subject in ("maths", "reading novels") for number in range(6)]
ITEMS = pd.DataFrame(
    {"stem": stem, "text": f"{row}. {ending} (R)", "label": EVT.labels[row % 6]}
    for stem in STEMS
    for row, ending in enumerate(ENDINGS)
)
WITH_STEMS = {f"{stem} {ending}" if stem else ending for stem in STEMS for ending in ENDINGS}


class Heard(Exception):
    """Ends a command as soon as its texts are known."""


def heard(texts):
    raise Heard(set(map(EVT.wording, texts)))


def through_the_page(model, **options):
    heard(LocalModels({"evt": model}).job("evt", "read", "items.csv", **options)["texts"])


WAYS = {
    "label": lambda model, **options: evtcefr.label("items.csv", model=model, out="out.csv", **options),
    "frame": lambda model, **options: evtcefr.label(ITEMS, model=model, out="out.csv", **options),
    "Predictor.label": lambda model, **options: evtcefr.load(model).label(ITEMS, **options),
    "coverage": lambda model, **options: evtcefr.coverage("items.csv", model=model, out="out", **options),
    "audit": lambda model, **options: evtcefr.audit_sample("items.csv", model=model, out="a.csv", **options),
    "evaluate": lambda model, **options: evtcefr.evaluate("items.csv", model=model, out="out", **options),
    "calibrate": lambda model, **options: evtcefr.calibrate("items.csv", model=model, out="out", **options),
    "similar": lambda model, **options: evtcefr.similar("items.csv", encoder=model, out="out", **options),
    "train": lambda model, **options: evtcefr.train("evt", data="items.csv", out="out", **options),
    "page": through_the_page,
}


@pytest.fixture(autouse=True)
def listening(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ITEMS.to_csv("items.csv", index=False)
    monkeypatch.setattr(Predictor, "score", lambda _, texts, **__: heard(map(str, texts)))
    monkeypatch.setattr("evtcefr.inference.embeddings.embed", lambda texts, _: heard(texts))
    monkeypatch.setattr(driver, "choose_examples", lambda table, _: heard(table.texts))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("options", "expected"), [({}, WITH_STEMS), ({"no_stem": True}, set(ENDINGS))])
def test_the_model_reads_the_same_texts(way, options, expected, evt_model):
    with pytest.raises(Heard) as found:
        WAYS[way](evt_model, **options)
    assert found.value.args[0] == expected


def test_predict_reads_a_frame_with_its_stems(evt_model):
    with pytest.raises(Heard) as found:
        evtcefr.load(evt_model).predict(ITEMS)
    assert found.value.args[0] == WITH_STEMS


@pytest.mark.parametrize("cells", [["yes", "no"], [1, 0], ["STEM", "non-STEM"], [True, False]])
def test_a_column_that_marks_stem_subjects_is_no_stem(cells):
    frame = pd.DataFrame({"STEM": cells, "item": ["I like maths.", "I like art."]})
    assert Texts(frame, Reading(), EVT).as_read() == ["I like maths.", "I like art."]


def test_a_column_that_may_hold_subjects_is_asked_about():
    frame = pd.DataFrame({"STEM": ["Biology", "Computer science"], "item": ["I like cells.", "I like code."]})
    with pytest.raises(evtcefr.UserError, match=r"stem_column='STEM'.*no_stem=True"):
        Texts(frame, Reading(), EVT).as_read()
