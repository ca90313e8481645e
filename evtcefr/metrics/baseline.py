"""What a text's length alone achieves. Longer texts get higher marks, so a model must do better than that."""

from dataclasses import replace

import numpy as np

from evtcefr.metrics import statistics as s
from evtcefr.metrics.bootstrap import Estimate, View, estimate
from evtcefr.metrics.confusion import Floats, Integers
from evtcefr.metrics.ranks import Scored, correlations, levels_by_length
from evtcefr.metrics.sample import Sample

Baseline = dict[str, dict[str, Estimate]]
"""The same statistics of the "predicted" side and of "length"."""


def against_length(sample: Sample, overall: dict[str, Estimate], scores: Floats, words: Integers) -> Baseline:
    """Length is turned into levels with the reference's own proportions, which flatters it."""
    by_length = sample.tally(levels_by_length(words, sample.reference))
    length = estimate(by_length, {"": View((s.qwk, s.accuracy))}, sample.bootstrap)[""][0].metrics
    scored = Scored(sample.reference.astype(np.float64), scores, sample.groups, sample.bootstrap)
    return {
        "predicted": {name: overall[name] for name in length}
        | {"spearman": correlations(scored)["spearman"]},
        "length": length
        | {"spearman": correlations(replace(scored, predicted=words.astype(np.float64)))["spearman"]},
    }
