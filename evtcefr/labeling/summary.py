"""What a labeling run found."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr import terminal
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.int8_check import Int8Check
from evtcefr.labeling.changes import Changes
from evtcefr.labeling.selection import Selection
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.notes import warn
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Counts, InputSummary, Manifest, Settings, now
from evtcefr.storage.records import as_json
from evtcefr.versions import library_versions


def counts_of(labelled: pa.Table, settings: LabelSettings) -> Counts:
    labels, flags = (
        pc.value_counts(labelled[f"{settings.prefix}_{name}"]).to_pylist() for name in ("label", "flags")
    )
    by_label, by_flag = {row["values"]: row["counts"] for row in labels}, Counter[str]()
    for row in flags:
        by_flag.update(dict.fromkeys(filter(None, row["values"].split(";")), row["counts"]))
    return Counts(len(labelled), by_label.pop(None, 0), by_label, by_flag)


def begun_manifest(
    info: ModelInfo, corpus: InputSummary, settings: LabelSettings, selection: Selection, precision: str
) -> Manifest:
    return Manifest(
        model=info.summary(),
        model_source=info.source.partition("?")[0],  # a query may hold a key
        settings=Settings(**asdict(settings), **asdict(selection), precision=precision),
        precision_asked=precision,
        versions=library_versions("ray"),
        input=corpus,
    )


def finished_manifest(manifest: Manifest, counts: Counts, check: Int8Check) -> Manifest:
    assert manifest.model is not None
    labels = {label: counts.labels.get(label, 0) for label in manifest.model.labels}
    if check.caution:
        warn(check.caution)
    if check.checked:
        found = {"checked": check.checked, "changed": check.changed}
        manifest = replace(manifest, int8_check=found, model=check.noted_in(manifest.model))
    return replace(manifest, finished=now(), counts=replace(counts, labels=labels))


@dataclass(frozen=True)
class LabelSummary:
    """The result of `label`.

    Attributes:
        out: The file or folder that was written.
        labelled_now: How many rows this call labelled, leaving out those of an earlier run.
        changes: The names of the input's `new`, `changed` and `removed` files, since a folder's last run.
    """

    out: Location
    record: Manifest = field(repr=False)
    labelled_now: int
    changes: Changes = field(default_factory=Changes, repr=False)

    def _repr_html_(self) -> str:
        counts = self.record.counts or Counts()
        rows = [*counts.labels.items(), ("no label", counts.unclassified), ("all", counts.rows)]
        return terminal.html_table(["label", "rows"], rows, len(rows))

    @property
    def manifest(self) -> dict[str, Any]:
        """The model, input, settings and counts, as the manifest beside the output has them."""
        return as_json(replace(self.record, row_record=None))

    @property
    def rows(self) -> int:
        """How many rows the output has."""
        return self._counts.rows

    @property
    def labels(self) -> dict[str, int]:
        """How many rows have each label."""
        return self._counts.labels

    @property
    def flags(self) -> dict[str, int]:
        """How many rows have each flag that occurs."""
        return self._counts.flags

    @property
    def _counts(self) -> Counts:
        return self.record.counts or Counts()

    def show(self) -> None:
        """Print the counts, and where the output is."""
        model, unclassified = self.record.model, self._counts.unclassified
        assert model is not None
        counts = self.labels | ({"not classified": unclassified} if unclassified else {})
        rows = ([name, f"{count:,}", f"{count / max(self.rows, 1):.1%}"] for name, count in counts.items())
        terminal.stdout.print(terminal.table(["Label", "Rows", "Share"], rows))
        if self.flags:
            terminal.say("\nFlags: " + ", ".join(f"{flag} {count:,}" for flag, count in self.flags.items()))
        earlier = self.rows - self.labelled_now
        terminal.say(
            f"\n{self.rows:,} {'row' if self.rows == 1 else 'rows'} labelled by {model.name} in "
            f"{self.record.settings.precision}"
            + (f" ({earlier:,} by an earlier run)" if earlier else "")
            + f": {self.out}"
        )
        if check := self.record.int8_check:
            same = check["checked"] - check["changed"]
            terminal.say(f"Of {check['checked']:,} sampled texts, {same:,} get the same label in fp32.")
        if model.notice:
            terminal.say(model.notice)
