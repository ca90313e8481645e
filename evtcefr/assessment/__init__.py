"""A whole evaluation: read the data, get the predictions, take the statistics and write the outputs."""

from evtcefr.assessment.command import evaluate
from evtcefr.assessment.held_out import assess_held_out
from evtcefr.assessment.result import Assessment

__all__ = ["Assessment", "assess_held_out", "evaluate"]
