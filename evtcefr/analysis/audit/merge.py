"""``evtcefr audit merge``: the corpus with a final label for each row, and whether a coder gave it."""

import os
from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa

from evtcefr.analysis.audit.one_file import OneFile
from evtcefr.analysis.audit.pages import merge_page
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.sheet import CodedSheet, read_sheet
from evtcefr.analysis.findings import Findings, publish, record_of
from evtcefr.analysis.labelled import CODER, MODEL, Labelled, label_names
from evtcefr.analysis.source import Reading, Source
from evtcefr.errors import UserError
from evtcefr.metrics.confusion import Integers
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import manifest_beside, manifest_of, write_manifest
from evtcefr.tables.writing import write_table
from evtcefr.tasks.labels import MISSING

_KEPT_OF_A_MANIFEST = ("model", "model_source", "settings")


def audit_merge(
    source: PathLike | Location,
    *,
    coded: PathLike | Location | Sequence[PathLike | Location],
    out: PathLike | Location,
    coded_sheet: str | None = None,
    label_column: str | None = None,
    **reading: Unpack[Reading],
) -> Findings:
    """Write all rows of `source` to the file `out`, with the codes of one or more `coded` sheets put in."""
    files = list(map(locate, [coded] if isinstance(coded, str | os.PathLike | Location) else coded))
    corpus = Source.at(source, None, **reading)
    outputs = OneFile.checked(out, corpus.location, *files)
    if outputs.table.exists() and "merged" not in (manifest_of(outputs.table) or {}):
        raise UserError(
            f"{outputs.table} exists, and is not known to be an earlier merge. Choose another --out."
        )
    tables = [read_sheet(file, coded_sheet) for file in files]

    labelled = corpus.labelled(outputs.labels)
    task, population = labelled.task, Population.of(labelled)
    sheets = [
        CodedSheet.read(file, table, labelled, population, label_column)
        for file, table in zip(files, tables, strict=True)
    ]
    codes = labelled.coded.copy()
    new = _codes_of(sheets, population, labelled)
    codes[population.positions[new != MISSING]] = new[new != MISSING]
    predicted, by_coder = labelled.predicted, codes != MISSING
    final = np.where(by_coder, codes, predicted)
    added = {
        f"{labelled.final_prefix}_final_label": label_names(task, final),
        f"{labelled.final_prefix}_final_source": pa.array([MODEL, CODER]).take(
            pa.array(by_coder.astype(np.int8), mask=final == MISSING)
        ),
    }
    write_table(labelled.rows.with_columns(added), outputs.table)
    known = labelled.manifest or {"model": None, "settings": {"prefix": labelled.prefix}}
    kept = {key: value for key, value in known.items() if key in _KEPT_OF_A_MANIFEST}
    write_manifest(manifest_beside(outputs.table), kept | {"merged": [file.name for file in files]})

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
    figures = record_of(labelled) | {
        "sheets": [file.name for file in files],
        "coded_rows": int(by_coder.sum()),
        "changed": int((final != predicted).sum()),
    }
    return publish(
        merge_page(task, figures, counts), figures, {"counts": counts}, outputs.report, [outputs.table]
    )


def _codes_of(sheets: Sequence[CodedSheet], population: Population, labelled: Labelled) -> Integers:
    """Each member's code, or `MISSING`. A doubtful text was drawn once, and its code goes to all copies."""
    codes, from_copy = np.full((2, len(population)), MISSING)
    for sheet in sheets:
        members, labels = sheet.coded()
        if len(clashes := np.flatnonzero((codes[members] != MISSING) & (codes[members] != labels))):
            row = np.flatnonzero(sheet.members == members[clashes[0]])[0] + 1
            raise UserError(
                f"{sheet.name} disagrees with another sheet on {count(len(clashes), 'row')}, the first its "
                f"data row {row:,}. Settle on one code, or leave the cell empty in one sheet."
            )
        codes[members] = labels
        if sheet.draw.kind == "doubtful":
            from_copy[members] = labels
        if uncoded := sheet.draw.size - len(members):
            labelled.warnings.append(
                f"{sheet.name} leaves {count(uncoded, 'row')} uncoded, and so to the model."
            )
    return np.where(codes == MISSING, from_copy[population.members(population.texts)], codes)
