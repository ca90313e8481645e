"""Label a corpus into one file, in input order, in this process."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, added_fields, fields_of, stored_numbers
from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.row_record import RowRecord, text_digests
from evtcefr.labeling.summary import LabelSummary, begun_manifest, counts_of, finished_manifest
from evtcefr.labeling.units import cut_into_units
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Counts, manifest_beside
from evtcefr.storage.output import Output
from evtcefr.tables.formats.workbook_writer import check_fits_sheet
from evtcefr.tables.merging import joined
from evtcefr.tables.rows import CORPUS_ROWS
from evtcefr.tables.writing import write_table
from evtcefr.tasks.labels import parse_labels
from evtcefr.tasks.task import Task
from evtcefr.terminal import ProgressBar


def label_to_file(corpus: Corpus, model: LocalModel, out: Location, output: Output) -> LabelSummary:
    output.reserve(out, manifest_beside(out))
    info, settings = model.info, corpus.settings
    summary = corpus.summary()
    stretches = []
    rows = 0
    with ProgressBar("Checking", unit="rows", total=None) as bar:
        for batch in corpus.checked_batches(corpus.files, bar):
            if out.suffix == ".xlsx":
                check_fits_sheet(batch, rows)
            stretches.append(corpus.weigh(batch))
            rows += len(batch)
    counts = Counts()
    records = []

    def labelled() -> Iterator[pa.RecordBatch]:
        steps = cut_into_units(stretches, model.step_bytes)
        with ProgressBar("Labeling", unit="rows", total=rows) as bar:
            tables = _regrouped(corpus.batches(corpus.files), map(len, steps), corpus.schema)
            for table in model.label(tables, settings):
                counts.add(counts_of(table, settings))
                if rows <= CORPUS_ROWS:
                    records.append(_row_record(table, info.task, settings))
                bar.advance(len(table))
                yield from joined(table)

    added = fields_of(info, settings.prefix)
    schema = pa.schema([*corpus.schema, *added], corpus.schema.metadata)
    write_table(pa.RecordBatchReader.from_batches(schema, labelled()), out, output)
    if corpus.summary() != summary:
        raise UserError(f"{corpus.source.location} changed during the run. Run the command again.")

    precision, check = model.as_it_ran()
    manifest = finished_manifest(begun_manifest(info, summary, settings, model.precision), counts, check)
    manifest = replace(
        manifest,
        settings=replace(manifest.settings, precision=precision),
        sha256=output.digest(out),
        row_record=RowRecord.joined(records).encoded() if records else None,
    )
    output.write(manifest_beside(out), manifest.encoded(manifest_beside(out)))
    return LabelSummary(out, manifest, counts.rows)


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
