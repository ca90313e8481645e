"""The codebook that ``train codebook`` learns: that of the model it starts from, or the data's own labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from evtcefr.errors import UserError
from evtcefr.front_end import option, setting
from evtcefr.model_store.model_info import ModelInfo, trained_model
from evtcefr.reading import Reading
from evtcefr.tables.columns import listed
from evtcefr.tables.frames import Readable
from evtcefr.tasks.codebook import CodebookTask
from evtcefr.tasks.codebook.book import DEFAULT_NAME, Codebook, Entry
from evtcefr.texts.codebook.labels import (
    arranged,
    cells_of,
    checked_name,
    is_other,
    labels_among,
    stated_order,
)
from evtcefr.texts.texts import Texts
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
    labels = labels_among(cells, named_by="label_column")
    return arranged(
        name,
        list(map(Entry, labels)),
        has_other=any(map(is_other, labels)),
        order=recipe.order,
        to_deny=setting("order", "none"),
    )
