"""A table that stands in for the user's own files, once their rows have been rearranged or corrected."""

from dataclasses import dataclass, field, replace
from typing import Self

from evtcefr.notes import Notes, note, warn
from evtcefr.reading import Reading
from evtcefr.storage.locations import Location
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.places import Places


@dataclass(frozen=True)
class Original:
    """What the user knows of the files, and a report must go on saying."""

    name: str
    places: Places
    """Where each of the table's rows stands in them."""
    notes: Notes = field(default_factory=Notes)
    """What was guessed and left out when they were read."""


@dataclass(frozen=True, kw_only=True)
class StandIn(Location):
    """A Parquet file that any command takes as its input, and reports as if it had read the `original`."""

    original: Original = field(compare=False, repr=False)
    columns: TextColumns = field(compare=False, repr=False)
    _file: Location = field(compare=False, repr=False)
    """A temporary file lasts as long as its own location."""

    @classmethod
    def of(cls, file: Location, columns: TextColumns, original: Original) -> Self:
        return cls(file.fs, file.path, original=original, columns=columns, _file=file)

    def reading(self, asked: Reading) -> Reading:
        """The options that describe the original's layout have done their work."""
        return replace(
            asked,
            text_column=self.columns.text,
            stem_column=self.columns.stem,
            no_stem=self.columns.stem is None,
            sheet=None,
            header_row=None,
            encoding=None,
            input_format=None,
        )

    def repeat_notes(self) -> None:
        for guess in self.original.notes.guesses:
            note(guess)
        for warning in self.original.notes.warnings:
            warn(warning)
