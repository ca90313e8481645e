"""How a request differs from what a folder holds, and whether the folder may follow it."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.inventory import Source, place_of
from evtcefr.labeling.selection import spelled_where
from evtcefr.reading import LAYOUT
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import FileSummary, InputSummary, Manifest, Part
from evtcefr.tables.columns import fold, listed
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import for_each

_MOST_DROPPED_UNASKED = 2 / 3
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Changes:
    """The names of the files that differ from those of the last run."""

    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    @classmethod
    def since(cls, earlier: InputSummary, sources: Sequence[Source]) -> Self:
        before = {file.name: file.id for file in earlier.files}
        now = {source.file.name: source.id for source in sources}
        return cls(
            new=[name for name in now if name not in before],
            changed=[name for name in now if name in before and before[name] != now[name]],
            removed=[name for name in before if name not in now],
        )

    def __bool__(self) -> bool:
        return bool(self.new or self.changed or self.removed)

    def __str__(self) -> str:
        kinds = {kind: names for kind, names in vars(self).items() if names}
        return ", ".join(
            f"{count(len(names), f'{kind} file')} ({_some(names)})" for kind, names in kinds.items()
        )


def differences(found: Manifest, asked: Manifest) -> list[str]:
    """The model and the settings that the run that was `found` had instead, in the user's words."""
    assert found.model and asked.model
    named = []
    if found.model.fingerprint != asked.model.fingerprint:
        named.append(f"another model ({found.model.name}, fingerprint {found.model.fingerprint})")
    earlier = settings_of(found)
    for name, value in settings_of(asked).items():
        is_same = _meaning(name, value) == _meaning(name, earlier[name])
        # A run that began with auto keeps the precision it got, even on other hardware.
        if not is_same and (name, value) != ("precision", found.precision_asked):
            named.append(_spelled(name, earlier[name]))
    return named


def settings_of(manifest: Manifest) -> dict[str, Any]:
    """With the options that say how to read the files."""
    assert manifest.input
    layout = {name: (manifest.input.options or {}).get(name) for name in LAYOUT}
    return asdict(manifest.settings) | {"sheet": manifest.input.sheet} | layout


def _meaning(name: str, value: Any) -> Any:
    """What is left of a setting without its spelling and its order."""
    if value is None:
        return None
    if name == "keep_columns":
        return set(map(fold, value))
    if name == "where":
        return {fold(column): set(values) for column, values in value.items()}
    return fold(value) if name.endswith("_column") else value


def _spelled(name: str, value: Any) -> str:
    if value is None:
        return option("no_stem", True) if name == "stem_column" else f"no {option(name)}"
    if name == "keep_columns":
        return " ".join(option(name, each) for each in value)
    return spelled_where(value) if name == "where" else option(name, value)


@dataclass(frozen=True)
class Losses:
    """The finished labels that an update would drop, which may be a mistake's doing."""

    out: Location
    given: Input
    earlier: InputSummary
    parts: Sequence[Part]
    sources: Sequence[Source]

    def refuse_if_another_input(self) -> None:
        """A copy elsewhere is the same input, as long as it lacks nothing."""
        if (lost := self._lost()) and not self._is_same_place():
            raise UserError(
                f"{self.out} was labelled with another input ({self.earlier.source}), and "
                f"{self.given.location} lacks {count(len(lost), 'file')} as they were then "
                f"({_some([file.name for file in lost])}). Check the input, or choose another "
                f"{option('out')}. {self._remedy}"
            )

    def refuse_if_only_unlisted(self) -> None:
        """A second look at each removed file, since a folder may be closed, or a listing incomplete."""
        if self.given.is_archive:
            return
        first = self.sources[0].file
        root = first.location.at(first.location.path.removesuffix(first.name))
        listed_now = {source.file.name for source in self.sources}
        removed = [file.name for file in self._lost() if file.name not in listed_now]
        gone = for_each(lambda name: _is_gone(root / name), removed)
        if names := [name for name, is_gone in zip(removed, gone, strict=True) if not is_gone]:
            raise UserError(
                f"{self.out} has the labels of {count(len(names), 'file')} that may still be there, but "
                f"cannot be read now ({_some(names)}). Check them, and run the command again. {self._remedy}"
            )

    def refuse_if_most(self, rows: Mapping[str, int]) -> None:
        """`rows` are those of each source, by its id. A changed file loses only what it has shrunk by."""
        labelled = self._labelled()
        rows_now = {source.file.name: rows.get(source.id) for source in self.sources}
        dropped = {}
        for file in self._lost():
            left = rows_now.get(file.name, 0)
            if left is not None and left < labelled[file.id]:
                dropped[file.name] = labelled[file.id] - left
        total = sum(labelled[file.id] for file in self.earlier.files)
        if sum(dropped.values()) > _MOST_DROPPED_UNASKED * total:
            raise UserError(
                f"{self.given.location} has lost {sum(dropped.values()):,} of the {total:,} rows that "
                f"{self.out} was labelled from ({_some(list(dropped))}). Check that all of it is in place. "
                f"{self._remedy}"
            )

    @property
    def _remedy(self) -> str:
        return f"To drop those labels and keep the rest, add {option('overwrite', True)}."

    def _labelled(self) -> Counter[str | None]:
        """Rows, by their file's id. A killed update may have left some of them twice."""
        rows = Counter[str | None]()
        for part in self.parts:
            for span in part.spans:
                rows[span.file] += span.rows
        return Counter(
            {file.id: min(rows[file.id], file.rows or rows[file.id]) for file in self.earlier.files}
        )

    def _lost(self) -> list[FileSummary]:
        current = {source.id for source in self.sources}
        labelled = self._labelled()
        return [file for file in self.earlier.files if file.id not in current and labelled[file.id]]

    def _is_same_place(self) -> bool:
        if self.earlier.place is not None:
            return self.earlier.place == place_of(self.given)
        source = self.earlier.source  # all that version 1 recorded
        return self.given.address in (source, posixpath.basename(source))


def _is_gone(file: Location) -> bool:
    try:
        return not file.exists()
    except OSError:
        return False


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return listed(names[:_NAMES_SHOWN]) + more
