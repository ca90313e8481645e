"""One upload's work, in a process of its own: ``python -m evtcefr.serving.workbench.job FOLDER``.

It uses the readers and the reports of the commands, and leaves a file "result" or "refusal" in the folder.
"""

import json
import logging
import os
import re
import sys
from dataclasses import asdict
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import pyarrow as pa

import evtcefr
from evtcefr.errors import UserError
from evtcefr.inference.columns import LabelSettings, added_fields, free_prefix, texts_of
from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.labeling.corpus import Corpus, check_corpus
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.serving.workbench.options import MAX_ROWS, TITLES, Reading
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import Manifest, Settings, manifest_beside, now
from evtcefr.tables.cells import as_text, values_of
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.row_numbers import shown_rows
from evtcefr.tables.rows import Rows
from evtcefr.tables.writing import write_table
from evtcefr.terminal import shortened

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _MOST_TEXT_BYTES, _PARAGRAPHS_OF = 5, 40, 64 << 20, 10
_OPTIONS_OF = {
    "coverage": ("group_column", "scale_column"),
    "rate": ("name_column",),
    "progress": (
        "learner_column",
        "date_column",
        "date_order",
        "wave_column",
        "wave_order",
        "by",
        "name_pattern",
    ),
    "align": ("name_column", "target"),
}


def work(folder: Path, notes: BufferingHandler) -> bytes:
    job = json.loads((folder / "job.json").read_bytes())
    info, files = (
        describe_model(job["model"]),
        [each for each in (folder / "upload").rglob("*") if each.is_file()],
    )
    source = files[0] if len(files) == 1 else Path(os.path.commonpath(files))
    reading = {name: job["options"][name] for name in Reading.model_fields}
    given = Input(locate(source), unit=info.task.unit, **reading)
    if job["kind"] == "read":
        found = _read(given, info)
        said = dict.fromkeys(_plain(each.getMessage(), folder) for each in notes.buffer)
        found |= {"notes": list(said), "problem": found.get("problem") and _plain(found["problem"], folder)}
        return json.dumps(found).encode()

    corpus, table = _whole(given, info)
    table = _with_results(table, info, corpus.settings, folder / "results.json")
    file = locate(
        folder / "out" / f"{source.stem[:50]}-labelled.{'xlsx' if job['kind'] == 'xlsx' else 'csv'}"
    )
    write_table(table, file)
    if job["kind"] in ("csv", "xlsx"):
        return file.read_bytes()
    manifest = Manifest(
        finished=now(),
        model=info.summary(),
        model_source=job["model"],
        settings=Settings(**asdict(corpus.settings)),
    )
    manifest_beside(file).write_bytes(manifest.encoded())
    command = "rate" if job["kind"] == "students" else job["kind"]
    options = {name: each for name in _OPTIONS_OF[command] if (each := job["options"][name])}
    options = {"target": "B1", "paragraphs_of": _PARAGRAPHS_OF} | options if command == "align" else options
    findings = getattr(evtcefr, command)(
        file, out=folder / "report", prefix=corpus.settings.prefix, **options
    )
    return (
        (folder / "report" / "students.html").read_bytes()
        if job["kind"] == "students"
        else findings.report.read_bytes()
    )


def _whole(given: Input, info: ModelInfo) -> tuple[Corpus, pa.Table]:
    files, rows = list_files(given), Rows.at(given)
    settings = LabelSettings(prefix=free_prefix(info.task, rows.schema.names))
    corpus = check_corpus(given, files, info, settings, traced=len(files) > 1 and files[0].format != "essay")
    batches, count, size = [], 0, 0
    for batch in corpus.batches(files):
        batches.append(batch)
        count, size = count + len(batch), size + batch.nbytes
        if count > MAX_ROWS or size > _MOST_TEXT_BYTES:
            raise UserError(
                f"This page takes at most {MAX_ROWS:,} rows and {_MOST_TEXT_BYTES >> 20} MB of text. Split "
                "the file, or use `evtcefr label`."
            )
    if not count:
        raise UserError(f"{given.name} has no rows.")
    return corpus, pa.Table.from_batches(batches, corpus.schema)


def _read(given: Input, info: ModelInfo) -> dict[str, Any]:
    """If only the column of texts is unclear, the preview still comes, so that a person can choose."""
    sample = Rows.at(given).sample
    found = {"columns": sample.column_names, "preview": _preview(sample)}
    try:
        corpus, table = _whole(given, info)
    except UserError as error:
        return found | {"problem": str(error)}
    text, stem = corpus.settings.text_column, corpus.settings.stem_column
    texts = texts_of(table, text, stem, info.task.wording) if stem else texts_of(table, text)
    names = table["file"].cast(pa.string()).to_pylist() if "file" in table.column_names else None
    return found | {
        "text_column": text,
        "texts": [(each or "")[: MAX_CHARACTERS + 1] for each in texts],
        "rows": shown_rows(given, len(table)).tolist(),
        "files": names,
    }


def _preview(sample: pa.Table) -> list[tuple[str, ...]]:
    columns = (
        values_of(each.combine_chunks()) for each in sample.slice(0, _PREVIEW_ROWS).columns[:_PREVIEW_COLUMNS]
    )
    return list(
        zip(
            *([shortened("" if cell is None else as_text(cell), 120) for cell in each] for each in columns),
            strict=True,
        )
    )


def _with_results(table: pa.Table, info: ModelInfo, settings: LabelSettings, file: Path) -> pa.Table:
    """The columns that `label` adds, from the model's own replies."""
    task, is_calibrated = info.task, info.calibration is not None
    try:
        reply = json.loads(file.read_bytes())
        if reply["model"]["fingerprint"] != info.fingerprint:
            raise UserError(
                "The server's model has changed since these results were made. Label the texts again."
            )
        rows = [
            [
                each["label"],
                each["confidence"],
                *(each["probabilities"].get(output) for output in task.outputs),
                *[each.get("score")] * task.ordinal,
                ";".join(each["flags"]),
                *[each.get("range") or ";".join(each.get("set") or ()) or None] * is_calibrated,
            ]
            for each in reply["results"]
        ]
        for field, cells in zip(
            added_fields(task, settings.prefix, calibrated=is_calibrated),
            zip(*rows, strict=True),
            strict=True,
        ):
            table = table.append_column(field, pa.array(cells, field.type))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise UserError(
            "The field results must be a file with the model's reply: one result for each row."
        ) from None
    return table


def _plain(message: str, folder: Path) -> str:
    """In the page's words: without the server's folders, and with its fields in place of flags."""
    message = re.sub(rf"{re.escape(str(folder))}/(?:upload/|out/)?", "", message)
    return re.sub(
        r"--([a-z-]+)",
        lambda flag: f"“{title}”" if (title := TITLES.get(flag[1].replace("-", "_"))) else flag[0],
        message,
    )


def main(folder: Path) -> None:
    logging.getLogger("evtcefr").addHandler(notes := BufferingHandler(sys.maxsize))
    logging.getLogger("evtcefr").setLevel(logging.WARNING)
    try:
        (folder / "result").write_bytes(work(folder, notes))
    except UserError as error:
        (folder / "refusal").write_text(_plain(str(error), folder), encoding="utf-8", errors="replace")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
