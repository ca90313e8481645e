"""What each scale's name claims, what its items measure, and where the two do not go together."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.metrics.confusion import Integers
from evtcefr.reports.wording import listing
from evtcefr.tables.cells import as_text
from evtcefr.tables.columns import fold, usual_column
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tasks import EVT

MATCHES, MIXED, DIFFERS, NO_CLAIM = "as claimed", "mixed", "not as claimed", "no claim"
_VERDICTS = (DIFFERS, MIXED, NO_CLAIM, MATCHES)
PURE = 0.75
_VALUES = ("ATTAINMENT_VALUE", "INTRINSIC_VALUE", "UTILITY_VALUE")
# The first of these that fits a name decides, so "Effort cost" is a cost and "Effort regulation" is not.
_CLAIMS = (
    (r"\bcosts?\b|task effort|outside effort|loss of valued|effort required|sacrific|workload", "COST"),
    (r"\bgoals?\b|regulation|strateg|anxiety|\bcontrol\b|mindset|belonging|support|self.esteem", "OTHER"),
    (r"efficacy|expectan|expectation|competence|confidence|self.concept|abilit|capab", "EXPECTANCY"),
    (r"intrinsic|interest|enjoy|liking|\bfun\b|\bjoy\b|curiosity|pleasure", "INTRINSIC_VALUE"),
    (r"utility|useful|instrumental|relevan|career|\bjob\b|extrinsic value", "UTILITY_VALUE"),
    (r"attainment|importance|identity", "ATTAINMENT_VALUE"),
)
_OTHER_THEORIES = re.compile(
    r"engagement|autonomy|relatedness|grit|persever|persist|metacog|rehearsal|elaboration|organi[sz]ation|habit"
    r"|help.seeking|critical thinking|procrastinat|burnout|climate|well.?being|attribution|peer|amotivation"
)
Claim = tuple[str, ...]


def claim_of(name: str) -> Claim:
    """The constructs that a name promises: none if it says nothing, and all three for "Value"."""
    words = name.casefold().replace("_", " ")
    fitting = [label for pattern, label in _CLAIMS if re.search(pattern, words)]
    if fitting:
        joins_two = len(fitting) > 1 and re.search(r" and |&|/", words)
        return tuple(fitting) if joins_two else (fitting[0],)
    if label := EVT.label_named(name):
        return (label,)
    return _VALUES if re.search(r"\bvalu", words) else ("OTHER",) * bool(_OTHER_THEORIES.search(words))


def read_claims(file: Input) -> dict[tuple[str, str], Claim]:
    """By the folded names of the instrument, which may be empty for all, and of the scale."""
    table, claims = read_table(file), {}
    scale, claimed = (usual_column(table.column_names, [name]) for name in ("scale", "claimed"))
    if scale is None or claimed is None:
        raise UserError(f'{file.name} needs the columns "scale" and "claimed", as the table of claims has.')
    for row in table.to_pylist():
        spellings = [each.strip() for each in re.split("[;,]", as_text(row[claimed] or "")) if each.strip()]
        labels = tuple(EVT.label_named(each) or "" for each in spellings)
        if "" in labels:
            raise UserError(
                f'In {file.name}, "{spellings[labels.index("")][:40]}" is no construct. Write one or more of '
                f"{', '.join(EVT.labels)}, joined by semicolons, or leave the cell empty."
            )
        claims[fold(as_text(row.get("group") or "")), fold(as_text(row[scale] or ""))] = labels
    return claims


def claim_for(scale: tuple[str, str], given: Mapping[tuple[str, str], Claim]) -> Claim:
    """For an instrument's and a scale's name: what the user has `given`, or else a guess."""
    group, name = scale
    return given.get((fold(group), fold(name)), given.get(("", fold(name)), claim_of(name)))


def scale_table(scales: Sequence[tuple[str, str]], claims: Sequence[Claim], counts: Integers) -> pa.Table:
    """A row for each scale, those that need a look first. `counts` is (scales, labels)."""
    rows = []
    for (group, name), claim, own in zip(scales, claims, counts, strict=True):
        if not own.any():
            continue
        is_claimed = np.isin(EVT.labels, claim)
        measured = EVT.labels[int(np.argmax(own + is_claimed / 2))]  # a tie goes to the claim
        as_claimed = own[is_claimed].sum() / own.sum()
        verdict = (
            NO_CLAIM
            if not claim
            else MATCHES
            if as_claimed >= PURE
            else MIXED
            if measured in claim
            else DIFFERS
        )
        rows.append(
            {
                "group": group,
                "scale": name,
                "items": int(own.sum()),
                "claimed": ";".join(claim),
                "measured": measured,
            }
            | {
                "purity": round(own.max() / own.sum(), 4),
                "as_claimed": round(as_claimed, 4) if claim else None,
            }
            | {"verdict": verdict}
            | dict(zip(EVT.labels, own.tolist(), strict=True))
        )
    return pa.Table.from_pylist(sorted(rows, key=lambda row: _VERDICTS.index(row["verdict"])))


def name_table(scales: pa.Table) -> pa.Table:
    """Jingle is one name for different constructs, and jangle different names for one construct.

    A scale counts only where most of its items agree, and if it has a name of its own.
    """
    by_name, by_construct = defaultdict(list), defaultdict(list)
    for row in (
        each for each in scales.to_pylist() if each["purity"] > 0.5 and each["scale"] != each["group"]
    ):
        by_name[fold(row["scale"])].append(row)
        by_construct[row["measured"]].append(row)
    found = []
    for same in by_name.values():
        if len({row["measured"] for row in same}) > 1:
            detail = listing([f"{EVT.name_of(row['measured']).lower()} in {row['group']}" for row in same])
            found.append(
                {"kind": "jingle", "shared": same[0]["scale"], "scales": len(same), "detail": detail}
            )
    for construct, same in by_construct.items():
        if construct != EVT.none_label and len({fold(row["scale"]) for row in same}) > 1:
            detail = listing([f"“{row['scale']}” in {row['group']}" for row in same])
            found.append({"kind": "jangle", "shared": construct, "scales": len(same), "detail": detail})
    schema = pa.schema(
        {"kind": pa.string(), "shared": pa.string(), "scales": pa.int64(), "detail": pa.string()}
    )
    return pa.Table.from_pylist(found, schema)
