"""Subgroups, raters, calibration, thresholds and confident errors, against working each out the long way."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from evtcefr.metrics.bootstrap import Bootstrap, Estimate
from evtcefr.metrics.raters import rater_agreement
from evtcefr.metrics.sample import Sample
from evtcefr.metrics.scores import calibration, confident_errors, threshold_sweep
from evtcefr.metrics.subgroups import by_subgroup, flags, verdict
from evtcefr.tasks import CEFR, EVT

QUICK = Bootstrap(resamples=300)
OTHER = EVT.labels.index("OTHER")


def qwk(x, y):
    return metrics.cohen_kappa_score(x, y, labels=range(6), weights="quadratic")


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(0.5, 2, size=(400, 5))
    probabilities[0] = [0.5, 0, 0, 0, 0]
    predicted, _ = EVT.decide(probabilities)
    reference = np.where(rng.random(400) < 0.6, predicted, rng.integers(6, size=400))
    return Sample(EVT, reference, predicted, None, QUICK), probabilities


def test_only_the_subgroup_that_is_marked_up_gets_a_positive_difference():
    rng = np.random.default_rng(0)
    grade = rng.choice(["8", "10", " 10 ", None], size=600)
    reference = rng.integers(1, 5, size=600)
    predicted = reference + (grade == "8")
    found = by_subgroup(Sample(CEFR, reference, predicted, None, QUICK), pa.array(grade))
    assert [each.name for each in found] == ["8", "10", None]
    eighth, tenth, _ = found
    assert (eighth.n, tenth.n) == (sum(grade == "8"), sum(grade == "10") + sum(grade == " 10 "))
    assert eighth.metrics["qwk"].value == pytest.approx(qwk(reference[grade == "8"], predicted[grade == "8"]))
    assert eighth.metrics["dsm"].low > 0 > tenth.metrics["dsm"].high
    assert ("smd" in eighth.flags, "smd" in tenth.flags) == (True, False)


def test_a_subgroup_that_lies_within_one_group_gets_no_interval():
    reference, predicted = np.random.default_rng(0).integers(6, size=(2, 400))
    school = np.arange(400) // 20
    sample = Sample(CEFR, reference, predicted, school, QUICK)
    rural, urban = by_subgroup(sample, np.where(school == 0, "rural", "urban"))
    for name, estimate in rural.metrics.items():
        assert (estimate.value is None, estimate.low) == (False, None)
        assert "only one row or group" in estimate.reason
        assert urban.metrics[name].reason is None


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"qwk": 0.70, "smd": -0.15, "dsm": 1.1 - 1}, []),
        ({"qwk": 0.699, "smd": -0.151, "dsm": -0.101}, ["qwk", "smd", "dsm"]),
        ({"qwk": -0.9, "smd": 0.151, "dsm": None}, ["qwk", "smd"]),
        ({"kappa": 0.1}, []),
    ],
)
def test_flags_are_raised_past_the_limits_and_not_at_them(values, expected):
    assert flags({name: Estimate(value) for name, value in values.items()}) == expected


def test_each_pair_of_raters_is_compared_on_the_rows_that_both_rated():
    first, second, model = np.random.default_rng(0).integers(6, size=(3, 80))
    second[:5] = -1
    raters = {"a": first, "b": second, "absent": np.full(80, -1)}
    found = rater_agreement(Sample(CEFR, first, model, np.arange(80) // 2, QUICK), raters, "model")
    pairs = {(each.first, each.second): each for kind in found.values() for each in kind}
    assert len(pairs) == 6
    assert (pairs["a", "b"].n, pairs["a", "model"].n, pairs["a", "absent"].n) == (75, 80, 0)
    assert pairs["a", "b"].metrics["qwk"].value == pytest.approx(qwk(first[5:], second[5:]))
    assert pairs["b", "model"].metrics["qwk"].value == pytest.approx(qwk(second[5:], model[5:]))
    assert pairs["a", "absent"].metrics["qwk"].reason == "There are no rows to compare."


def test_as_in_rsmtool_only_two_raters_share_the_deviation_of_their_mean_difference():
    first, second = np.array([0, 2, 4, 5]), np.array([3, 3, 4, 5])
    found = rater_agreement(Sample(CEFR, first, second, None, QUICK), {"a": first, "b": second}, "model")
    between, predicted = (found[kind][0].metrics["smd"].value for kind in ("between", "predicted"))
    assert between == pytest.approx(1 / np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2))
    assert predicted == pytest.approx(1 / first.std(ddof=1))


def test_the_sweep_equals_deciding_again_at_each_threshold(scored):
    sample, probabilities = scored
    steps = threshold_sweep(sample, probabilities, in_use=0.42)
    assert {0.35, 0.42, 0.5, 0.65} <= {step.threshold for step in steps}
    assert [step.threshold for step in steps if step.in_use] == [0.42]
    for step in steps:
        labels, _ = EVT.decide(probabilities, step.threshold)
        pooled = {"labels": [0, 1, 2, 3, 5], "average": "micro"}
        precision, recall, *_ = metrics.precision_recall_fscore_support(sample.reference, labels, **pooled)
        found = [step.metrics[name].value for name in ("kappa", "precision", "recall")]
        assert found == pytest.approx(
            [metrics.cohen_kappa_score(sample.reference, labels), precision, recall]
        )
        assert step.below == sum(labels == OTHER)


def test_calibration_agrees_with_scikit_learn(scored):
    sample, probabilities = scored
    probabilities[0, 0] = 1.0
    best = np.array([0, 1, 2, 3, 5])[probabilities.argmax(axis=1)]
    shares, means = calibration_curve(best == sample.reference, probabilities.max(axis=1), n_bins=10)
    found = calibration(sample, probabilities)
    assert [each.mean for each in found] == pytest.approx(means)
    assert [each.metrics["accuracy"].value for each in found] == pytest.approx(shares)
    assert all(each.from_ <= each.mean <= each.to == pytest.approx(each.from_ + 0.1) for each in found)


def test_confident_errors_are_the_wrong_rows_with_the_highest_confidence(scored):
    sample, probabilities = scored
    confidence = np.where(sample.reference != sample.predicted, EVT.decide(probabilities)[1], 0)
    rows, found = confident_errors(sample, probabilities, 30)
    assert rows.tolist() == np.argsort(-confidence)[:30].tolist()
    assert found == pytest.approx(confidence[rows])
    assert OTHER in sample.predicted[rows]


@pytest.mark.parametrize(
    ("flagged", "interval", "units", "expected"),
    [
        ([], (-0.09, 0.09), 500, "no gap that matters"),
        ([], (-0.11, 0.02), 500, "too few to tell"),
        ([], (-0.02, 0.11), 500, "too few to tell"),
        ([], (-0.09, 0.09), 0, "too few to tell"),
        (["qwk"], (-0.09, 0.09), 500, "differs"),
    ],
)
def test_a_gap_is_ruled_out_only_by_its_whole_interval(flagged, interval, units, expected):
    assert verdict(flagged, Estimate(0.0, *interval), units) == expected
