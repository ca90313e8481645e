"""``evtcefr rate``: a class's spread, a row for each student, and a page to hand to each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.rate.essays import Essays, read_essays
from evtcefr.analysis.rate.page import STUDENT_PAGES, class_page
from evtcefr.analysis.rate.prompts import prompts_of
from evtcefr.analysis.rate.result import ClassRating
from evtcefr.analysis.rate.sentences import Piece
from evtcefr.analysis.rate.sheets import student_pages
from evtcefr.analysis.rate.students import students_of
from evtcefr.analysis.result import Basis
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.inference.columns import TRAIT, stored_numbers
from evtcefr.labeling.labelled import label_names
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.confusion import Integers
from evtcefr.notes import note, taking_notes, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr import levels
from evtcefr.tasks.cefr.measures import Measures, measures_of
from evtcefr.tasks.labels import MISSING
from evtcefr.texts.texts import Texts

MOST_TEXTS = 20_000
SCORE = "score (0 = A1, 5 = C2)"


@taking_notes()
def rate(
    source: Readable,
    *,
    out: PathLike | Location,
    name_column: str | None = None,
    prompt: str | None = None,
    prompt_column: str | None = None,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Rate a class's essays: the class's spread, a row for each student, and a page to print for each.

    >>> evtcefr.rate("essays/", out="class").tables["students"]

    Args:
        source: A table or a folder of essays, or what `label` wrote.
        out: The folder for the report, the tables and students.html.
        name_column: Who wrote each text. By default the student's id and name, or the file's name.
        prompt: The task that all essays answer. Its own sentences are not rated, and an essay on another
            subject is flagged.
        prompt_column: The same for each essay. By default an obvious column that holds prompts' wordings.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the table "students" and, if a student has several essays, "texts".

    Raises:
        UserError: If a column is unknown, or there are more than 20,000 texts.
    """
    essays, wanted = texts_to_analyse("rate", source, reading, CEFR, "cefr")
    with writing_into(
        out, "rate", ("students", "texts"), format, essays.given, further=[STUDENT_PAGES], overwrite=overwrite
    ) as folder:
        _check_size(essays)
        who, names, name_columns = students_of(essays, essays.column("name_column", name_column))
        prompts = prompts_of(essays, prompt, prompt_column)
        read = read_essays(labels_for(essays, wanted, folder.labels), prompts, who)
        labelled = read.labelled
        error = levels.error_of(labelled.own_probabilities_if_stored)
        texts = _text_table(read, names, name_columns, error)
        students = _student_table(texts, who, error)
        tables = {"students": students}
        if len(students) < len(texts):
            tables["texts"] = texts
            note("A student with several texts gets the mean of their levels.")
        rated = students.filter(pc.field("level").is_valid())
        if unrated := len(students) - len(rated):
            warn(
                f"There is no level for {count(unrated, 'student')}, whose text is missing, too short or "
                "not in English."
            )
        found = sorted(rated["level"].to_pylist())
        result = ClassRating(
            Basis.of(labelled),
            len(students),
            {level: found.count(level) for level in CEFR.labels},
            found[(len(found) - 1) // 2] if found else None,
            {name: pc.quantile(rated[name])[0].as_py() for name in Measures._fields},
            error,
        )
        traits = labelled.local_model.info.traits if labelled.local_model else ()
        folder.further[STUDENT_PAGES] = student_pages(
            result, students, _by_student(read.pieces(), who), traits
        )
        tables = {name: table.rename_columns({"score": SCORE}) for name, table in tables.items()}
        return folder.write(class_page(result, students), result, tables)


def _check_size(essays: Texts) -> None:
    if any(rows.stop > MOST_TEXTS for rows, _ in essays.rows.batches()):
        raise UserError(
            f"{essays.name} has more than {MOST_TEXTS:,} texts. Use `evtcefr label` for a corpus."
        )


def _by_student(texts: list[list[Piece]], students: Integers) -> list[dict[int, list[Piece]]]:
    """Each student's texts, by their rows counted from 1."""
    own: dict[int, dict[int, list[Piece]]] = {}
    for row, (student, text) in enumerate(zip(students.tolist(), texts, strict=True), 1):
        own.setdefault(student, {})[row] = text
    return list(own.values())


def _text_table(read: Essays, names: list[str], name_columns: list[str], error: float) -> pa.Table:
    labelled = read.labelled
    labels = labelled.final()
    places, is_rated = np.nan_to_num(labelled.places()), labels != MISSING

    def if_rated(values: Sequence[object] | np.ndarray) -> pa.Array:
        return pc.if_else(is_rated, pa.array(values), None)

    by_hand = labelled.coded != MISSING
    calibrated = labelled.results.get("range")
    ranges = (
        levels.plausible_ranges(places, error)
        if calibrated is None
        else calibrated.cast(pa.string()).to_pylist()
    )
    measures = list(map(measures_of, read.texts))
    words, variety, sentence_length = zip(*measures, strict=True)
    traits = {
        name: stored_numbers(column, least=-np.inf, most=np.inf).round(2)
        for name, column in labelled.results.items()
        if name.startswith(TRAIT)
    }
    return labelled.rows_table(
        np.arange(len(labels)),
        {
            "student": names,
            "level": label_names(CEFR, labels),
            "standing": if_rated(list(map(levels.described, places))),
            "range": pc.if_else(by_hand, None, if_rated(ranges).cast(pa.string())),
            **({"set_by_hand": by_hand} if by_hand.any() else {}),
            "flags": read.flags,
            "shares_with": [
                "; ".join(dict.fromkeys(names[row] for row in rows)) for rows in read.shares_with
            ],
            "prompt_words": read.prompt_words,
            "words": words,
            "variety": pc.round(pa.array(variety, pa.float64()), 1),
            "sentence_length": pc.round(pa.array(sentence_length, pa.float64()), 1),
            "score": if_rated(labelled.levels().round(4)),
            **{name: if_rated(pa.array(values, from_pandas=True)) for name, values in traits.items()},
        },
        apart_from=name_columns,
    )


def _student_table(texts: pa.Table, students: Integers, error: float) -> pa.Table:
    """A student with several texts gets the mean of those that were rated."""
    if len(np.unique(students)) == len(texts):
        return texts
    own: dict[int, list[dict]] = {}
    for student, row in zip(students.tolist(), texts.to_pylist(), strict=True):
        own.setdefault(student, []).append(row)
    means = {"score": 4, "words": None, "variety": 1, "sentence_length": 1}
    means |= {
        each.name: 2 for each in texts.schema if each.name.startswith(TRAIT) and each.type == pa.float64()
    }
    merged = []
    for rows in own.values():
        rated = [row for row in rows if row["level"]]
        # Any other column keeps its value only if all of the student's texts share it.
        row = {name: value for name, value in rows[0].items() if all(each[name] == value for each in rows)}
        row |= rated[0] if len(rated) == 1 else {}
        if len(rated) > 1:
            place = np.mean(
                [levels.placed(CEFR.labels.index(each["level"]), each["score"]) for each in rated]
            )
            row |= {
                "level": CEFR.labels[levels.level_at(place)],
                "standing": levels.described(float(place)),
            }
            row["range"] = levels.plausible_ranges(np.array([place]), error)[0]
            for name, digits in means.items():
                values = [each[name] for each in rated if each[name] is not None]
                row[name] = round(sum(values) / len(values), digits) if values else None
        if "set_by_hand" in texts.column_names:
            row["set_by_hand"] = any(each["set_by_hand"] for each in rows)
        flags = dict.fromkeys(
            flag for each in rated or rows for flag in (each["flags"] or "").split(";") if flag
        )
        others = dict.fromkeys(name for each in rows for name in each["shares_with"].split("; ") if name)
        row |= {"shares_with": "; ".join(others), "prompt_words": sum(each["prompt_words"] for each in rows)}
        merged.append(
            row
            | {name: rows[0][name] for name in ("row", "sheet_row", "student")}
            | {"flags": ";".join(flags)}
        )
    return pa.Table.from_pylist(merged, texts.schema)
