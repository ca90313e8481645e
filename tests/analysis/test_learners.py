"""Who is who, in `rate` and in `progress`."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import ttest_ind

import evtcefr
from evtcefr.analysis.progress.waves import parse_waves
from evtcefr.metrics.gains import differences, reliable_changes
from evtcefr.tasks import CEFR


def rated(scores, **columns):
    levels = np.array(CEFR.labels)[np.round(scores).astype(int)]
    return pd.DataFrame(
        {**columns, "text": "I like my dog a lot.", "cefr_label": levels, "cefr_score": scores}
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"student_id": [1, 2, 3], "name": ["Li Wei", "Li Wei", "Ann"]}, ["Li Wei (1)", "Li Wei (2)", "Ann"]),
        (
            {"Class": ["7a", "7b", "7a"], "Student": ["Li Wei", "li wei", "Ann"]},
            ["Li Wei (7a)", "Li Wei (7b)", "Ann"],
        ),
        ({"First name": ["Li", "Li", "Ann"], "Surname": ["Wei", "Na", "Ek"]}, ["Li Wei", "Li Na", "Ann Ek"]),
        (
            {"Email address": ["a@x", "b@x", "c@x"], "Full name": ["Li", "Li", "Ann"]},
            ["Li (a@x)", "Li (b@x)", "Ann"],
        ),
    ],
)
def test_namesakes_stay_apart_in_both_commands(columns, expected, tmp_path):
    frame = rated([0.1, 4.0, 2.0], **columns)
    students = evtcefr.rate(frame, out=tmp_path / "rate").tables["students"].to_pydict()
    assert (students["student"], students["level"]) == (expected, ["A1", "C1", "B1"])

    twice = pd.concat([frame.assign(wave="pre"), frame.assign(wave="post")])
    learners = evtcefr.progress(twice, out=tmp_path / "progress").tables["learners"].to_pydict()
    found = dict(zip(learners.get("name", learners["learner"]), learners["last_level"], strict=True))
    assert found == dict(zip(expected, ["A1", "C1", "B1"], strict=True))


def test_one_learner_may_change_the_spelling_of_their_name_or_their_class(tmp_path):
    for columns in ({"student_id": 7, "name": ["Ann Ek", "A. Ek"]}, {"name": "Ann", "class": ["7b", "8b"]}):
        frame = rated([1.0, 2.0], wave=["pre", "post"], **columns)
        assert evtcefr.progress(frame, out=tmp_path / "progress").figures["gain"]["gain"] == 1
        assert evtcefr.rate(frame, out=tmp_path / "rate").figures["students"] == 1


def test_an_id_that_may_be_a_texts_or_a_students_is_asked_about(tmp_path):
    frame = rated([0.1, 4.0, 2.0, 2.0], id=range(4), name=["Li", "Li", "Ann", "Bo"])
    with pytest.raises(evtcefr.UserError, match="rename that column to student_id"):
        evtcefr.rate(frame, out=tmp_path)
    assert evtcefr.rate(frame, name_column="name", out=tmp_path).figures["students"] == 3


def test_namesakes_in_two_folders_are_two_learners_in_two_groups(tmp_path):
    files = [
        f"{group}/{name}_{wave}.docx"
        for group in ("control", "feedback")
        for name in ("ann", "bo")
        for wave in ("pre", "post")
    ]
    frame = rated([1.0, 1.1, 1.0, 1.3, 3.0, 4.0, 3.0, 4.2], file=files)
    found = evtcefr.progress(frame, name_pattern="{group}/{learner}_{wave}", out=tmp_path)
    assert found.figures["learners"] == 4
    assert found.tables["groups"]["gain"].to_pylist() == pytest.approx([0.2, 1.1])


@pytest.mark.parametrize(
    "waves",
    [
        ["spring", "autumn"],
        ["Fall", "Winter", "Spring"],
        ["year 1 spring", "year 1 autumn"],
        ["winter 2024", "autumn 2024"],
    ],
)
def test_seasons_whose_order_no_year_settles_are_asked_about(waves):
    with pytest.raises(evtcefr.UserError, match="wave_order"):
        parse_waves(pa.chunked_array([waves]), column="term")


@pytest.mark.parametrize(
    "waves",
    [
        ["spring 2024", "autumn 2024", "spring 2025"],
        ["autumn 2024/25", "spring 2024/25"],
        ["Post 2024", "Pre 2025"],
    ],
)
def test_a_year_settles_the_order_of_seasons(waves):
    assert parse_waves(pa.chunked_array([waves[::-1]]), column="term")[1] == waves


@pytest.mark.parametrize("times", [2, 6])
def test_one_steady_learner_in_twenty_rises_or_falls(times):
    learners = np.repeat(np.arange(40_000), times)
    rng = np.random.default_rng(0)
    texts = rng.integers(1, 4, len(learners))
    scores = 2 + rng.normal(0, 0.6 / np.sqrt(texts))
    found = reliable_changes(learners, rng.random(len(learners)), scores, texts, 0.6)
    assert np.mean(found != 0) == pytest.approx(0.05, abs=0.004)


def test_groups_that_gain_alike_differ_in_one_study_of_twenty_at_most():
    rng = np.random.default_rng(0)
    studies = (differences({"by": {name: rng.normal(size=20) for name in "abcd"}}) for _ in range(200))
    assert np.mean([any(not pair["low"] <= 0 <= pair["high"] for pair in each) for each in studies]) < 0.09


def test_a_mean_gain_is_over_one_span_and_says_which(tmp_path):
    frame = rated([1.0, 1.2, 2.0, 1.0, 1.1], learner=[*"aaabb"], wave=[1, 2, 3, 1, 2])
    found = evtcefr.progress(frame, out=tmp_path)
    assert found.figures["gain"] == {"learners": 1, "gain": 1, "low": None, "high": None, "waves": ["1", "3"]}
    assert found.tables["learners"]["gain"].to_pylist() == [1, 0.1]


def test_groups_that_were_followed_for_unlike_times_get_no_verdict(tmp_path):
    dates = ["2025-01-01", "2025-02-01"] * 3 + ["2025-01-01", "2025-12-01"] * 3
    scores = [1, 1.1, 1, 1.2, 1, 1.15, 1, 2, 1, 2.1, 1, 2.2]
    frame = rated(scores, learner=np.repeat([*"abcdef"], 2), date=dates, group=np.repeat(["x", "y"], 6))
    report = evtcefr.progress(frame, by="group", out=tmp_path).report.read_bytes().decode()
    assert "not comparable: followed for 31 and 334 days" in report
    assert "spans of 31 to 334 days" in report


def test_any_groups_name_can_be_drawn(tmp_path, recwarn, capsys):
    names = np.repeat(["实验组", "a\x1b[2J\x07\uffff"], 4)
    frame = rated(
        [1, 2, 1, 2.2, 1, 1.1, 1, 1.3], learner=np.repeat([*"abcd"], 2), wave=[1, 2] * 4, group=names
    )
    found = evtcefr.progress(frame, by="group", out=tmp_path)
    found.show()
    assert [str(each.message) for each in recwarn if "lyph" in str(each.message)] == []
    assert "\x1b" not in "".join(capsys.readouterr())
    for image in re.findall(r"svg\+xml;base64,([^\"]+)", found.report.read_bytes().decode()):
        ElementTree.fromstring(base64.b64decode(image))


def test_classes_that_were_assigned_whole_count_once(tmp_path):
    of_classes = np.array([0.2, 0.8, 0.5, 1.3])
    gains = np.repeat(of_classes, 10) + np.tile([-0.01, 0.01], 20)
    frame = rated(np.append(np.ones(40), 1 + gains), learner=[*range(40)] * 2, wave=np.repeat([1, 2], 40))
    frame["class"] = frame["learner"] // 10
    frame["condition"] = frame["learner"] // 20
    (pair,) = evtcefr.progress(frame, by="condition", out=tmp_path).tables["differences"].to_pylist()
    assert pair["p"] == pytest.approx(ttest_ind(of_classes[2:], of_classes[:2], equal_var=False).pvalue)


@pytest.mark.parametrize(
    "columns",
    [
        {"class": ["7a", "7b"], "student_no": 1, "name": ["Ann Lee", "Bo Lee"]},
        {"class": ["7a", "7b"], "student_no": 1},
        {"Email": "anonymous", "name": ["Ann", "Bo"]},
        {"ID number": "", "Email address": ["a@x", "b@x"], "name": "Li"},
        {"Classroom": ["7a", "7b"], "name": "Li", "Timestamp": ["2025-03-01 09:00", "2025-03-01 10:00"]},
    ],
)
def test_an_id_that_two_students_share_does_not_make_them_one(columns, tmp_path):
    assert evtcefr.rate(rated([0.1, 4.0], **columns), out=tmp_path).figures["students"] == 2


def test_namesakes_in_two_classes_files_stay_apart(tmp_path):
    (tmp_path / "in").mkdir()
    for name, score in (("7a", 0.1), ("7b", 4.0)):
        rated([score], name=["Li"]).to_csv(tmp_path / "in" / f"{name}.csv", index=False)
    students = evtcefr.rate(tmp_path / "in", out=tmp_path / "out").tables["students"]
    assert students["student"].to_pylist() == ["Li (7a.csv)", "Li (7b.csv)"]


@pytest.mark.parametrize(
    "waves",
    [["end of year 1", "start of year 2"], ["Term 3 23/24", "Term 1 24/25"], ["09/24", "01/25"],
     ["15/01/2025", "01/06/2025"], ["Y1 pre", "Y1 post", "Y2 pre"]],
)  # fmt: skip
def test_waves_whose_parts_point_different_ways_are_asked_about(waves):
    with pytest.raises(evtcefr.UserError, match="wave_order"):
        parse_waves(pa.chunked_array([waves]), column="term")


def test_one_follow_up_text_does_not_replace_the_study(tmp_path):
    frame = rated(
        [1.0] * 4 + [2.0] * 4 + [0.0], learner=[*"abcdabcda"], wave=["pre"] * 4 + ["post"] * 4 + ["delayed"]
    )
    gain = evtcefr.progress(frame, out=tmp_path).figures["gain"]
    assert (gain["learners"], gain["gain"], gain["waves"]) == (4, 1, ["pre", "post"])
