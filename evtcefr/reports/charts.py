"""Charts in the reports' style, each as the ``data:`` address of an SVG image.

Figures are made without pyplot and with fixed margins: a layout engine would draw each of them twice.
"""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

from evtcefr.metrics.bootstrap import Estimate
from evtcefr.metrics.scores import Bin

_COLOURS = ("#1d5a96", "#c8641b", "#2b8a72")
_MARKERS = "osD"
_INK, _MUTED, _GREY, _RULE = "#1c2530", "#5a6675", "#b4bdc9", "#e1e6ec"
_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.color": _INK,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evtcefr",
    "axes.axisbelow": True,
    "axes.labelcolor": _MUTED,
    "axes.grid": True,
    "grid.color": _RULE,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}
# Inches.
_HALF_WIDTH, _FULL_WIDTH, _BELOW, _ABOVE, _RIGHT = 4.4, 9.0, 0.5, 0.3, 0.15


@contextmanager
def _chart(width: float, height: float, *, left: float) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        inside = left / width, _BELOW / height, 1 - (left + _RIGHT) / width, 1 - (_BELOW + _ABOVE) / height
        yield Figure(figsize=(width, height)).add_axes(inside)


def _image(axes: Axes) -> str:
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2, borderpad=0)
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _ends(estimates: Sequence[Estimate]) -> NDArray[np.float64]:
    """Values, lows and highs, (3, estimates). What is undefined is NaN, and is not drawn."""
    return np.array([(each.value, each.low, each.high) for each in estimates], dtype=float).T


def intervals(
    rows: Sequence[str], series: Mapping[str, Sequence[Estimate]], *, wide: bool = False, most: float = 1
) -> str:
    """A dot and its interval for each row of each of up to three series, on a scale that ends at `most`."""
    height = _BELOW + _ABOVE + len(rows) * (0.2 + 0.08 * len(series))
    with _chart(_FULL_WIDTH if wide else _HALF_WIDTH, height, left=1.45) as axes:
        for index, (name, estimates) in enumerate(series.items()):
            value, low, high = _ends(estimates)
            y = np.arange(len(rows)) + 0.24 * (index - (len(series) - 1) / 2)
            axes.hlines(y, low, high, color=_COLOURS[index], linewidth=1.5)
            axes.plot(value, y, _MARKERS[index], color=_COLOURS[index], label=name)
        axes.set_yticks(range(len(rows)), rows)
        axes.grid(False, axis="y")
        axes.set(xlim=(min(axes.get_xlim()[0], -0.02 * most), 1.02 * most), ylim=(len(rows) - 0.5, -0.5))
        axes.set_xlabel("Value and 95% interval")
        return _image(axes)


def calibration(bins: Sequence[Bin], *, x_title: str, y_title: str) -> str:
    """Each bin's accuracy and its interval, against the bin's mean probability."""
    with _chart(_HALF_WIDTH, _HALF_WIDTH - 0.2, left=0.6) as axes:
        x = [each.mean for each in bins]
        value, low, high = _ends([each.metrics["accuracy"] for each in bins])
        axes.plot([0, 1], [0, 1], "--", color=_MUTED, linewidth=0.8, label="Ideal")
        axes.vlines(x, low, high, color=_COLOURS[0], linewidth=1.5, alpha=0.45)
        axes.plot(x, value, "o-", color=_COLOURS[0], linewidth=1, label="Observed")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_title, ylabel=y_title)
        return _image(axes)


def curves(
    x: Sequence[float], series: Mapping[str, Sequence[Estimate]], *, x_title: str, mark: float | None
) -> str:
    """A line and a band of intervals for each of up to three series, and a rule at `mark`."""
    with _chart(_FULL_WIDTH, 3.0, left=0.4) as axes:
        for index, (name, estimates) in enumerate(series.items()):
            value, low, high = _ends(estimates)
            axes.fill_between(x, low, high, color=_COLOURS[index], alpha=0.12, linewidth=0)
            axes.plot(x, value, _MARKERS[index] + "-", color=_COLOURS[index], markersize=3, label=name)
        if mark is not None:
            axes.axvline(mark, color=_MUTED, linestyle="--", linewidth=0.8, label="In use")
        axes.set(xlim=(0, 1), ylim=(min(axes.get_ylim()[0], -0.02), 1.02), xlabel=x_title)
        return _image(axes)


def bars(names: Sequence[str], counts: Sequence[int], stressed: Sequence[bool], *, y_title: str) -> str:
    """A count for each name, in grey unless it is `stressed`."""
    with _chart(_FULL_WIDTH, 2.6, left=0.8) as axes:
        drawn = axes.bar(names, counts, 0.6, color=[_COLOURS[0] if each else _GREY for each in stressed])
        axes.bar_label(drawn, fmt="{:,.0f}", padding=2)
        axes.grid(False, axis="x")
        axes.locator_params(axis="y", integer=True)
        axes.set_ylabel(y_title)
        return _image(axes)


Series = tuple[Sequence[date], Sequence[float]]


def over_time(
    levels: Sequence[str],
    span: tuple[date, date],
    points: Series,
    *,
    trend: Series | None = None,
    behind: Sequence[Series] = (),
    wide: bool = False,
) -> str:
    """Levels on dates within `span`, with a straight `trend`, and others' levels in grey `behind` them."""
    with _chart(*((_FULL_WIDTH, 3.4) if wide else (2.5, 2.1)), left=0.35) as axes:
        for dates, values in behind:
            axes.plot(np.array(dates), values, color=_GREY, linewidth=0.6, alpha=0.7)
        axes.plot(np.array(points[0]), points[1], "o-", color=_COLOURS[0], linewidth=1.6 if wide else 0.8)
        if trend is not None:
            axes.plot(np.array(trend[0]), trend[1], "--", color=_COLOURS[1], linewidth=1.4)
        room = timedelta(days=1 + (span[1] - span[0]).days // 25)
        axes.set(xlim=(span[0] - room, span[1] + room), ylim=(-0.25, len(levels) - 0.75))
        axes.set_yticks(range(len(levels)), levels)
        ticks = AutoDateLocator(minticks=2, maxticks=12 if wide else 5)
        axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
        return _image(axes)
