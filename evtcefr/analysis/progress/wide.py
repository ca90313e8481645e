"""A sheet with a row for each learner and a column of texts for each wave, such as "pre" and "post"."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evtcefr.analysis.progress.design import MOST_GROUPS
from evtcefr.metrics.groups import encode
from evtcefr.notes import note
from evtcefr.tables.columns import fold, listed, usual_column
from evtcefr.tables.text_column import content_of, is_about_the_text
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.roles import USUAL_DATES, USUAL_WAVES
from evtcefr.texts.texts import Texts

WAVE, _TEXT = "wave", "text"
_WRITING = "(?:test|essay|text|writing)*"
_STAGE = re.compile(
    f"{_WRITING}(?:pre|baseline|before|mid|(?:delayed)?post|after|delayed|followup){_WRITING}"
)
_NUMBERED = re.compile(rf"{_WRITING}(?:t|time|wave|term|week|semester|essay|text|writing)\d{{1,2}}{_WRITING}")


def with_a_row_for_each_text(texts: Texts, order: Sequence[str] = ()) -> Texts | None:
    """The same texts with a column `WAVE`. None unless each wave has a column, as `order` may say."""
    waves = _wave_columns(texts, order)
    if len(waves) < 2:
        return None
    note(f"Each of the columns {listed(waves)} holds the texts of one wave.")
    table = texts.rows.stream().read_all()
    learners = np.repeat(np.arange(len(table)), len(waves))
    wave_of_row = np.tile(np.arange(len(waves)), len(table))
    written = pa.concat_arrays([table[name].cast(pa.large_string()).combine_chunks() for name in waves])
    columns = {
        f"input_{name}" if fold(name) in (WAVE, _TEXT) else name: table[name].take(learners)
        for name in table.column_names
        if name not in waves
    }
    columns[WAVE] = pa.array(waves).take(wave_of_row)
    columns[_TEXT] = written.take(wave_of_row * len(table) + learners)
    return texts.rearranged(pa.table(columns), TextColumns(_TEXT), texts.places.take(learners))


def obvious_groups(texts: Texts) -> list[str]:
    """The column whose groups a study compares, if there is one."""
    column = usual_column(texts.names, ("group", "condition"))
    return [column] if column and 2 <= len(encode(texts.cells(column))[1]) <= MOST_GROUPS else []


def _wave_columns(texts: Texts, order: Sequence[str]) -> list[str]:
    if texts.given.text_column is not None:
        return []
    sample = texts.rows.sample
    prose = [name for name in texts.names if content_of(sample[name]).is_prose]
    named = [usual_column(prose, [each]) for each in order]
    if named and all(named):
        return list(dict.fromkeys(filter(None, named)))
    prose = [name for name in prose if not is_about_the_text(name)]
    waves = [name for name in prose if _STAGE.fullmatch(fold(name))]
    # Beside a column of dates or waves, "Essay 1" and "Essay 2" are two tasks of one sitting.
    if not waves and not usual_column(texts.names, (*USUAL_DATES, *USUAL_WAVES)):
        waves = [name for name in prose if _NUMBERED.fullmatch(fold(name))]
    return waves if len(waves) > 1 and not texts.has_texts else []
