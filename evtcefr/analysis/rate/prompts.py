"""The task that an essay answers: its wording is not the student's, and its subject should be."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.hub import MINILM
from evtcefr.notes import note
from evtcefr.tables.columns import usual_column
from evtcefr.tasks.cefr.measures import runs_of, sentence_spans, words_in
from evtcefr.texts.texts import Texts

LEAST_LIKENESS = 0.17
"""The cosine of an essay's and its prompt's embeddings, below which the essay is off topic."""

_USUAL_COLUMNS = ("prompt_text", "prompt", "essay_prompt", "question", "task", "assignment", "topic")
# With fewer words, a cell holds a prompt's name or number.
_FEWEST_WORDS = 5
# A sentence is the prompt's if this share of its words lies in runs of this length that the prompt has.
_COPIED_SHARE, _RUN = 0.8, 4
_WORDS_AT_ONCE = 90


def prompts_of(essays: Texts, prompt: str | None, prompt_column: str | None) -> list[str]:
    """Each text's prompt, or "" where none is known."""
    if prompt is not None and prompt_column is not None:
        raise UserError(f"Give {option('prompt')} or {option('prompt_column')}, and not both.")
    if prompt is not None:
        return [prompt.strip()] * essays.rows.count
    if column := essays.column("prompt_column", prompt_column):
        return _cells(essays, column)
    plain = [field.name for field in essays.rows.schema if not pa.types.is_nested(field.type)]
    names = [name for name in plain if name not in essays.columns.names]
    for column in filter(None, (usual_column(names, [each]) for each in _USUAL_COLUMNS)):
        prompts = [cell if len(cell.split()) >= _FEWEST_WORDS else "" for cell in _cells(essays, column)]
        if any(prompts):
            note(f'Taking the prompts from column "{column}".')
            return prompts
    return [""] * essays.rows.count


def without_prompt(text: str, prompt: str) -> str:
    """`text` without the sentences that it copies from `prompt`. One that only echoes it stays."""
    runs = set(runs_of(words_in(prompt), _RUN))
    if not runs:
        return text
    lines = text.splitlines(keepends=True)
    kept = ["".join(_own_pieces(line, runs)) for line in lines]
    return text if kept == lines else "".join(kept).strip()


def are_off_topic(texts: Sequence[str], prompts: Sequence[str]) -> NDArray[np.bool_]:
    rows = [row for row, text in enumerate(texts) if text.strip() and prompts[row]]
    found = np.zeros(len(texts), bool)
    if rows:
        essays, tasks = np.split(meanings([each[row] for each in (texts, prompts) for row in rows]), 2)
        found[rows] = (essays * tasks).sum(axis=1) < LEAST_LIKENESS
    return found


def meanings(texts: Sequence[str]) -> NDArray[np.float32]:
    """(n, H) of unit length: the mean embedding of each text's parts, since the encoder reads few words."""
    from evtcefr.inference.embeddings import embed

    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    parts: list[str] = []
    starts = []
    for words in map(str.split, distinct):
        starts.append(len(parts))
        shares = np.array_split(np.array(words, object), -(-len(words) // _WORDS_AT_ONCE))
        parts += [" ".join(share) for share in shares]
    sums = np.add.reduceat(embed(parts, str(MINILM.fetch())), starts)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True))[[distinct[text] for text in texts]]


def _cells(essays: Texts, column: str) -> list[str]:
    return [(cell or "").strip() for cell in essays.cells(column).cast(pa.large_string()).to_pylist()]


def _own_pieces(line: str, runs: set[tuple[str, ...]]) -> Iterator[str]:
    kept_from = 0
    for start, stop in sentence_spans(line):
        words = words_in(line[start:stop])
        is_copied = np.zeros(len(words), bool)
        for place, run in enumerate(runs_of(words, _RUN)):
            is_copied[place : place + _RUN] |= run in runs
        if is_copied.mean() >= _COPIED_SHARE:
            yield line[kept_from:start]
            kept_from = stop
    yield line[kept_from:]
