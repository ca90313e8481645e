"""What each scale's name claims, what its items measure, and where the two do not go together."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from evtcefr.analysis.coverage.result import count_column
from evtcefr.errors import UserError
from evtcefr.metrics.confusion import Integers
from evtcefr.reports.outline import Row
from evtcefr.reports.wording import listing
from evtcefr.tables.cells import as_text
from evtcefr.tables.columns import fold, usual_column
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tasks import EVT
from evtcefr.tasks.task import Task

MATCHES, MIXED, DIFFERS, NO_CLAIM = "as claimed", "mixed", "not as claimed", "no claim"
_VERDICTS = (DIFFERS, MIXED, NO_CLAIM, MATCHES)
PURE = 0.75
_VALUES = ("ATTAINMENT_VALUE", "INTRINSIC_VALUE", "UTILITY_VALUE")
# Terms that name a construct whatever stands beside them. The first that fits a name decides.
_TERMS = {
    "COST": r"(?:effort|opportunity|emotional|psychological|ego) costs?|(?:task|outside) effort"
    r"|loss of valued|effort required",
    "OTHER": r"goals?|regulation|strateg(?:y|ies)|anxiety|mindset|belonging|self esteem|engagement|autonomy"
    r"|relatedness|grit|perseverance|persistence|metacogniti\w+|rehearsal|elaboration|help seeking|burnout"
    r"|critical thinking|procrastination|well ?being|attributions?|amotivation",
    "EXPECTANCY": r"self ?efficacy|self concept|ability beliefs?"
    r"|(?:expectanc(?:y|ies)|expectations?) (?:for|of) success",
    "INTRINSIC_VALUE": r"intrinsic (?:value|motivation|interest)|interest value|enjoyment",
    "UTILITY_VALUE": r"utility|usefulness|instrumentality|extrinsic value",
    "ATTAINMENT_VALUE": r"attainment value",
}
# Everyday words, which name a construct only beside the `_SETTINGS`: "Conflict of interest" claims nothing.
_WORDS = {
    "COST": r"costs?|sacrifices?|workload",
    "OTHER": r"control|support|climate|habits?|organi[sz]ation|peer",
    "EXPECTANCY": r"efficacy|expectanc(?:y|ies)|expectations?|competence|confidence|(?:cap)?abilit(?:y|ies)",
    "INTRINSIC_VALUE": r"intrinsic|interest|liking|fun|joy|curiosity|pleasure",
    "UTILITY_VALUE": r"relevance|career|job|instrumental|useful",
    "ATTAINMENT_VALUE": r"attainment|importance|identity",
    "VALUE": r"values?|valuing",
}
_SETTINGS = re.compile(
    r"\d+|[a-z]|and|in|of|for|the|to|my|scale|subscale|items?|beliefs?|perceived|perceptions?|self|own|personal"
    r"|individual|situational|subjective|general|overall|total|future|success|motivation|task|academic|school"
    r"|course|class|subject|study|learning|homework|maths?|mathematics|statistics|sciences?|stem|physics|chemistry"
    r"|biology|engineering|computing|computer|programming|reading|writing|english|language|history|music|art|sports?"
)
Claim = tuple[str, ...]
FROM_NAME, FROM_INTENT, FROM_USER = "name", "intended", "user"


def claim_of(name: str) -> Claim:
    """The constructs that a name promises: none if it says nothing, and all three values for "Value"."""
    if label := EVT.label_named(name):
        return (label,)
    parts = re.split(r" and |&|/", name.casefold())
    claims = (label for part in parts for label in _claim_of_words(re.findall(r"[^\W_]+", part)))
    return tuple(dict.fromkeys(claims))


def _label_called(task: Task, name: str) -> Claim:
    """A scale claims a label of a user's codebook only by having its name. Scale 2 is not the label 2."""
    label = task.label_named(name) if any(map(str.isalpha, name)) else None
    return (label,) if label else ()


def _claim_of_words(words: list[str]) -> Claim:
    for label, pattern in _TERMS.items():
        if re.search(rf"\b(?:{pattern})\b", " ".join(words)):
            return (label,)
    telling = [word for word in words if not _SETTINGS.fullmatch(word)]
    labels = [
        next((label for label, each in _WORDS.items() if re.fullmatch(each, word)), None) for word in telling
    ]
    if not labels or None in labels:
        return ()
    first = next(label for label in _WORDS if label in labels)
    if first == "EXPECTANCY" and "VALUE" in labels:
        return (first, *_VALUES)
    return _VALUES if first == "VALUE" else (first,)


def read_claims(task: Task, file: Input) -> dict[tuple[str, str], Claim]:
    """By the folded names of the instrument, which may be empty for all, and of the scale."""
    table, claims = read_table(file), {}
    scale, claimed = (usual_column(table.column_names, [name]) for name in ("scale", "claimed"))
    if scale is None or claimed is None:
        raise UserError(f'{file.name} needs the columns "scale" and "claimed", as the table of claims has.')
    separators = ";" if any("," in label for label in task.labels) else "[;,]"
    for row in table.to_pylist():
        cell = "" if row[claimed] is None else as_text(row[claimed])
        spellings = [each.strip() for each in re.split(separators, cell) if each.strip()]
        labels = tuple(task.label_named(each) or "" for each in spellings)
        if "" in labels:
            raise UserError(
                f'In {file.name}, "{spellings[labels.index("")][:40]}" is no construct. Write one or more of '
                f"{', '.join(task.labels)}, joined by semicolons, or leave the cell empty."
            )
        claims[fold(as_text(row.get("group") or "")), fold(as_text(row[scale] or ""))] = labels
    return claims


def claim_for(
    task: Task, scale: tuple[str, str], given: Mapping[tuple[str, str], Claim], intended: Claim
) -> tuple[Claim, str]:
    """For an instrument's and a scale's name: the claim, and where it comes from."""
    group, name = scale
    named = claim_of(name) if task.book is None else _label_called(task, name)
    guess, source = (named, FROM_NAME) if named else (intended, FROM_INTENT)
    claim = given.get((fold(group), fold(name)), given.get(("", fold(name)), guess))
    return claim, source if claim == guess else FROM_USER


def scale_table(
    task: Task, scales: Sequence[tuple[str, str]], claims: Sequence[tuple[Claim, str]], counts: Integers
) -> pa.Table:
    """A row for each scale, those that need a look first. `counts` is (scales, labels)."""
    rows = []
    for (group, name), (claim, source), own in zip(scales, claims, counts, strict=True):
        if not own.any():
            continue
        commonest = [label for label, n in zip(task.labels, own, strict=True) if n == own.max()]
        as_claimed = own[np.isin(task.labels, claim)].sum() / own.sum()
        if not claim:
            verdict = NO_CLAIM
        elif as_claimed >= PURE:
            verdict = MATCHES
        else:
            verdict = MIXED if set(commonest) & set(claim) else DIFFERS
        rows.append(
            {
                "group": group,
                "scale": name,
                "items": int(own.sum()),
                "claimed": ";".join(claim),
                "measured": commonest[0] if len(commonest) == 1 else None,
                "purity": round(own.max() / own.sum(), 4),
                "as_claimed": round(as_claimed, 4) if claim else None,
                "verdict": verdict,
                **dict(zip(map(count_column, task.labels), own.tolist(), strict=True)),
                "claim_from": source if claim else None,
            }
        )
    return pa.Table.from_pylist(sorted(rows, key=lambda row: _VERDICTS.index(row["verdict"])))


def measured_in_words(task: Task, row: Row) -> str:
    if row["measured"]:
        return task.name_of(row["measured"])
    most = max(row[count_column(label)] for label in task.labels)
    return "A tie: " + listing(
        [task.name_in_a_sentence(label) for label in task.labels if row[count_column(label)] == most]
    )


def name_table(task: Task, scales: pa.Table) -> pa.Table:
    """Jingle is one name for different constructs, and jangle different names for one construct.

    A scale counts only where most of its items agree, and if it has a name of its own. One that claims
    none of the theory's constructs, such as Sociability, is no other name for one.
    """
    by_name, by_construct = defaultdict(list), defaultdict(list)
    for row in (
        each for each in scales.to_pylist() if each["purity"] > 0.5 and each["scale"] != each["group"]
    ):
        by_name[fold(row["scale"])].append(row)
        if set(row["claimed"].split(";")) & set(task.constructs):
            by_construct[row["measured"]].append(row)
    found = []
    for same in by_name.values():
        if len({row["measured"] for row in same}) > 1:
            detail = listing(
                [f"{task.name_in_a_sentence(row['measured'])} in {row['group']}" for row in same]
            )
            found.append(
                {"kind": "jingle", "shared": same[0]["scale"], "scales": len(same), "detail": detail}
            )
    for construct, same in by_construct.items():
        if construct != task.other_label and len({fold(row["scale"]) for row in same}) > 1:
            detail = listing([f"“{row['scale']}” in {row['group']}" for row in same])
            found.append({"kind": "jangle", "shared": construct, "scales": len(same), "detail": detail})
    schema = pa.schema(
        {"kind": pa.string(), "shared": pa.string(), "scales": pa.int64(), "detail": pa.string()}
    )
    return pa.Table.from_pylist(found, schema)
