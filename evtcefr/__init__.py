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
    from evtcefr.analysis.audit.compare import audit_compare
    from evtcefr.analysis.audit.estimate import audit_estimate
    from evtcefr.analysis.audit.merge import audit_merge
    from evtcefr.analysis.audit.sample import audit_sample
    from evtcefr.analysis.calibrate.command import calibrate
    from evtcefr.analysis.coverage.command import coverage
    from evtcefr.analysis.evaluate.command import evaluate
    from evtcefr.analysis.evaluate.result import Assessment
    from evtcefr.analysis.findings import Findings
    from evtcefr.analysis.items.command import items
    from evtcefr.analysis.progress.command import progress
    from evtcefr.analysis.rate.command import rate
    from evtcefr.analysis.screen.command import screen
    from evtcefr.analysis.similar.command import similar
    from evtcefr.inference.prediction import Explanation, Prediction
    from evtcefr.inference.predictor import Predictor, load
    from evtcefr.labeling.command import label
    from evtcefr.labeling.dataset import label_dataset
    from evtcefr.labeling.summary import LabelSummary
    from evtcefr.model_store.ready import ReadyModel, models
    from evtcefr.training.codebook.command import codebook
    from evtcefr.training.driver import TrainedModel, train
    from evtcefr.training.export.command import Exported, export

__all__ = [
    "Assessment",
    "EvtCefrError",
    "Explanation",
    "Exported",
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
    "codebook",
    "coverage",
    "evaluate",
    "export",
    "items",
    "label",
    "label_dataset",
    "load",
    "models",
    "progress",
    "rate",
    "screen",
    "similar",
    "train",
]

_HOMES = {
    "Assessment": "evtcefr.analysis.evaluate.result",
    "Explanation": "evtcefr.inference.prediction",
    "Exported": "evtcefr.training.export.command",
    "Findings": "evtcefr.analysis.findings",
    "LabelSummary": "evtcefr.labeling.summary",
    "Prediction": "evtcefr.inference.prediction",
    "Predictor": "evtcefr.inference.predictor",
    "ReadyModel": "evtcefr.model_store.ready",
    "TrainedModel": "evtcefr.training.driver",
    "adapt": "evtcefr.analysis.adapt.command",
    "align": "evtcefr.analysis.align.command",
    "audit_compare": "evtcefr.analysis.audit.compare",
    "audit_estimate": "evtcefr.analysis.audit.estimate",
    "audit_merge": "evtcefr.analysis.audit.merge",
    "audit_sample": "evtcefr.analysis.audit.sample",
    "calibrate": "evtcefr.analysis.calibrate.command",
    "codebook": "evtcefr.training.codebook.command",
    "coverage": "evtcefr.analysis.coverage.command",
    "evaluate": "evtcefr.analysis.evaluate.command",
    "export": "evtcefr.training.export.command",
    "items": "evtcefr.analysis.items.command",
    "label": "evtcefr.labeling.command",
    "label_dataset": "evtcefr.labeling.dataset",
    "load": "evtcefr.inference.predictor",
    "models": "evtcefr.model_store.ready",
    "progress": "evtcefr.analysis.progress.command",
    "rate": "evtcefr.analysis.rate.command",
    "screen": "evtcefr.analysis.screen.command",
    "similar": "evtcefr.analysis.similar.command",
    "train": "evtcefr.training.driver",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
