"""`progress` on real study designs: waves, groups, and folders of essays."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bs4 import BeautifulSoup
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

import evtcefr
from evtcefr.analysis.progress.names import columns_from_names
from evtcefr.analysis.progress.waves import parse_waves
from evtcefr.errors import UserError
from evtcefr.metrics.gains import differences, mean_gain, reliable_gain
from evtcefr.tasks import CEFR
from tests import tiny


def rated(scores, **columns):
    scores = np.asarray(scores, dtype=np.float32)
    return pd.DataFrame(
        {**columns, "cefr_score": scores, "cefr_label": np.array(CEFR.labels)[scores.round().astype(int)]}
    )


def test_gains_and_their_differences_are_those_of_statsmodels(tmp_path):
    rng, groups = np.random.default_rng(0), np.repeat(["control", "taught"], [12, 20])
    before = rng.uniform(1, 2.5, 32)
    gains = np.where(groups == "taught", rng.normal(0.8, 0.5, 32), rng.normal(0.1, 0.2, 32))
    frame = rated(
        [*before + gains, *before],
        student=[*range(32)] * 2,
        wave=np.repeat(["Post", "pre"], 32),
        arm=[*groups] * 2,
    )
    found = evtcefr.progress(frame.sample(frac=1, random_state=0), by="Arm", out=tmp_path)

    learners = found.tables["learners"].to_pandas().astype({"learner": int}).sort_values("learner")
    assert learners["gain"].to_numpy() == pytest.approx(gains, abs=1e-4)
    control, taught = (DescrStatsW(gains[groups == name]) for name in ("control", "taught"))
    for row, own in zip(found.tables["groups"].to_pylist(), (control, taught), strict=True):
        assert [row["gain"], row["low"], row["high"]] == pytest.approx(
            [own.mean, *own.tconfint_mean()], abs=1e-5
        )
    (row,), welch = found.tables["differences"].to_pylist(), CompareMeans(taught, control)
    assert [row["low"], row["high"]] == pytest.approx(welch.tconfint_diff(usevar="unequal"), abs=1e-5)
    assert row["p"] == pytest.approx(welch.ttest_ind(usevar="unequal")[1], rel=1e-3)


def test_intervals_cover_the_truth_and_steady_learners_seldom_change():
    rng, held = np.random.default_rng(0), []
    for _ in range(1200):
        a, b = rng.normal(0.2, 1, 8), rng.normal(0.7, 0.4, 25)
        own, (pair,) = mean_gain(a), differences({"by": {"a": a, "b": b}})
        held.append([own["low"] <= 0.2 <= own["high"], pair["low"] <= 0.5 <= pair["high"]])
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)
    gains = rng.normal(0, 0.6, (50_000, 3)).mean(axis=1) - rng.normal(0, 0.6, 50_000)
    assert np.mean(abs(gains) > reliable_gain(0.6, 1, 3)) == pytest.approx(0.05, abs=0.004)


def test_those_who_rose_are_counted_and_come_first_and_ten_days_give_no_yearly_rate(tmp_path, cli):
    names, dates = (
        [f"L{each:03}" for each in range(130)],
        ["2025-03-01", "2025-03-04", "2025-03-08", "2025-03-11"],
    )
    scores = [step * 4 / 3 if index >= 110 else 2 for index in range(130) for step in range(4)]
    rated(scores, learner=np.repeat(names, 4), date=dates * 130).to_csv(tmp_path / "class.csv", index=False)
    outcome = cli("progress", tmp_path / "class.csv", "--out", tmp_path / "out")
    assert "Rose: 20" in outcome.stdout
    assert "levels a year" not in outcome.stdout
    assert pd.read_csv(tmp_path / "out" / "learners.csv")["levels_per_year"].isna().all()
    rows = BeautifulSoup((tmp_path / "out" / "report.html").read_bytes(), "html.parser").select(
        ".searched tbody tr"
    )
    assert [row.td.get_text() for row in rows] == names[110:] + names[:110]


def test_a_text_has_the_level_of_its_label_in_every_command(tmp_path):
    frame = rated([2.9], learner=["a"], date=["2025-01-01"], text=["An essay."]).assign(cefr_label="B1")
    assert evtcefr.progress(frame, out=tmp_path / "a").tables["levels"]["level"].to_pylist() == ["B1"]
    assert evtcefr.rate(frame, out=tmp_path / "b").tables["students"]["standing"].to_pylist() == ["high B1"]
    page = evtcefr.align(frame, target="B1", out=tmp_path / "c").report.read_bytes().decode()
    assert "high B1" in page
    assert "2.90" not in BeautifulSoup(page, "html.parser").get_text()


@pytest.mark.parametrize(
    "waves",
    [
        "1,2,10", "T1,T2,t10", "Pre-test,mid,Post-test,delayed post-test", "baseline,follow-up 1,follow-up 2",
        "Fall 2024,Spring 2025,Fall 2025", "Term 3 2024,Term 1 2025", "2023/24,2024/25",
        "Autumn 2024/25,Spring 2024/25,Autumn 2025/26", "only",
    ],
)  # fmt: skip
def test_waves_are_put_in_order(waves):
    names = waves.split(",")
    places, found = parse_waves(pa.chunked_array([[*reversed(names), ""]]), column="wave")
    assert (found, places.tolist()) == (names, [*reversed(range(len(names))), -1])


def test_an_unclear_design_is_asked_about(tmp_path):
    frame = rated([1, 3], learner="a", wave=["red", "blue"], arm=["x", "y"])
    with pytest.raises(UserError, match="`wave_order`"):
        evtcefr.progress(frame, out=tmp_path)
    with pytest.raises(UserError, match="in two groups"):
        evtcefr.progress(frame, wave_order="red,blue", by="arm", out=tmp_path)
    assert evtcefr.progress(frame, wave_order="Red, blue", out=tmp_path).figures["gain"]["gain"] == 2


@pytest.mark.parametrize(
    ("file", "pattern", "expected"),
    [
        ("7b/ann_lee_2025-03-01.docx", "{learner}_{date}", {"learner": "ann_lee", "date": "2025-03-01"}),
        ("s_01_2025_03_01.txt", "{learner}_{date}.txt", {"learner": "s_01", "date": "2025_03_01"}),
        (
            "7b/ann/1 Mar 2025 essay.pdf",
            "{class}/{learner}/{date}*",
            {"class": "7b", "learner": "ann", "date": "1 Mar 2025"},
        ),
        ("ann_lee (pre).txt", "{learner} ({wave})", {"learner": "ann_lee", "wave": "pre"}),
    ],
)
def test_names_of_files_give_columns(file, pattern, expected):
    assert columns_from_names(pa.chunked_array([[file]]), pattern).to_pylist() == [expected]


def test_a_folder_of_essays_is_followed_by_its_names(cefr_model, tmp_path):
    for index, name in enumerate(["ann/pre.txt", "ann/post.txt", "bo/pre.txt", "bo/post.txt"]):
        (file := tmp_path / "essays" / name).parent.mkdir(exist_ok=True, parents=True)
        file.write_text("This is what I wrote about it: " + tiny.sentences(4)[index])
    options = {"model": cefr_model, "out": tmp_path / "out"}
    with pytest.raises(UserError, match="does not fit 4 of the files"):
        evtcefr.progress(tmp_path / "essays", name_pattern="{learner}_{wave}", **options)
    learners = evtcefr.progress(tmp_path / "essays", name_pattern="{learner}/{wave}", **options).tables[
        "learners"
    ]
    assert (learners["learner"].to_pylist(), learners["gain"].null_count) == (["ann", "bo"], 0)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (["Post-test", "Pre-test"], {}),
        (["post_essay", "pre_essay"], {}),
        (["Essay 2", "Essay 1"], {}),
        (["june", "march"], {"wave_order": "march,june"}),
    ],
)
def test_a_column_for_each_wave_gives_what_a_row_for_each_text_does(cefr_model, tmp_path, columns, options):
    essays = [f"This is what I wrote about it: {each}." for each in tiny.sentences(12)]
    wide = pd.DataFrame(
        {"student": [*"abcdef"], "group": [*"xxxyyy"], columns[0]: essays[:6], columns[1]: essays[6:]}
    )
    wide.loc[5, columns[0]] = None
    long = wide.melt(["student", "group"], var_name="wave", value_name="text")
    asked = {"model": cefr_model, "precision": "fp32"}
    found = evtcefr.progress(wide, out=tmp_path / "wide", **asked, **options)
    expected = evtcefr.progress(long, by="group", wave_order=columns[::-1], out=tmp_path / "long", **asked)
    assert found.figures["waves"] == columns[::-1]
    assert found.tables["groups"]["learners"].to_pylist() == [3, 2]
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name].to_pandas(), table.to_pandas(), atol=1e-3)


@pytest.mark.parametrize("columns", [["Presentation", "Postcard"], ["Q1", "Q2"]])
def test_columns_of_other_texts_are_not_taken_for_waves(cefr_model, tmp_path, columns):
    wide = pd.DataFrame({"student": [*"abc"]} | dict.fromkeys(columns, tiny.sentences(3)))
    with pytest.raises(UserError, match="no obvious column of dates or waves"):
        evtcefr.progress(wide, model=cefr_model, out=tmp_path)
