"""What statistics are called, and how numbers are written."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evtcefr.metrics.agreement import StuartMaxwell
    from evtcefr.metrics.bootstrap import Estimate

CAUTION = "This tool assists human judgement. It is not for high-stakes decisions about a person on its own."
NOT_A_CHANCE = (
    "A score says how strongly the model leans to a label. It is not the chance that the label is right."
)
FLAGS = {
    "empty": "There is no text.",
    "too_long": "This is too long to be read.",
    "short": "This is too short to be rated.",
    "not_english": "This does not look like English, so it has no result.",
    "padding": "Part of this reads like stock phrases, a task's wording, a list of words or nonsense, which "
    "can raise the level.",
    "off_topic": "This may be on another subject than its prompt.",
    "shared": "This shares long passages with another text.",
    "windowed": "This is long, and was read in parts.",
    "truncated": "Only the beginning was read.",
}
TITLES = {
    "kappa": "Cohen's kappa",
    "linear_kappa": "Linear weighted kappa",
    "qwk": "Quadratic weighted kappa (QWK)",
    "krippendorff_alpha": "Krippendorff's alpha",
    "ordinal_alpha": "Ordinal alpha",
    "pabak": "PABAK",
    "accuracy": "Accuracy",
    "adjacent_accuracy": "Adjacent accuracy",
    "mae": "Mean absolute error",
    "macro_f1": "Macro F1",
    "micro_f1": "Micro F1",
    "weighted_f1": "Weighted F1",
    "cramers_v": "Cramér's V",
    "pearson_r": "Pearson's r",
    "spearman": "Rank correlation (Spearman)",
    "smd": "Standardised mean difference",
    "dsm": "Subgroup difference",
    "precision": "Precision",
    "recall": "Recall",
    "error_rate": "Error rate",
    "f1": "F1",
    "excess": "Over / under",
}
HEADINGS = TITLES | {
    "kappa": "Kappa",
    "linear_kappa": "Linear kappa",
    "qwk": "QWK",
    "krippendorff_alpha": "Alpha",
    "adjacent_accuracy": "Adjacent",
    "mae": "MAE",
    "pearson_r": "r",
    "spearman": "Spearman",
    "smd": "SMD",
    "dsm": "DSM",
}
"""Short enough to stand over a column."""

_FORMATS = {"excess": "+z,.0f", "smd": "+z.3f", "dsm": "+z.3f"}


def number(value: float | None, name: str = "") -> str:
    """The value of the statistic called `name`. A difference carries its sign."""
    if value is None:
        return "undefined"
    text = format(value, _FORMATS.get(name, "z.3f")).replace("-", "−")
    return text if text.strip("+0.") else text.lstrip("+")


def interval(estimate: "Estimate", name: str = "") -> str:
    """Such as "[0.684, 0.740]"; nothing if there is no interval."""
    if estimate.low is None:
        return ""
    return f"[{number(estimate.low, name)}, {number(estimate.high, name)}]"


def count(n: int, noun: str) -> str:
    """Such as "1 item" or "1,295 items"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(parts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def stuart_maxwell(test: "StuartMaxwell") -> str:
    """Such as "χ²(5) = 20.70, p < 0.001"."""
    if test.p is None:
        return f"undefined. {test.reason}".rstrip(".")
    p = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
    return f"χ²({test.df}) = {test.chi_squared:z.2f}, {p}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def ranged(value: float | None, low: float | None, high: float | None, form: str = ".1%") -> str:
    """Such as "12.5% [9.1%, 16.0%]"; a dash if there is no value."""
    shown = [format(each, form).replace("-", "−") for each in (value, low, high) if each is not None]
    return "–" if not shown else shown[0] + (f" [{shown[1]}, {shown[2]}]" if shown[1:] else "")


def flags_in_words(flags: str | None) -> str:
    """Flags that are joined by semicolons, as sentences."""
    return " ".join(FLAGS.get(flag, flag) for flag in (flags or "").split(";") if flag)


def signed(value: float | None, low: float | None = None, high: float | None = None) -> str:
    """Such as "+0.40 [+0.21, +0.59]"."""
    return ranged(value, low, high, "+z.2f")
