"""The report of ``evtcefr screen``."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.coverage.doubtful import DOUBLE_BARRELLED
from evtcefr.analysis.coverage.result import AMBIGUOUS, OFF_TARGET
from evtcefr.analysis.screen import faults
from evtcefr.analysis.screen.duplicates import IN_THE_DRAFT, MOST_MATCHES, PUBLISHED
from evtcefr.analysis.screen.ranking import REPEATS_FROM
from evtcefr.analysis.screen.result import Screening
from evtcefr.analysis.screen.wording import MOST_WORDS
from evtcefr.reports.outline import Listing, Page, Row, Section, Tables, Tile
from evtcefr.reports.wording import count, listing
from evtcefr.tasks.task import Task

_MOST_SECTIONS = 30
_MEANINGS = {
    faults.NOT_READ: "The model gave it no label.",
    OFF_TARGET: "The model takes it for another construct than the intended one.",
    DOUBLE_BARRELLED: "Its clauses, each read alone, measure different constructs. Split it.",
    faults.DOUBLE_NEGATIVE: "One negation undoes another. Say it directly.",
    faults.TOO_HARD: "Its reading level is above the readers'.",
    faults.LEADING: "It suggests the answer.",
    AMBIGUOUS: "Another label scores almost as high, or an item that is meant for none resembles one.",
    faults.TWO_IN_ONE: "It joins two things, and a respondent may agree with only one.",
    faults.GENERAL: "It names neither the respondent nor the subject that the other items share.",
    faults.LONG: f"It has more than {MOST_WORDS} words.",
    faults.RARE_WORDS: "Each counts, up to four. A word that much of the draft shares does not count.",
    faults.NEGATED: (
        "To disagree, a respondent must undo a negation. Check too whether it is scored in reverse."
    ),
    faults.ABSOLUTE: "Few can agree with a word such as “always”.",
}


def screening_page(task: Task, result: Screening, tables: Tables) -> Page:
    tiles = [
        Tile("Items", f"{result.items:,}", f"in {count(result.subscales, 'subscale')}"),
        Tile("To rewrite", f"{result.items_to_rewrite:,}", "with a grave fault"),
        Tile("Short form", f"{result.short_form:,}", f"up to {result.length} of each subscale"),
    ]
    sections = [_short_form(result, tables), _to_rewrite(tables), *_rankings(task, result, tables)]
    sections.append(_duplicates(IN_THE_DRAFT, result, tables))
    if result.against is not None:
        tiles.append(
            Tile("Like a published item", f"{result.items_with_a_published_match:,}", result.against)
        )
        sections.append(_duplicates(PUBLISHED, result, tables))
    sections.append(_method(result))
    readers = f", for readers at {result.readers}" if result.readers else ""
    facts = {"Similarity": result.encoder}
    if model := result.reading_model:
        facts["Reading levels"] = f"{model.name}, fingerprint {model.fingerprint}"
    notice = (
        "This judges wording alone, and is no substitute for a pilot. Only respondents' answers can show "
        "that an item is understood, that it tells people apart, and that a scale is reliable."
    )
    lead = f"The draft items in {result.basis.source}{readers}."
    return Page("Screening", "Which draft items to keep", lead, tiles, sections, [notice], facts=facts)


def _short_form(result: Screening, tables: Tables) -> Section:
    sizes = Counter(tables["short_form"]["subscale"].to_pylist())
    lacking = [
        each for each in tables["items"]["subscale"].unique().to_pylist() if sizes[each] < result.length
    ]
    finding = f"Every subscale has {count(result.length, 'usable item')} that differ."
    if lacking:
        named = listing(lacking) if len(lacking) <= 5 else count(len(lacking), "subscale")
        finding = f"Write more items for {named}: fewer than {result.length} are usable and differ."
    return Section(
        "A short form to pilot",
        "Each subscale's best item is taken first. Each next one is the best once its similarity to those "
        "already taken also counts against it.",
        finding,
        Listing.of(
            tables["short_form"],
            ["Item", "Name", "Subscale", "Why"],
            lambda row: [row["text"], row["item"], row["subscale"], row["reason"]],
            words=range(4),
            prose=(0, 3),
        ),
        in_terminal=(0, 1, 2),
    )


def _to_rewrite(tables: Tables) -> Section:
    items = tables["items"].filter(pc.field("rewrite"))
    return Section(
        "Items to rewrite",
        "These stay out of the short form." if len(items) else "No item has a grave fault.",
        listing=Listing.of(
            items,
            ["Item", "Name", "Faults"],
            lambda row: [row["text"], row["item"], row["faults"]],
            words=range(3),
            prose=(0, 2),
        ),
        in_terminal=(0, 1, 2),
    )


def _rankings(task: Task, result: Screening, tables: Tables) -> list[Section]:
    """A section for each subscale, or one for all if they are many."""
    items = tables["items"]

    def cells(row: Row) -> list[object]:
        remarks = [row["faults"]] if row["faults"] else []
        if row["near_duplicate"]:
            remarks.append(f"like {row['near_duplicate']}")
        if row["published_match"]:
            remarks.append(f"like a published item ({row['published_similarity']:.2f})")
        fit = row["rival"] and f"{row['margin']:+z.1f} over {task.name_of(row['rival'])}".replace("-", "−")
        level = [row["level"]] if result.readers else []
        decision = "Chosen." if row["in_short_form"] else row["reason"]
        return [row["text"], row["item"], row["rank"], *level, fit, "; ".join(remarks), decision]

    def section(heading: str, these: pa.Table) -> Section:
        level = ["Level"] if result.readers else []
        header = ["Item", "Name", "Rank", *level, "Margin", "Remarks", "Short form"]
        intended = [task.name_of(each) for each in these["intended"].drop_null().unique().to_pylist()]
        rows = Listing.of(
            these,
            header,
            cells,
            words=(0, 1, *range(len(header))[-3:]),
            prose=(0, len(header) - 2),
            attention=lambda row: row["rewrite"],
        )
        return Section(heading, f"Meant to measure: {listing(intended)}." if intended else "", listing=rows)

    if result.subscales > _MOST_SECTIONS:
        return [section("The candidates, subscale by subscale", items)]
    names = items["subscale"].unique().to_pylist()
    return [section(f"Candidates for {name}", items.filter(pc.field("subscale") == name)) for name in names]


def _duplicates(kind: str, result: Screening, tables: Tables) -> Section:
    pairs = tables["duplicates"].filter(pc.field("kind") == kind)
    if kind == IN_THE_DRAFT:
        heading = "Near-duplicates in the draft"
        explanation = f"With a similarity of {REPEATS_FROM:g} or more, two items say nearly the same."
        first_of_pair: dict[frozenset[str], int] = {}
        for place, pair in enumerate(pairs.to_pylist()):
            first_of_pair.setdefault(frozenset((pair["item"], pair["match"])), place)
        pairs = pairs.take(pa.array(first_of_pair.values(), pa.int64()))
    else:
        heading = "Like published items"
        explanation = (
            f"Up to {MOST_MATCHES} for each item, on any subject, with a similarity of "
            f"{result.min_similarity:g} or more. This does not count against an item. If you adapted it, "
            "cite its source."
        )
    return Section(
        heading,
        explanation if len(pairs) else "There are none.",
        listing=Listing.of(
            pairs,
            ["Item", "Name", "Similar item", "From", "Similarity"],
            lambda row: [
                row["text"],
                row["item"],
                row["match_text"],
                row["match"],
                f"{row['similarity']:.2f}",
            ],
            words=range(4),
            prose=(0, 2, 3),
        ),
    )


def _method(result: Screening) -> Section:
    rows = [
        [kind.capitalize(), _MEANINGS[kind], f"{points:g}", result.faults.get(kind, 0)]
        for kind, points in faults.POINTS.items()
        if kind != faults.TOO_HARD or result.readers
    ]
    return Section(
        "How the items are ranked",
        f"The item with the fewest points is first. A fault of {faults.GRAVE:g} points or more is grave. "
        "Every word adds a little, and a margin below the draft's median adds up to one point. The margin "
        "is the intended construct's lead over its rival, in logits. The points are a convention. Idioms, "
        "vagueness and sensitive topics are not checked.",
        listing=Listing(["Fault", "Meaning", "Points", "Items"], rows, words=(0, 1), prose=(1,)),
    )
