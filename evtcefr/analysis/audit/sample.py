"""``evtcefr audit sample``: draw rows for a person to code."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evtcefr.analysis.audit.independence import check_not_trained_on
from evtcefr.analysis.audit.pages import sample_page
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.results import Drawn
from evtcefr.analysis.audit.sheet import CODERS, OWN_COLUMNS, Draw, blank_sheet
from evtcefr.analysis.audit.source import corpus_to_audit
from evtcefr.analysis.findings import Findings, publish
from evtcefr.analysis.one_file import writing_one_file
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.calibration import shortfalls
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables import columns
from evtcefr.tables.frames import Readable
from evtcefr.tables.writing import write_table
from evtcefr.tasks.labels import MISSING
from evtcefr.texts.texts import Texts

MOST_ROWS = 100_000


@taking_notes()
def audit_sample(
    source: Readable,
    *,
    out: PathLike | Location,
    size: int = 200,
    seed: int = 42,
    doubtful: bool = False,
    keep_columns: str | Sequence[str] = (),
    predicted_column: str | None = None,
    codebook: Readable | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Write a sheet of rows for a person to code, without the model's answers.

    >>> evtcefr.audit_sample("labels.parquet", out="sheet.xlsx", size=150)

    Args:
        source: What `label` wrote.
        out: A file. An .xlsx sheet has a drop-down list of the labels.
        size, seed: How many rows to draw, and from which random sequence.
        doubtful: Draw the least certain rows, for `audit_merge`, in place of a random sample.
        keep_columns: Columns to copy into the sheet.
        predicted_column: Audit the labels in this column, from any source, such as a language model.
        codebook: What those labels are: "evt", "cefr", a codebook's table, or a model. By default they are
            EVT's or CEFR's if most of them fit, and else the column's own values.
        overwrite: Replace `out` even if you have changed it, or this function did not write it.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the table "sheet".

    Raises:
        UserError: If `out` may hold codes, or the model was trained on too much of the sample.
    """
    if not 1 <= size <= MOST_ROWS:
        raise UserError(f"{option('size')} must be from 1 to {MOST_ROWS:,}, and cannot be {size}.")
    if not 0 <= seed < 2**32:
        raise UserError(f"{option('seed')} must be from 0 to {2**32 - 1}, and cannot be {seed}.")
    corpus, wanted = corpus_to_audit(source, reading, predicted_column, codebook)
    with writing_one_file(out, "audit sample", corpus.given, overwrite=overwrite) as outputs:
        kept = _kept_columns(corpus, keep_columns)

        labelled = labels_for(corpus, wanted, outputs.labels)
        if doubtful and labelled.column is not None:
            raise UserError(
                f'Column "{labelled.column}" has labels alone, and nothing says which are doubtful. Draw a '
                f"random sample, without {option('doubtful')}."
            )
        if telling := [name for name in kept if columns.fold(name).startswith(columns.fold(labelled.prefix))]:
            raise UserError(f'Column "{telling[0]}" would show the coder the model\'s answer. Leave it out.')
        population = Population.of(labelled)
        members = _most_doubtful(labelled, population)[:size] if doubtful else population.draw(size, seed)
        if not len(members):
            raise UserError(f"A coder has labelled every row of {labelled.name} already.")
        if not doubtful:
            check_not_trained_on(labelled, population, members)
        if len(members) < size:
            warn(f"The sheet has all {count(len(members), 'row')} that there are to draw.")

        draw = Draw("doubtful" if doubtful else "random", len(members), seed, population.fingerprint)
        positions = population.positions[members]
        texts = labelled.texts.at(positions)
        sheet = blank_sheet(
            labelled.task, draw, population.ids[members], texts, labelled.texts.rows.take(positions, kept)
        )
        write_table(sheet, outputs.table, outputs.output)

        several = labelled.has_several_labels()
        counts = (
            None
            if several is None
            else {"corpus": int(several.sum()), "sheet": int(several[positions].sum())}
        )
        result = Drawn(
            Basis.of(labelled), draw.kind, draw.size, seed, len(population), outputs.table.name, counts
        )
        return publish(
            sample_page(labelled.task, result),
            result,
            {"sheet": sheet},
            outputs.report,
            [outputs.table],
            outputs.output,
        )


def _kept_columns(corpus: Texts, requested: str | Sequence[str]) -> list[str]:
    kept = corpus.each_column("keep_columns", requested)
    if taken := [name for name in kept if columns.fold(name) in map(columns.fold, (*OWN_COLUMNS, *CODERS))]:
        raise UserError(
            f'The sheet has a column "{taken[0]}" of its own. Leave that {option("keep_columns")} out.'
        )
    return kept


def _most_doubtful(labelled: Labelled, population: Population) -> Integers:
    """One copy of each text that still has a model's label, by how narrowly its best label beats the next."""
    rows, several = population.positions, labelled.has_several_labels()
    own = labelled.own_probabilities[rows]
    lead = np.partition(shortfalls(labelled.task, own, labelled.threshold), 1, axis=1)[:, 1]
    order = np.lexsort((lead, np.zeros(len(rows)) if several is None else ~several[rows]))
    is_open = np.isin(population.texts, population.texts[labelled.coded[rows] == MISSING])
    return order[(is_open & (population.ids == population.texts))[order]]
