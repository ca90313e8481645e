"""Every statistic against another library's, on seeded cases that include the awkward ones."""

import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.contingency_tables import SquareTable
from statsmodels.stats.inter_rater import fleiss_kappa

from evtcefr.metrics import statistics as s
from evtcefr.metrics.agreement import ORDINAL, PER_LABEL, landis_koch, stuart_maxwell
from evtcefr.metrics.confusion import Confusion
from evtcefr.metrics.headline import headline_metrics
from evtcefr.reports.wording import HEADINGS
from evtcefr.tasks import CEFR, EVT

LEVELS = list(range(6))


def random_case(seed):
    rng = np.random.default_rng(seed)
    used = rng.choice(6, size=rng.integers(2, 7), replace=False)
    reference = rng.choice(used, size=rng.integers(2, 200), p=rng.dirichlet(np.ones(len(used))))
    guesses = rng.choice(rng.choice(6, size=rng.integers(1, 7), replace=False), size=len(reference))
    return reference, np.where(rng.random(len(reference)) < rng.random(), reference, guesses)


CASES = {
    "perfect agreement": ([0, 1, 2, 3, 4, 5, 5], [0, 1, 2, 3, 4, 5, 5]),
    "a single class": ([3] * 7, [3] * 7),
    "one class each": ([1] * 7, [4] * 7),
    "a constant prediction": ([0, 1, 1, 5], [1] * 4),
    "a constant reference": ([5] * 3, [0, 5, 4]),
    "missing middle levels": ([0, 0, 1, 5, 5], [0, 1, 5, 5, 0]),
    "always wrong": ([0, 5, 0, 5], [5, 0, 5, 0]),
    "one row": ([2], [3]),
    **{f"seed {seed}": random_case(seed) for seed in range(40)},
}
CASES = {name: tuple(map(np.array, case)) for name, case in CASES.items()}


def varies(*sides):
    return all(len(set(side)) > 1 for side in sides)


def alpha(level):
    def of(x, y):
        return krippendorff.alpha([x, y], value_domain=LEVELS, level_of_measurement=level)

    return of


def cramers_v(x, y):
    return stats.contingency.association(stats.contingency.crosstab(x, y).count) if varies(x, y) else np.nan


ORACLES = {
    "accuracy": metrics.accuracy_score,
    "adjacent_accuracy": lambda x, y: np.mean(abs(x - y) <= 1),
    "mae": metrics.mean_absolute_error,
    "kappa": lambda x, y: metrics.cohen_kappa_score(x, y, labels=LEVELS),
    "linear_kappa": lambda x, y: metrics.cohen_kappa_score(x, y, labels=LEVELS, weights="linear"),
    "qwk": lambda x, y: metrics.cohen_kappa_score(x, y, labels=LEVELS, weights="quadratic"),
    "krippendorff_alpha": alpha("nominal"),
    "ordinal_alpha": alpha("ordinal"),
    "pabak": lambda x, y: fleiss_kappa(np.eye(6)[x] + np.eye(6)[y], method="uniform"),
    "macro_f1": lambda x, y: metrics.f1_score(x, y, average="macro"),
    "micro_f1": lambda x, y: metrics.f1_score(x, y, average="micro"),
    "weighted_f1": lambda x, y: metrics.f1_score(x, y, average="weighted"),
    "cramers_v": cramers_v,
    "pearson_r": lambda x, y: stats.pearsonr(x, y).statistic if varies(x, y) else np.nan,
    "smd": lambda x, y: (y.mean() - x.mean()) / x.std(ddof=1) if varies(x) else np.nan,
}
STACK = Confusion(np.stack([Confusion.of(x, y, 6).counts for x, y in CASES.values()]))


@pytest.mark.filterwarnings("ignore")  # The other libraries warn of what is undefined.
@pytest.mark.parametrize("statistic", ORDINAL, ids=lambda each: each.name)
def test_a_stack_of_matrices_gives_what_other_libraries_give_for_each(statistic):
    expected = {name: ORACLES[statistic.name](*case) for name, case in CASES.items()}
    assert dict(zip(CASES, statistic(STACK), strict=True)) == pytest.approx(expected, abs=1e-7, nan_ok=True)


@pytest.mark.filterwarnings("ignore")
def test_per_label_statistics_agree_with_scikit_learn():
    found = {each.name: each(STACK.one_against_rest()) for each in PER_LABEL}
    for index, (x, y) in enumerate(CASES.values()):
        precision, recall, f1, support = metrics.precision_recall_fscore_support(
            x, y, labels=LEVELS, zero_division=np.nan
        )
        expected = {
            "precision": precision,
            "recall": recall,
            "error_rate": 1 - recall,
            "f1": f1,
            "kappa": [metrics.cohen_kappa_score(x == k, y == k, labels=[True, False]) for k in LEVELS],
            "excess": np.bincount(y, minlength=6) - support,
        }
        for name, values in found.items():
            np.testing.assert_allclose(values[index], expected[name], atol=1e-12, err_msg=name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("statistic", [*ORDINAL, s.precision, s.recall, s.f1], ids=lambda each: each.name)
def test_no_rows_make_a_statistic_undefined_without_a_warning(statistic):
    assert np.isnan(statistic(Confusion.of([], [], 6)))


def test_subgroup_difference_is_the_mean_difference_of_z_scores():
    rng = np.random.default_rng(0)
    x, y, subgroup = rng.integers(6, size=90), rng.integers(1, 5, size=90), rng.integers(3, size=90)
    stack = Confusion(
        np.stack([Confusion.of(x[subgroup == g], y[subgroup == g], 6).counts for g in range(3)])
    )
    difference = stats.zscore(y, ddof=1) - stats.zscore(x, ddof=1)
    assert s.dsm(stack) == pytest.approx([difference[subgroup == g].mean() for g in range(3)])


def test_stuart_maxwell_agrees_with_statsmodels_on_the_labels_that_are_ever_confused():
    compared = 0
    for matrix in STACK.counts:
        confused = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1) > 2 * matrix.diagonal())
        found = stuart_maxwell(matrix)
        if not confused.size:
            assert (found.chi_squared, found.reason) == (None, "The two sides never disagree.")
        elif found.df == len(confused) - 1:
            expected = SquareTable(matrix[np.ix_(confused, confused)], shift_zeros=False).homogeneity()
            assert (found.chi_squared, found.p) == pytest.approx(
                (expected.statistic, expected.pvalue), abs=1e-9
            )
            compared += 1
    assert compared > 35


def test_stuart_maxwell_of_two_unconnected_pairs_is_the_sum_of_their_mcnemar_tests():
    matrix = np.array([[5.0, 6, 0, 0], [2, 5, 0, 0], [0, 0, 5, 1], [0, 0, 9, 5]])
    found = stuart_maxwell(matrix)
    assert (found.chi_squared, found.df) == (pytest.approx(4**2 / 8 + 8**2 / 10), 2)


@pytest.mark.parametrize(
    ("kappa", "word"),
    [(-0.1, "poor"), (0, "slight"), (0.2, "slight"), (0.21, "fair"), (0.6, "moderate"),
     (0.803, "substantial"), (0.81, "almost perfect"), (1, "almost perfect"), (None, None)],
)  # fmt: skip
def test_landis_and_koch_bands(kappa, word):
    assert landis_koch(kappa) == word


@pytest.mark.parametrize(("task", "first"), [(EVT, "kappa"), (CEFR, "accuracy")])
def test_headline_metrics_are_titled_plain_numbers_or_none(task, first):
    x, y = CASES["seed 1"]
    found = headline_metrics(task, x, y)
    assert next(iter(found)) == first
    assert ("qwk" in found) == task.ordinal
    assert found == pytest.approx({name: ORACLES[name](x, y) for name in found})
    assert set(found) <= set(HEADINGS)
    assert headline_metrics(task, [1, 1], [1, 1])["kappa"] is None
