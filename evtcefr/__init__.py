"""Train and run two text classifiers for education research: EVT constructs and CEFR levels.

>>> import evtcefr
>>> evtcefr.load("evt").predict(["I enjoy chemistry."])[0].label
'INTRINSIC_VALUE'

The names in ``__all__`` are the public interface. Each is imported on first use, so that
``import evtcefr`` loads neither torch nor Ray.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evtcefr.errors import EvtCefrError, RunError, UserError
from evtcefr.versions import __version__

if TYPE_CHECKING:
    from evtcefr.analysis.adapt.command import adapt
    from evtcefr.analysis.align.command import align
    from evtcefr.analysis.audit import audit_compare, audit_estimate, audit_merge, audit_sample
    from evtcefr.analysis.calibrate.command import calibrate
    from evtcefr.analysis.coverage.command import coverage
    from evtcefr.analysis.findings import Findings
    from evtcefr.analysis.items.command import items
    from evtcefr.analysis.progress.command import progress
    from evtcefr.analysis.rate.command import rate
    from evtcefr.analysis.similar.command import similar
    from evtcefr.evaluation.command import evaluate
    from evtcefr.evaluation.result import Assessment
    from evtcefr.inference.prediction import Explanation, Prediction
    from evtcefr.inference.predictor import Predictor, load
    from evtcefr.labeling import LabelSummary, label
    from evtcefr.model_store.ready import ReadyModel, models
    from evtcefr.training import TrainedModel, train

__all__ = [
    "Assessment",
    "EvtCefrError",
    "Explanation",
    "Findings",
    "LabelSummary",
    "Prediction",
    "Predictor",
    "ReadyModel",
    "RunError",
    "TrainedModel",
    "UserError",
    "__version__",
    "adapt",
    "align",
    "audit_compare",
    "audit_estimate",
    "audit_merge",
    "audit_sample",
    "calibrate",
    "coverage",
    "evaluate",
    "items",
    "label",
    "load",
    "models",
    "progress",
    "rate",
    "similar",
    "train",
]

_HOMES = {
    **{
        name: f"evtcefr.analysis.{name}.command"
        for name in ("adapt", "align", "calibrate", "coverage", "items", "progress", "rate", "similar")
    },
    **dict.fromkeys(
        ("audit_compare", "audit_estimate", "audit_merge", "audit_sample"), "evtcefr.analysis.audit"
    ),
    "Findings": "evtcefr.analysis.findings",
    "Assessment": "evtcefr.evaluation",
    "LabelSummary": "evtcefr.labeling",
    "Explanation": "evtcefr.inference.prediction",
    "Prediction": "evtcefr.inference.prediction",
    "Predictor": "evtcefr.inference.predictor",
    "ReadyModel": "evtcefr.model_store.ready",
    "TrainedModel": "evtcefr.training",
    "evaluate": "evtcefr.evaluation",
    "label": "evtcefr.labeling",
    "load": "evtcefr.inference.predictor",
    "models": "evtcefr.model_store.ready",
    "train": "evtcefr.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
