"""The contents of metrics.json, which docs/evaluation.md describes. It holds no text of the input."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from evtcefr.analysis.evaluate.comparison import Comparison
from evtcefr.metrics.agreement import Agreement
from evtcefr.metrics.baseline import Baseline
from evtcefr.metrics.bootstrap import CONFIDENCE, Measured
from evtcefr.metrics.confusion import Integers
from evtcefr.metrics.raters import RaterPair
from evtcefr.metrics.scores import Bin, SetCoverage, ThresholdStep
from evtcefr.metrics.subgroups import Subgroup
from evtcefr.storage.manifests import ModelSummary
from evtcefr.storage.records import optional

FORMAT = "evtcefr-evaluation"


@dataclass(frozen=True)
class RowCounts:
    total: int
    no_reference: int
    unclassified: int
    balanced_out: int
    flags: dict[str, int]
    trained_on: int = 0


@dataclass(frozen=True)
class Data:
    source: str
    split: str | None
    label_column: str
    predicted_column: str
    text_column: str | None
    level_base: int | None
    balanced: bool

    @classmethod
    def of(cls, asked: Comparison) -> Self:
        label_column = asked.users_label_column or asked.label_column
        return cls(
            asked.source,
            asked.split,
            label_column,
            asked.predicted_column,
            asked.text_column,
            asked.texts.given.level_base,
            asked.balanced,
        )


@dataclass(frozen=True)
class Intervals:
    method: str
    confidence: float
    resamples: int
    seed: int
    group_column: str | None
    groups: int | None
    ungrouped: int | None

    @classmethod
    def of(cls, method: str, resamples: int, asked: Comparison, groups: Integers | None) -> Self:
        counts = (None, None) if groups is None else (len(np.unique(groups)), int((groups < 0).sum()))
        return cls(method, CONFIDENCE, resamples, asked.bootstrap.seed, asked.group_column, *counts)


@dataclass(frozen=True)
class Leakage:
    """How many evaluated rows the model has seen. None means that this could not be checked."""

    seen_texts: int | None
    calibration_texts: int | None
    seen_groups: dict[str, int | None]
    determined_by: dict[str, float]
    """The columns that give the labels away, each with the share that it predicts."""


@dataclass(frozen=True, kw_only=True)
class Evaluation(Agreement):
    format: str = FORMAT
    format_version: int = 1
    task: str
    flags: list[str]
    limits: dict[str, float]
    subgroups: dict[str, list[Subgroup]] | None = optional()
    baseline: Baseline | None = optional()
    raters: dict[str, list[RaterPair]] | None = optional()
    calibration: list[Bin] | None = optional()
    sets: SetCoverage | None = optional()
    threshold_sweep: list[ThresholdStep] | None = optional()
    rows: RowCounts
    data: Data
    model: ModelSummary | None
    settings: dict[str, Any]
    intervals: Intervals
    versions: dict[str, str]
    leakage: Leakage
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    """Empty for figures that are not for a paper."""
    sha256: dict[str, str] = field(default_factory=dict)
    """Of the tables, so that a later evaluation does not replace one that was edited."""

    @property
    def has_chances(self) -> bool:
        """Whether the probabilities are a calibrated model's."""
        return bool(self.sets or (self.model and self.model.gives_chances))


@dataclass(frozen=True, kw_only=True)
class ScoreEvaluation(Measured):
    """Against a rubric's numeric scores, which need not be levels."""

    format: str = FORMAT
    format_version: int = 1
    task: str
    reference: str = "scores"
    subgroups: dict[str, list[Subgroup]] | None = optional()
    baseline: Baseline | None = optional()
    levels: list[dict[str, Any]]
    """For each predicted level, how many texts have it, and their mean reference score."""
    rows: RowCounts
    data: Data
    model: ModelSummary | None
    intervals: Intervals
    versions: dict[str, str]
    leakage: Leakage
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    sha256: dict[str, str] = field(default_factory=dict)
