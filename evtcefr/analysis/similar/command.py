"""``evtcefr similar``: items that say nearly the same, within and between instruments."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from evtcefr.analysis.findings import Findings, Format, writing_into
from evtcefr.analysis.result import Basis
from evtcefr.analysis.similar.page import similarity_page
from evtcefr.analysis.similar.result import Similarity
from evtcefr.analysis.similar.subjects import ALIKE_FROM, item_vectors
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.own_columns import own_columns
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.groups import encode
from evtcefr.model_store.hub import MINILM
from evtcefr.notes import taking_notes, warn
from evtcefr.reading import options_for
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tables.frames import Readable
from evtcefr.tasks import EVT
from evtcefr.texts.roles import USUAL_INSTRUMENTS, USUAL_SCALES
from evtcefr.texts.texts import Texts

MOST_ITEMS = 100_000
MOST_INSTRUMENTS = 5000
MOST_PAIRS = 1_000_000
_MOST_INSTRUMENT_PAIRS = 50_000
_BLOCK_MIB = 256


@taking_notes()
def similar(
    source: Readable,
    *,
    out: PathLike | Location,
    group_column: str | None = None,
    min_similarity: float = ALIKE_FROM,
    encoder: PathLike | None = None,
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Rank the pairs of items that say nearly the same, on any subject, and show who shares them.

    >>> evtcefr.similar("items.xlsx", out="similar").tables["pairs"]

    Args:
        source: A table of at most 100,000 items, or questionnaires as `items` reads them.
        out: The folder for the report and the tables.
        group_column: The instrument. By default the obvious one.
        min_similarity: The similarity, up to 1, from which two items count as alike.
        encoder: A sentence-transformers model's folder or Hub id, in place of all-MiniLM-L6-v2.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.
        format: Whether the tables are written as csv or xlsx.
        **reading: The options of `label` for reading the input.

    Returns:
        Findings with the tables "pairs" and "instruments".

    Raises:
        UserError: If there are too few or too many items, or over a million pairs.
    """
    check_similarity(min_similarity)
    items = Texts(source, options_for("similar", reading)[0], EVT)
    with writing_into(
        out, "similar", ("pairs", "instruments"), format, items.given, overwrite=overwrite
    ) as folder:
        name = items.name
        shown = items.columns.names
        group = items.column("group_column", group_column, (*USUAL_INSTRUMENTS, *USUAL_SCALES))
        if (total := items.rows.count) > MOST_ITEMS:
            raise UserError(f"{name} has {total:,} rows, and the limit is {MOST_ITEMS:,}. Split it by topic.")
        texts = [(each or "").strip() for each in items.as_read()]
        if len(places := np.flatnonzero([bool(each) for each in texts])) < 2:
            raise UserError(f"{name} has fewer than two items, so there is nothing to compare.")
        groups, instruments = (
            encode(items.cells(group)) if group else (np.zeros(total, np.int64), ["all items"])
        )
        if len(instruments) > MOST_INSTRUMENTS:
            raise UserError(
                f'"{group}" has over {MOST_INSTRUMENTS:,} values. Name the instruments\' column with '
                f"{option('group_column')}."
            )

        distinct = pa.array([texts[row] for row in places]).dictionary_encode()
        vectors = item_vectors(distinct.dictionary.to_pylist(), encoder_folder(encoder))[distinct.indices]
        first, second, cosines, matched = _matches(vectors, groups[places], len(instruments), min_similarity)
        instruments = [each or "(empty)" for each in instruments]
        about = {"row": np.arange(1, total + 1), **items.places.columns(np.arange(total))}
        about |= {
            "instrument": pa.array(instruments).take(groups),
            "text": pa.array(texts, pa.large_string()),
        }
        described = pa.table(about | own_columns(items.rows, about, apart_from=[*shown, group]))
        is_within = groups[places[first]] == groups[places[second]]
        pairs = {
            "similarity": cosines.astype(np.float64).clip(max=1).round(4),
            "kind": np.where(is_within, "within", "between"),
        }
        for side, these in (("1", first), ("2", second)):
            pairs |= {
                f"{name}_{side}": described[name].take(places[these]) for name in described.column_names
            }
        tables = {"pairs": pa.table(pairs), "instruments": _shared(matched, groups[places], instruments)}

        if total > len(places):
            warn(f"Left out: {count(total - len(places), 'row')} without a text.")
        result = Similarity(
            Basis(EVT.name, name, total, None),
            encoder=encoder_name(encoder),
            min_similarity=min_similarity,
            group_column=group,
            instruments=len(instruments),
            pairs_within=int(is_within.sum()),
            pairs_between=int((~is_within).sum()),
            items_with_a_match=len(np.union1d(first, second)),
        )
        return folder.write(similarity_page(result, tables), result, tables)


def check_similarity(min_similarity: float) -> None:
    if not 0 < min_similarity <= 1:
        raise UserError(
            f"{option('min_similarity')} is a cosine above 0 and up to 1, and cannot be {min_similarity}."
        )


def encoder_folder(encoder: PathLike | None) -> str:
    return str(encoder or MINILM.fetch())


def encoder_name(encoder: PathLike | None) -> str:
    return MINILM.hub_id if encoder is None else str(encoder).rstrip("/").rpartition("/")[2]


def _matches(
    vectors: NDArray[np.float32], groups: Integers, instruments: int, least: float
) -> tuple[Integers, Integers, NDArray[np.float32], NDArray[np.int32]]:
    """The pairs, most alike first, as two items and a cosine. Then, for every two instruments, how many
    items of the first have a match in the second.
    """
    firsts = []
    seconds = []
    cosines: list[NDArray[np.float32]] = []
    matched = np.zeros((instruments, instruments), np.int32)
    members = sparse.csr_array(
        (np.ones(len(groups), np.float32), (np.arange(len(groups)), groups)), (len(groups), instruments)
    )
    for start, block in _cosines(vectors):
        is_alike = block >= least - 1e-6
        rows = np.flatnonzero(is_alike.any(axis=1))
        np.add.at(matched, groups[start + rows], (is_alike[rows].astype(np.float32) @ members) > 0)
        is_new = np.triu(is_alike, k=start + 1)
        if sum(map(len, cosines)) + np.count_nonzero(is_new) > MOST_PAIRS:
            raise UserError(
                f"More than {MOST_PAIRS:,} pairs are alike, which is the limit. Raise "
                f"{option('min_similarity')}, or remove the items that occur more than once."
            )
        first, second = np.nonzero(is_new)
        firsts.append(start + first)
        seconds.append(second)
        cosines.append(block[first, second])
    found = np.concatenate(cosines)
    order = np.argsort(-found, kind="stable")
    return np.concatenate(firsts)[order], np.concatenate(seconds)[order], found[order], matched


def _cosines(vectors: NDArray[np.float32]) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Block by block: the block's first row, and its rows' cosines with all rows. A row's own is −1."""
    from sklearn.metrics import pairwise_distances_chunked

    start = 0
    for distances in pairwise_distances_chunked(vectors, metric="cosine", working_memory=_BLOCK_MIB):
        block = 1 - distances
        np.fill_diagonal(block[:, start:], -1)
        yield start, block
        start += len(block)


def _shared(matched: NDArray[np.int32], groups: Integers, instruments: Sequence[str]) -> pa.Table:
    one, other = np.nonzero(matched)
    counts = matched[one, other]
    sizes = np.bincount(groups)[one]
    names = pa.array(instruments)
    table = {
        "instrument": names.take(one),
        "other": names.take(other),
        "items": sizes,
        "with_a_match": counts,
    }
    return pa.table(table | {"share": (counts / sizes).round(4)}).take(
        np.argsort(-counts, kind="stable")[:_MOST_INSTRUMENT_PAIRS]
    )
