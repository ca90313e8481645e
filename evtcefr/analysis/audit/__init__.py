"""A person codes a sample of a labelled corpus: to correct the shares, or to settle doubtful rows."""

from evtcefr.analysis.audit.compare import audit_compare
from evtcefr.analysis.audit.estimate import audit_estimate
from evtcefr.analysis.audit.merge import audit_merge
from evtcefr.analysis.audit.sample import audit_sample

__all__ = ["audit_compare", "audit_estimate", "audit_merge", "audit_sample"]
