"""The teacher's report of ``evtcefr rate``."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.rate.result import ClassRating
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Row, Section, Tile
from evtcefr.reports.wording import count, flags_in_words
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.measures import WINDOW

STUDENT_PAGES = "students.html"
MEASURES = {
    "words": "Words",
    "variety": f"Different words in {WINDOW}",
    "sentence_length": "Words a sentence",
}
_NOTICE = (
    "A level describes the text that was read, and not all that a student can do. Read the text before you "
    "act on it."
)


def class_page(result: ClassRating, students: pa.Table) -> Page:
    found = [level for level, n in result.levels.items() if n]
    needs_a_look = pc.or_(
        students["level"].is_null(), pc.match_substring_regex(students["flags"], "padding|off_topic|shared")
    )
    tiles = [
        Tile("Students", f"{result.students:,}", f"{sum(result.levels.values()):,} rated"),
        Tile(
            "Middle student", result.middle or "–", CEFR.meanings[result.middle][0] if result.middle else ""
        ),
        Tile("Spread", "–".join(dict.fromkeys([*found[:1], *found[-1:]])) or "–", "lowest to highest"),
        Tile("To read yourself", f"{pc.sum(needs_a_look).as_py():,}", "flagged, or not rated"),
    ]
    chart = charts.bars(
        CEFR.labels, list(result.levels.values()), [True] * len(CEFR.labels), title="Students"
    )
    ordered = students.append_column("_first", needs_a_look).sort_by(
        [("_first", "descending"), ("level", "ascending"), ("score", "ascending")]
    )
    typical = "; ".join(
        f"{title.lower()}, {figure(result.medians[name])}" for name, title in MEASURES.items()
    )
    sections = [
        Section(
            "The class",
            "",
            ", ".join(f"{level}: {result.levels[level]:,}" for level in found),
            charts={"The number of students at each level": chart},
        ),
        Section(
            "Each student",
            "Texts with a flag or without a level come first, then the lowest level. A flag is a reason to "
            "read a text, and no proof of anything. It is not on the student's page. “Low” and “high” are "
            f"the outer thirds of a level. The class's medians are: {typical}. {STUDENT_PAGES} has a page "
            "to print for each student.",
            listing=Listing.of(
                ordered,
                ["Student", "Level", "Plausible", *MEASURES.values(), "Note"],
                lambda row: [
                    row["student"],
                    row["standing"],
                    row["range"],
                    *(figure(row[name]) for name in MEASURES),
                    _note(row),
                ],
                words=(0, 1, 2, 6),
                prose=(6,),
                attention=lambda row: row["_first"],
            ),
            in_terminal=(0, 1, 2, 3, 6),
        ),
        Section(
            "The levels",
            "In our own words, for writing.",
            listing=Listing(["Level", "Name", "Meaning"], CEFR.codebook, words=range(3), prose=(2,)),
        ),
    ]
    lead = f"The writing of {count(result.students, 'student')} in {result.basis.source}."
    return Page("Class", "The levels of a class's writing", lead, tiles, sections, [_NOTICE])


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}"


def _note(row: Row) -> str:
    """How a long text was read is no reason to read it."""
    notes = [flags_in_words(re.sub("windowed|shared", "", row["flags"]))]
    if row.get("set_by_hand"):
        notes.append("A level was set by hand.")
    if row["shares_with"]:
        notes.append(f"It shares long passages with the writing of {row['shares_with']}.")
    if row["prompt_words"]:
        notes.append(f"The prompt's own {count(row['prompt_words'], 'word')} were not rated.")
    return " ".join(notes).strip()
