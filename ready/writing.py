"""`cefr`: two ridge regressions and a count of distinct words, added up and put on CEFR-ASAG's scale.

ELLIPSE is large and tells accuracy and sentence structure, but its scores are not levels. CEFR-ASAG is
small, and certified examiners gave it levels. So ELLIPSE's scores are linked through the model: its ridge
scores CEFR-ASAG's answers too, and the sum is set to the examiners' mean and spread.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.metrics.groups import group_codes
from evtcefr.tasks import CEFR
from evtcefr.tasks.scale import Floats, Scale, ridge, stretched
from ready.pooled import Pooled, mean_rating

LAYERS = range(6, 9)
# For each point of ELLIPSE's ridge. CEFR-ASAG alone would give its own ridge more weight, but that has
# also learnt which prompts go with which levels, and carries over to other essays less well.
ASAG_WEIGHT, VOCABULARY_WEIGHT = 0.35, 0.55
# Scores on another corpus come out too narrow, and CEFR-ASAG has few answers at either end.
SPREAD = 1.2
LICENCE = (
    "CC BY-NC-SA 4.0, for non-commercial use, since it learnt from CEFR-ASAG (Tack et al. 2017) and ELLIPSE "
    "(Crossley et al. 2023)"
)
_TRAITS = ("Cohesion", "Syntax", "Vocabulary", "Phraseology", "Grammar", "Conventions")


@dataclass(frozen=True)
class Corpus:
    features: Floats
    targets: Floats
    """What its ridge learns: a mean of several ratings, which is steadier than one."""
    reference: Floats
    """What a model is judged by."""
    prompts: NDArray[np.int64]

    @classmethod
    def of_answers(cls, table: pa.Table, model: Pooled) -> Self:
        votes = np.array([CEFR.labels.index(each) for each in table["label"].to_pylist()], dtype=np.float64)
        features = model.features(table["text"].to_pylist())
        return cls(features, mean_rating(table, "examiner_"), votes, group_codes(table["prompt"]))

    @classmethod
    def of_essays(cls, table: pa.Table, model: Pooled) -> Self:
        overall, traits = table["Overall"].to_numpy(), np.mean([table[name] for name in _TRAITS], axis=0)
        features = model.features(table["full_text"].to_pylist())
        return cls(features, (overall + traits) / 2, overall, group_codes(table["prompt"]))

    def take(self, rows: NDArray[np.int64]) -> Self:
        return type(self)(self.features[rows], self.targets[rows], self.reference[rows], self.prompts[rows])

    def ridge(self) -> tuple[Floats, Floats]:
        """Slopes that leave out the count of words, which has its own weight, and leave-one-out scores."""
        slopes, left_out = ridge(self.features[:, :-1], self.targets)
        return np.append(slopes, 0), left_out


def with_vocabulary(slopes: Floats) -> Floats:
    return np.append(slopes[:-1], VOCABULARY_WEIGHT)


def fit(answers: Corpus, essays: Corpus) -> Scale:
    outside = with_vocabulary(essays.ridge()[0])
    own, left_out = answers.ridge()
    return stretched(
        answers.features,
        answers.reference,
        outside + ASAG_WEIGHT * own,
        answers.features @ outside + ASAG_WEIGHT * left_out,
        spread=SPREAD,
    )
