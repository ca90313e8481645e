"""``evtcefr audit estimate``: each label's share of a corpus, corrected by a coded random sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evtcefr.analysis.audit.codes import agreed_codes
from evtcefr.analysis.audit.independence import check_not_trained_on
from evtcefr.analysis.audit.pages import estimate_page
from evtcefr.analysis.audit.paper import estimate_paper
from evtcefr.analysis.audit.population import Population
from evtcefr.analysis.audit.results import Estimated
from evtcefr.analysis.audit.shares import Audited, Groups, difference_table, group_table, share_table
from evtcefr.analysis.audit.sheet import (
    CodedSheet,
    as_drawn_from,
    locate_sheets,
    read_sheet,
    refuse_doubtful_sheet,
)
from evtcefr.analysis.audit.source import corpus_to_audit
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labels_for import labels_for
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.bootstrap import Measured
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.sample import Sample
from evtcefr.notes import taking_notes, warn
from evtcefr.reports.wording import listing
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.cells import single_values
from evtcefr.tables.frames import Readable
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Task

FEWEST_CODED = 20
_MOST_SKIPPED = 0.1
_TABLES = ("shares", "groups", "differences")


@taking_notes()
def audit_estimate(
    source: Readable,
    *,
    coded: Readable | Sequence[Readable],
    out: PathLike | Location,
    by: str | None = None,
    coded_sheet: str | None = None,
    label_column: str | None = None,
    finite_population: bool = False,
    format: Format = "csv",
    predicted_column: str | None = None,
    codebook: Readable | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Give each label's share of a corpus, corrected for the model's errors by a coded random sample.

    >>> evtcefr.audit_estimate("labels.parquet", coded="sheet.xlsx", out="audit").tables["shares"]

    Args:
        source: The corpus that `audit_sample` drew from.
        coded: The sheet that it wrote, filled in. Or several coders' copies, and their settled disagreements.
        out: The folder for the report and the tables.
        by: A column of the corpus, such as the year. Each of its groups gets shares of its own.
        coded_sheet, label_column: The sheet of a coded workbook, and its column of codes if not "label".
        finite_population: Give intervals for this corpus alone, which narrow as more of it is coded.
        format: Whether the tables are written as csv or xlsx.
        predicted_column, codebook: As for `audit_sample`.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the table "shares" and, given `by`, "groups" and "differences". All have 95% intervals.

    Raises:
        UserError: If the sheet is not a random sample of this corpus, or has fewer than 20 codes.
    """
    corpus, wanted = corpus_to_audit(source, reading, predicted_column, codebook)
    files = locate_sheets(coded)
    with writing_into(
        out, "audit estimate", _TABLES, format, corpus.given, *map(Input, files), overwrite=overwrite
    ) as folder:
        by = corpus.column("by", by)
        groups = None if by is None else Groups.of(by, single_values(corpus.cells(by), by))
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
        skipped = _skipped(sheet, population.draw(sheet.draw.size, sheet.draw.seed))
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

        audited = Audited(predicted, members, codes, skipped)
        tables = {"shares": share_table(task, audited, is_finite=finite_population)}
        if groups is not None:
            groups = replace(groups, numbers=groups.numbers[population.positions])
            tables["groups"] = group_table(task, audited, groups, is_finite=finite_population)
            if len(differences := difference_table(task, tables["groups"])):
                tables["differences"] = differences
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
            skipped=len(skipped),
            between_coders=_coders_agreement(task, sheets),
            by=by,
        )
        paper = estimate_paper(task, result, tables, labelled.threshold)
        return folder.write(
            estimate_page(task, result, tables),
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


def _skipped(sheet: CodedSheet, drawn: Integers) -> Integers:
    """The rows that the coder passed over. Stopping early leaves a random sample, and skipping does not."""
    if len(strangers := np.flatnonzero(~np.isin(sheet.members, drawn))):
        raise UserError(
            f"Data row {strangers[0] + 1:,} of {sheet.name} is not one that its seed draws, so the sample is "
            "not random. Use the sheet as `audit sample` wrote it."
        )
    is_coded = np.isin(drawn, sheet.coded()[0])
    reached = np.flatnonzero(is_coded)[-1] + 1
    skipped = drawn[:reached][~is_coded[:reached]]
    fact = f"{len(skipped):,} of the {reached:,} drawn rows are uncoded or missing from {sheet.name}"
    if len(skipped) > _MOST_SKIPPED * reached:
        raise UserError(f"{fact}, so what is left is not a random sample. Code them too.")
    if len(skipped):
        warn(f"{fact}. The intervals allow for any label that those might have. Code them, to narrow these.")
    if reached < len(drawn):
        warn(
            f"{len(drawn) - reached:,} of the {len(drawn):,} drawn rows are uncoded. They were drawn last, "
            "so the rest is a random sample."
        )
    return skipped


def _coders_agreement(task: Task, sheets: Sequence[CodedSheet]) -> Measured | None:
    """Between the first two coders, on the rows that both coded, before they settled any."""
    own = [sheet.coded() for sheet in sheets if not sheet.settles]
    if len(own) < 2:
        return None
    both, first, second = np.intersect1d(own[0][0], own[1][0], return_indices=True)
    if not len(both):
        return None
    return Measured(len(both), agreement(Sample(task, own[0][1][first], own[1][1][second])).metrics)
