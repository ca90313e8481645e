"""``evtcefr align``: which texts are below, at or above a target level, and which parts are hardest."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from evtcefr import terminal
from evtcefr.analysis.align.page import alignment_page
from evtcefr.analysis.align.parts import hardest_parts
from evtcefr.analysis.align.result import VERDICTS, Alignment
from evtcefr.analysis.align.words import rare_words
from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.analysis.source import texts_to_analyse
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import label_names
from evtcefr.labeling.labels_for import labels_for
from evtcefr.notes import taking_notes
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tasks import CEFR
from evtcefr.tasks.labels import MISSING

USUAL_TITLES = ("title", "name", "file", "text_id", "id")
_OPENING = 100


@taking_notes()
def align(
    source: Readable,
    *,
    target: str,
    out: PathLike | Location,
    name_column: str | None = None,
    paragraphs_of: int = 200,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Find the texts that are below, at and above a CEFR level, and what makes them hard.

    >>> evtcefr.align("readings.csv", target="A2-B1", out="align").figures["verdicts"]

    Args:
        source: What `label` wrote, or any table of texts, which is then labelled first.
        target: A level such as "B1", or a range such as "A2-B1".
        out: The folder for the report and the tables.
        name_column: What to call each text. By default its title, file or id.
        paragraphs_of: How many of the hardest texts have their paragraphs rated and, if they are above the
            target, their sentences.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        **reading: `model`, `prefix`, `precision`, `verbose`, and the reading options of `label`.

    Returns:
        Findings with the tables "texts", "paragraphs" and "sentences".

    Raises:
        UserError: If `target` is no level, or the labels are not CEFR's.
    """
    lowest, highest = _target_levels(target)
    if paragraphs_of < 0:
        raise UserError(f"{option('paragraphs_of')} must be 0 or more.")
    texts, wanted = texts_to_analyse("align", source, reading, CEFR, "cefr-reading")
    with writing_into(
        out, "align", ("texts", "paragraphs", "sentences"), format, texts.given, overwrite=overwrite
    ) as folder:
        name_column = texts.column("name_column", name_column, USUAL_TITLES)
        names = texts.cells(name_column).cast(pa.string()) if name_column else None

        labelled = labels_for(texts, wanted, folder.labels)
        labels, scores = labelled.final(), labelled.levels()
        is_rated = labels != MISSING
        verdicts = (labels >= lowest).astype(np.int64) + (labels > highest)
        openings = (
            pa.array([text and terminal.shortened(text.strip(), _OPENING) for text in batch], pa.string())
            for batch in labelled.texts.as_shown()
        )
        rare = (
            pa.array([", ".join(rare_words(text or "")) for text in batch], pa.string())
            for batch in labelled.texts.as_shown()
        )
        by_hand = labelled.coded != MISSING
        table = labelled.rows_table(
            np.arange(len(labels)),
            {
                "name": pa.nulls(len(labels), pa.string()) if names is None else names,
                "level": label_names(CEFR, labels),
                "score": pa.array(scores.round(4), from_pandas=True),
                "verdict": pa.array(VERDICTS).take(pa.array(verdicts, mask=~is_rated)),
                **{
                    name: column
                    for name in ("range", "flags")
                    if (column := labelled.results.get(name)) is not None
                },
                **({"set_by_hand": by_hand} if by_hand.any() else {}),
                "rare_words": pa.chunked_array(rare),
                "opening": pa.chunked_array(openings),
            },
            apart_from=[name_column],
        )
        by_difficulty = np.lexsort((-scores, -labels, ~is_rated))
        hardest = table.take(by_difficulty[: min(paragraphs_of, int(is_rated.sum()))])
        parts, passages = hardest_parts(labelled, hardest, highest)
        is_usable = is_rated & (labels >= lowest) & (labels <= highest)
        usable_first = by_difficulty[np.argsort(~is_usable[by_difficulty], kind="stable")]
        tables = {"texts": table.take(usable_first), **parts}
        result = Alignment(
            Basis.of(labelled),
            target=list(CEFR.labels[lowest : highest + 1]),
            verdicts=dict(zip(VERDICTS, np.bincount(verdicts[is_rated], minlength=3).tolist(), strict=True)),
            levels=dict(zip(CEFR.labels, np.bincount(labels[is_rated], minlength=6).tolist(), strict=True)),
            paragraphs_of=len(hardest) if parts else 0,
        )
        return folder.write(alignment_page(result, tables, passages), result, tables)


def _target_levels(target: str) -> tuple[int, int]:
    ends = [CEFR.label_named(end) for end in re.split(r"[-–/]|\bto\b", target, maxsplit=1)]
    if None in ends:
        raise UserError(
            f"{option('target')} is a level from A1 to C2, or a range such as A2-B1, and cannot be "
            f'"{target}".'
        )
    places = [CEFR.labels.index(str(end)) for end in ends]
    return min(places), max(places)
