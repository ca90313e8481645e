import numpy as np
import pyarrow as pa
import pytest

from evtcefr.errors import UserError
from evtcefr.model_store.seen import hashes
from evtcefr.tables.opening import read_table
from evtcefr.tasks import CEFR, EVT
from evtcefr.tasks.labels import MISSING, parse_labels


@pytest.mark.parametrize(
    ("probabilities", "threshold", "label", "confidence"),
    [
        ([0.1, 0.2, 0.9, 0.6, 0.1], None, "EXPECTANCY", 0.9),
        ([0.1, 0.2, 0.1, 0.1, 0.5], None, "UTILITY_VALUE", 0.5),
        ([0.1, 0.4, 0.1, 0.1, 0.3], None, "OTHER", 0.6),
        ([0.1, 0.4, 0.1, 0.1, 0.3], 0.35, "COST", 0.4),
        ([0.6, 0.4, 0.1, 0.1, 0.3], 0.65, "OTHER", 0.4),
        ([0.0, 0.0, 0.0, 0.0, 0.0], 0, "ATTAINMENT_VALUE", 0),
    ],
)
def test_evt_takes_the_likeliest_construct_from_the_threshold_up(probabilities, threshold, label, confidence):
    labels, confidences = EVT.decide(np.array([probabilities]), threshold)
    assert (EVT.labels[labels[0]], confidences[0]) == (label, pytest.approx(confidence))


@pytest.mark.parametrize(("task", "threshold"), [(EVT, 1.5), (EVT, float("nan")), (CEFR, 0.5)])
def test_a_meaningless_threshold_is_refused(task, threshold):
    with pytest.raises(UserError, match="threshold"):
        task.check_threshold(threshold)


def test_labels_are_understood_as_people_write_them():
    levels = parse_labels(CEFR, pa.array(["b1", " B1+", "C2", None, "NA"]), column="level")
    assert levels.tolist() == [2, 2, 5, MISSING, MISSING]
    constructs = parse_labels(
        EVT, pa.array(["Utility value", "utility_value", "UV", "other"]), column="label"
    )
    assert constructs.tolist() == [5, 5, 5, 4]


def test_numeric_levels_need_their_base():
    numbers = pa.array([1, 2, 5])
    with pytest.raises(UserError, match="level_base=0"):
        parse_labels(CEFR, numbers, column="level")
    assert parse_labels(CEFR, numbers, column="level", level_base=0).tolist() == [1, 2, 5]
    assert parse_labels(CEFR, numbers, column="level", level_base=1).tolist() == [0, 1, 4]


@pytest.mark.parametrize(
    ("text", "is_fragment"),
    [
        ("Feeling confident about maths.", True),
        ("Enjoying the challenge of hard problems", True),
        ("Doing well in chemistry matters to me.", False),
        ("Learning French takes too much time.", False),
        ("Nothing in this class interests me.", False),
        ("I am enjoying this course.", False),
    ],
)
def test_only_a_participle_without_a_verb_is_a_fragment(text, is_fragment):
    assert EVT.is_fragment(text) == is_fragment


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Last summer I go to the beach with my family and we was very happy.", ()),
        ("Hello", ("short",)),
        ("Letzten Sommer bin ich mit meiner Familie ans Meer gefahren.", ("not_english",)),
        ("El verano pasado fui a la playa con mi familia.", ("not_english",)),
        ("xkq zzvrt plmw qwpoi jjkl mnbv trzx kkdj", ("not_english",)),
        ("去年の夏、家族と一緒に海へ行きました。", ("short", "not_english")),
    ],
)
def test_cefr_doubts_short_and_foreign_texts(text, flags):
    assert CEFR.flags([text]) == [flags]


@pytest.mark.parametrize(("task", "fewest"), [(EVT, 4000), (CEFR, 360)])
def test_starter_data_has_every_label_and_no_repeated_text(task, fewest):
    table = read_table(task.folder / "starter")
    assert set(table["label"].to_pylist()) == set(task.labels)
    assert len(set(hashes(table["text"]))) == len(table) >= fewest


def test_no_topic_gives_a_starter_texts_level_away():
    table = read_table(CEFR.folder / "starter").to_pandas()
    assert (table.groupby("topic")["label"].nunique() >= 4).all()


def test_length_says_little_of_a_core_starter_texts_level():
    table = read_table(CEFR.folder / "starter" / "core").to_pandas()
    words, levels = table["text"].str.split().str.len(), table["label"].map(CEFR.labels.index)
    assert abs(words.corr(levels, method="spearman")) < 0.3
