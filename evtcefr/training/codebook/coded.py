"""The codebook that ``train codebook`` learns: that of the model it starts from, or the data's own labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from evtcefr.errors import UserError
from evtcefr.front_end import option, setting
from evtcefr.model_store.model_info import ModelInfo, trained_model
from evtcefr.notes import warn
from evtcefr.reading import Reading
from evtcefr.tables.cells import MEANS_MISSING
from evtcefr.tables.columns import listed
from evtcefr.tables.frames import Readable
from evtcefr.tasks.codebook import CodebookTask
from evtcefr.tasks.codebook.book import DEFAULT_NAME, MOST_LABELS, Codebook, Entry
from evtcefr.texts.texts import Texts
from evtcefr.training.codebook.labels import (
    arranged,
    cells_of,
    checked_name,
    is_other,
    stated_order,
    usual_spellings,
)
from evtcefr.training.recipe import CodebookRecipe, Recipe, RidgeRecipe


def with_its_codebook(
    recipe: Recipe | RidgeRecipe, data: Readable | Sequence[Readable] | None, reading: Reading
) -> Recipe | RidgeRecipe:
    """The recipe then says all that workers and a resumed run need. Any other recipe stays as it is."""
    if not isinstance(recipe, CodebookRecipe):
        return recipe
    sources = data if isinstance(data, list | tuple) else [data]
    if data is None or not sources:
        raise UserError(f"A codebook has no starter data. Name your coded items with {option('data')}.")
    parent = trained_model(recipe.encoder)
    if parent is not None and parent.task.book is not None:
        book = _of_parent(parent, parent.task.book, recipe)
    else:
        book = _of_data(cast(Sequence[Readable], sources), reading, recipe)
    if recipe.monitor == "qwk" and not CodebookTask(book).ordinal:
        raise UserError("The recipe's monitor cannot be qwk, since not all of these labels have an order.")
    frozen = _layers(recipe, parent) // 2 if recipe.frozen_layers is None else recipe.frozen_layers
    return replace(recipe, codebook=book.as_stored(), frozen_layers=frozen)


def _layers(recipe: CodebookRecipe, parent: ModelInfo | None) -> int:
    from evtcefr.encoders.pretrained import read_config

    return recipe.layers or read_config(parent.local_folder() if parent else recipe.encoder).num_hidden_layers


def _of_parent(parent: ModelInfo, book: Codebook, recipe: CodebookRecipe) -> Codebook:
    book = replace(book, name=checked_name(recipe.name or book.name))
    if recipe.order == "auto":
        return book
    labels = [entry.label for entry in book.constructs]
    steps = stated_order(recipe.order, labels)
    if steps not in (None, labels):
        raise UserError(
            f"{parent.name} has its labels in another order: {listed(labels)}. Make it again from a codebook "
            "that lists them from lowest to highest."
        )
    return replace(book, ordered=steps is not None)


def _of_data(sources: Sequence[Readable], reading: Reading, recipe: CodebookRecipe) -> Codebook:
    name = checked_name(recipe.name or DEFAULT_NAME)
    # A column of labels is found by its name, while the labels are yet unknown.
    unknown = CodebookTask(Codebook(name, (Entry("\0first"), Entry("\0second"))))
    cells = []
    for source in sources:
        texts = Texts(source, reading, unknown)
        cells += cells_of(texts.cells(texts.label_column()))
    coded = [cell for cell in cells if cell.casefold() not in MEANS_MISSING]
    if (found := len(set(map(str.casefold, coded)))) > MOST_LABELS + 1:
        raise UserError(
            f"The data has {found:,} different labels, and a codebook at most {MOST_LABELS}. Name the column "
            f"of labels with {option('label_column')}."
        )
    labels = sorted(set(usual_spellings(coded).values()), key=str.casefold)
    _warn_of_near_twins(labels)
    return arranged(
        name,
        list(map(Entry, labels)),
        has_other=any(map(is_other, labels)),
        order=recipe.order,
        to_deny=setting("order", "none"),
    )


def _warn_of_near_twins(labels: Sequence[str]) -> None:
    by_letters = defaultdict(list)
    for label in labels:
        by_letters["".join(filter(str.isalnum, label.casefold()))].append(label)
    for letters, twins in by_letters.items():
        if len(twins) > 1 and sum(map(str.isalpha, letters)) > 2:
            warn(f"These are learnt as different labels: {listed(twins)}. If they are one, spell them alike.")
