"""``evtcefr align``: which texts are below, at or above a target level, and which paragraphs are hardest."""

import re
from typing import Unpack

import numpy as np
import pyarrow as pa

from evtcefr import terminal
from evtcefr.analysis.align.page import alignment_page
from evtcefr.analysis.align.result import VERDICTS, Alignment
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.labelled import Labelled, label_names
from evtcefr.analysis.source import Reading, Source
from evtcefr.errors import UserError
from evtcefr.inference.precision import check_precision
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables import columns
from evtcefr.tasks import CEFR
from evtcefr.tasks.labels import MISSING

_USUAL_NAMES = ("title", "name", "file", "text_id", "id")
_OPENING = 100
_DOUBTS = ("short", "not_english")


def align(
    source: PathLike | Location,
    *,
    target: str,
    out: PathLike | Location,
    name_column: str | None = None,
    paragraphs_of: int = 200,
    format: Format = "csv",
    **reading: Unpack[Reading],
) -> Findings:
    """Find the texts that are below, at and above a CEFR level, and their hardest paragraphs.

    >>> evtcefr.align("readings.csv", target="A2-B1", out="align").figures["verdicts"]

    Args:
        source: What `label` wrote, or any table of texts, which is then labelled first.
        target: A level such as "B1", or a range such as "A2-B1".
        out: The folder for the report and the tables.
        name_column: What to call each text. By default its title, file or id.
        paragraphs_of: How many of the hardest texts have their paragraphs rated.
        format: Whether the tables are written as csv or xlsx.
        **reading: `model`, `prefix`, and the options of `label` that say how to read the input.

    Returns:
        Findings with the tables "texts" and "paragraphs".

    Raises:
        UserError: If `target` is no level, or the labels are not CEFR's.
    """
    lowest, highest = _target_levels(target)
    if paragraphs_of < 0:
        raise UserError("--paragraphs-of must be 0 or more.")
    texts = Source.at(source, CEFR, "cefr-reading", **reading)
    check_precision(texts.precision)
    with writing_into(out, "align", ("texts", "paragraphs"), format, texts.given) as folder:
        usual = (
            name for each in _USUAL_NAMES for name in texts.names if columns.fold(name) == columns.fold(each)
        )
        name_column = columns.optional_column(
            texts.names, name_column or next(usual, None), flag="--name-column", source=texts.location.name
        )
        names = texts.rows.select([name_column])[name_column].cast(pa.string()) if name_column else None

        labelled = texts.labelled(folder.labels)
        labels, scores = labelled.final(), labelled.levels()
        verdicts = (labels >= lowest).astype(np.int64) + (labels > highest)
        openings = (
            pa.array([text and terminal.shortened(text.strip(), _OPENING) for text in batch], pa.string())
            for batch in labelled.text_batches()
        )
        table = pa.table(
            {
                "row": np.arange(1, len(labels) + 1),
                "name": pa.nulls(len(labels), pa.string()) if names is None else names,
                "level": label_names(CEFR, labels),
                "score": pa.array(scores.round(4), from_pandas=True),
                "verdict": pa.array(VERDICTS).take(pa.array(verdicts, mask=labels == MISSING)),
                **{
                    name: column
                    for name in ("range", "flags")
                    if (column := labelled.added(name)) is not None
                },
                "opening": pa.chunked_array(openings),
            }
        )
        tables = {"texts": table.take(np.lexsort((-scores, -labels)))}
        if doubtful := int(labelled.has_flag(*_DOUBTS).sum()):
            labelled.warnings.append(
                f"The level means little for {count(doubtful, 'text')} flagged short or not_english."
            )
        hardest = tables["texts"].slice(0, min(paragraphs_of, int((labels != MISSING).sum())))
        if len(hardest) and (paragraphs := _paragraph_table(labelled, hardest, texts.precision)) is not None:
            tables["paragraphs"] = paragraphs

        known = labels != MISSING
        result = Alignment(
            labelled.basis(),
            target=list(CEFR.labels[lowest : highest + 1]),
            verdicts=dict(zip(VERDICTS, np.bincount(verdicts[known], minlength=3).tolist(), strict=True)),
            levels=dict(zip(CEFR.labels, np.bincount(labels[known], minlength=6).tolist(), strict=True)),
            paragraphs_of=len(hardest) if "paragraphs" in tables else 0,
        )
        return folder.write(alignment_page(result, tables), result, tables)


def _target_levels(target: str) -> tuple[int, int]:
    ends = [CEFR.label_named(end) for end in re.split(r"[-–/]|\bto\b", target, maxsplit=1)]
    if None in ends:
        raise UserError(
            f'--target is a level from A1 to C2, or a range such as A2-B1, and cannot be "{target}".'
        )
    places = [CEFR.labels.index(str(end)) for end in ends]
    return min(places), max(places)


def paragraphs_in(text: str) -> list[str]:
    """Blank lines divide paragraphs; in a text without any, every line is one."""
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return [" ".join(each.split()) for each in re.split(r"\n{2,}" if "\n\n" in lines else r"\n", lines)]


def _paragraph_table(labelled: Labelled, texts: pa.Table, precision: str) -> pa.Table | None:
    """The paragraphs of `texts`, hardest first, without headings and others that are too short to rate."""
    if (info := labelled.find_model()) is None:
        labelled.warnings.append("Paragraphs were not rated, since the model was not found. Add --model.")
        return None
    from evtcefr.inference.predictor import Predictor

    split = [paragraphs_in(text or "") for text in labelled.texts_at(texts["row"].to_numpy() - 1)]
    paragraphs = [paragraph for each in split for paragraph in each]
    rated = Predictor(info, precision=precision).predict(paragraphs)
    owners = texts.select(["row", "name"]).take(np.repeat(np.arange(len(split)), list(map(len, split))))
    table = pa.table(
        {
            "row": owners["row"],
            "name": owners["name"],
            "paragraph": [number for each in split for number in range(1, len(each) + 1)],
            "level": pa.array([each.label for each in rated], pa.string()),
            "score": pa.array([each.score and round(each.score, 4) for each in rated], pa.float64()),
            "text": paragraphs,
        }
    )
    ratable = [each.label is not None and set(_DOUBTS).isdisjoint(each.flags) for each in rated]
    return table.filter(ratable).sort_by([("score", "descending")])
