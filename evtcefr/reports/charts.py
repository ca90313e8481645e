"""Charts in the reports' style, each as the ``data:`` address of an SVG image.

Figures are made without pyplot and with fixed margins: a layout engine would draw each of them twice.
"""

import base64
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

from evtcefr.metrics.bootstrap import Estimate
from evtcefr.metrics.scores import Bin
from evtcefr.terminal import printable, shortened

_COLOURS = ("#1d5a96", "#c8641b", "#2b8a72")
_MARKERS = "osD"
_INK, _MUTED, _GREY, _RULE = "#1c2530", "#5a6675", "#b4bdc9", "#e1e6ec"
_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10,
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
# Inches. One width serves a phone, where the type then has 11 pixels, and half of a page.
_WIDTH, _BELOW, _ABOVE, _RIGHT = 4.4, 0.5, 0.3, 0.15
_A_LETTER, _LONGEST_NAME = 0.085, 22


@contextmanager
def _chart(height: float, *, left: float, width: float = _WIDTH) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        inside = left / width, _BELOW / height, 1 - (left + _RIGHT) / width, 1 - (_BELOW + _ABOVE) / height
        yield Figure(figsize=(width, height)).add_axes(inside)


def _image(axes: Axes) -> str:
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.legend(
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=4,
            borderaxespad=0.2,
            borderpad=0,
            columnspacing=0.8,
            handlelength=1,
            handletextpad=0.3,
        )
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with warnings.catch_warnings():
        # The browser draws the letters, in fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _ends(estimates: Sequence[Estimate]) -> NDArray[np.float64]:
    """Values, lows and highs, (3, estimates). What is undefined is NaN, and is not drawn."""
    return np.array([(each.value, each.low, each.high) for each in estimates], dtype=float).T


def _label(name: str, characters: int) -> str:
    """On one line, and without the characters that SVG cannot hold."""
    return shortened(re.sub("[\ufffe\uffff]", "", printable(" ".join(name.split()))), characters)


def _width_in_letters(name: str) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in name)
    return (len(name) + wide) * (1.2 if name.isupper() else 1)


def _row_names(names: Sequence[str]) -> tuple[list[str], float]:
    """Names that fit beside a chart, and the margin that they need."""
    names = [_label(name, _LONGEST_NAME) for name in names]
    return names, 0.2 + max((_A_LETTER * _width_in_letters(name) for name in names), default=0)


def intervals(
    rows: Sequence[str], series: Mapping[str, Sequence[Estimate]], *, most: float | None = 1
) -> str:
    """A dot and its interval for each row of each of up to three series, on a scale from 0 to `most`."""
    height = _BELOW + _ABOVE + len(rows) * (0.2 + 0.08 * len(series))
    rows, left = _row_names(rows)
    with _chart(height, left=left) as axes:
        for index, (name, estimates) in enumerate(series.items()):
            value, low, high = _ends(estimates)
            y = np.arange(len(rows)) + 0.24 * (index - (len(series) - 1) / 2)
            axes.hlines(y, low, high, color=_COLOURS[index], linewidth=1.5)
            axes.plot(value, y, _MARKERS[index], color=_COLOURS[index], label=name)
        axes.set_yticks(range(len(rows)), rows)
        axes.grid(False, axis="y")
        axes.set_ylim(len(rows) - 0.5, -0.5)
        if most is None:
            axes.axvline(0, color=_MUTED, linewidth=0.8)
        else:
            axes.set_xlim(min(axes.get_xlim()[0], -0.02 * most), 1.02 * most)
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlabel("Value and 95% interval")
        return _image(axes)


def calibration(bins: Sequence[Bin], *, x_title: str, y_title: str) -> str:
    """Each bin's accuracy and its interval, against the bin's mean probability."""
    with _chart(_WIDTH - 0.2, left=0.6) as axes:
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
    with _chart(3.0, left=0.45) as axes:
        for index, (name, estimates) in enumerate(series.items()):
            value, low, high = _ends(estimates)
            axes.fill_between(x, low, high, color=_COLOURS[index], alpha=0.12, linewidth=0)
            axes.plot(x, value, _MARKERS[index] + "-", color=_COLOURS[index], markersize=3, label=name)
        if mark is not None:
            axes.axvline(mark, color=_MUTED, linestyle="--", linewidth=0.8, label="In use")
        axes.set(xlim=(0, 1), ylim=(min(axes.get_ylim()[0], -0.02), 1.02), xlabel=x_title)
        return _image(axes)


def bars(names: Sequence[str], counts: Sequence[int], stressed: Sequence[bool], *, title: str) -> str:
    """A count for each name, in grey unless it is `stressed`."""
    names, left = _row_names(names)
    with _chart(_BELOW + _ABOVE + 0.3 * len(names), left=left) as axes:
        drawn = axes.barh(
            range(len(names)), counts, 0.65, color=[_COLOURS[0] if each else _GREY for each in stressed]
        )
        axes.bar_label(drawn, fmt="{:,.0f}", padding=3)
        axes.set_yticks(range(len(names)), names)
        axes.grid(False, axis="y")
        axes.locator_params(axis="x", integer=True, nbins=5)
        axes.set(xlabel=title, xlim=(0, 1.22 * max(*counts, 1)), ylim=(len(names) - 0.5, -0.5))
        return _image(axes)


Series = tuple[Sequence[int], Sequence[float]]
"""Times and levels. A time is the number of a wave, or of a day since 1970."""


def over_time(
    levels: Sequence[str],
    span: tuple[int, int],
    points: Series,
    *,
    waves: Sequence[str] | None,
    behind: Sequence[Series] = (),
    is_small: bool = False,
) -> str:
    """Levels at times within `span`, with others' levels in grey `behind` them."""
    with _chart(2.0 if is_small else 3.2, left=0.4, width=2.6 if is_small else _WIDTH) as axes:
        for times, values in behind:
            axes.plot(times, values, color=_GREY, linewidth=0.6, alpha=0.7)
        axes.plot(*points, "o-", color=_COLOURS[0], linewidth=0.8 if is_small else 1.6)
        room = (0.2 if waves else 1) + (span[1] - span[0]) / 25
        axes.set(xlim=(span[0] - room, span[1] + room), ylim=(-0.25, len(levels) - 0.75))
        axes.set_yticks(range(len(levels)), levels)
        if waves:
            named = np.unique(np.linspace(0, len(waves) - 1, 2 if is_small else 4).round().astype(int))
            axes.set_xticks(named, [_label(waves[index], 11) for index in named])
        else:
            ticks = AutoDateLocator(minticks=2, maxticks=4 if is_small else 6)
            axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
        return _image(axes)
