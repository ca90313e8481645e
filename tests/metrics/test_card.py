"""From the EVT card's confusion matrix alone: its values within 0.001, its intervals within 0.005."""

import numpy as np
import pytest
from scipy.stats.contingency import association
from sklearn.metrics import f1_score

from benchmarks.card import MATRIX, PREDICTED, REFERENCE
from evtcefr.metrics import statistics as s
from evtcefr.metrics.agreement import ConfusedPair, agreement
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.confusion import Confusion
from evtcefr.metrics.sample import Sample
from evtcefr.metrics.tally import Tally
from evtcefr.tasks import EVT

PUBLISHED = {
    "all": {
        "kappa": (0.712, 0.684, 0.740),
        "linear_kappa": (0.702, 0.666, 0.734),
        "krippendorff_alpha": (0.712, 0.683, 0.740),
        "pabak": (0.717,),
        "accuracy": (0.765, 0.741, 0.786),
        "macro_f1": (0.758, 0.735, 0.782),
        "weighted_f1": (0.764,),
        "cramers_v": (0.720,),
    },
    "both_labelled": {
        "kappa": (0.845, 0.816, 0.869),
        "krippendorff_alpha": (0.845,),
        "accuracy": (0.880,),
        "macro_f1": (0.867,),
        "cramers_v": (0.836,),
    },
    "reference_labelled": {"kappa": (0.752, 0.721, 0.780), "accuracy": (0.802,)},
}
ATTAINMENT = {
    "precision": (0.727, 0.648, 0.804),
    "recall": (0.756, 0.676, 0.829),
    "f1": (0.741, 0.676, 0.798),
}


@pytest.fixture(scope="module")
def figures():
    return agreement(Sample(EVT, REFERENCE, PREDICTED))


@pytest.mark.parametrize(("scenario", "name"), [(s, name) for s in PUBLISHED for name in PUBLISHED[s]])
def test_scenario_figures_are_the_published_ones(figures, scenario, name):
    estimate = (figures if scenario == "all" else figures.scenarios[scenario]).metrics[name]
    value, *interval = PUBLISHED[scenario][name]
    assert estimate.value == pytest.approx(value, abs=0.001)
    if interval:
        assert [estimate.low, estimate.high] == pytest.approx(interval, abs=0.005)


@pytest.mark.parametrize(("name", "resamples"), [("recall", 10_000), ("f1", 10_000), ("precision", 100_000)])
def test_per_label_figures_are_the_published_ones(name, resamples):
    # The card's interval for precision lies 0.004 from where BCa converges (see the next test), so at 10,000
    # resamples noise decides whether a run comes within 0.005. Most seeds do not, the default among them.
    found = agreement(Sample(EVT, REFERENCE, PREDICTED, bootstrap=Bootstrap(resamples)))
    estimate = found.per_label["ATTAINMENT_VALUE"].metrics[name]
    value, *interval = ATTAINMENT[name]
    assert estimate.value == pytest.approx(value, abs=0.001)
    assert [estimate.low, estimate.high] == pytest.approx(interval, abs=0.005)


@pytest.mark.parametrize("statistic", [s.precision, s.recall, s.f1], ids=lambda each: each.name)
def test_the_cards_per_label_intervals_are_the_plain_percentiles_of_our_resamples(statistic):
    resamples = np.concatenate([*Tally((REFERENCE, PREDICTED), MATRIX.shape, None).resample(10_000, seed=42)])
    values = statistic(Confusion(resamples).one_against_rest())[:, 0]
    assert np.quantile(values, [0.025, 0.975]) == pytest.approx(ATTAINMENT[statistic.name][1:], abs=0.003)


def test_where_the_reference_gave_a_construct_macro_f1_is_the_mean_of_the_five(figures):
    other = EVT.labels.index("OTHER")
    x, y = REFERENCE[other != REFERENCE], PREDICTED[other != REFERENCE]
    found = figures.scenarios["reference_labelled"].metrics
    assert found.keys() == figures.metrics.keys()
    assert found["macro_f1"].value == pytest.approx(f1_score(x, y, labels=np.unique(x), average="macro"))
    assert found["cramers_v"].value == pytest.approx(association(np.delete(MATRIX, other, axis=0)))


def test_counts_and_per_label_values_are_the_published_ones(figures):
    scenarios, labels = figures.scenarios, figures.per_label
    assert figures.confusion.matrix == MATRIX.tolist()
    assert (figures.n, scenarios["both_labelled"].n, scenarios["reference_labelled"].n) == (
        1295,
        954,
        1046,
    )
    assert scenarios["reference_labelled"].lost == 92
    kappas = [each.metrics["kappa"].value for each in labels.values()]
    assert kappas == pytest.approx([0.713, 0.705, 0.772, 0.810, 0.523, 0.739], abs=0.001)
    excess = [labels[label].metrics["excess"].value for label in ("EXPECTANCY", "COST", "UTILITY_VALUE")]
    assert excess == [19, 15, -37]
    assert labels["OTHER"].metrics["f1"].value == pytest.approx(0.61, abs=0.005)


def test_the_test_of_shares_and_the_wording_are_the_published_ones(figures):
    assert round(figures.stuart_maxwell.chi_squared, 2) == 20.70
    assert figures.stuart_maxwell.df == 5
    assert figures.landis_koch == "substantial"
    assert figures.scenarios["both_labelled"].landis_koch == "almost perfect"
    assert figures.commonest_confusions[:2] == [
        ConfusedPair("OTHER", "EXPECTANCY", 39),
        ConfusedPair("UTILITY_VALUE", "OTHER", 30),
    ]
