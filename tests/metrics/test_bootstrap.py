import tracemalloc

import numpy as np
import pytest
from scipy import stats

from benchmarks.interval_coverage import coverage
from evtcefr.errors import UserError
from evtcefr.metrics import statistics as s
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.bootstrap import Bootstrap, View, estimate
from evtcefr.metrics.confusion import Confusion
from evtcefr.metrics.sample import Sample, balanced_rows
from evtcefr.metrics.tally import Tally
from evtcefr.tasks import CEFR, EVT

QUICK = Bootstrap(resamples=500)


def ratings(n, seed=0):
    rng = np.random.default_rng(seed)
    reference = rng.integers(6, size=n)
    return reference, np.where(rng.random(n) < 0.8, reference, rng.integers(6, size=n))


def unit_matrices(x, y, groups):
    units = np.arange(len(x)) if groups is None else groups
    return np.stack([Confusion.of(x[units == unit], y[units == unit], 6).counts for unit in np.unique(units)])


GROUPINGS = {
    "rows": None,
    "uneven groups": np.random.default_rng(1).geometric(0.08, size=150),
    "pairs": np.arange(150) // 2,
}


@pytest.mark.parametrize("groups", GROUPINGS.values(), ids=GROUPINGS)
def test_the_jackknife_leaves_out_each_unit_once(groups):
    x, y = ratings(150)
    units = unit_matrices(x, y, groups)
    found = np.concatenate(
        [np.repeat(counts, copies, axis=0) for counts, copies in Tally((x, y), (6, 6), groups).jackknife()]
    )
    assert sorted(found.tolist()) == sorted((units.sum(axis=0) - units).tolist())


@pytest.mark.parametrize("statistic", [s.qwk, s.macro_f1, s.smd], ids=lambda each: each.name)
@pytest.mark.parametrize("groups", GROUPINGS.values(), ids=GROUPINGS)
def test_given_the_same_resamples_the_interval_is_scipys(groups, statistic):
    x, y = ratings(150)
    units, tally = unit_matrices(x, y, groups), Tally((x, y), (6, 6), groups)
    found = estimate(tally, {"": View([statistic])}, QUICK)[""][0].metrics[statistic.name]

    class Earlier:
        bootstrap_distribution = statistic(Confusion(np.concatenate([*tally.resample(500, QUICK.seed)])))

    level = 0.95
    if (sizes := units.sum(axis=(1, 2))).max() > 1:  # Hesterberg's (2015) expanded interval
        n = sizes.sum() ** 2 / (sizes**2).sum()
        level = 1 - 2 * stats.norm.cdf(np.sqrt(n / (n - 1)) * stats.t.ppf(0.025, n - 1))
    expected = stats.bootstrap(
        (np.arange(len(units)),),
        lambda chosen: statistic(Confusion(units[chosen].sum(axis=0))),
        confidence_level=level,
        n_resamples=0,
        bootstrap_result=Earlier,
    )
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=1e-9)


@pytest.mark.parametrize(
    ("n", "size"), [(2000, 1), (60, 1), (300, 6)], ids=["many rows", "few rows", "groups"]
)
def test_resampled_counts_have_the_mean_and_spread_of_drawing_units_with_replacement(n, size):
    x, y = ratings(n)
    groups = np.arange(n) // size
    units = unit_matrices(x, y, groups)
    drawn = np.concatenate([*Tally((x, y), (6, 6), groups).resample(10_000, seed=0)])
    assert len(drawn) == 10_000
    np.testing.assert_allclose(drawn.mean(axis=0), units.sum(axis=0), rtol=0.05)
    np.testing.assert_allclose(drawn.var(axis=0), len(units) * units.var(axis=0), rtol=0.1)


def test_intervals_depend_on_the_seed_but_not_on_row_order_or_group_names():
    x, y = ratings(150)
    groups, order = GROUPINGS["uneven groups"], np.random.default_rng(2).permutation(150)
    found = agreement(Sample(CEFR, x, y, groups, QUICK))
    assert agreement(Sample(CEFR, x[order], y[order], 1000 - groups[order], QUICK)) == found
    assert agreement(Sample(CEFR, x, y, groups, Bootstrap(500, seed=1))) != found


def test_groups_of_one_row_are_rows():
    x, y = ratings(150)
    assert agreement(Sample(EVT, x, y, np.arange(150), QUICK)) == agreement(Sample(EVT, x, y, None, QUICK))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", [EVT, CEFR], ids=lambda task: task.name)
@pytest.mark.parametrize("seed", range(12))
def test_in_tiny_samples_whatever_is_missing_has_a_reason(task, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.choice([0, 4, 5][: seed % 3 + 1], size=(2, seed + 1))
    found = agreement(Sample(task, x, y, rng.integers(3, size=len(x)) if seed % 2 else None, QUICK))
    for part in (found, *found.per_label.values(), *(found.scenarios or {}).values()):
        for each in part.metrics.values():
            assert (each.reason is None) == (each.low is not None and each.resamples >= 0.975 * 500)
            assert each.low is None or (np.isfinite(each.value) and each.low <= each.high)


def test_a_single_class_has_no_kappa_and_perfect_agreement_has_no_interval():
    found = agreement(Sample(CEFR, np.full(9, 2), np.full(9, 2), None, QUICK)).metrics
    assert found["kappa"].value is None
    assert "same label" in found["kappa"].reason
    assert (found["accuracy"].value, found["accuracy"].low) == (1, None)
    assert "Every resample gives the same value" in found["accuracy"].reason


def test_an_interval_that_lacks_many_resamples_says_so():
    reference, predicted = np.array([0, 0] + [1] * 38), np.array([0, 1] + [1] * 38)
    recall = agreement(Sample(CEFR, reference, predicted)).per_label["A1"].metrics["recall"]
    assert (recall.value, recall.low, recall.high) == (0.5, 0, 1)
    assert recall.resamples / 10_000 == pytest.approx(1 - (38 / 40) ** 40, abs=0.01)
    assert "comes from the others" in recall.reason


def test_one_group_gives_values_without_intervals():
    found = agreement(Sample(EVT, *ratings(50), np.zeros(50, dtype=int), QUICK)).metrics["kappa"]
    assert (found.value > 0.5, found.low) == (True, None)
    assert "only one row or group" in found.reason


def test_memory_does_not_grow_with_resamples_times_groups():
    tally = Tally(ratings(100_000), (6, 6), np.arange(100_000) // 10)
    tracemalloc.start()
    estimate(tally, {"": View([s.kappa])}, Bootstrap(resamples=3000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000 * 3000 * 8 / 2


def test_intervals_cover_the_truth_for_independent_rows():
    covered = coverage(groups=300, size=1, by_group=False, studies=300, resamples=1000)
    assert all(0.91 <= share <= 0.985 for share in covered.values()), covered


def test_with_clustered_rows_only_resampling_groups_covers_the_truth():
    design = {"groups": 50, "size": 12, "studies": 300, "resamples": 300}
    assert all(0.90 <= share <= 0.985 for share in coverage(by_group=True, **design).values())
    assert coverage(by_group=False, **design)["accuracy"] < 0.8


def test_balancing_keeps_the_rarest_count_of_each_label_that_occurs():
    reference = np.repeat([-1, 0, 2, 5], [4, 30, 7, 12])
    chosen = balanced_rows(reference, seed=1)
    assert sorted(reference[chosen]) == [0] * 7 + [2] * 7 + [5] * 7
    assert (balanced_rows(reference, seed=1) == chosen).all()
    assert (balanced_rows(reference, seed=2) != chosen).any()


@pytest.mark.parametrize("settings", [{"resamples": 10}, {"resamples": 10**7}, {"seed": -1}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(UserError, match=f"`{next(iter(settings))}` must be"):
        Bootstrap(**settings)


def test_resamples_that_tie_with_the_value_count_as_half_below_it():
    """Half of 20 labels are right, so there is no bias, though 18% of resamples tie with the value."""
    x, y = np.zeros(20, np.int64), np.arange(20) % 2
    found = estimate(Tally((x, y), (6, 6), None), {"": View([s.accuracy])}, Bootstrap(20_000))[""][0]
    accuracy = found.metrics[s.accuracy.name]
    assert (accuracy.low, accuracy.high) == pytest.approx(stats.binom.ppf([0.025, 0.975], 20, 0.5) / 20)
