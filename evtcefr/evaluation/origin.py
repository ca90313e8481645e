"""Which model made the predictions. A manifest keeps that with them, as it does with `label`'s output."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from evtcefr.errors import UserError
from evtcefr.metrics.bootstrap import Figures
from evtcefr.model_store.model_info import trained_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.storage.locations import Location
from evtcefr.storage.manifests import manifest_beside, manifest_of, write_manifest

_SETTINGS = ("threshold", "long", "precision")


@dataclass(frozen=True)
class Origin:
    """Empty for labels of which nothing is known, such as a second coder's."""

    model: Figures | None = None
    """Its `ModelInfo.summary`."""
    settings: Figures = field(default_factory=dict)
    seen: Seen | None = None
    calibrated_on: Seen | None = None

    @classmethod
    def read(cls, labelled: Location, predicted_column: str) -> "Origin":
        """What the manifest of a file or folder says, if it has one and that is about this column."""
        manifest = manifest_of(labelled)
        if manifest is None or predicted_column != f"{manifest['settings']['prefix']}_label":
            return cls()
        origin = cls(manifest["model"], {k: v for k, v in manifest["settings"].items() if k in _SETTINGS})
        # If the model is still at hand, as a ready one is, it says what it has seen.
        with suppress(UserError, OSError, KeyError, TypeError):
            info = trained_model(manifest["model_source"])
            if info is not None and info.fingerprint == manifest["model"]["fingerprint"]:
                return replace(origin, seen=read_seen(info), calibrated_on=read_seen(info, "calibration"))
        return origin

    def write(self, predictions: Location, predicted_column: str) -> None:
        """Without a model, this removes the manifest that an earlier evaluation left."""
        if self.model is None:
            manifest_beside(predictions).remove()
        else:
            settings = self.settings | {"prefix": predicted_column.removesuffix("_label")}
            write_manifest(manifest_beside(predictions), {"model": self.model, "settings": settings})
