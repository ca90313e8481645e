"""Label a corpus into one file, in input order, in this process."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.inference.columns import added_fields
from evtcefr.inference.int8_check import Int8Check
from evtcefr.inference.stream import label_tables
from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.summary import LabelSummary, begun_manifest, counts_of, finished_manifest
from evtcefr.labeling.units import cut_into_units
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Counts, manifest_beside
from evtcefr.storage.output import Output
from evtcefr.tables.formats.workbook_writer import check_fits_sheet
from evtcefr.tables.merging import joined
from evtcefr.tables.writing import write_table
from evtcefr.terminal import ProgressBar

# Enough for the Predictor to sort into even batches, and little enough for the bar to move.
_STEP_WEIGHT = {"cpu": 128 << 10, "cuda": 2 << 20}


def label_to_file(
    corpus: Corpus, info: ModelInfo, out: Location, precision: str, output: Output
) -> LabelSummary:
    output.reserve(out, manifest_beside(out))
    summary = corpus.summary()
    stretches, rows = [], 0
    with ProgressBar("Checking", unit="rows", total=None) as bar:
        for batch in corpus.checked_batches(corpus.files, bar):
            if out.suffix == ".xlsx":
                check_fits_sheet(batch, rows)
            stretches.append(corpus.weigh(batch))
            rows += len(batch)
    manifest, counts = begun_manifest(info, summary, corpus.settings, precision), Counts()
    check = Int8Check()

    def labelled() -> Iterator[pa.RecordBatch]:
        nonlocal manifest
        from evtcefr.inference.predictor import Predictor

        predictor = Predictor(info, precision=precision)
        steps = cut_into_units(stretches, _STEP_WEIGHT[predictor.device.type])
        with ProgressBar("Labeling", unit="rows", total=rows) as bar:
            tables = _regrouped(corpus.batches(corpus.files), map(len, steps), corpus.schema)
            for table in label_tables(predictor, tables, corpus.settings):
                counts.add(counts_of(table, corpus.settings))
                bar.advance(len(table))
                yield from joined(table)
        manifest = replace(manifest, settings=replace(manifest.settings, precision=predictor.precision))
        check.add(predictor.int8_check.checked, predictor.int8_check.changed)

    added = added_fields(info.task, corpus.settings.prefix, calibrated=info.calibration is not None)
    schema = pa.schema([*corpus.schema, *added], corpus.schema.metadata)
    write_table(pa.RecordBatchReader.from_batches(schema, labelled()), out, output)
    if corpus.summary() != summary:
        raise UserError(f"{corpus.source.location} changed during the run. Run the command again.")
    manifest = replace(finished_manifest(manifest, counts, check), sha256=output.digest(out))
    output.write(manifest_beside(out), manifest.encoded())
    return LabelSummary(out, manifest, counts.rows)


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
