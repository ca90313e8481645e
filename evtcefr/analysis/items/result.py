"""What ``evtcefr items`` finds."""

from dataclasses import dataclass

from evtcefr.analysis.result import Result


@dataclass(frozen=True)
class Extraction(Result):
    files: int
    failed: dict[str, str]
    """The cause, for each file that gave no item."""
    doubtful: int
