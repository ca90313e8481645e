"""Read a codebook's table, with its columns label, definition and example."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from evtcefr.errors import UserError
from evtcefr.notes import note, warn
from evtcefr.tables.cells import MEANS_MISSING, as_text
from evtcefr.tables.columns import fold, listed, usual_column
from evtcefr.tables.formats.markup import without_html
from evtcefr.tables.inputs import Input
from evtcefr.tables.rows import Rows
from evtcefr.tasks.codebook.book import Entry, tidied
from evtcefr.texts.codebook.labels import cells_of, usual_spellings

MOST_ROWS = 2000
_LONGEST_TEXT = 5000
_LABELS = ("label", "labels", "code", "category", "construct", "subscale", "name")
_DEFINITIONS = ("definition", "definitions", "description", "meaning")
_EXAMPLES = re.compile(r"(?:examples?|(?:example|sample)items?)\d*")
_ITEMS = ("text", "item", "items")


@dataclass
class _Gathered:
    definitions: dict[str, str] = field(default_factory=dict)
    """Each with the spelling of the label in its row."""
    examples: dict[str, str] = field(default_factory=dict)
    """By their lower case."""


def read_entries(book: Input) -> tuple[list[Entry], int]:
    """An entry for each label, in the order of their first rows, and the number of rows."""
    rows = Rows.at(book)
    if rows.count > MOST_ROWS:
        raise UserError(
            f"{book.name} has {rows.count:,} rows, and a codebook at most {MOST_ROWS:,}. To learn from so "
            "many coded items, use `evtcefr train codebook`."
        )
    label_column, definition_column, example_columns = _columns(rows.schema.names, book.name)
    table = rows.select([label_column, definition_column, *example_columns])

    def texts_in(column: str) -> list[str]:
        cells = without_html(table[column].cast("large_string")).to_pylist()
        texts = ["" if cell is None else as_text(cell).strip() for cell in cells]
        if too_long := [row for row, text in enumerate(texts, start=1) if len(text) > _LONGEST_TEXT]:
            raise UserError(
                f'In {book.name}, data row {too_long[0]:,} of column "{column}" has over {_LONGEST_TEXT:,} '
                "characters. Shorten it."
            )
        return ["" if text.casefold() in MEANS_MISSING else text for text in texts]

    definitions = list(map(tidied, texts_in(definition_column))) if definition_column else [""] * len(table)
    examples = [texts_in(column) for column in example_columns]
    labels = _filled_down(cells_of(without_html(table[label_column])), definitions, book.name)
    usual = usual_spellings(filter(None, labels))
    gathered: dict[str, _Gathered] = defaultdict(_Gathered)
    for row, (label, definition) in enumerate(zip(labels, definitions, strict=True)):
        items = [item for column in examples for item in _items_in(column[row])]
        if not label and items:
            raise UserError(f"In {book.name}, data row {row + 1:,} has an example and no label. Give it one.")
        if not label:
            continue
        own = gathered[usual[label]]
        if definition:
            own.definitions.setdefault(definition, label)
        for item in items:
            own.examples.setdefault(item.casefold(), item)
    entries = [_entry(label, found, book.name) for label, found in gathered.items()]
    _refuse_shared_examples(entries, book.name)
    return entries, rows.count


def _columns(names: list[str], source: str) -> tuple[str, str | None, list[str]]:
    label, definition = usual_column(names, _LABELS), usual_column(names, _DEFINITIONS)
    examples = [name for name in names if _EXAMPLES.fullmatch(fold(name))]
    examples = examples or list(filter(None, [usual_column(names, _ITEMS)]))
    if label is None or not (definition or examples):
        raise UserError(
            f"{source} needs the column label, and definition or example or both. Its columns are: "
            f"{listed(names)}. Rename them."
        )
    for role, found in (("label", [label]), ("definition", [definition]), ("example", examples)):
        for column in found:
            if column and fold(column) != role:
                note(f'Taking {role}s from column "{column}".')
    if unread := [name for name in names if name not in (label, definition, *examples)]:
        note(f"These columns of {source} are not read: {listed(unread)}.")
    return label, definition, examples


def _filled_down(labels: list[str], definitions: list[str], source: str) -> list[str]:
    """People write a label once, and list its further examples under it."""
    filled: list[str] = []
    for row, (label, definition) in enumerate(zip(labels, definitions, strict=True), start=1):
        if definition and not label:
            raise UserError(f"In {source}, data row {row:,} has a definition and no label. Give it one.")
        if not label and filled and filled[-1]:
            label = filled[-1]
            note("A row without a label continues the label above it.")
        filled.append(label)
    return filled


def _items_in(cell: str) -> list[str]:
    """A cell may list several examples, each on a line. A line in lower case continues a sentence."""
    items: list[str] = []
    for line in filter(None, map(tidied, cell.splitlines())):
        if items and line[0].islower() and items[-1][0].isupper():
            items[-1] += f" {line}"
        else:
            items.append(line)
    if len(items) > 1:
        note("Where a cell has several lines, each is an example.")
    return items


def _entry(label: str, found: _Gathered, source: str) -> Entry:
    spellings = list(dict.fromkeys(found.definitions.values()))
    if len(spellings) > 1:
        raise UserError(
            f'In {source}, "{spellings[0]}" and "{spellings[1]}" have different definitions, and names that '
            "differ only in letter case. Rename one, or spell them alike."
        )
    if len(found.definitions) > 1:
        warn(f'"{label}" has {len(found.definitions)} definitions, which are read as one.')
    return Entry(label, " ".join(found.definitions), tuple(found.examples.values()))


def _refuse_shared_examples(entries: list[Entry], source: str) -> None:
    owners: dict[str, str] = {}
    for entry in entries:
        for number, example in enumerate(entry.examples, start=1):
            if (owner := owners.setdefault(example.casefold(), entry.label)) != entry.label:
                raise UserError(
                    f'In {source}, example {number} of "{entry.label}" is an example of "{owner}" too. An '
                    "item gets one label, so keep it under one."
                )
