"""A draft item's near-duplicates: in the draft, and among published items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.analysis.screen.ranking import REPEATS_FROM, Candidate
from evtcefr.analysis.similar.command import MOST_ITEMS
from evtcefr.analysis.similar.subjects import item_vectors
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.notes import warn
from evtcefr.reports.outline import Row
from evtcefr.reports.wording import count
from evtcefr.tables.columns import usual_column
from evtcefr.tables.text_column import NoTextColumn
from evtcefr.texts.roles import USUAL_INSTRUMENTS
from evtcefr.texts.texts import Texts

IN_THE_DRAFT = "draft"
PUBLISHED = "published"
MOST_MATCHES = 3
"""Of each kind, for an item."""
_SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "item": pa.string(),
        "text": pa.string(),
        "kind": pa.string(),
        "similarity": pa.float64(),
        "match": pa.string(),
        "match_text": pa.string(),
    }
)


@dataclass(frozen=True)
class Published:
    wordings: Sequence[str] = ()
    names: Sequence[str] = ()
    """Each one's instrument, if there is a column for that, and its place in the file."""

    @classmethod
    def read(cls, items: Texts) -> Self:
        try:
            total = items.rows.count
            texts = [(each or "").strip() for each in items.as_read()] if total <= MOST_ITEMS else []
        except NoTextColumn as error:
            raise UserError(
                f"{items.name} has no obvious column of items. Name it with {option('against_column')}."
            ) from error
        except UserError as error:
            raise UserError(
                f"{error} Here the options for reading apply to the draft alone. To use them on the items in "
                f"{option('against')}, first write those to a plain table with `evtcefr items`."
            ) from error
        if total > MOST_ITEMS:
            raise UserError(
                f"{items.name} has {total:,} rows, and the limit is {MOST_ITEMS:,}. Split it by topic."
            )
        if not any(texts):
            raise UserError(f"{items.name} has no items to compare the draft with.")
        rows = np.flatnonzero([bool(each) for each in texts])
        if len(rows) < len(texts):
            warn(f"Left out of {items.name}: {count(len(texts) - len(rows), 'row')} without a text.")
        names = items.places.in_words(rows)
        if column := usual_column(items.names, USUAL_INSTRUMENTS):
            instruments = items.cells(column).take(rows).to_pylist()
            names = [
                f"{each}, {place}" if each else place for each, place in zip(instruments, names, strict=True)
            ]
        return cls([texts[row] for row in rows], names)


def find_duplicates(
    candidates: Sequence[Candidate], published: Published, encoder: str, least: float
) -> tuple[NDArray[np.float32], pa.Table]:
    """The candidates' similarities to one another, and a table of each one's nearest matches.

    A published item on another subject may be an item's source. But a draft's own items on different subjects
    are meant to differ, so those must also be alike as they are written.
    """
    from evtcefr.inference.embeddings import embed

    wordings = [each.wording for each in candidates]
    own, others = np.split(item_vectors([*wordings, *published.wordings], encoder), [len(wordings)])
    as_written = embed(wordings, encoder)
    within = np.minimum(own @ own.T, as_written @ as_written.T)
    np.fill_diagonal(within, -1)
    names = [each.name for each in candidates]
    rows = []
    for item, candidate in enumerate(candidates):
        searches = (
            (IN_THE_DRAFT, within[item], REPEATS_FROM, names, wordings),
            (PUBLISHED, others @ own[item], least - 1e-6, published.names, published.wordings),
        )
        for kind, similarities, floor, their_names, their_wordings in searches:
            alike = np.flatnonzero(similarities >= floor)
            for match in alike[np.argsort(-similarities[alike], kind="stable")][:MOST_MATCHES]:
                rows.append(
                    {
                        "row": candidate.position + 1,
                        "item": candidate.name,
                        "text": candidate.wording,
                        "kind": kind,
                        "similarity": round(min(float(similarities[match]), 1), 4),
                        "match": their_names[match],
                        "match_text": their_wordings[match],
                    }
                )
    return within, pa.Table.from_pylist(rows, _SCHEMA).sort_by([("similarity", "descending")])


def nearest(duplicates: pa.Table, kind: str) -> dict[int, Row]:
    """By an item's position, its nearest match of this kind."""
    return {pair["row"] - 1: pair for pair in reversed(duplicates.to_pylist()) if pair["kind"] == kind}
