"""Any list of texts, saved in each layout that evtcefr reads. The property tests use these too."""

import csv
import gzip
import html
import json
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

Texts = Sequence[str]
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"


def save_rows(
    file: Path, rows: Iterable[Iterable[object]], separator: str = ",", encoding: str = "utf-8"
) -> Path:
    if file.suffix == ".xlsx":
        with xlsxwriter.Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, list(row))
    else:
        with (gzip.open if file.suffix == ".gz" else open)(
            file, "wt", encoding=encoding, newline=""
        ) as stream:
            csv.writer(stream, delimiter=separator).writerows(rows)
    return file


def save_word(file: Path, body: str, styles: str = "") -> Path:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{_WORD}"><w:body>{body}</w:body></w:document>'
        )
        archive.writestr("word/styles.xml", f'<w:styles xmlns:w="{_WORD}">{styles}</w:styles>')
    return file


def save_open_document(file: Path, body: str) -> Path:
    spaces = " ".join(f'xmlns:{name[0]}="{_OPEN_DOCUMENT}:{name}:1.0"' for name in ("office", "text"))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        content = (
            f"<o:document-content {spaces}><o:body><o:text>{body}</o:text></o:body></o:document-content>"
        )
        archive.writestr("content.xml", content)
    return file


def _table(name: str, texts: Texts, folder: Path, above: Sequence[Sequence[str]] = (), **how: str) -> Path:
    rows = ([f"e{number}", text, "B1"] for number, text in enumerate(texts))
    return save_rows(folder / name, [*above, ["id", "text", "level"], *rows], **how)


def _text(file: Path, content: str) -> Path:
    file.write_bytes(content.encode())
    return file


def _r_table(texts: Texts, folder: Path) -> Path:
    quoted = (text.replace('"', '\\"') for text in texts)
    rows = "".join(f'"{number}" "{text}" 3\n' for number, text in enumerate(quoted, 1))
    return _text(folder / "r.txt", f'"text" "level"\n{rows}')


def _qualtrics(texts: Texts, folder: Path) -> Path:
    ids = [json.dumps({"ImportId": each}) for each in ("_recordId", "QID1_TEXT")]
    rows = ([f"R_{number}", text] for number, text in enumerate(texts))
    return save_rows(folder / "export.csv", [["ResponseId", "text"], ["Response ID", "Write."], ids, *rows])


def _parquet(texts: Texts, folder: Path) -> Path:
    pq.write_table(pa.table({"text": texts}), folder / "t.parquet")
    return folder / "t.parquet"


def _efcamdat(texts: Texts, folder: Path) -> Path:
    writings = "".join(
        f'<writing id="1" level="4"><text>{html.escape(text)}</text></writing>' for text in texts
    )
    return _text(folder / "e.xml", f"<writings>{writings}</writings>")


def _survey(texts: Texts, folder: Path) -> Path:
    questions = [
        {"QuestionID": f"QID{number}", "QuestionType": "MC", "QuestionText": f"<p>{html.escape(text)}</p>"}
        for number, text in enumerate(texts)
    ]
    elements = [{"Element": "SQ", "Payload": each} for each in questions]
    return _text(folder / "s.qsf", json.dumps({"SurveyElements": elements}))


def _essays(suffix: str, texts: Texts, folder: Path) -> Path:
    (essays := folder / f"essays_{suffix}").mkdir()
    for number, text in enumerate(texts):
        file = essays / f"{number:07d}.{suffix}"
        paragraphs = (f"<w:p><w:r><w:t>{html.escape(line)}</w:t></w:r></w:p>" for line in text.split("\n"))
        save_word(file, "".join(paragraphs)) if suffix == "docx" else _text(file, text)
    return essays


def _arrow(texts: Texts, folder: Path) -> Path:
    table = pa.table({"text": texts})
    with pa.ipc.new_stream(folder / "t.arrow", table.schema) as writer:
        writer.write_table(table)
    return folder / "t.arrow"


def _download(texts: Texts, folder: Path) -> Path:
    with zipfile.ZipFile(folder / "class.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"Ann_{number:07d}_assignsubmission_file/essay.txt", text)
    return folder / "class.zip"


def _open_documents(texts: Texts, folder: Path) -> Path:
    (essays := folder / "essays_odt").mkdir()
    for number, text in enumerate(texts):
        body = html.escape(text).replace(" ", "<t:s/>").replace("\t", "<t:tab/>").replace("\n", "</t:p><t:p>")
        save_open_document(essays / f"{number:07d}.odt", f"<t:p>{body}</t:p>")
    return essays


LAYOUTS: dict[str, Callable[[Texts, Path], Path]] = {
    "csv": partial(_table, "t.csv"),
    "csv with a title and semicolons": partial(_table, "u.csv", above=[["Study 2"], []], separator=";"),
    "csv.gz": partial(_table, "t.csv.gz"),
    "tsv": partial(_table, "t.tsv", separator="\t"),
    "Excel's Unicode text": partial(_table, "t.txt", separator="\t", encoding="utf-16"),
    "R's write.table": _r_table,
    "xlsx": partial(_table, "t.xlsx", above=[["Study 2"]]),
    "Qualtrics responses": _qualtrics,
    "jsonl": lambda texts, folder: _text(
        folder / "t.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts)
    ),
    "json": lambda texts, folder: _text(folder / "t.json", json.dumps([{"text": text} for text in texts])),
    "parquet": _parquet,
    "arrow": _arrow,
    "EFCAMDAT": _efcamdat,
    "qsf": _survey,
    "a folder of .txt": partial(_essays, "txt"),
    "a folder of .docx": partial(_essays, "docx"),
    "a folder of .odt": _open_documents,
    "Moodle's download": _download,
}
