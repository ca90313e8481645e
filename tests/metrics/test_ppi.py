import numpy as np
import pytest
from scipy.stats import linregress
from statsmodels.stats.proportion import proportion_confint

from benchmarks.audit_coverage import simulate_audits
from benchmarks.card import MATRIX
from evtcefr.metrics.ppi import corrected_share, sample_share


@pytest.mark.parametrize(("n", "rest"), [(50, 70), (200, 5000), (20_000, 200_000)])
@pytest.mark.parametrize("errors", [0.05, 0.3, 0.8])
def test_the_estimate_is_ppi_pythons_and_the_interval_tends_to_its(n, rest, errors):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rng = np.random.default_rng(n)
    truth = rng.random(n + rest) < 0.3
    model = truth ^ (rng.random(n + rest) < errors)
    parts = truth[:n], model[:n], model[n:]
    found = corrected_share(*parts)
    numbers = [each.astype(float) for each in parts]
    low, high = (each.item() for each in ppi_mean_ci(*numbers, alpha=0.05))
    assert found.value == pytest.approx(ppi_mean_pointestimate(*numbers).item(), abs=1e-9)
    assert low - 3 / n < found.low <= low + 1e-9
    assert high - 1e-9 <= found.high < high + 3 / n


def test_the_sample_alone_has_wilsons_interval():
    found = sample_share(np.arange(200) < 9)
    assert (found.low, found.high) == pytest.approx(proportion_confint(9, 200, method="wilson"))


def test_intervals_cover_the_truth_where_raw_counts_do_not():
    found = simulate_audits(MATRIX, corpus=20_000, sample=200, repeats=400)
    assert found["corrected"].min() > 0.92  # three standard errors of the simulation below .95
    assert found["corrected"].mean() > 0.945
    assert found["raw"][-1] < 0.01  # the card's model finds 18% too few utility items
    assert (found["corrected_width"] < found["sample_width"]).all()


@pytest.mark.parametrize("has_label", [0, 20])
def test_a_sample_without_errors_still_has_an_interval(has_label):
    marks = np.arange(100) < has_label
    found = corrected_share(marks, marks, np.tile(marks, 10_000))
    assert found.value == pytest.approx(has_label / 100)
    assert found.high - found.value > 0.02


def test_a_finite_corpus_gets_the_regression_estimate_of_survey_sampling():
    """Cochran (1977), chapter 7. The sample is large enough for the imagined rows not to matter."""
    rng, n, total = np.random.default_rng(0), 30_000, 40_000
    truth = rng.random(total) < 0.3
    model = truth | (rng.random(total) < 0.2)
    found = corrected_share(truth[:n], model[:n], model[n:], is_finite=True)

    line = linregress(model[:n].astype(float), truth[:n].astype(float))
    error = np.sqrt((1 - n / total) / n * truth[:n].var() * (1 - line.rvalue**2))
    assert found.value == pytest.approx(line.intercept + line.slope * model.mean(), abs=1e-4)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * error, rel=0.02)


def test_a_finite_corpus_that_was_coded_whole_has_no_doubt_left():
    truth, model = np.arange(50) < 10, np.arange(50) < 17
    found = corrected_share(truth, model, model[:0], is_finite=True)
    assert (found.low, found.value, found.high) == pytest.approx((0.2, 0.2, 0.2))
