"""A whole evaluation: read the data, get the predictions, take the statistics and write the outputs."""

from evtcefr.evaluation.command import evaluate
from evtcefr.evaluation.held_out import assess_held_out
from evtcefr.evaluation.result import Assessment

__all__ = ["Assessment", "assess_held_out", "evaluate"]
