"""A command's input with its columns settled. Every way in reads its texts through this one class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.errors import UserError
from evtcefr.model_store.seen import Seen
from evtcefr.reading import Reading
from evtcefr.storage.locations import Location, locate
from evtcefr.storage.manifests import Manifest, manifest_of
from evtcefr.tables.columns import listed, named_column, usual_column
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input, InputFile
from evtcefr.tables.listing import list_files
from evtcefr.tables.merging import spelling_in
from evtcefr.tables.opening import schemas_of
from evtcefr.tables.rows import Rows
from evtcefr.tables.text_column import NoTextColumn
from evtcefr.tasks.labels import find_label_column, parse_labels
from evtcefr.tasks.starter import is_starter_data
from evtcefr.tasks.task import Task, Wording
from evtcefr.texts.columns import TextColumns, settle_columns
from evtcefr.texts.groups import obvious_group_column
from evtcefr.texts.places import Places
from evtcefr.texts.stand_in import Original, StandIn

_SHEETS = ("workbook", "delimited")


class Texts:
    """Nothing is read until it is needed, so a command can first check where it is to write."""

    def __init__(self, source: Readable, reading: Reading, task: Task, *, leave_out: Location | None = None):
        """`leave_out` is a file or folder within `source` that is no part of it."""
        location = locate_source(source)
        self._name = location.name
        if isinstance(location, StandIn):
            location.repeat_notes()
            reading = location.reading(reading)
            self._name = location.original.name
            self.places = location.original.places
        options = {name: value for name, value in vars(reading).items() if name not in ("location", "unit")}
        self.given = Input(location, task.unit, **options)
        self.task: Task = task
        self._leave_out = leave_out

    @classmethod
    def of_table(cls, table: pa.Table, name: str, reading: Reading, task: Task) -> "Texts":
        """Rows that are in memory, and come from no file."""
        texts = cls(locate(f"/{name}"), reading, task)
        texts.files = []
        texts.rows = Rows.of(table)
        texts.manifest = None
        return texts

    def rearranged(self, table: pa.Table, columns: TextColumns, places: Places) -> "Texts":
        """A `table` that was made from these rows, which keeps their name."""
        stand_in = StandIn.of(locate_source(table), columns, Original(self.name, places))
        return Texts(stand_in, self.given, self.task)

    def as_release_0_1_read_them(self, *, with_stems: bool) -> "Texts":
        """For its runs and audit sheets. It kept HTML, and seldom used unnamed stems or groups."""
        given = self.given
        no_stem = given.no_stem or not (with_stems or given.stem_column)
        texts = Texts(
            given.location, replace(given, no_stem=no_stem, no_groups=not given.group_column), self.task
        )
        texts.columns = replace(texts.columns, keeps_markup=True)
        return texts

    @property
    def name(self) -> str:
        return self._name

    @cached_property
    def files(self) -> list[InputFile]:
        return list_files(self.given, leave_out=self._leave_out)

    @cached_property
    def rows(self) -> Rows:
        return Rows.of_files(self.files, self._schemas)

    @cached_property
    def _schemas(self) -> Sequence[pa.Schema]:
        return schemas_of(self.files)

    @property
    def names(self) -> list[str]:
        return self.rows.schema.names

    @property
    def are_questionnaires(self) -> bool:
        """Whether the rows are items that were found in the files, with the columns that all such have."""
        return bool(self._schemas) and any(
            file.is_questionnaire or "items" in file.found for file in self.files
        )

    @cached_property
    def manifest(self) -> Manifest | None:
        """The record of a model's labels in these rows, if there is one."""
        found = manifest_of(self.given.location)
        return found if found and found.model else None

    def take_manifest(self, manifest: Manifest) -> None:
        """For a table whose manifest was found elsewhere. The columns are then those that it records."""
        self.manifest = manifest
        vars(self).pop("columns", None)
        vars(self).pop("has_texts", None)

    @cached_property
    def columns(self) -> TextColumns:
        """Those that a model reads."""
        recorded = self.manifest.settings if self.manifest else None
        columns = settle_columns(self.rows.sample, self._asked_of_the_rows(), recorded)
        for file, schema in zip(self.files, self._schemas, strict=True):
            if spelling_in(schema.names, columns.text, self.rows.schema) is None:
                raise UserError(
                    f'{file} has no column "{columns.text}". Its columns are: {listed(schema.names)}. '
                    "Rename its column of texts, or leave the file out."
                )
        return columns

    def _asked_of_the_rows(self) -> Input:
        """A questionnaire's reader takes the columns that were named in its sheets for "text" and "stem"."""
        asked = self.given
        if not (self.are_questionnaires and any(file.format in _SHEETS for file in self.files)):
            return asked
        if asked.text_column is not None:
            asked = replace(asked, text_column="text")
        if asked.stem_column is not None and not usual_column(self.names, [asked.stem_column]):
            has_stems = self.cells("stem").null_count < self.rows.count
            asked = replace(asked, stem_column="stem") if has_stems else asked
        return asked

    @cached_property
    def has_texts(self) -> bool:
        """Some analyses need only labels. A column that the user has named must be there all the same."""
        try:
            return bool(self.columns)
        except NoTextColumn:
            return False

    def column(self, named_by: str, requested: str | None, usual: Sequence[str] = ()) -> str | None:
        """The column that the option `named_by` has `requested`, or else the first of the `usual` ones."""
        if requested is None:
            return usual_column(self.names, usual)
        return named_column(self.names, requested, named_by=named_by, source=self.name)

    def each_column(self, named_by: str, requested: str | Sequence[str]) -> list[str]:
        """For an option that takes one column or several."""
        wanted = [requested] if isinstance(requested, str) else requested
        found = (named_column(self.names, name, named_by=named_by, source=self.name) for name in wanted)
        return list(dict.fromkeys(found))

    def cells(self, column: str) -> pa.ChunkedArray:
        return self.rows.select([column])[column]

    def label_column(self, *, apart_from: str | None = None, first: str = "label") -> str:
        """That of the labels which people gave."""
        return find_label_column(self.task, self.rows.sample, self.given, apart_from=apart_from, first=first)

    def labels_in(self, column: str) -> NDArray[np.int64]:
        return parse_labels(self.task, self.cells(column), column=column, level_base=self.given.level_base)

    @cached_property
    def group_column(self) -> str | None:
        """What rows cluster by."""
        if self.given.group_column is not None or self.given.no_groups:
            return self.column("group_column", self.given.group_column)
        return obvious_group_column(self.rows, self.task.unit, self.columns.names if self.has_texts else [])

    @cached_property
    def places(self) -> Places:
        return Places.in_files(self.files, self.rows.count)

    def as_read(self, wording: Wording | None = None) -> list[str | None]:
        """Every text as the model reads it."""
        return self.columns.texts_in(self.rows.select(self.columns.names), wording or self.task.wording)

    def as_shown(self) -> Iterator[list[str | None]]:
        """The texts as a person sees them, each after its stem, a batch at a time."""
        return (self.columns.texts_in(batch) for _, batch in self.rows.batches())

    def at(self, positions: NDArray[np.int64]) -> list[str | None]:
        """A stem and an item lose their markings, which a model would read once they are joined."""
        table = self.rows.take(positions, self.columns.names)
        if self.columns.stem is None:
            return self.columns.texts_in(table)
        return self.columns.texts_in(table, self.task.wording)

    def were_seen(self, seen: Seen) -> NDArray[np.bool_]:
        """Which rows' texts a model has `seen`."""
        found = [self.columns.were_seen(batch, self.task, seen) for _, batch in self.rows.batches()]
        return np.concatenate([np.zeros(0, bool), *found])

    @cached_property
    def are_starter_data(self) -> bool:
        """Whether most are the package's own model-written texts, whose figures are not for a paper."""
        return self.has_texts and is_starter_data(self.task, self.rows.sample[self.columns.text].to_pylist())
