"""One upload's work, in a process of its own: ``python -m evtcefr.serving.workbench.job FOLDER``.

It calls the commands on the user's own files, and leaves a file "result" or "refusal" in the folder.
"""

import inspect
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import evtcefr
from evtcefr.analysis.rate.page import STUDENT_PAGES
from evtcefr.errors import UserError
from evtcefr.front_end import FrontEnd, speaking_to
from evtcefr.inference.columns import LabelSettings, free_prefix
from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.labeling.command import label_texts
from evtcefr.model_store.model_info import describe_model
from evtcefr.notes import taking_notes
from evtcefr.reading import OPTIONS_OF, Reading
from evtcefr.serving.workbench.options import MAX_ROWS, TITLES
from evtcefr.serving.workbench.posted import PostedModel
from evtcefr.storage.locations import locate
from evtcefr.tables.cells import as_text, values_of
from evtcefr.terminal import shortened
from evtcefr.texts.texts import Texts

_PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 40
_MOST_TEXT_BYTES = 64 << 20
_DEFAULTS = {"target": "B1", "paragraphs_of": 10}


def work(folder: Path) -> bytes:
    job = json.loads((folder / "job.json").read_bytes())
    kind = job["kind"]
    info = describe_model(job["model"])
    files = [each for each in (folder / "upload").rglob("*") if each.is_file()]
    source = files[0] if len(files) == 1 else Path(os.path.commonpath(files))
    options = {
        name: value for name, value in job["options"].items() if value is not None and value is not False
    }
    reading = {name: value for name, value in options.items() if name in OPTIONS_OF["label"]}
    texts = Texts(source, Reading(**reading), info.task)
    if kind == "read":
        return json.dumps(_read(texts, folder)).encode()

    _check_size(texts)
    model = PostedModel(info, texts.as_read(), folder / "results.json")
    if kind in ("csv", "xlsx"):
        file = locate(folder / "out" / f"labelled.{kind}")
        settings = LabelSettings(prefix=free_prefix(info.task, texts.names))
        label_texts(texts, model, file, settings, None, overwrite=False, verbose=False)
        return file.read_bytes()

    command = getattr(evtcefr, "rate" if kind == "students" else kind)
    own = inspect.signature(command).parameters
    asked = {name: value for name, value in (_DEFAULTS | options).items() if name in own}
    if kind != "align":  # how hard a text is to read is another model's question, which the command knows
        asked["model"] = model
    report = command(source, out=folder / "out", **asked, **reading).report
    return (report.parent / STUDENT_PAGES if kind == "students" else report).read_bytes()


def _check_size(texts: Texts) -> None:
    size = 0
    for rows, batch in texts.rows.batches():
        size += batch.nbytes
        if rows.stop > MAX_ROWS or size > _MOST_TEXT_BYTES:
            raise UserError(
                f"This page takes at most {MAX_ROWS:,} rows and {_MOST_TEXT_BYTES >> 20} MB of text. Split "
                "the file, or use `evtcefr label`."
            )
    if not texts.rows.count:
        raise UserError(f"{texts.name} has no rows.")


def _read(texts: Texts, folder: Path) -> dict[str, Any]:
    """If only the column of texts is unclear, the preview still comes, so that a person can choose."""
    with taking_notes() as notes:
        found: dict[str, Any] = {
            "columns": texts.names,
            "preview": _preview(texts.rows.sample),
            "problem": None,
        }
        try:
            found |= _to_label(texts)
        except UserError as error:
            found["problem"] = _without_folder(str(error), folder)
    return found | {"notes": [_without_folder(each, folder) for each in notes.warnings]}


def _to_label(texts: Texts) -> dict[str, Any]:
    columns = texts.columns
    _check_size(texts)
    wordings = texts.at(np.arange(texts.rows.count))
    files = texts.cells("file").cast(pa.string()) if "file" in texts.names else texts.places.files
    return {
        "text_column": columns.text,
        "texts": [(each or "")[: MAX_CHARACTERS + 1] for each in wordings],
        "rows": texts.places.rows.tolist(),
        "files": None if files is None else files.to_pylist(),
    }


def _preview(sample: pa.Table) -> list[tuple[str, ...]]:
    def shown(column: pa.ChunkedArray) -> list[str]:
        cells = values_of(column.combine_chunks())
        return [shortened("" if cell is None else as_text(cell), 120) for cell in cells]

    return list(zip(*map(shown, sample.slice(0, _PREVIEW_ROWS).columns[:_PREVIEW_COLUMNS]), strict=True))


def _without_folder(message: str, folder: Path) -> str:
    """A library's message may name a file by its place on the server."""
    return re.sub(rf"{re.escape(str(folder))}/(?:upload/|out/)?", "", message)


def main(folder: Path) -> None:
    try:
        with speaking_to(FrontEnd(titles=TITLES)):
            (folder / "result").write_bytes(work(folder))
    except UserError as error:
        (folder / "refusal").write_text(
            _without_folder(str(error), folder), encoding="utf-8", errors="replace"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
