"""Numeric scores on any scale, the length baseline, and what is said of subgroups."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap, spearmanr, zscore
from sklearn.metrics import cohen_kappa_score

import evtcefr
from evtcefr.errors import UserError
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.ranks import Scored, gaps_by_subgroup
from evtcefr.metrics.sample import Sample
from evtcefr.metrics.subgroups import by_subgroup
from evtcefr.tasks import CEFR, EVT

COLUMNS = {"task": "cefr", "predicted_column": "cefr_label", "resamples": 2000}


def essays(rng, count):
    """The model marks the second school down."""
    ability, school = rng.normal(2.5, 1, count), rng.integers(2, size=count)
    scores = (ability + rng.normal(0, 0.4, count) - 0.6 * school).clip(0, 5)
    words = (40 + 10 * ability + rng.normal(0, 15, count)).clip(1).astype(int)
    return pd.DataFrame(
        {
            "text": ["word " * each for each in words],
            "words": words,
            "school": school,
            "overall": (2 * ability).round() / 2,
            "label": np.array(CEFR.labels)[ability.round().clip(0, 5).astype(int)],
            "cefr_label": np.array(CEFR.labels)[scores.round().astype(int)],
            "cefr_score": scores,
        }
    )


def test_half_points_give_scipys_rank_correlation_and_standardised_gaps(tmp_path):
    frame = essays(np.random.default_rng(0), 400)
    frame.to_csv(tmp_path / "essays.csv", sep=";", decimal=",", index=False)
    found = evtcefr.evaluate(
        tmp_path / "essays.csv", label_column="overall", by="school", out=tmp_path / "out", **COLUMNS
    )

    pair = frame["overall"], frame["cefr_score"]
    interval = bootstrap(
        pair,
        lambda a, b: spearmanr(a, b).statistic,
        paired=True,
        n_resamples=1000,
        method="percentile",
        rng=0,
    )
    spearman = found.metrics["spearman"]
    assert spearman.value == pytest.approx(spearmanr(*pair).statistic)
    assert [spearman.low, spearman.high] == pytest.approx(interval.confidence_interval, abs=0.008)
    assert found.document["baseline"]["length"]["spearman"]["value"] == pytest.approx(
        spearmanr(pair[0], frame["words"]).statistic
    )
    gaps = zscore(pair[1], ddof=1) - zscore(pair[0], ddof=1)
    for school, each in enumerate(found.document["subgroups"]["school"]):
        own = frame["school"] == school
        assert each["metrics"]["dsm"]["value"] == pytest.approx(gaps[own].mean())
        assert each["metrics"]["spearman"]["value"] == pytest.approx(
            spearmanr(pair[0][own], pair[1][own]).statistic
        )
        assert each["verdict"] == "differs"


def test_small_whole_numbers_may_be_levels_or_scores_so_they_are_asked_about(tmp_path):
    frame = essays(np.random.default_rng(0), 12).assign(label=[1, 2, 3, 4] * 3)
    with pytest.raises(UserError, match=r"level_base=1.*scores=True"):
        evtcefr.evaluate(frame, out=tmp_path, **COLUMNS)
    found = evtcefr.evaluate(frame, scores=True, out=tmp_path, **COLUMNS)
    assert "only 12 evaluated texts" in found.document["warnings"][0]
    with pytest.raises(UserError, match='data row 2 has "good"'):
        evtcefr.evaluate(frame.assign(label=["1.5", "good", "2"] * 4), out=tmp_path, **COLUMNS)


def test_levels_are_set_against_length_alone(tmp_path, cli):
    frame = essays(np.random.default_rng(1), 300)
    frame["text"] = ["word " * int(each) for each in frame["words"].rank(method="first")]
    found = evtcefr.evaluate(frame, by="school", out=tmp_path, **COLUMNS)
    by_length = np.sort(frame["label"])[frame["words"].rank(method="first").astype(int) - 1]
    expected = cohen_kappa_score(frame["label"], by_length, labels=CEFR.labels, weights="quadratic")
    assert found.document["baseline"]["length"]["qwk"]["value"] == pytest.approx(expected)
    assert "Length alone" in found.report.read_bytes().decode()
    assert all("dsm" in each["flags"] for each in found.document["subgroups"]["school"])


@pytest.mark.parametrize("is_scored", [False, True])
def test_groups_that_do_not_differ_are_seldom_flagged_even_under_a_biased_model(is_scored):
    rng, flagged = np.random.default_rng(0), []
    for seed in range(100):
        reference = rng.integers(1, 5, 300)
        predicted = (reference + rng.normal(0.4, 0.8, 300)).round().clip(0, 5).astype(int)
        groups, quick = rng.integers(7, size=300), Bootstrap(200, seed)
        if is_scored:
            found = gaps_by_subgroup(Scored(reference / 2, predicted / 1, None, quick), groups)
        else:
            found = by_subgroup(Sample(CEFR, reference, predicted, None, quick), groups)
        flagged.append(any(each.flags for each in found))
    assert np.mean(flagged) <= 0.08  # 5%, and the error of so few studies


def test_starter_data_gets_no_paragraph_for_a_paper(evt_model, cefr_model, tmp_path):
    found = evtcefr.evaluate(CEFR.folder / "example.csv", model=cefr_model, resamples=200, out=tmp_path)
    assert found.document["methods"] == ""
    evtcefr.coverage(EVT.folder / "example.csv", model=evt_model, out=tmp_path / "coverage")
    assert list(tmp_path.rglob("table.docx")) == []
