"""A corpus as Parquet files, any row range of which an actor can read by itself."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.corpus import Corpus, Stretch, digest_of
from evtcefr.storage.locations import Location
from evtcefr.tables.formats.parquet import read_parquet, write_parquet
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.opening import for_each
from evtcefr.tables.readers import naming_file_in_errors
from evtcefr.terminal import ProgressBar

_FILES_A_COPY = 500


@dataclass(frozen=True)
class Shard:
    location: Location
    original: InputFile | None
    """None for a staged copy, whose rows are already in the corpus's schema."""
    size: int
    rows: int
    largest_row_group: int
    modified: int | None

    def check_unchanged(self) -> None:
        info = self.location.info()
        if info.size is None:
            raise UserError(
                f"A worker cannot find {self.location}. "
                "Give an s3:// address, or a path that every node shares."
            )
        if info.size != self.size or (self.original and info.mtime_ns != self.modified):
            raise UserError(
                f"{self.location} changed during the run. Put it back, or begin again with "
                f"{option('overwrite', True)}."
            )


def make_shards(corpus: Corpus, staging: Location, fingerprint: str) -> tuple[list[Shard], list[Stretch]]:
    """Read all of `corpus` once, so that a damaged page is found now. Parquet stays where it is.

    Other formats are copied to `staging`, as are local files if that is remote, since the workers may then
    share no disk with the driver.
    """
    is_unpacked = corpus.source.is_archive

    def stays(file: InputFile) -> bool:
        is_shared = not is_unpacked and (staging.is_local or not file.location.is_local)
        return file.format == "parquet" and is_shared

    groups: list[list[InputFile]] = []
    for file in corpus.files:
        if not groups or stays(file) or stays(groups[-1][0]) or len(groups[-1]) == _FILES_A_COPY:
            groups.append([])
        groups[-1].append(file)

    def make(files: list[InputFile]) -> tuple[Shard, list[Stretch]]:
        batches = corpus.checked_batches(files, bar)
        if stays(files[0]):
            return _shard(files[0].location, files[0]), list(map(corpus.weigh, batches))
        # Not named .parquet, which a reader of the output folder would pick up.
        copy = staging / f"{digest_of([fingerprint, corpus.schema.names, [f.name for f in files]])}.staged"
        if not copy.exists():
            with copy.replacing() as sink:
                write_parquet(pa.RecordBatchReader.from_batches(corpus.schema, batches), sink)
        with naming_file_in_errors(copy):
            return _shard(copy, None), list(map(corpus.weigh, read_parquet(copy)))

    with ProgressBar("Checking", unit="rows", total=None) as bar:
        made = for_each(make, groups)
    return [shard for shard, _ in made], [stretch for _, stretches in made for stretch in stretches]


def _shard(location: Location, original: InputFile | None) -> Shard:
    with naming_file_in_errors(location), location.fs.open_input_file(location.path) as stream:
        footer = pq.read_metadata(stream)
        groups = (footer.row_group(index).num_rows for index in range(footer.num_row_groups))
        return Shard(
            location,
            original,
            stream.size(),
            footer.num_rows,
            max(groups, default=0),
            location.info().mtime_ns,
        )


class ShardReader:
    """Reads row ranges. Parquet cannot begin in the middle of a row group, which may hold millions of rows,
    so the reader keeps its place and goes on from there when the next range lies a little ahead.
    """

    def __init__(self, corpus: Corpus, shards: Sequence[Shard]) -> None:
        self._corpus, self._shards = corpus, shards
        self._starts = [0, *accumulate(shard.rows for shard in shards)]
        self._open: Shard | None = None
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._batch = pa.record_batch([])
        self._row = 0  # where `_batch` begins in the open shard

    def read(self, rows: range) -> pa.Table:
        pieces, row = [], rows.start
        while row < rows.stop:
            index = bisect_right(self._starts, row) - 1
            pieces.append(self._piece(self._shards[index], row - self._starts[index], rows.stop - row))
            row += len(pieces[-1])
        return pa.Table.from_batches(pieces, self._corpus.schema)

    def _piece(self, shard: Shard, start: int, most: int) -> pa.RecordBatch:
        with naming_file_in_errors(shard.location):
            within_reach = 0 <= start - self._row <= shard.largest_row_group + len(self._batch)
            if shard is not self._open or not within_reach:
                shard.check_unchanged()
                self._batches = iter(read_parquet(shard.location, start=start))
                self._open, self._batch, self._row = shard, pa.record_batch([]), start
            while start >= self._row + len(self._batch):
                self._row, self._batch = self._row + len(self._batch), next(self._batches)
        piece = self._batch.slice(start - self._row, most)
        if shard.original is None:
            return piece.cast(self._corpus.schema)
        return self._corpus.traced(piece, shard.original, start)
