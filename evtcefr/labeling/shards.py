"""Files that workers have checked, and turned into Parquet, so that any range of their rows can be read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from evtcefr.errors import UserError
from evtcefr.labeling.corpus import Corpus, Stretch, digest_of, digest_of_columns, is_parquet, ranges_to_read
from evtcefr.labeling.inventory import Source
from evtcefr.labeling.workers import TASK_BYTES, Job, Workers
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Span
from evtcefr.storage.stamps import Stamped
from evtcefr.tables.formats.parquet import read_parquet, write_parquet
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.limits import BATCH_ROWS, MIB
from evtcefr.tables.readers import naming_file_in_errors

_FILES_A_COPY, _BYTES_A_COPY = 100, 8 * MIB
_ROWS_PASSED_PER_WEIGHT = 16


@dataclass
class Shard:
    """Where one file's rows are, and the work that they take."""

    stored: Stamped
    original: InputFile | None
    """None for a staged copy, whose rows are already in the corpus's schema."""
    rows_before: int = 0
    """In a copy of several files."""
    largest_row_group: int = BATCH_ROWS
    to_read: list[range] = field(default_factory=list)
    """The rows that may meet the conditions."""
    matching: int = 0
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return sum(stretch.rows for stretch in self.stretches)

    def add(self, batch: pa.RecordBatch, file: InputFile, corpus: Corpus) -> None:
        matching = corpus.weigh(corpus.matching(batch), file)
        passed = (len(batch) - matching.rows) // _ROWS_PASSED_PER_WEIGHT
        self.matching += matching.rows
        self.stretches.append(Stretch(len(batch), matching.weight + passed))

    def extend(self, later: "Shard") -> None:
        self.to_read += later.to_read
        self.matching += later.matching
        self.stretches += later.stretches


def make_shards(
    corpus: Corpus, sources: Sequence[Source], staging: Location, workers: Workers
) -> dict[str, Shard]:
    """Read these files through, so that a damaged page is found now. Their shards come by their ids.

    Parquet stays where it is. Other formats are copied to `staging`, as are local files if that is remote,
    since the workers may then share no disk with the driver.
    """
    jobs: list[Job[dict[str, Shard]]] = []
    to_copy = []
    is_unpacked = bool(sources) and sources[0].file.asked.is_archive
    for source in sources:
        is_shared = not is_unpacked and (staging.is_local or not source.file.location.is_local)
        if is_parquet(source.file) and is_shared:
            size = source.stored.size or 0
            shares = 1 + size // TASK_BYTES
            for share in range(shares):
                jobs.append(
                    Job(partial(_check, corpus, source, share, shares), source.stored, size // shares)
                )
        else:
            to_copy.append(source)
    for group, size in _grouped(to_copy):
        jobs.append(Job(partial(_copy, corpus, group, staging), group[0].stored, size))

    shards: dict[str, Shard] = {}
    for found in workers.run("Checking", jobs):
        for file, shard in found.items():
            if file in shards:
                shards[file].extend(shard)
            else:
                shards[file] = shard
    return shards


def _grouped(sources: Iterable[Source]) -> Iterator[tuple[list[Source], int]]:
    group: list[Source] = []
    size = 0
    for source in sources:
        group.append(source)
        size += source.stored.size or 0
        if len(group) == _FILES_A_COPY or size >= _BYTES_A_COPY:
            yield group, size
            group = []
            size = 0
    if group:
        yield group, size


def _check(corpus: Corpus, source: Source, share: int, shares: int) -> dict[str, Shard]:
    """One of several equal `shares` of a Parquet file's row groups."""
    every = corpus.row_groups(source.file)
    groups = every[len(every) * share // shares : len(every) * (share + 1) // shares]
    largest = max((len(group.rows) for group in every), default=0)
    shard = Shard(source.stored, source.file, largest_row_group=largest, to_read=ranges_to_read(groups))
    if groups:
        row = groups[0].rows.start
        end = groups[-1].rows.stop
        for rows in [*shard.to_read, range(end, end)]:
            if rows.start > row:
                shard.stretches.append(Stretch(rows.start - row, 1))
            for batch in corpus.read(source.file, rows) if rows else ():
                shard.add(batch, source.file, corpus)
            row = rows.stop
    check_unchanged(source.stored)
    return {source.id: shard}


def _copy(corpus: Corpus, sources: Sequence[Source], staging: Location) -> dict[str, Shard]:
    # Not named .parquet, which a reader of the output folder would pick up.
    copy = staging / f"{digest_of([digest_of_columns(corpus.schema), [each.id for each in sources]])}.staged"
    if not copy.exists():
        batches = (batch for source in sources for batch in corpus.read(source.file) if len(batch))
        with copy.replacing() as sink:
            write_parquet(pa.RecordBatchReader.from_batches(corpus.schema, batches), sink)
            for source in sources:
                check_unchanged(source.stored)

    stored = Stamped.of(copy)
    files = {source.file.name: source.file for source in sources}
    shards = {name: Shard(stored, None) for name in files}
    with naming_file_in_errors(copy):
        for batch in read_parquet(copy):  # each is of one row group, and so of one file
            name = batch[corpus.trace[0].name][0].as_py()
            shards[name].add(batch, files[name], corpus)
    rows = 0
    for shard in shards.values():
        shard.rows_before = rows
        shard.to_read = [range(shard.rows)]
        rows += shard.rows
    return {source.id: shards[source.file.name] for source in sources}


def check_unchanged(file: Stamped) -> None:
    if file.is_unchanged():
        return
    if not file.location.exists():
        raise UserError(
            f"A worker cannot find {file.location}. If it was removed during the run, run the command again. "
            "Else give an s3:// address, or a path that every node shares."
        )
    raise UserError(f"{file.location} changed during the run. Run the same command again.")


def shards_for(spans: Iterable[Span], shards: Mapping[str, Shard]) -> dict[str, Shard]:
    """No more than it takes to read `spans`, since it is sent to workers."""
    return {file: replace(shards[file], stretches=[]) for file in dict.fromkeys(span.file for span in spans)}


class ShardReader:
    """Reads row ranges. Parquet cannot begin in the middle of a row group, which may hold millions of rows,
    so the reader keeps its place and goes on from there when the next range lies a little ahead.
    """

    def __init__(self, corpus: Corpus, shards: Mapping[str, Shard]) -> None:
        self._corpus = corpus
        self._shards = shards
        self._open: Stamped | None = None
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._batch = pa.record_batch([])
        self._row = 0  # where `_batch` begins in the open file

    def read(self, spans: Sequence[Span]) -> pa.Table:
        """Their rows that meet the conditions. None come from a file that has changed since it was hashed."""
        try:
            pieces = [self._corpus.matching(piece) for span in spans for piece in self._pieces(span)]
        except BaseException:
            self._open = None
            raise
        finally:
            for file in dict.fromkeys(self._shards[span.file].stored for span in spans):
                check_unchanged(file)
        return pa.Table.from_batches(pieces, self._corpus.schema)

    def _pieces(self, span: Span) -> Iterator[pa.RecordBatch]:
        shard = self._shards[span.file]
        for rows in shard.to_read:
            row = max(rows.start, span.start)
            stop = min(rows.stop, span.stop)
            while row < stop:
                piece = self._piece(shard, shard.rows_before + row, stop - row)
                yield piece
                row += len(piece)

    def _piece(self, shard: Shard, start: int, most: int) -> pa.RecordBatch:
        with naming_file_in_errors(shard.stored.location):
            within_reach = 0 <= start - self._row <= shard.largest_row_group + len(self._batch)
            if shard.stored != self._open or not within_reach:
                self._batches = self._from(shard, start)
                self._open = shard.stored
                self._batch = pa.record_batch([])
                self._row = start
            while start >= self._row + len(self._batch):
                self._row += len(self._batch)
                self._batch = next(self._batches)
        return self._batch.slice(start - self._row, most)

    def _from(self, shard: Shard, start: int) -> Iterator[pa.RecordBatch]:
        if shard.original is not None:
            return self._corpus.read(shard.original, range(start, shard.to_read[-1].stop))
        schema = self._corpus.schema
        return (batch.cast(schema) for batch in read_parquet(shard.stored.location, start=start))
