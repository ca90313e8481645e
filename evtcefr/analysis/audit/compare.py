"""``evtcefr audit compare``: two coders against each other and the model, and the rows to settle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evtcefr.analysis.audit.pages import comparison_page
from evtcefr.analysis.audit.paper import comparison_paper
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.results import Compared, Pair
from evtcefr.analysis.audit.sheet import (
    CODERS,
    CodedSheet,
    as_drawn_from,
    blank_sheet,
    locate_sheets,
    read_sheet,
)
from evtcefr.analysis.audit.source import corpus_to_audit
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import label_names
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.sample import Sample
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tables.inputs import Input


@taking_notes()
def audit_compare(
    source: Readable,
    *,
    coded: Sequence[Readable],
    out: PathLike | Location,
    coded_sheet: str | None = None,
    label_column: str | None = None,
    format: Format = "xlsx",
    predicted_column: str | None = None,
    codebook: Readable | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Measure how two coders agree with each other and with the model, and list where they differ.

    >>> evtcefr.audit_compare("labels.parquet", coded=["first.xlsx", "second.xlsx"], out="coders")

    Args:
        source: The corpus that `audit_sample` drew from.
        coded: Two copies of its sheet, each filled in by one coder.
        out: The folder for the report and the tables.
        coded_sheet, label_column: The sheet of a coded workbook, and its column of codes if not "label".
        format: Whether the tables are written as csv or xlsx.
        predicted_column, codebook: As for `audit_sample`.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the tables "agreement" and "disagreements". Fill in the second, and give it to
        `audit_merge` or `audit_estimate` together with both coders' sheets.

    Raises:
        UserError: If there are not two sheets, or they share no coded row.
    """
    corpus, wanted = corpus_to_audit(source, reading, predicted_column, codebook)
    files = locate_sheets(coded)
    if len(set(files)) != 2 or len(files) != 2:
        raise UserError(f"Give {option('coded')} twice, with each coder's sheet.")
    inputs = corpus.given, *map(Input, files)
    with writing_into(
        out, "audit compare", ("agreement", "disagreements"), format, *inputs, overwrite=overwrite
    ) as folder:
        given = [read_sheet(file, coded_sheet) for file in files]
        labelled = labels_for(as_drawn_from(corpus, given[0], files[0].name), wanted, folder.labels)
        task, population = labelled.task, Population.of(labelled)
        first, second = (
            CodedSheet.read(*each, labelled, population, label_column)
            for each in zip(files, given, strict=True)
        )
        (rows_1, codes_1), (rows_2, codes_2) = first.coded(), second.coded()
        members, at_1, at_2 = np.intersect1d(rows_1, rows_2, return_indices=True)
        if not len(members):
            raise UserError(
                f"{first.name} and {second.name} have no coded row in common. Give both coders the same "
                "sheet."
            )
        if alone := len(rows_1) + len(rows_2) - 2 * len(members):
            warn(f"The figures leave out {count(alone, 'row')} that only one coder coded.")
        if first.draw.kind == "doubtful":
            warn("These are the model's most doubtful rows, so agreement on others will be higher.")

        codes = {
            "Coder 1": codes_1[at_1],
            "Coder 2": codes_2[at_2],
            "Model": labelled.predicted[population.positions[members]],
        }
        pairs = [
            Pair(one, other, agreement(Sample(task, codes[one], codes[other])).metrics)
            for one, other in (("Coder 1", "Coder 2"), ("Coder 1", "Model"), ("Coder 2", "Model"))
        ]
        differ = codes["Coder 1"] != codes["Coder 2"]
        both = pa.table([label_names(task, codes[name][differ]) for name in ("Coder 1", "Coder 2")], CODERS)
        texts = labelled.texts.at(population.positions[members[differ]])
        tables = {
            "agreement": pa.Table.from_pylist(
                [
                    {
                        "first": pair.first,
                        "second": pair.second,
                        "statistic": name,
                        "value": each.value,
                        "low": each.low,
                        "high": each.high,
                    }
                    for pair in pairs
                    for name, each in pair.metrics.items()
                ]
            ),
            "disagreements": blank_sheet(task, first.draw, population.ids[members[differ]], texts, both),
        }
        result = Compared(
            Basis.of(labelled),
            [first.name, second.name],
            first.draw.kind,
            len(members),
            int(differ.sum()),
            pairs,
        )
        page = comparison_page(task, result, tables["disagreements"], f"disagreements.{format}")
        return folder.write(
            page,
            result,
            tables,
            comparison_paper(task, result, labelled.threshold) if labelled.is_for_papers else None,
        )
