"""``evtcefr screen``: what speaks for and against each item of a draft, and a short form of the best."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.coverage.doubtful import DOUBLE_BARRELLED
from evtcefr.analysis.coverage.result import ON_TARGET
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.analysis.screen import faults
from evtcefr.analysis.screen.draft import Draft
from evtcefr.analysis.screen.duplicates import IN_THE_DRAFT, PUBLISHED, Published, find_duplicates, nearest
from evtcefr.analysis.screen.faults import Fault
from evtcefr.analysis.screen.fit import Fit, intended_constructs
from evtcefr.analysis.screen.page import screening_page
from evtcefr.analysis.screen.ranking import Candidate, points_of, short_form
from evtcefr.analysis.screen.readers import Readers
from evtcefr.analysis.screen.result import Screening
from evtcefr.analysis.screen.wording import wording_faults
from evtcefr.analysis.similar.command import check_similarity, encoder_folder, encoder_name
from evtcefr.analysis.similar.subjects import ALIKE_FROM
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled, label_names
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.confusion import Integers
from evtcefr.notes import taking_notes, warn
from evtcefr.reading import Reading
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tasks.cefr.measures import words_in
from evtcefr.tasks.labels import MISSING
from evtcefr.texts.texts import Texts

_TABLES = ("items", "short_form", "duplicates")


@taking_notes()
def screen(
    source: Readable,
    *,
    out: PathLike | Location,
    against: Readable | None = None,
    against_column: str | None = None,
    readers: str | None = None,
    length: int = 3,
    scale_column: str | None = None,
    intended_column: str | None = None,
    min_similarity: float = ALIKE_FROM,
    encoder: PathLike | None = None,
    reading_model: PathLike | None = None,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Check the wording of draft items, rank each subscale's candidates, and propose a varied short form.

    Wording is no substitute for a pilot: only answers show how an item works.

    >>> evtcefr.screen("draft.xlsx", against="published.csv", readers="B1", out="screen").tables["items"]

    Args:
        source: A table of at most 2,000 items, what `label` wrote of one, or a questionnaire.
        out: The folder for the report and the tables.
        against: Published items, among which to find those that the draft's resemble, on any subject.
        against_column: Their column of texts. By default the obvious one.
        readers: The respondents' CEFR level, such as "B1". An item above it is too hard.
        length: How many items of each subscale the short form is to have.
        scale_column: The subscale. By default the obvious one.
        intended_column: The construct that each item is meant to measure. By default a column named
            intended, or else what the subscale's name claims.
        min_similarity: The similarity from which a published item is listed.
        encoder: As for `similar`.
        reading_model: The model that rates items for `readers`, in place of cefr-reading.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, which may be a codebook's, `prefix`, `precision`, `verbose`, and the reading
            options of `label`.

    Returns:
        Findings with the tables "items", "short_form" and "duplicates".

    Raises:
        UserError: If a column or level is unknown, there are too many items, or the model codes no items.
    """
    items, wanted = texts_to_analyse("screen", source, reading, None, "evt")
    if items.task.unit != "item":
        raise UserError(
            f"That model gives {items.task.title}. Name one that codes items with {option('model')}."
        )
    if length < 1:
        raise UserError(f"{option('length')} must be at least 1.")
    if against is None and against_column is not None:
        raise UserError(
            f"{option('against_column')} is a column of the items in {option('against')}. Add those."
        )
    check_similarity(min_similarity)
    audience = Readers.of(readers, reading_model, wanted.precision)
    their_reading = Reading(text_column=against_column, no_stem=items.given.no_stem)
    others = None if against is None else Texts(against, their_reading, items.task)
    inputs = [each.given for each in (items, others) if each is not None]
    with writing_into(out, "screen", _TABLES, format, *inputs, further=(), overwrite=overwrite) as folder:
        draft = Draft.read(items, scale_column, intended_column)
        published = Published() if others is None else Published.read(others)
        wordings = [(each or "").strip() for each in items.as_read()]

        labelled = labels_for(items, wanted, folder.labels)
        intended = intended_constructs(labelled, draft.stated, draft.scales)
        candidates = _candidates(labelled, draft, wordings, intended)
        if audience is not None:
            candidates = audience.judged(candidates)
        similarity, duplicates = find_duplicates(
            candidates, published, encoder_folder(encoder), min_similarity
        )
        table = _item_table(labelled, draft, intended, candidates, similarity, duplicates, length)
        chosen = table.filter(table["in_short_form"])
        tables = {
            "items": table,
            "short_form": chosen.drop_columns("in_short_form"),
            "duplicates": duplicates,
        }

        kinds = Counter(fault.kind for each in candidates for fault in each.faults)
        result = Screening(
            Basis.of(labelled),
            items=len(candidates),
            subscales=len(table["subscale"].unique()),
            faults={kind: kinds[kind] for kind in faults.POINTS if kind in kinds},
            items_to_rewrite=sum(table["rewrite"].to_pylist()),
            length=length,
            short_form=len(chosen),
            encoder=encoder_name(encoder),
            min_similarity=min_similarity,
            against=None if others is None else others.name,
            items_with_a_published_match=None if others is None else len(nearest(duplicates, PUBLISHED)),
            readers=None if audience is None else audience.level,
            reading_model=None if audience is None else audience.model.info.summary(),
        )
        return folder.write(screening_page(items.task, result, tables), result, tables)


def _candidates(
    labelled: Labelled, draft: Draft, wordings: Sequence[str], intended: Integers
) -> list[Candidate]:
    """One for each row that has a text."""
    task = labelled.task
    rows = [row for row, wording in enumerate(wordings) if wording]
    texts = [wordings[row] for row in rows]
    fits = Fit.of_rows(labelled, np.where(intended == MISSING, labelled.final(), intended))
    candidates = []
    for row, own, clauses in zip(
        rows, wording_faults(task, texts), _two_constructs(labelled, texts), strict=True
    ):
        fit = fits.get(row)
        if clauses:
            own = [clauses, *(fault for fault in own if fault.kind != faults.TWO_IN_ONE)]
        if fit is None:
            own = [Fault(faults.NOT_READ, "not English, or far too long")]
        elif fit.verdict != ON_TARGET:
            own = [Fault(fit.verdict, task.name_of(task.labels[fit.rival])), *own]
        candidates.append(Candidate(row, draft.names[row], wordings[row], own, fit))
    return candidates


def _two_constructs(labelled: Labelled, texts: Sequence[str]) -> list[Fault | None]:
    if labelled.local_model is None:
        warn(f"No item was checked for two constructs, since the model was not found. Add {option('model')}.")
        return [None] * len(texts)
    from evtcefr.inference.explanations import double_barrelled

    return [
        Fault(DOUBLE_BARRELLED, " + ".join(labelled.task.name_of(each.label) for each in pair))
        if pair
        else None
        for pair in double_barrelled(labelled.local_model.predictor, texts, labelled.threshold)
    ]


def _subscales(labelled: Labelled, draft: Draft, intended: Integers, rows: Integers) -> dict[str, list[int]]:
    """Places in `rows`, by subscale. An item without one goes with the others of its construct."""
    task = labelled.task
    constructs = np.where(intended == MISSING, labelled.final(), intended)
    members = defaultdict(list)
    for item, row in enumerate(rows):
        instrument, name = draft.scales[row]
        if not name:
            name = "(none)" if constructs[row] == MISSING else task.name_of(task.labels[constructs[row]])
        members[f"{instrument} / {name}" if instrument else name].append(item)
    return members


def _item_table(
    labelled: Labelled,
    draft: Draft,
    intended: Integers,
    candidates: Sequence[Candidate],
    similarity: NDArray[np.float32],
    duplicates: pa.Table,
    length: int,
) -> pa.Table:
    """Subscale by subscale, the best first."""
    task = labelled.task
    rows = np.array([each.position for each in candidates])
    points = points_of(candidates)
    order = []
    standings = []
    for subscale, members in _subscales(labelled, draft, intended, rows).items():
        ranked = sorted(members, key=points.__getitem__)
        chosen, reasons = short_form(candidates, {item: points[item] for item in ranked}, similarity, length)
        order += ranked
        standings += [(subscale, rank, item in chosen, reasons[item]) for rank, item in enumerate(ranked, 1)]
    subscales, ranks, are_chosen, why = zip(*standings, strict=True)
    ordered = [candidates[item] for item in order]
    fits = [each.fit for each in ordered]
    rows = rows[order]
    repeats = {row: pair["match"] for row, pair in nearest(duplicates, IN_THE_DRAFT).items()}
    sources = [pair or {} for pair in map(nearest(duplicates, PUBLISHED).get, rows)]
    columns = {
        "item": [each.name for each in ordered],
        "subscale": subscales,
        "rank": ranks,
        "text": pa.array(labelled.texts.at(rows), pa.large_string()),
        "in_short_form": are_chosen,
        "reason": why,
        "rewrite": [any(fault.is_grave for fault in each.faults) for each in ordered],
        "faults": ["; ".join(map(str, each.faults)) for each in ordered],
        "points": [round(points[item], 2) for item in order],
        "intended": label_names(task, intended[rows]),
        "label": label_names(task, labelled.final()[rows]),
        "verdict": pa.array([fit and fit.verdict for fit in fits], pa.string()),
        "rival": pa.array([fit and task.labels[fit.rival] for fit in fits], pa.string()),
        "margin": pa.array([fit and round(fit.margin, 2) for fit in fits], pa.float64()),
        "words": [len(words_in(each.wording)) for each in ordered],
        "level": pa.array([each.level for each in ordered], pa.string()),
        "near_duplicate": pa.array(map(repeats.get, rows), pa.string()),
        "published_match": pa.array([pair.get("match_text") for pair in sources], pa.string()),
        "published_similarity": pa.array([pair.get("similarity") for pair in sources], pa.float64()),
    }
    return labelled.rows_table(rows, columns, apart_from=[draft.intended_column, draft.scale_column])
