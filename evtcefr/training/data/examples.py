"""From a user's table to the rows that a run trains on and holds out."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.prediction import MAX_CHARACTERS
from evtcefr.model_store.seen import Seen, hashes
from evtcefr.notes import warn
from evtcefr.tasks.labels import MISSING
from evtcefr.training.data.labelled_table import LabelledTable
from evtcefr.training.data.splits import SPLITS, TEST, TRAIN, VALIDATION, clusters_of, stratified_split
from evtcefr.training.recipe import Recipe

LEFT_OUT = -1
NO_LABEL = "no label"


@dataclass(frozen=True)
class Examples:
    data: LabelledTable
    splits: NDArray[np.int64]
    """For every row of the data, its split or `LEFT_OUT`."""
    reasons: NDArray[np.object_]
    """Why a row is left out; None for the others."""
    decoys: Sequence[tuple[str, int]] = ()
    """Further training texts, each with its label, that the task made from training rows."""
    decoy_rows: Sequence[int] = ()
    """The row that each was made from."""

    def leave_out(self, rows: NDArray[np.bool_] | NDArray[np.int64], reason: str) -> None:
        """A row that is left out already keeps its first reason."""
        self.reasons[rows] = np.where(self.splits[rows] == LEFT_OUT, self.reasons[rows], reason)
        self.splits[rows] = LEFT_OUT

    def rows(self, split: int) -> NDArray[np.int64]:
        return np.flatnonzero(self.splits == split)

    def texts_and_labels(self, split: int) -> list[tuple[str, int]]:
        """All that the loop reads of a split."""
        own = [(self.data.texts[row], int(self.data.labels[row])) for row in self.rows(split)]
        return [*own, *self.decoys, *self._of_the_codebook] if split == TRAIN else own

    @cached_property
    def _of_the_codebook(self) -> list[tuple[str, int]]:
        """Its examples train too, or a label that no row has would be unlearnt."""
        task = self.data.task
        examples = [
            (task.wording(example), label)
            for label, entry in enumerate(task.book.entries if task.book else ())
            for example in entry.examples
        ]
        if examples:
            used = hashes(self.data.texts[row] for row in np.flatnonzero(self.splits != LEFT_OUT))
            examples = list(compress(examples, ~np.isin(hashes(text for text, _ in examples), used)))
        return examples

    def levels(self, split: int) -> list[float]:
        """The ratings of the `texts_and_labels`, which may lie between two labels."""
        own = self.data.ratings[self.rows(split)].tolist()
        further = [label for _, label in (*self.decoys, *self._of_the_codebook)]
        return [*own, *further] if split == TRAIN else own

    def soft_labels(self, split: int) -> NDArray[np.float32] | None:
        """Those of the `texts_and_labels`. A decoy has its row's, unless it has another label."""
        given, task = self.data.soft_labels, self.data.task
        if given is None:
            return None
        decoys = [
            given[row] if label == self.data.labels[row] else np.equal(task.outputs, task.labels[label])
            for row, (_, label) in zip(self.decoy_rows, self.decoys, strict=True)
            if split == TRAIN
        ]
        examples = [np.eye(len(task.labels))[label] for _, label in self._of_the_codebook if split == TRAIN]
        return np.vstack([given[self.rows(split)], *decoys, *examples], dtype=np.float32)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any used row's text, rating, split or place in the order."""
        digest, ratings = hashlib.sha256(), self.data.ratings
        for row in np.flatnonzero(self.splits != LEFT_OUT):
            text = self.data.texts[row].encode()
            digest.update(b"%d %d %d %b" % (self.splits[row], self.data.labels[row], len(text), text))
            if np.isfinite(ratings[row]) and ratings[row] != self.data.labels[row]:
                digest.update(b" %r" % float(ratings[row]))
            if self.data.soft_labels is not None:
                digest.update(self.data.soft_labels[row].astype("<f4").tobytes())
        return digest.hexdigest()[:16]

    def counts(self) -> dict[str, dict[str, int]]:
        """Rows by split and label."""
        names = self.data.task.labels
        tallies = (
            np.bincount(self.data.labels[self.rows(split)] + 1, minlength=1 + len(names))
            for split in range(3)
        )
        return {
            split: dict(zip(names, tally[1:].tolist(), strict=True))
            | ({NO_LABEL: int(tally[0])} if tally[0] else {})
            for split, tally in zip(SPLITS, tallies, strict=True)
            if tally.any()
        }

    def left_out(self) -> Counter[str]:
        return Counter(self.reasons[self.splits == LEFT_OUT])

    def split_table(self) -> pa.Table:
        return pa.table(
            {
                "row": np.arange(1, len(self.splits) + 1),
                "split": pa.array(SPLITS).take(pa.array(self.splits, mask=self.splits == LEFT_OUT)),
                "left_out": pa.array(self.reasons, pa.string()),
            }
        )

    def seen(self) -> Seen:
        rows = self.rows(TRAIN)
        groups = {column: self.data.table[column].take(rows) for column in self.data.cluster_columns}
        return Seen.of((self.data.texts[row] for row in rows), groups)


def usable_examples(data: LabelledTable) -> Examples:
    """The rows that have a text and a rating, in the splits that the data gives, or else all for training."""
    text_keys = hashes(data.texts)
    examples = _screened(data, text_keys, np.isnan(data.ratings))
    if data.group_column is not None and not data.groups_may_straddle:
        _refuse_straddling_groups(data, hashes(data.table[data.group_column]), examples.splits)
    return examples


def _screened(
    data: LabelledTable, text_keys: NDArray[np.uint64], needs_a_label: NDArray[np.bool_]
) -> Examples:
    splits = np.full(len(data.texts), TRAIN) if data.given_splits is None else data.given_splits.copy()
    examples = Examples(data, splits, np.full(len(splits), None, dtype=object))
    examples.leave_out(text_keys == 0, "no text")
    examples.leave_out(needs_a_label, NO_LABEL)
    examples.leave_out(np.array([len(text) > MAX_CHARACTERS for text in data.texts], bool), "too long")
    for held_out in (TEST, VALIDATION):
        copies = np.isin(text_keys, text_keys[splits == held_out]) & (splits < held_out)
        examples.leave_out(copies, f"same text as a {SPLITS[held_out]} row")
    return examples


def choose_examples(data: LabelledTable, recipe: Recipe) -> Examples:
    """Filter, cap and split. Rows that the data's own split column holds out are never filtered or capped."""
    rng, text_keys = np.random.default_rng(recipe.seed), hashes(data.texts)
    # A teacher labels the rest. But where people have labelled rows, only those are held out.
    is_unlabelled = data.labels == MISSING
    only_trains = is_unlabelled & (not is_unlabelled.all())
    is_held_out = False if data.given_splits is None else data.given_splits != TRAIN
    examples = _screened(data, text_keys, only_trains & is_held_out if recipe.teacher else is_unlabelled)
    splits, leave_out = examples.splits, examples.leave_out
    if recipe.drop_fragments:
        leave_out(
            np.array([data.task.is_fragment(text) for text in data.texts]) & (splits == TRAIN), "fragment"
        )
    if recipe.max_per_label is not None:
        for label in range(len(data.task.labels)):
            rows = rng.permutation(np.flatnonzero((data.labels == label) & (splits == TRAIN)))
            leave_out(rows[recipe.max_per_label :], "over max_per_label")

    keys = [text_keys]
    if data.group_column is not None:
        keys.append(hashes(data.table[data.group_column]))
        if not data.groups_may_straddle:
            _refuse_straddling_groups(data, keys[-1], splits)
    pool = np.flatnonzero((splits == TRAIN) & ~only_trains)
    if not (recipe.teacher and len(pool)):
        _check_labels(data, data.labels[pool])
    shares = {TEST: recipe.test_share, VALIDATION: recipe.validation_share}
    if data.given_splits is not None:
        shares = {} if VALIDATION in splits else {VALIDATION: recipe.validation_share}
    if shares := {split: share for split, share in shares.items() if share}:
        # A coded sample often has one item of a rare label, which then serves for training.
        if not recipe.teacher and data.task.book is None:
            _refuse_small_labels(data, data.labels[pool], text_keys[pool], len(shares) + 1)
        splits[pool] = stratified_split(
            data.labels[pool], clusters_of([key[pool] for key in keys]), shares, rng
        )
        _check_held_out(data, splits, shares)
        for key in keys:
            is_related = np.isin(key, key[splits > TRAIN]) & (key != 0)
            leave_out(only_trains & is_related, "same text or group as a held-out row")
    rows = examples.rows(TRAIN)
    chosen = rng.permutation(rows)[: round(recipe.decoy_share * len(rows))].tolist()
    return replace(examples, decoys=_decoys(data, chosen, rng), decoy_rows=chosen)


def _decoys(data: LabelledTable, rows: Sequence[int], rng: np.random.Generator) -> list[tuple[str, int]]:
    made = [data.task.decoy(data.texts[row], int(data.labels[row]), rng) for row in rows]
    if None in made:
        raise UserError(f"The task {data.task.name} has no decoys. Leave decoy_share at 0.")
    return list(filter(None, made))


def _check_labels(data: LabelledTable, labels: NDArray[np.int64]) -> None:
    present = set(labels.tolist())
    if len(present) < 2:
        found = f"only {data.task.labels[labels[0]]}" if present else "no row with both a text and a label"
        raise UserError(f"{data.name} has {found} to train on. A classifier needs at least two labels.")
    if absent := [name for index, name in enumerate(data.task.labels) if index not in present]:
        learns = "learns no more of that" if data.task.book else "cannot learn that"
        warn(f"No training row is labelled {' or '.join(absent)}, so the model {learns}.")


def _refuse_small_labels(
    data: LabelledTable, labels: NDArray[np.int64], text_keys: NDArray[np.uint64], needed: int
) -> None:
    for label in np.unique(labels):
        if (distinct := len(np.unique(text_keys[labels == label]))) < needed:
            raise UserError(
                f"{data.task.labels[label]} has too few different texts to split: {distinct}, where {needed} "
                "splits need one each. Add some, remove them, or give each row's split in a split column."
            )


def _refuse_straddling_groups(
    data: LabelledTable, groups: NDArray[np.uint64], splits: NDArray[np.int64]
) -> None:
    for held_out in (TEST, VALIDATION):
        straddling = np.isin(groups, groups[splits == held_out]) & (groups != 0)
        if len(rows := np.flatnonzero(straddling & (splits != held_out) & (splits != LEFT_OUT))):
            raise UserError(
                f"Data row {rows[0] + 1:,} is in the {SPLITS[splits[rows[0]]]} split, but its "
                f'"{data.group_column}" is in the {SPLITS[held_out]} split too. '
                f"Correct the split column, or accept that with {option('no_groups', True)}."
            )


def _check_held_out(data: LabelledTable, splits: NDArray[np.int64], shares: dict[int, float]) -> None:
    trained = set(data.labels[splits == TRAIN].tolist()) - {MISSING}
    for split in shares:
        if split not in splits:
            kept_together = f'groups in "{data.group_column}"' if data.group_column else "different texts"
            raise UserError(
                f"There are too few {kept_together} to hold any out for the {SPLITS[split]} split and still "
                f"train on every label. Add data, name a finer {option('group_column')}, or add "
                f"{option('no_groups', True)}."
            )
        if lacking := sorted(trained - set(data.labels[splits == split].tolist())):
            names = " or ".join(data.task.labels[label] for label in lacking)
            cause = "Keeping groups whole" if data.group_column else "Having too few rows"
            warn(f"{cause} leaves the {SPLITS[split]} split without {names}.")
