"""What each file of a corpus holds. Only a file whose stamp is new is read, and that by a worker."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import pyarrow as pa

from evtcefr.labeling.corpus import digest_of
from evtcefr.labeling.workers import TASK_BYTES, Job, Workers
from evtcefr.reading import LAYOUT
from evtcefr.storage.manifests import FileSummary, InputSummary
from evtcefr.storage.stamps import Stamped, outwait_ticks, stamped
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.limits import BATCH_BYTES, MIB
from evtcefr.tables.opening import open_files
from evtcefr.tables.readers import naming_file_in_errors, open_file
from evtcefr.tables.text_column import SAMPLE_ROWS, first_rows

_PIECE_BYTES = 64 * MIB  # stored digests depend on it


@dataclass(frozen=True)
class Source:
    file: InputFile
    stored: Stamped
    sha256: str
    """Of a file of N pieces, that of the pieces' digests, and then "-N"."""
    schema: str

    @cached_property
    def id(self) -> str:
        return identity(self.file, self.sha256)


def identity(file: InputFile, sha256: str) -> str:
    """A digest of all that decides a file's rows."""
    partition = {key: None if not value.is_valid else str(value) for key, value in file.partition.items()}
    options = [getattr(file.asked, name) for name in ("unit", "sheet", *LAYOUT)]
    return digest_of(
        [file.name, sha256, file.format, file.is_questionnaire, file.problem, partition, options]
    )


def take_inventory(
    files: Sequence[InputFile], earlier: InputSummary | None, workers: Workers
) -> list[Source]:
    """Each source's file has its schema."""
    records = {record.name: record for record in earlier.files} if earlier else {}
    schemas = (earlier and earlier.schemas) or []
    listed = stamped([file.location for file in files])
    known: dict[str, tuple[str, str]] = {}
    jobs: dict[str, list[Job[tuple[str, str]]]] = {}
    for file, stored in zip(files, listed, strict=True):
        record = records.get(file.name)
        if record and record.schema is not None and _is_same(record, file, stored):
            known[file.name] = record.sha256, schemas[record.schema]
        else:
            pieces = _pieces(stored.size or 0, record)
            jobs[file.name] = [Job(partial(_look_at, file, piece), stored, len(piece)) for piece in pieces]

    outwait_ticks([each[0].file for each in jobs.values()])
    found = iter(workers.run("Reading", [job for each in jobs.values() for job in each]))
    for name, each in jobs.items():
        digests, (schema, *_) = zip(*(next(found) for _ in each), strict=True)
        known[name] = _of_pieces(digests), schema

    decoded = cache(_decoded)
    return [
        Source(replace(file, schema=decoded(known[file.name][1])), stored, *known[file.name])
        for file, stored in zip(files, listed, strict=True)
    ]


def sample_of(sources: Sequence[Source], schema: pa.Schema, workers: Workers) -> pa.Table:
    """The first rows, by which the columns are judged."""
    files = [source.file for source in sources[:SAMPLE_ROWS]]
    size = min(sum(source.stored.size or 0 for source in sources), TASK_BYTES)
    (sample,) = workers.run("Reading", [Job(partial(_sample, files, schema), sources[0].stored, size)])
    return sample


def summary_of(given: Input, digests: Mapping[str, str]) -> InputSummary:
    """Its fingerprint follows the files' names and contents, so a copy elsewhere is the same input."""
    files = [{"name": name, "sha256": digest} for name, digest in digests.items()]
    # Options that are not given leave the fingerprint as release 0.1.0 had it.
    options = {name: each for name in LAYOUT if (each := getattr(given, name)) is not None}
    fingerprint = digest_of([given.sheet, files, *([options] if options else [])])
    records = [FileSummary(name, digest) for name, digest in digests.items()]
    return InputSummary(given.address, given.sheet, fingerprint, records, options or None)


def record_of(given: Input, sources: Sequence[Source], rows: Mapping[str, int]) -> InputSummary:
    """The summary, with all that the next inventory needs. `rows` are those of each source, by its id."""
    schemas = {schema: index for index, schema in enumerate(dict.fromkeys(each.schema for each in sources))}
    files = [
        FileSummary(
            each.file.name, each.sha256, each.id, each.stored.stamp, rows.get(each.id), schemas[each.schema]
        )
        for each in sources
    ]
    summary = summary_of(given, {each.file.name: each.sha256 for each in sources})
    return replace(summary, files=files, place=place_of(given), schemas=list(schemas))


def place_of(given: Input) -> str:
    """Tells two inputs of one name apart, and names no folder of the machine."""
    return digest_of([given.location.scheme, given.location.path])


def whole_digest(file: InputFile) -> str:
    with naming_file_in_errors(file):
        return digest_of(file.problem) if file.problem else file.location.sha256()


def _is_same(record: FileSummary, file: InputFile, stored: Stamped) -> bool:
    return stored.stamp is not None and (record.stamp, record.id) == (
        stored.stamp,
        identity(file, record.sha256),
    )


def _pieces(size: int, record: FileSummary | None) -> list[range]:
    """Many workers hash a large file, unless it must be compared with a digest of the whole."""
    if size <= _PIECE_BYTES or (record and "-" not in record.sha256):
        return [range(size)]
    return [range(start, min(start + _PIECE_BYTES, size)) for start in range(0, size, _PIECE_BYTES)]


def _of_pieces(digests: Sequence[str]) -> str:
    if len(digests) == 1:
        return digests[0]
    return f"{hashlib.sha256(''.join(digests).encode()).hexdigest()}-{len(digests)}"


def _look_at(file: InputFile, piece: range) -> tuple[str, str]:
    """The digest of these bytes and, with the first of them, the file's schema."""
    schema = "" if piece.start else _encoded(open_file(file).schema)
    if file.problem:
        return whole_digest(file), schema
    digest = hashlib.sha256()
    with naming_file_in_errors(file), file.location.fs.open_input_file(file.location.path) as stream:
        for start in piece[::BATCH_BYTES]:
            digest.update(stream.read_at(min(BATCH_BYTES, piece.stop - start), start))
    return digest.hexdigest(), schema


def _sample(files: Sequence[InputFile], schema: pa.Schema) -> pa.Table:
    """Through a stream, since a slice would be sent with all of the batch that it was cut from."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(first_rows(open_files(files, schema), schema))
    return pa.ipc.open_stream(sink.getvalue()).read_all()


def _encoded(schema: pa.Schema) -> str:
    """Without what differs between files of the same columns: pandas notes how many rows it wrote."""
    note = {}
    try:
        described = schema.pandas_metadata
        stored = [each for each in described["index_columns"] if isinstance(each, str)]
        note[b"pandas"] = json.dumps(described | {"index_columns": stored})
    except (TypeError, ValueError, KeyError):  # no pandas wrote the file
        pass
    return base64.b64encode(schema.with_metadata(note).serialize()).decode()


def _decoded(schema: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(schema)))
