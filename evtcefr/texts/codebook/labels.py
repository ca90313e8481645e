"""From a user's labels to a codebook: their spellings, which one means "other", and any order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import note, warn
from evtcefr.tables.cells import MEANS_MISSING, as_text
from evtcefr.tables.columns import listed
from evtcefr.tasks import TASKS
from evtcefr.tasks.codebook.book import MOST_LABELS, OTHER, Codebook, Entry, label_key, tidied
from evtcefr.tasks.codebook.order import obvious_order

Order = str | Sequence[str | float] | None
"""The labels from lowest to highest, as a list or joined by commas. "auto" guesses, and None denies."""


def cells_of(column: pa.ChunkedArray) -> list[str]:
    """As text on one line. A whole number has no ".0", which a column with an empty cell often gives it."""
    cells = ("" if cell is None else tidied(as_text(cell)) for cell in column.to_pylist())
    return [re.sub(r"^(-?\d{1,12})\.0$", r"\1", cell) for cell in cells]


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each spelling, the commonest of those that differ from it only in letter case."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    for spelling, _ in counts.most_common():
        if (first := usual.setdefault(spelling.casefold(), spelling)) != spelling:
            note(f'Reading the label "{spelling[:60]}" as "{first[:60]}".')
    return {spelling: usual[spelling.casefold()] for spelling in counts}


def labels_among(cells: Sequence[str], *, named_by: str) -> list[str]:
    """The different labels in the column that the option `named_by` names, in alphabetical order."""
    coded = [cell for cell in cells if cell.casefold() not in MEANS_MISSING]
    if (found := len(set(map(str.casefold, coded)))) > MOST_LABELS + 1:
        raise UserError(
            f"The data has {found:,} different labels, and a codebook at most {MOST_LABELS}. Name the column "
            f"of labels with {option(named_by)}."
        )
    labels = sorted(set(usual_spellings(coded).values()), key=str.casefold)
    _warn_of_near_twins(labels)
    return labels


def _warn_of_near_twins(labels: Sequence[str]) -> None:
    by_letters = defaultdict(list)
    for label in labels:
        by_letters["".join(filter(str.isalnum, label.casefold()))].append(label)
    for letters, twins in by_letters.items():
        if len(twins) > 1 and sum(map(str.isalpha, letters)) > 2:
            warn(f"These are taken as different labels: {listed(twins)}. If they are one, spell them alike.")


def is_other(label: str) -> bool:
    return label.casefold() == OTHER.casefold()


def without_other(entries: Sequence[Entry]) -> list[Entry]:
    """OTHER goes if it stands out in capitals. Among Task, Self and Other, it is a construct."""
    rest = [entry for entry in entries if entry.label != OTHER]
    if len(rest) == len(entries) or all(entry.label.isupper() for entry in rest):
        return list(entries)
    warn(f'The rows of {OTHER} are left out. To keep it as an ordinary label, write it as "Other".')
    return rest


def arranged(name: str, entries: Sequence[Entry], *, has_other: bool, order: Order, to_deny: str) -> Codebook:
    """With `has_other`, the label Other goes last, and is added if there is none.

    `to_deny` is how the user would say that the labels have no order.
    """
    others = [entry for entry in entries if is_other(entry.label)] if has_other else []
    constructs = {entry.label: entry for entry in entries if entry not in others}
    if has_other and not others:
        others = [Entry(OTHER, "It fits none of the other labels.")]
    steps = obvious_order(list(constructs)) if order == "auto" else stated_order(order, list(constructs))
    book = Codebook(
        checked_name(name),
        (*map(constructs.__getitem__, steps or constructs), *others),
        has_other,
        bool(steps),
    )
    if steps and order == "auto":
        note(f"Taking the labels as ordered, from lowest to highest: {listed(steps)}. {to_deny} denies that.")
    return book


def stated_order(order: Order, labels: Sequence[str]) -> list[str] | None:
    """`labels`, in the `order` that a user gave."""
    if order is None or (isinstance(order, str) and order.casefold() == "none"):
        return None
    names = order.split(";" if ";" in order else ",") if isinstance(order, str) else map(str, order)
    keys = [label_key(name) for name in names]
    by_key = {label_key(label): label for label in labels}
    if len(labels) < 2 or Counter(keys) != Counter(by_key.keys()):
        raise UserError(
            f"The order must name each of these labels once, from lowest to highest: {listed(labels)}. "
            "Separate them with commas, or with semicolons if a label has a comma."
        )
    return [by_key[key] for key in keys]


def checked_name(name: str) -> str:
    """In the form of a prefix: "Cost facets" becomes cost_facets."""
    name = "_".join(name.lower().split())
    if name in TASKS:
        raise UserError(f'The name "{name}" is that of a built-in task\'s columns. Choose another.')
    return name
