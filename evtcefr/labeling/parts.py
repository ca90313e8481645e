"""What workers do with finished parts: count their rows, and copy their labels into new parts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.corpus import Corpus, digest_of_columns
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.plan import Copy
from evtcefr.labeling.shards import Shard, ShardReader, shards_for
from evtcefr.labeling.summary import counts_of
from evtcefr.labeling.workers import Job, Workers
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FOLDER_MANIFEST, Counts, Part
from evtcefr.storage.stamps import Stamped
from evtcefr.tables.merging import spelling_in
from evtcefr.tables.readers import naming_file_in_errors


class Contents(NamedTuple):
    counts: Counts
    columns: str
    rows: dict[str, range]
    """From the first to the last that it has of each file, by the file's name."""


def contents_of(files: Iterable[Stamped], corpus: Corpus, workers: Workers) -> list[Contents | None]:
    """None for a part with a damaged page, as after a power cut."""
    jobs = [Job(partial(_contents, file.location, corpus), file, file.size) for file in files]
    return workers.run("Counting", jobs)


def sound_parts(
    parts: Sequence[Part], files: Mapping[str, Stamped], corpus: Corpus, workers: Workers
) -> list[Part]:
    """Those that are among `files` and whole, with their counts. One that has kept its stamp is not read."""
    present = {part.path: part for part in parts if part.path in files}
    unknown = [part for path, part in present.items() if not part.stamp or part.stamp != files[path].stamp]
    found = contents_of([files[part.path] for part in unknown], corpus, workers)
    for part, contents in zip(unknown, found, strict=True):
        if contents is not None and _is_whole(part, contents.counts, corpus):
            present[part.path] = replace(part, counts=contents.counts, stamp=files[part.path].stamp)
        else:
            del present[part.path]
    return list(present.values())


def _is_whole(part: Part, counts: Counts, corpus: Corpus) -> bool:
    if part.counts is not None:
        return counts.rows == part.counts.rows
    return counts.rows <= part.rows if corpus.conditions else counts.rows == part.rows


def _contents(file: Location, corpus: Corpus) -> Contents | None:
    """Every column is read. The bytes are in memory, so an error is their damage, and not the disk's."""
    content = pa.BufferReader(file.read_bytes())
    name, number = (field.name for field in corpus.trace)
    counts = Counts()
    rows: dict[str, range] = {}
    try:
        parquet = pq.ParquetFile(content, page_checksum_verification=True)
        for batch in parquet.iter_batches(use_threads=False):
            table = pa.Table.from_batches([batch])
            counts.add(counts_of(table, corpus.settings))
            names = pc.run_end_encode(batch[name])
            ends = names.run_ends.to_pylist()
            for each, start, end in zip(names.values.to_pylist(), [0, *ends], ends, strict=False):
                first = rows[each].start if each in rows else batch[number][start].as_py() - 1
                rows[each] = range(first, batch[number][end - 1].as_py())
    except (pa.ArrowException, OSError, KeyError, ValueError):
        return None
    return Contents(counts, digest_of_columns(parquet.schema_arrow), rows)


def copy_labels(
    copies: Sequence[Copy],
    shards: Mapping[str, Shard],
    corpus: Corpus,
    folder: OutputFolder,
    workers: Workers,
) -> None:
    """The rows themselves come from the input again, so each part is as a first run would write it."""
    if not copies:
        return
    files = folder.files()
    jobs = []
    for copy in copies:
        old = files[copy.labelled_in.path if copy.labelled_in else FOLDER_MANIFEST]
        jobs.append(
            Job(partial(_copy, copy, shards_for(copy.part.spans, shards), corpus, folder), old, old.size)
        )
    workers.run("Copying labels", jobs)


def _copy(copy: Copy, shards: Mapping[str, Shard], corpus: Corpus, folder: OutputFolder) -> None:
    table = ShardReader(corpus, shards).read(copy.part.spans)
    labels = corpus.labelled_schema.empty_table()
    if copy.labelled_in is not None:
        labels = _labels_of(table, folder.location / copy.labelled_in.path, corpus)
    for field in corpus.added:
        table = table.append_column(field, labels[field.name])
    folder.write_part(copy.part.path, table)


def _labels_of(table: pa.Table, old: Location, corpus: Corpus) -> pa.Table:
    """What the part `old` says of these rows. Their texts must be the ones that it has."""
    text = corpus.settings.text_column
    with naming_file_in_errors(old):
        parquet = pq.ParquetFile(pa.BufferReader(old.read_bytes()), page_checksum_verification=True)
        stored = parquet.schema_arrow.names
        old_text = spelling_in(stored, text, corpus.merged)
        names = [field.name for field in (*corpus.trace, *corpus.added)]
        if old_text is None or not set(names) <= set(stored):
            raise read_otherwise(old.name)
        found = parquet.read([old_text, *names], use_threads=False)
    found = found.set_column(0, old_text, found[old_text].cast(pa.large_string()))
    places = pc.index_in(_keys(table, corpus), _keys(found, corpus).combine_chunks())
    found = found.take(places)
    if places.null_count or not found[old_text].equals(table[text].cast(pa.large_string())):
        raise read_otherwise(old.name)
    return found


def _keys(table: pa.Table, corpus: Corpus) -> pa.ChunkedArray:
    name, number = (table[field.name].cast(pa.string()) for field in corpus.trace)
    return pc.binary_join_element_wise(number, name, " ")


def read_otherwise(name: str) -> UserError:
    return UserError(
        f"The rows of {name} are not read now as they were when they were labelled, perhaps by another "
        f"version of evtcefr. Choose another {option('out')}, to label them all again."
    )
