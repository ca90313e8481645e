"""``evtcefr audit estimate``: each label's share of a corpus, corrected by a coded random sample."""

from typing import Unpack

import numpy as np
import pyarrow as pa
from scipy.stats import hypergeom

from evtcefr.analysis.audit.independence import BEYOND_CHANCE, check_not_trained_on
from evtcefr.analysis.audit.pages import estimate_page
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.ppi import corrected_share, sample_share
from evtcefr.analysis.audit.results import Estimated
from evtcefr.analysis.audit.sheet import CodedSheet, read_sheet, refuse_doubtful_sheet
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.labelled import Labelled
from evtcefr.analysis.source import Reading, Source
from evtcefr.errors import UserError
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.sample import Sample
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks.task import Task

FEWEST_CODED = 20


def audit_estimate(
    source: PathLike | Location,
    *,
    coded: PathLike | Location,
    out: PathLike | Location,
    coded_sheet: str | None = None,
    label_column: str | None = None,
    format: Format = "csv",
    **reading: Unpack[Reading],
) -> Findings:
    """Give each label's share of a corpus, corrected for the model's errors by a coded random sample.

    >>> evtcefr.audit_estimate("labels.parquet", coded="sheet.xlsx", out="audit").tables["shares"]

    Args:
        source: The corpus that `audit_sample` drew from.
        coded: The sheet that it wrote, filled in.
        out: The folder for the report and the tables.
        coded_sheet, label_column: The sheet of a coded workbook, and its column of codes if not "label".
        format: Whether the tables are written as csv or xlsx.
        **reading: `model`, `prefix`, and the options of `label` that say how to read the input.

    Returns:
        Findings with the table "shares", which has 95% intervals.

    Raises:
        UserError: If the sheet is not a random sample of this corpus, or has fewer than 20 codes.
    """
    corpus, file = Source.at(source, None, **reading), locate(coded)
    with writing_into(out, "audit estimate", ("shares",), format, corpus.given, Input(file)) as folder:
        table = read_sheet(file, coded_sheet)
        refuse_doubtful_sheet(Rows.of(table), file.name)

        labelled = corpus.labelled(folder.labels)
        task, population = labelled.task, Population.of(labelled)
        sheet = CodedSheet.read(file, table, labelled, population, label_column)
        members, codes = sheet.coded()
        predicted = labelled.predicted[population.positions]
        _check_random(sheet, population.draw(sheet.draw.size, sheet.draw.seed), predicted, labelled)
        if len(members) < FEWEST_CODED:
            raise UserError(
                f"An estimate needs at least {FEWEST_CODED} coded rows, and {sheet.name} has {len(members)}."
            )
        check_not_trained_on(labelled, population, members)

        if len(members) > len(population) / 10:
            labelled.warnings.append(
                f"The sample is {len(members) / len(population):.0%} of the corpus. The intervals hold for "
                "texts like these at large, and are wider than this corpus alone would need."
            )

        tables = {"shares": _share_table(task, predicted, members, codes)}
        found = agreement(Sample(task, codes, predicted[members]))
        result = Estimated(
            labelled.basis(),
            sheet=sheet.name,
            population=len(population),
            drawn=sheet.draw.size,
            coded=len(members),
            seed=sheet.draw.seed,
            agreement=found.metrics,
            confusion=found.confusion,
        )
        return folder.write(estimate_page(task, result, tables["shares"]), result, tables)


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
        labelled.warnings.append(f"{fact} They were drawn last, so the rest is a random sample.")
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
    labelled.warnings.append(
        f"{fact} If they were skipped for being hard, the estimates are biased: code them too."
    )


def _share_table(task: Task, predicted: Integers, members: Integers, codes: Integers) -> pa.Table:
    rows, elsewhere = [], np.delete(predicted, members)
    for index, label in enumerate(task.labels):
        corrected = corrected_share(codes == index, predicted[members] == index, elsewhere == index)
        alone, counted = sample_share(codes == index), int((predicted == index).sum())
        rows.append(
            {"label": label, "share": corrected.value, "low": corrected.low, "high": corrected.high}
            | {"raw_count": counted, "raw_share": counted / len(predicted)}
            | {"sample_count": int((codes == index).sum()), "sample_share": alone.value}
            | {"sample_low": alone.low, "sample_high": alone.high}
        )
    return pa.Table.from_pylist(rows)
