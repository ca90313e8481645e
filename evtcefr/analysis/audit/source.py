"""What an audit is of: a model's labels, or a column of labels from any other source."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labels_for import Wanted
from evtcefr.model_store.model_info import trained_model
from evtcefr.notes import note
from evtcefr.reading import options_for
from evtcefr.tables.cells import MEANS_MISSING, single_values
from evtcefr.tables.columns import listed, named_column
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks import TASKS
from evtcefr.tasks.codebook import CodebookTask
from evtcefr.tasks.codebook.book import DEFAULT_NAME, Codebook, Entry
from evtcefr.tasks.task import Task
from evtcefr.texts.codebook.book_file import read_entries
from evtcefr.texts.codebook.labels import arranged, cells_of, is_other, labels_among
from evtcefr.texts.texts import Texts

_MOSTLY = 0.9


def corpus_to_audit(
    source: Readable, options: Mapping[str, Any], predicted_column: str | None, codebook: Readable | None
) -> tuple[Texts, Wanted]:
    if predicted_column is None:
        if codebook is not None:
            raise UserError(
                f"{option('codebook')} describes the labels of a {option('predicted_column')}. A model's "
                "labels bring their own."
            )
        return texts_to_analyse("audit", source, options, None)
    reading, labeling = options_for("audit", options)
    if labeling.model is not None or labeling.prefix is not None:
        raise UserError(
            f"{option('predicted_column')} names the labels. Leave out {option('model')} and "
            f"{option('prefix')}."
        )
    given = Input(locate_source(source), **vars(reading))
    rows = Rows.at(given)
    column = named_column(rows.schema.names, predicted_column, named_by="predicted_column", source=given.name)
    if codebook is None:
        task = _task_of_cells(single_values(rows.select([column])[column], column), column)
    else:
        task = _task_of_codebook(codebook)
    return Texts(given.location, reading, task), Wanted(column=column)


def _task_of_codebook(codebook: Readable) -> Task:
    """A table gets the label OTHER, as a model that is made from it does."""
    if isinstance(codebook, str) and codebook.lower() in TASKS:
        return TASKS[codebook.lower()]
    location = locate_source(codebook)
    if (model := trained_model(str(location))) is not None:
        return model.task
    return CodebookTask(_book(read_entries(Input(location))[0], has_other=True))


def _task_of_cells(column: pa.ChunkedArray, name: str) -> Task:
    """A few stray answers leave a task recognisable, and are then refused by name."""
    cells = [cell for cell in cells_of(column) if cell.casefold() not in MEANS_MISSING]
    for task in TASKS.values():
        if sum(task.label_named(cell) is not None for cell in cells) > _MOSTLY * len(cells):
            note(f'Reading "{name}" as {task.title}. For other labels, add {option("codebook")}.')
            return task
    labels = labels_among(cells, named_by="predicted_column")
    note(
        f'The labels are those in "{name}": {listed(labels)}. To give coders their definitions, or labels '
        f"that it lacks, add {option('codebook')}."
    )
    return CodebookTask(_book(list(map(Entry, labels)), has_other=any(map(is_other, labels))))


def _book(entries: list[Entry], *, has_other: bool) -> Codebook:
    return arranged(DEFAULT_NAME, entries, has_other=has_other, order=None, to_deny="")
