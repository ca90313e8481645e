"""``evtcefr audit merge``: the corpus with a final label for each row, and whether a coder gave it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from evtcefr.analysis.audit.codes import agreed_codes
from evtcefr.analysis.audit.pages import merge_page
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.results import Merged
from evtcefr.analysis.audit.sheet import CodedSheet, as_drawn_from, locate_sheets, read_sheet
from evtcefr.analysis.audit.source import corpus_to_audit
from evtcefr.analysis.findings import Findings, publish
from evtcefr.analysis.one_file import writing_one_file
from evtcefr.analysis.result import Basis
from evtcefr.labeling.labelled import Labelled
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.confusion import Integers
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tables.inputs import Input
from evtcefr.tasks.labels import MISSING


@taking_notes()
def audit_merge(
    source: Readable,
    *,
    coded: Readable | Sequence[Readable],
    out: PathLike | Location,
    coded_sheet: str | None = None,
    label_column: str | None = None,
    predicted_column: str | None = None,
    codebook: Readable | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Write a corpus with a final label for each row: the coder's where there is one, and else the model's.

    >>> evtcefr.audit_merge("labels.parquet", coded="sheet.xlsx", out="final.xlsx")

    Args:
        source: The corpus that `audit_sample` drew from.
        coded: One or more of its sheets, filled in. Where two coders differ, add the settled disagreements.
        out: A .csv, .tsv, .xlsx, .jsonl or .parquet file.
        coded_sheet, label_column: The sheet of a coded workbook, and its column of codes if not "label".
        predicted_column, codebook: As for `audit_sample`.
        overwrite: Replace `out` even if you have changed it, or this function did not write it.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the table "counts".

    Raises:
        UserError: If a sheet is from another corpus, or two sheets disagree and none settles it.
    """
    files = locate_sheets(coded)
    corpus, wanted = corpus_to_audit(source, reading, predicted_column, codebook)
    with writing_one_file(
        out, "audit merge", corpus.given, *map(Input, files), overwrite=overwrite
    ) as outputs:
        tables = [read_sheet(file, coded_sheet) for file in files]

        labelled = labels_for(as_drawn_from(corpus, tables[0], files[0].name), wanted, outputs.labels)
        task, population = labelled.task, Population.of(labelled)
        sheets = [
            CodedSheet.read(file, table, labelled, population, label_column)
            for file, table in zip(files, tables, strict=True)
        ]
        codes = labelled.coded.copy()
        new = _codes_of(sheets, population, labelled)
        codes[population.positions[new != MISSING]] = new[new != MISSING]
        merged = replace(labelled, coded=codes)
        predicted = merged.predicted
        final = merged.final()
        names = [file.name for file in files]
        merged.write(outputs.table, outputs.output, merged.final_columns(), merged=names)

        def counted(labels: Integers) -> Integers:
            return np.bincount(labels[labels != MISSING], minlength=len(task.labels))

        counts = pa.table(
            {
                "label": task.labels,
                "model": counted(predicted),
                "final": counted(final),
                "by_coder": counted(codes),
            }
        )
        result = Merged(Basis.of(merged), names, int((final != predicted).sum()))
        return publish(
            merge_page(task, result, counts),
            result,
            {"counts": counts},
            outputs.report,
            [outputs.table],
            outputs.output,
        )


def _codes_of(sheets: Sequence[CodedSheet], population: Population, labelled: Labelled) -> Integers:
    """Each member's code, or `MISSING`. A doubtful text was drawn once, and its code goes to all copies."""
    codes, from_copy = agreed_codes(sheets, len(population)), np.full(len(population), MISSING)
    for sheet in sheets:
        members = sheet.coded()[0]
        if sheet.draw.kind == "doubtful":
            from_copy[members] = codes[members]
        if (uncoded := sheet.draw.size - len(members)) and not sheet.settles:
            warn(f"{sheet.name} leaves {count(uncoded, 'row')} uncoded, and so to the model.")
    if all(sheet.settles for sheet in sheets):
        warn("Only settled rows were given. For those on which the coders agree, add their sheets.")
    return np.where(codes == MISSING, from_copy[population.members(population.texts)], codes)
