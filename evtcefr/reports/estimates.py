"""Statistics and their intervals, as the tiles and tables of a page."""

from collections.abc import Collection, Mapping, Sequence

from evtcefr.metrics.bootstrap import Estimate
from evtcefr.reports.outline import Listing, Statistic, Tile
from evtcefr.reports.wording import HEADINGS, TITLES, interval, number


def estimate_tile(name: str, estimate: Estimate) -> Tile:
    if estimate.low is None:
        return Tile(TITLES[name], number(estimate.value, name), estimate.reason or "no interval")
    return Tile(TITLES[name], number(estimate.value, name), f"95% CI {interval(estimate, name)}")


def statistics_listing(metrics: Mapping[str, Estimate], flags: Collection[str] = ()) -> Listing:
    """A row for each statistic. Those in `flags` are past their limits."""
    rows = [
        [
            TITLES[name],
            Statistic(number(estimate.value, name), is_flagged=name in flags),
            Statistic(interval(estimate, name) or "none", note=estimate.reason),
        ]
        for name, estimate in metrics.items()
    ]
    return Listing(["Statistic", "Value", "95% interval"], rows)


def headings(names: Sequence[str]) -> list[str]:
    return [HEADINGS[name] for name in names]


def cells(
    metrics: Mapping[str, Estimate], names: Sequence[str], flags: Collection[str] = ()
) -> list[Statistic]:
    """The statistics called `names`, each with its interval, for one row of a table."""
    estimates = {name: metrics[name] for name in names}
    return [
        Statistic(number(estimate.value, name), interval(estimate, name), estimate.reason, name in flags)
        for name, estimate in estimates.items()
    ]
