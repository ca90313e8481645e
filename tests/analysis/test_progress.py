import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import evtcefr
from evtcefr.errors import UserError
from evtcefr.metrics.trends import Trends


def cohort(rng, learners, *, slope=0.5):
    """Weaker learners join later, so a line through all texts would fall. Dates and slopes differ."""
    who = np.repeat(np.arange(learners), rng.integers(2, 10, learners))
    start = np.linspace(0, 2, learners)[who]
    years = start + rng.random(len(who))
    own = rng.normal(slope, 0.4, learners)[who]
    return who, years, 3.5 - start + own * (years - start) + rng.normal(0, 0.3, len(who))


def frame_of(who, years, scores):
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta((years * 365.25).round(), "D")
    frame = pd.DataFrame(
        {"Learner ID": [f"L{each:02}" for each in who], "Date": dates.date, "cefr_score": scores}
    )
    return frame.drop_duplicates(["Learner ID", "Date"]).assign(cefr_label="B1", cefr_flags="")


def test_trends_are_those_of_least_squares_within_learners(tmp_path):
    frame = frame_of(*cohort(np.random.default_rng(0), 8)).sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "texts.parquet", index=False)
    found = evtcefr.progress(tmp_path / "texts.parquet", out=tmp_path / "out")
    frame = frame.assign(
        who=frame["Learner ID"], years=[day.toordinal() / 365.25 - 2023 for day in frame["Date"]]
    )

    within = smf.ols("cefr_score ~ years + C(who)", frame).fit().params["years"]
    assert found.figures["cohort"]["levels_per_year"] == pytest.approx(within, abs=1e-5)
    assert smf.ols("cefr_score ~ years", frame).fit().params["years"] < 0 < within
    learners = found.tables["learners"].to_pylist()
    assert {row["dates"] < 4 for row in learners} == {True, False}
    for row in learners:
        own = frame[frame["who"] == row["learner"]].sort_values("Date")
        assert (row["last_date"], row["last_score"]) == (
            own["Date"].iloc[-1],
            pytest.approx(own["cefr_score"].iloc[-1], abs=1e-4),
        )
        if len(own) < 4:
            assert (row["levels_per_year"], row["low"], row["high"]) == (None, None, None)
        else:
            fit = smf.ols("cefr_score ~ years", own).fit()
            expected = fit.params["years"], *fit.conf_int().loc["years"]
            assert (row["levels_per_year"], row["low"], row["high"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("learners", [5, 30])
def test_the_cohorts_interval_covers_its_true_slope(learners):
    rng = np.random.default_rng(0)
    found = (Trends(*cohort(rng, learners)).of_cohort() for _ in range(2000))
    assert 0.935 < np.mean([each.low < 0.5 < each.high for each in found]) < 0.99


def test_a_days_texts_count_once_and_what_is_left_out_is_reported(tmp_path, cli):
    (tmp_path / "texts.csv").write_text(
        "student;date;cefr_label;cefr_score;cefr_flags\n"
        "007;03/04/2025;A2;1,0;\n007;03/04/2025;B1;2,0;\n007;04/05/2025;B2;3,0;windowed\n7;03/04/2025;C1;4,0;\n"
        "007;;A1;0,1;\nNA;03/04/2025;A1;0,1;\n007;05/05/2025;A1;0,1;not_english\n007;06/05/2025;;;empty\n"
    )
    refused = cli("progress", tmp_path / "texts.csv", "--out", tmp_path / "out")
    assert refused.status == 2
    assert "03 April 2025 (dmy) or 04 March 2025 (mdy)" in refused.stderr

    outcome = cli("progress", tmp_path / "texts.csv", "--out", tmp_path / "out", "--date-order", "dmy")
    for reason in (
        "1 text without a date",
        "1 text without a learner",
        "no label for 1 text that did not look like English and 1 text left empty",
    ):
        assert reason in outcome.stderr
    assert "levels a year" not in outcome.stdout
    assert pd.read_csv(tmp_path / "out" / "levels.csv", dtype={"learner": str}).to_numpy().tolist() == [
        ["007", "2025-04-03", 2, 1.5, "B1"],
        ["007", "2025-05-04", 1, 3.0, "B2"],
        ["7", "2025-04-03", 1, 4.0, "C1"],
    ]
    assert pd.read_csv(tmp_path / "out" / "cohort.csv").to_numpy().tolist() == [
        ["2025-04", 2, 2.75],
        ["2025-05", 1, 3],
    ]


def test_columns_are_checked_before_a_model_runs(cefr_model, tmp_path):
    (tmp_path / "texts.csv").write_text("learner,when,text\nL1,2025-01-01,I like my school.\n")
    with pytest.raises(UserError, match="`date_column`"):
        evtcefr.progress(tmp_path / "texts.csv", model=cefr_model, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
