"""The corpora of a ridge recipe, and which of their rows are fitted, held out or left out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.front_end import option, setting
from evtcefr.tables.columns import listed, usual_column
from evtcefr.tasks.scale import Floats
from evtcefr.tasks.traits import trait_name
from evtcefr.texts.texts import Texts
from evtcefr.training.data.corpora import joined
from evtcefr.training.data.examples import Examples, usable_examples
from evtcefr.training.data.labelled_table import LabelledTable, read_labelled
from evtcefr.training.data.ratings import read_scores
from evtcefr.training.data.splits import TRAIN
from evtcefr.training.recipe import CorpusSettings, RidgeRecipe

Rows = NDArray[np.int64]
FEWEST_ROWS = 30


@dataclass(frozen=True)
class Corpus:
    name: str
    rows: Rows
    """Those that are trained on, among the rows of all corpora."""
    weight: float
    has_levels: bool


@dataclass(frozen=True)
class Corpora:
    examples: Examples
    each: list[Corpus]
    names: NDArray[np.str_]
    """Each row's corpus."""
    traits: dict[str, Floats]
    """Each row's rating of each trait, or NaN."""

    @property
    def ratings(self) -> Floats:
        return self.examples.data.ratings

    @property
    def fingerprint(self) -> str:
        """Changes with any used row's text, ratings, corpus or split."""
        digest = hashlib.sha256(self.examples.fingerprint.encode())
        for values in (*(corpus.rows for corpus in self.each), *self.traits.values()):
            digest.update(values.tobytes())
        return digest.hexdigest()[:16]

    @property
    def with_levels(self) -> list[Corpus]:
        return [corpus for corpus in self.each if corpus.has_levels]


def read_corpora(
    sources: Sequence[Texts], recipe: RidgeRecipe, *, split_column: str | None, rater_columns: Sequence[str]
) -> Corpora:
    names = _names(sources, recipe)
    settings = [recipe.corpora.get(name, CorpusSettings()) for name in names]
    tables = [
        read_labelled(
            texts,
            split_column=split_column,
            rater_columns=own.rater_columns or rater_columns,
            a1_and_c2=own.a1_and_c2,
            takes_rubrics=True,
        )
        for texts, own in zip(sources, settings, strict=True)
    ]
    examples = usable_examples(joined(tables))
    name_of_row = np.repeat(names, [len(each.texts) for each in tables])
    each = [
        _corpus(name, np.flatnonzero(name_of_row == name), table, own, examples, recipe.seed)
        for name, table, own in zip(names, tables, settings, strict=True)
    ]
    traits = {trait_name(column): _trait(column, sources) for column in recipe.traits}
    if not any(corpus.has_levels for corpus in each):
        traits = {_rubric(tables): examples.data.ratings} | traits
    return Corpora(examples, each, name_of_row, traits)


def _names(sources: Sequence[Texts], recipe: RidgeRecipe) -> list[str]:
    """A corpus is called by its file or folder, up to the first dot."""
    names = [texts.given.location.name.partition(".")[0] for texts in sources]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f'Two corpora are called "{twice[0]}". Give each once, under a file name of its own.')
    if absent := [name for name in recipe.corpora if name not in names]:
        raise UserError(
            f'The recipe has settings for the corpus "{absent[0]}", and the data is {listed(names)}. Add '
            f"that corpus with {option('data')}, or correct its name."
        )
    return names


def _corpus(
    name: str, rows: Rows, table: LabelledTable, settings: CorpusSettings, examples: Examples, seed: int
) -> Corpus:
    if settings.max_rows is not None:
        shuffled = np.random.default_rng(seed).permutation(rows)
        examples.leave_out(shuffled[examples.splits[shuffled] == TRAIN][settings.max_rows :], "over max_rows")
    fitted = rows[examples.splits[rows] == TRAIN]
    if len(fitted) < FEWEST_ROWS:
        raise UserError(
            f"Each corpus needs {FEWEST_ROWS} rated texts to train on, and {table.name} has {len(fitted)}. "
            "Add more, or join it to a corpus with the same raters."
        )
    if not np.ptp(examples.data.ratings[fitted]):
        raise UserError(f"All texts of {table.name} have the same rating, so nothing can be learnt from it.")
    return Corpus(name, fitted, settings.weight, table.are_levels)


def _trait(column: str, sources: Sequence[Texts]) -> Floats:
    found = [usual_column(texts.names, [column]) for texts in sources]
    if not any(found):
        raise UserError(
            f'No corpus has a column "{column}". Name the columns of traits as in '
            f"{setting('traits', 'grammar,vocabulary')}."
        )
    return np.concatenate(
        [
            np.full(texts.rows.count, np.nan) if name is None else read_scores(texts, name)
            for texts, name in zip(sources, found, strict=True)
        ]
    )


def _rubric(tables: Sequence[LabelledTable]) -> str:
    """Where no corpus has levels, the rubric's own score is what there is to learn."""
    if len(tables) > 1:
        raise UserError(
            "None of these corpora has levels, so nothing links their rubrics. Add one that has, or put "
            "those of one rubric into one folder."
        )
    return trait_name(tables[0].label_column or "")
