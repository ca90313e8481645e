"""What was read of each essay, and why a teacher should read it too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evtcefr.analysis.rate import sentences
from evtcefr.analysis.rate.prompts import are_off_topic, without_prompt
from evtcefr.analysis.rate.sentences import Piece
from evtcefr.analysis.rate.sharing import sharers
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled
from evtcefr.labeling.labels_for import as_if_worded
from evtcefr.metrics.confusion import Integers
from evtcefr.notes import note
from evtcefr.reports.wording import count
from evtcefr.tasks.labels import MISSING

MOST_MARKED = 1000
"""Marking sentences takes as long again as rating, and is for pages that are handed out."""


@dataclass(frozen=True)
class Essays:
    labelled: Labelled
    """With the results of `texts`."""
    texts: list[str]
    """Without their prompt's sentences."""
    prompt_words: list[int]
    """How many words that took out."""
    flags: list[str]
    shares_with: list[list[int]]

    def pieces(self) -> list[list[Piece]]:
        """Each text, with sentences marked if the model has the traits for that."""
        pieces, model = [[Piece(text)] for text in self.texts], self.labelled.local_model
        if model is None or not set(sentences.TRAITS) <= set(model.info.trait_names):
            return pieces
        if len(self.texts) > MOST_MARKED:
            note(f"Stronger and weaker sentences are marked only in up to {MOST_MARKED:,} texts at a time.")
            return pieces
        rows = np.flatnonzero(self.labelled.final() != MISSING)
        marked = sentences.marked_texts(model.predictor, [self.texts[row] for row in rows])
        for row, own in zip(rows, marked, strict=True):
            pieces[row] = own
        return pieces


def read_essays(labelled: Labelled, prompts: Sequence[str], students: Integers) -> Essays:
    written = [text or "" for batch in labelled.texts.as_shown() for text in batch]
    texts = list(map(without_prompt, written, prompts))
    removed = [len(whole.split()) - len(own.split()) for whole, own in zip(written, texts, strict=True)]
    if len(rows := np.flatnonzero(removed)):
        if labelled.local_model is None:
            raise UserError(
                f"The prompt's sentences stand in {count(len(rows), 'text')}, and must not be rated. The "
                f"model that gave the labels was not found, so name it with {option('model')}."
            )
        note(f"The prompt's own sentences were not rated, in {count(len(rows), 'text')}.")
        labelled = as_if_worded(labelled, rows, [texts[row] for row in rows])

    is_rated = labelled.final() != MISSING
    rated = [text if has_level else "" for text, has_level in zip(texts, is_rated, strict=True)]
    shares_with = sharers(rated, prompts, students)
    stored = labelled.results.get("flags", pa.nulls(len(texts))).cast(pa.string()).to_pylist()
    flags = [[each] if each else [] for each in stored]
    for row in np.flatnonzero(are_off_topic(rated, prompts)):
        flags[row].append("off_topic")
    for row in np.flatnonzero(list(map(len, shares_with))):
        flags[row].append("shared")
    return Essays(labelled, texts, removed, list(map(";".join, flags)), shares_with)
