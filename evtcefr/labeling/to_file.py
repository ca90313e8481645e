"""Label a corpus into one file, in input order, in this process."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, added_fields, stored_numbers
from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.inventory import summary_of, whole_digest
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.row_record import RowRecord, text_digests
from evtcefr.labeling.summary import LabelSummary, begun_manifest, counts_of, finished_manifest
from evtcefr.labeling.units import cut_into_units
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Counts, InputSummary, manifest_beside
from evtcefr.storage.output import Output
from evtcefr.tables.formats.workbook_writer import check_fits_sheet
from evtcefr.tables.merging import joined
from evtcefr.tables.opening import for_each
from evtcefr.tables.rows import CORPUS_ROWS
from evtcefr.tables.writing import write_table
from evtcefr.tasks.labels import parse_labels
from evtcefr.tasks.task import Task
from evtcefr.terminal import ProgressBar
from evtcefr.texts.texts import Texts


def label_to_file(
    texts: Texts, corpus: Corpus, model: LocalModel, out: Location, output: Output
) -> LabelSummary:
    output.reserve(out, manifest_beside(out))
    info, settings = model.info, corpus.settings
    summary = _summary(texts)
    stretches = []
    rows = 0
    # A first pass finds a fault in the last row before the hours that labeling takes.
    with ProgressBar("Checking", unit="rows", total=None) as bar:
        for file in texts.files:
            for batch in corpus.batches([file]):
                stretches.append(corpus.weigh(batch, file))
                if out.suffix == ".xlsx":
                    check_fits_sheet(batch, rows)
                rows += len(batch)
                bar.advance(len(batch))
    if corpus.conditions and not rows:
        raise corpus.selection.matches_nothing(texts.name)
    counts = Counts()
    records = []

    def labelled() -> Iterator[pa.RecordBatch]:
        steps = cut_into_units(stretches, model.step_bytes)
        with ProgressBar("Labeling", unit="rows", total=rows) as bar:
            tables = _regrouped(corpus.batches(texts.files), map(len, steps), corpus.schema)
            for table in model.label(tables, settings):
                counts.add(counts_of(table, settings))
                if rows <= CORPUS_ROWS:
                    records.append(_row_record(table, info.task, settings))
                bar.advance(len(table))
                yield from joined(table)

    write_table(pa.RecordBatchReader.from_batches(corpus.labelled_schema, labelled()), out, output)
    if _summary(texts) != summary:
        raise UserError(f"{texts.given.location} changed during the run. Run the command again.")

    precision, check = model.as_it_ran()
    manifest = begun_manifest(info, summary, settings, corpus.selection, model.precision)
    manifest = finished_manifest(manifest, counts, check)
    manifest = replace(
        manifest,
        settings=replace(manifest.settings, precision=precision),
        sha256=output.digest(out),
        row_record=RowRecord.joined(records).encoded() if records else None,
    )
    output.write(manifest_beside(out), manifest.encoded(manifest_beside(out)))
    return LabelSummary(out, manifest, counts.rows)


def _summary(texts: Texts) -> InputSummary:
    names = [file.name for file in texts.files]
    return summary_of(texts.given, dict(zip(names, for_each(whole_digest, texts.files), strict=True)))


def _row_record(labelled: pa.Table, task: Task, settings: LabelSettings) -> RowRecord:
    label, confidence = (field.name for field in added_fields(task, settings.prefix)[:2])
    return RowRecord.of(
        text_digests(settings.columns.texts_in(labelled)),
        parse_labels(task, labelled[label], column=label),
        stored_numbers(labelled[confidence]),
    )


def _regrouped(
    batches: Iterable[pa.RecordBatch], sizes: Iterator[int], schema: pa.Schema
) -> Iterator[pa.Table]:
    """All rows of `batches`, in tables of the given `sizes` for as long as those last."""
    held: list[pa.RecordBatch] = []
    wanted = next(sizes, 0)
    for batch in batches:
        while 0 < wanted <= len(batch):
            yield pa.Table.from_batches([*held, batch.slice(0, wanted)], schema)
            held, batch, wanted = [], batch.slice(wanted), next(sizes, 0)
        if len(batch):
            held.append(batch)
            wanted -= len(batch)
    if held:
        yield pa.Table.from_batches(held, schema)
