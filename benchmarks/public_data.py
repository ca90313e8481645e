"""Turn three public corpora, in their makers' layouts, into Parquet files that evtcefr reads.

    python -m benchmarks.public_data FOLDER OUT

FOLDER holds any of these, at any depth. None may be redistributed with evtcefr.

- CEFR-ASAG (Tack, François, Roekhaut and Fairon 2017; CC BY-NC-SA 4.0), github.com/anaistack/cefr-asag-corpus
- CEFR-SP (Arase, Uchida and Kajiwara 2022; CC BY-SA 3.0 and CC BY-NC-SA 4.0), github.com/yukiar/CEFR-SP
- ELLIPSE (Crossley et al. 2023; CC BY-NC-SA 4.0), github.com/scrosseye/ELLIPSE-Corpus
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
from pyarrow import csv, parquet

from evtcefr.tasks import CEFR


def cefr_asag(files: Sequence[Path]) -> pa.Table:
    """A row an answer. `label` is the examiners' majority vote; a rating of NA is null."""
    rows = []
    for file in files:
        root = ElementTree.parse(file).getroot()
        ratings = {
            label.get("corresp", "label").lstrip("#").replace(".", "_"): label.findtext("span", "").strip()
            for label in root.iterfind(".//div[@type='grading']/label")
        }
        rows.append(
            {"id": file.stem, "text": _paragraphs(root, "answer"), "prompt": _paragraphs(root, "question")}
            | {name: None if level == "NA" else level for name, level in sorted(ratings.items())}
        )
    return pa.Table.from_pylist(rows)


def _paragraphs(root: ElementTree.Element, part: str) -> str:
    return "\n".join("".join(p.itertext()).strip() for p in root.iterfind(f".//div[@type='{part}']/p"))


def cefr_sp(files: Sequence[Path]) -> pa.Table:
    """A row a sentence, in the official splits. `label` is the higher of the two ratings."""
    rows = []
    for file in files:
        _, part, split = file.stem.split("_")
        for line in filter(None, file.read_text(encoding="utf-8").split("\n")):
            text, *numbers = line.split("\t")
            first, second = (CEFR.labels[int(number) - 1] for number in numbers)
            rows.append(
                {"text": text, "label": max(first, second), "rater_1": first, "rater_2": second}
                | {"part": part, "split": "validation" if split == "dev" else split}
            )
    return pa.Table.from_pylist(rows)


def ellipse(files: Sequence[Path]) -> pa.Table:
    """The makers' columns as they are. The scores run from 1 to 5 and are not CEFR levels."""
    parsing = csv.ParseOptions(newlines_in_values=True)
    types = csv.ConvertOptions(column_types={"text_id_kaggle": pa.string()})
    tables = [csv.read_csv(file, parse_options=parsing, convert_options=types) for file in files]
    return pa.concat_tables(tables, promote_options="permissive")


CORPORA = {"labelled/*.xml": cefr_asag, "CEFR-SP_*_*.txt": cefr_sp, "ELLIPSE_Final_*.csv": ellipse}


def corpus(folder: Path, name: str) -> pa.Table:
    """One of the corpora in `folder`, by the name of its reader."""
    [(pattern, read)] = [each for each in CORPORA.items() if each[1].__name__ == name]
    if not (files := sorted(folder.rglob(pattern))):
        raise SystemExit(f"{folder} holds no file like {pattern}.")
    return read(files)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args(arguments)
    found = {read: sorted(options.folder.rglob(pattern)) for pattern, read in CORPORA.items()}
    if not any(found.values()):
        parser.error(f"{options.folder} holds no file like {', '.join(CORPORA)}.")
    options.out.mkdir(parents=True, exist_ok=True)
    for read, files in found.items():
        if files:
            table, destination = read(files), options.out / f"{read.__name__}.parquet"
            parquet.write_table(table, destination)
            print(f"{destination}: {len(table):,} rows")


if __name__ == "__main__":
    main()
