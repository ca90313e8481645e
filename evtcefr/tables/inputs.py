"""What a command is asked to read, and how."""

from dataclasses import dataclass

from evtcefr.storage.locations import Location


@dataclass(frozen=True)
class Input:
    """A file, folder or glob, with the options that say how to read it. None leaves a choice to evtcefr."""

    location: Location
    sheet: str | None = None
    text_column: str | None = None
    stem_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    level_base: int | None = None

    @property
    def name(self) -> str:
        return self.location.name
