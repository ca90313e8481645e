"""What a labeling run found."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from evtcefr import terminal
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.int8_check import Int8Check
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.storage.locations import Location
from evtcefr.versions import library_versions

log = logging.getLogger(__name__)


@dataclass
class Counts:
    rows: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def columns(settings: LabelSettings) -> list[str]:
        return [f"{settings.prefix}_label", f"{settings.prefix}_flags"]

    @classmethod
    def of(cls, labelled: pa.Table, settings: LabelSettings) -> Self:
        labels, flags = (pc.value_counts(labelled[name]).to_pylist() for name in cls.columns(settings))
        counts = cls(
            len(labelled), Counter({row["values"]: row["counts"] for row in labels if row["values"]})
        )
        for row in flags:
            counts.flags.update(dict.fromkeys(filter(None, row["values"].split(";")), row["counts"]))
        return counts

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.labels.update(other.labels)
        self.flags.update(other.flags)


def begun_manifest(
    info: ModelInfo, corpus: dict[str, Any], settings: LabelSettings, precision: str
) -> dict[str, Any]:
    return {
        "finished": None,
        "counts": None,
        "model": info.summary(),
        "model_source": info.source.partition("?")[0],  # a query may hold a key
        "settings": {**asdict(settings), "precision": precision},
        "precision_asked": precision,
        "int8_check": None,
        "versions": library_versions("ray"),
        "input": corpus,
    }


def finished_manifest(manifest: dict[str, Any], counts: Counts, check: Int8Check) -> dict[str, Any]:
    if check.caution:
        log.warning("%s", check.caution)
    if check.checked:
        found = {"checked": check.checked, "changed": check.changed}
        manifest = manifest | {"int8_check": found, "model": check.noted_in(manifest["model"])}
    return manifest | {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "counts": {
            "rows": counts.rows,
            "unclassified": counts.rows - counts.labels.total(),
            "labels": {label: counts.labels[label] for label in manifest["model"]["labels"]},
            "flags": dict(sorted(counts.flags.items())),
        },
    }


@dataclass(frozen=True)
class LabelSummary:
    out: Location
    manifest: Mapping[str, Any] = field(repr=False)
    """As it is stored beside the output."""
    labelled_now: int
    """The rows that this call labelled, leaving out those of an earlier, interrupted or finished run."""

    @property
    def rows(self) -> int:
        return self.manifest["counts"]["rows"]

    @property
    def labels(self) -> dict[str, int]:
        return self.manifest["counts"]["labels"]

    @property
    def flags(self) -> dict[str, int]:
        return self.manifest["counts"]["flags"]

    def show(self) -> None:
        model, unclassified = self.manifest["model"], self.manifest["counts"]["unclassified"]
        counts = self.labels | ({"not classified": unclassified} if unclassified else {})
        rows = ([name, f"{count:,}", f"{count / max(self.rows, 1):.1%}"] for name, count in counts.items())
        terminal.stdout.print(terminal.table(["Label", "Rows", "Share"], rows))
        if self.flags:
            terminal.say("\nFlags: " + ", ".join(f"{flag} {count:,}" for flag, count in self.flags.items()))
        earlier = self.rows - self.labelled_now
        terminal.say(
            f"\n{self.rows:,} {'row' if self.rows == 1 else 'rows'} labelled by {model['name']} in "
            f"{self.manifest['settings']['precision']}"
            + (f" ({earlier:,} by an earlier run)" if earlier else "")
            + f": {self.out}"
        )
        if check := self.manifest["int8_check"]:
            same = check["checked"] - check["changed"]
            terminal.say(f"Of {check['checked']:,} sampled texts, {same:,} get the same label in fp32.")
        if model["notice"]:
            terminal.say(model["notice"])
