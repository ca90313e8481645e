"""``evtcefr audit estimate``: each label's share of a corpus, corrected by a coded random sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import hypergeom

from evtcefr.analysis.audit.codes import agreed_codes
from evtcefr.analysis.audit.independence import BEYOND_CHANCE, check_not_trained_on
from evtcefr.analysis.audit.pages import estimate_page
from evtcefr.analysis.audit.paper import estimate_paper
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.results import Estimated
from evtcefr.analysis.audit.sheet import (
    CodedSheet,
    as_drawn_from,
    locate_sheets,
    read_sheet,
    refuse_doubtful_sheet,
)
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.ppi import corrected_share, sample_share
from evtcefr.metrics.sample import Sample
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import listing
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Task

FEWEST_CODED = 20


@taking_notes()
def audit_estimate(
    source: Readable,
    *,
    coded: Readable | Sequence[Readable],
    out: PathLike | Location,
    coded_sheet: str | None = None,
    label_column: str | None = None,
    finite_population: bool = False,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Give each label's share of a corpus, corrected for the model's errors by a coded random sample.

    >>> evtcefr.audit_estimate("labels.parquet", coded="sheet.xlsx", out="audit").tables["shares"]

    Args:
        source: The corpus that `audit_sample` drew from.
        coded: The sheet that it wrote, filled in. Or several coders' copies, and their settled disagreements.
        out: The folder for the report and the tables.
        coded_sheet, label_column: The sheet of a coded workbook, and its column of codes if not "label".
        finite_population: Give intervals for this corpus alone, which narrow as more of it is coded.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the table "shares", which has 95% intervals.

    Raises:
        UserError: If the sheet is not a random sample of this corpus, or has fewer than 20 codes.
    """
    corpus, wanted = texts_to_analyse("audit", source, reading, None)
    files = locate_sheets(coded)
    with writing_into(
        out, "audit estimate", ("shares",), format, corpus.given, *map(Input, files), overwrite=overwrite
    ) as folder:
        given = [read_sheet(file, coded_sheet) for file in files]
        for file, table in zip(files, given, strict=True):
            refuse_doubtful_sheet(Rows.of(table), file.name)

        labelled = labels_for(as_drawn_from(corpus, given[0], files[0].name), wanted, folder.labels)
        task, population = labelled.task, Population.of(labelled)
        sheets = [
            CodedSheet.read(*each, labelled, population, label_column)
            for each in zip(files, given, strict=True)
        ]
        sheet = sheets[0] if len(sheets) == 1 else _as_one(sheets, len(population))
        members, codes = sheet.coded()
        predicted = labelled.predicted[population.positions]
        _check_random(sheet, population.draw(sheet.draw.size, sheet.draw.seed), predicted, labelled)
        if len(members) < FEWEST_CODED:
            raise UserError(
                f"An estimate needs at least {FEWEST_CODED} coded rows, and {sheet.name} has {len(members)}."
            )
        check_not_trained_on(labelled, population, members)

        if len(members) > len(population) / 10 and not finite_population:
            warn(
                f"The sample is {len(members) / len(population):.0%} of the corpus. The intervals hold for "
                "texts like these at large, and are wider than this corpus alone would need. For this corpus "
                f"alone, add {option('finite_population', True)}."
            )

        tables = {"shares": _share_table(task, predicted, members, codes, finite_population)}
        found = agreement(Sample(task, codes, predicted[members]))
        result = Estimated(
            Basis.of(labelled),
            sheet=sheet.name,
            population=len(population),
            drawn=sheet.draw.size,
            coded=len(members),
            seed=sheet.draw.seed,
            agreement=found.metrics,
            confusion=found.confusion,
            coders=sum(not each.settles for each in sheets),
            finite_population=finite_population,
        )
        paper = estimate_paper(task, result, tables["shares"], labelled.threshold)
        return folder.write(
            estimate_page(task, result, tables["shares"]),
            result,
            tables,
            paper if labelled.is_for_papers else None,
        )


def _as_one(sheets: Sequence[CodedSheet], members: int) -> CodedSheet:
    if len({each.draw.seed for each in sheets}) > 1:
        raise UserError("These sheets are of different samples. Give one sample's, or draw a larger one.")
    codes, largest = agreed_codes(sheets, members), max(sheets, key=lambda each: each.draw.size)
    rows = np.flatnonzero(codes != MISSING)
    return replace(largest, name=listing([each.name for each in sheets]), members=rows, labels=codes[rows])


def _check_random(sheet: CodedSheet, drawn: Integers, predicted: Integers, labelled: Labelled) -> None:
    """The rows must be those that the seed gives, and the uncoded ones must not be of a kind."""
    if len(strangers := np.flatnonzero(~np.isin(sheet.members, drawn))):
        raise UserError(
            f"Data row {strangers[0] + 1:,} of {sheet.name} is not one that its seed draws, so the sample is "
            "not random. Use the sheet as `audit sample` wrote it."
        )
    is_coded = np.isin(drawn, sheet.coded()[0])
    if is_coded.all():
        return
    uncoded = int((~is_coded).sum())
    fact = f"{uncoded:,} of the {len(drawn):,} drawn rows are uncoded or missing from {sheet.name}."
    if is_coded[: is_coded.sum()].all():
        warn(f"{fact} They were drawn last, so the rest is a random sample.")
        return
    names = labelled.task.labels
    in_all, in_coded = (
        np.bincount(predicted[rows], minlength=len(names)) for rows in (drawn, drawn[is_coded])
    )
    chance = hypergeom(len(drawn), in_all, is_coded.sum())
    if (2 * len(names) * np.minimum(chance.cdf(in_coded), chance.sf(in_coded - 1))).min() < BEYOND_CHANCE:
        raise UserError(
            f"{fact} Their labels by the model differ from the others' beyond chance, so what is left is not "
            "a random sample. Code them too."
        )
    warn(f"{fact} If they were skipped for being hard, the estimates are biased: code them too.")


def _share_table(
    task: Task, predicted: Integers, members: Integers, codes: Integers, is_finite: bool
) -> pa.Table:
    rows, elsewhere = [], np.delete(predicted, members)
    for index, label in enumerate(task.labels):
        corrected = corrected_share(
            codes == index, predicted[members] == index, elsewhere == index, is_finite=is_finite
        )
        alone, counted = sample_share(codes == index), int((predicted == index).sum())
        rows.append(
            {"label": label, "share": corrected.value, "low": corrected.low, "high": corrected.high}
            | {"raw_count": counted, "raw_share": counted / len(predicted)}
            | {"sample_count": int((codes == index).sum()), "sample_share": alone.value}
            | {"sample_low": alone.low, "sample_high": alone.high}
        )
    return pa.Table.from_pylist(rows)
