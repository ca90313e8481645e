"""Folders of release 0.1.0, whose manifests do not say which files' rows a part holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.inventory import Source, identity
from evtcefr.labeling.parts import contents_of
from evtcefr.labeling.workers import Workers
from evtcefr.storage.manifests import InputSummary, Manifest, Part, Span
from evtcefr.storage.stamps import Stamped


def with_ids(earlier: InputSummary, sources: Sequence[Source]) -> InputSummary:
    """A file that is gone needs only an id that no other has."""
    current = {source.file.name: source.file for source in sources}
    files = [
        replace(each, id=identity(current[each.name], each.sha256) if each.name in current else each.name)
        for each in earlier.files
    ]
    return replace(earlier, files=files)


def with_parts(earlier: Manifest, files: Mapping[str, Stamped], corpus: Corpus, workers: Workers) -> Manifest:
    """The parts' own rows name their files. If a part is missing, the folder counts as unfinished."""
    assert earlier.input
    units = {
        f"part-{number:06d}-{earlier.run}.parquet": stop - start
        for number, (start, stop) in enumerate(earlier.units or ())
    }
    present = [path for path in units if path in files]
    ids = {each.name: str(each.id) for each in earlier.input.files}
    parts = []
    for path, found in zip(
        present, contents_of(map(files.__getitem__, present), corpus, workers), strict=True
    ):
        if found is not None and found.counts.rows == units[path] and found.rows.keys() <= ids.keys():
            spans = [Span(ids[name], rows.start, rows.stop) for name, rows in found.rows.items()]
            parts.append(Part(path, spans, found.columns, found.counts, files[path].stamp))
    if len(parts) < len(units):
        return replace(earlier, parts=parts, units=None, finished=None)
    last_rows = {span.file: span.stop for part in parts for span in part.spans}
    counted = [replace(each, rows=last_rows.get(str(each.id), 0)) for each in earlier.input.files]
    return replace(earlier, parts=parts, units=None, input=replace(earlier.input, files=counted))
