"""Label a corpus: into one file in this process, or into a folder of parts through Ray Data."""

from evtcefr.labeling.command import label
from evtcefr.labeling.summary import LabelSummary

__all__ = ["LabelSummary", "label"]
