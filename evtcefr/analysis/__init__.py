"""From labels to findings: each command here ends in a summary, tables and a report."""

from evtcefr.analysis.adaptation import adapt
from evtcefr.analysis.alignment import align
from evtcefr.analysis.audit import audit_estimate, audit_merge, audit_sample
from evtcefr.analysis.calibration import calibrate
from evtcefr.analysis.constructs import coverage
from evtcefr.analysis.findings import Findings
from evtcefr.analysis.learners import progress

__all__ = [
    "Findings",
    "adapt",
    "align",
    "audit_estimate",
    "audit_merge",
    "audit_sample",
    "calibrate",
    "coverage",
    "progress",
]
