"""Which model made the predictions. A manifest keeps that with them, as it does with `label`'s output."""

from dataclasses import dataclass, field
from typing import Any, Self

from evtcefr.model_store.model_info import model_behind
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import Manifest, ModelSummary, Settings, manifest_of, now

_SETTINGS = ("threshold", "long", "precision")


@dataclass(frozen=True)
class Origin:
    """Empty for labels of which nothing is known, such as a second coder's."""

    model: ModelSummary | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    seen: Seen | None = None
    calibrated_on: Seen | None = None
    model_source: str | None = None

    @classmethod
    def read(cls, labelled: Location, predicted_column: str) -> Self:
        """What the manifest of a file or folder says, if it has one and that is about this column."""
        manifest = manifest_of(labelled)
        if (
            manifest is None
            or manifest.model is None
            or predicted_column != f"{manifest.settings.prefix}_label"
        ):
            return cls()
        settings, info = (
            {name: getattr(manifest.settings, name) for name in _SETTINGS},
            model_behind(manifest),
        )
        seen, calibrated_on = (read_seen(info), read_seen(info, "calibration")) if info else (None, None)
        return cls(manifest.model, settings, seen, calibrated_on, manifest.model_source)

    def manifest(self, predicted_column: str) -> Manifest | None:
        if self.model is None:
            return None
        settings = Settings(**self.settings, prefix=predicted_column.removesuffix("_label"))
        return Manifest(finished=now(), model=self.model, model_source=self.model_source, settings=settings)
