"""Which model made the predictions. A manifest keeps that with them, as it does with `label`'s output."""

from dataclasses import dataclass, field
from typing import Any, Self

from evtcefr.model_store.model_info import ModelInfo
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.storage.manifests import Manifest, ModelSummary, now

_SETTINGS = ("threshold", "long", "precision")


@dataclass(frozen=True)
class Origin:
    """Empty for labels of which nothing is known, such as a second coder's."""

    model: ModelSummary | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    seen: Seen | None = None
    calibrated_on: Seen | None = None
    manifest: Manifest | None = None

    @classmethod
    def of(cls, manifest: Manifest | None, info: ModelInfo | None) -> Self:
        """`info` is the manifest's model, if that is at hand."""
        if manifest is None:
            return cls()
        settings = {name: getattr(manifest.settings, name) for name in _SETTINGS}
        if info is None:
            return cls(manifest.model, settings, manifest=manifest)
        return cls(manifest.model, settings, read_seen(info), read_seen(info, "calibration"), manifest)

    def manifest_for(self, digest: str, *, is_current: bool) -> Manifest | None:
        """For a copy of the rows. Its `digest` vouches for the labels only if they have just been made."""
        if (known := self.manifest) is None:
            return None
        return Manifest(
            finished=now(),
            model=known.model,
            model_source=known.model_source,
            settings=known.settings,
            sha256=digest if is_current else known.sha256,
            row_record=known.row_record,
        )
