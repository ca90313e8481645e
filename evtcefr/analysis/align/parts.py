"""Why a text is hard: its paragraphs and sentences, each rated on its own."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled
from evtcefr.notes import warn
from evtcefr.reports.outline import Marked
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.measures import sentence_spans

if TYPE_CHECKING:
    from evtcefr.inference.predictor import Predictor

MARKED_SENTENCES, MOST_PASSAGES = 3, 30
_CONTEXT = 600


def hardest_parts(
    labelled: Labelled, texts: pa.Table, highest: int
) -> tuple[dict[str, pa.Table], dict[int, Marked]]:
    """The tables of parts, and by row the texts above `highest`, with their hardest sentences marked."""
    if not len(texts):
        return {}, {}
    if labelled.local_model is None:
        warn(f"Paragraphs were not rated, since the model was not found. Add {option('model')}.")
        return {}, {}
    predictor = labelled.local_model.predictor
    wordings = [text or "" for text in labelled.texts.at(texts["row"].to_numpy() - 1)]
    above = wordings[: sum(CEFR.labels.index(level) > highest for level in texts["level"].to_pylist())]
    spans = [list(sentence_spans(text)) for text in above]
    split = [[text[start:stop] for start, stop in own] for text, own in zip(above, spans, strict=True)]
    sentences = _rated(predictor, texts, split, "sentence")
    passages = {}
    for row, text, own in zip(texts["row"].to_pylist()[:MOST_PASSAGES], above, spans, strict=False):
        numbers = sentences["sentence"].to_numpy()[sentences["row"].to_numpy() == row]
        hardest = numbers[: min(MARKED_SENTENCES, (len(own) + 1) // 2)]
        passages[row] = _abridged(Marked.spans(text, [own[number - 1] for number in hardest]))
    paragraphs = _rated(predictor, texts, list(map(paragraphs_in, wordings)), "paragraph")
    return {"paragraphs": paragraphs, "sentences": sentences}, passages


def paragraphs_in(text: str) -> list[str]:
    """Blank lines divide paragraphs; in a text without any, every line is one."""
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return [" ".join(each.split()) for each in re.split(r"\n{2,}" if "\n\n" in lines else r"\n", lines)]


def _rated(predictor: "Predictor", texts: pa.Table, split: Sequence[Sequence[str]], unit: str) -> pa.Table:
    """The parts of `texts`, hardest first, without headings and others that are too short to rate."""
    parts = [part for each in split for part in each]
    rated = predictor.predict(parts)
    owners = texts.take(np.repeat(np.arange(len(split)), np.array(list(map(len, split)), dtype=np.int64)))
    table = pa.table(
        {
            "row": owners["row"],
            "name": owners["name"],
            unit: pa.array([number for each in split for number in range(1, len(each) + 1)], pa.int64()),
            "level": pa.array([each.label for each in rated], pa.string()),
            "score": pa.array([each.score and round(each.score, 4) for each in rated], pa.float64()),
            "text": pa.array(parts, pa.string()),
            **{name: owners[name] for name in ("sheet_row", "sheet_file") if name in owners.column_names},
        }
    )
    ratable = [each.label is not None for each in rated]
    return table.filter(pa.array(ratable, pa.bool_())).sort_by([("score", "descending")])


def _abridged(passage: Marked) -> Marked:
    """A long stretch between two marks keeps only its ends."""
    return Marked(
        [
            f"{piece[:_CONTEXT]} […] {piece[-_CONTEXT:]}" if len(piece) > 3 * _CONTEXT else piece
            for piece in passage.pieces
        ]
    )
