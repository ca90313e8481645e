"""`cefr-reading`: ridge regression on the sentences of CEFR-SP, without its test split."""

from pathlib import Path

import numpy as np

from benchmarks.public_data import corpus
from evtcefr.model_store.seen import Seen
from evtcefr.tasks import CEFR
from evtcefr.tasks.scale import ridge, stretched
from ready.pooled import Pooled, mean_rating

LAYERS = range(3, 7)
# CEFR-SP's sentences are short and cleanly written, so they understate how much length tells of difficulty.
# This many standard deviations of vocabulary are added to each of the ridge's score.
LENGTH_WEIGHT = 0.2
LICENCE = (
    "CC BY-NC-SA 4.0 and CC BY-SA 3.0, for non-commercial use, since it learnt from CEFR-SP "
    "(Arase et al. 2022)"
)


def make(corpora: Path, work: Path, out: Path) -> None:
    table = corpus(corpora, "cefr_sp")
    model = Pooled(LAYERS, work, by_sentence=True)
    texts, is_fitted = np.array(table["text"], dtype=object), np.array(table["split"]) != "test"
    features = model.features(texts.tolist())[is_fitted]
    levels = np.array([CEFR.labels.index(each) for each in table["label"].to_pylist()])[is_fitted]

    slopes, left_out = ridge(features, mean_rating(table, "rater_")[is_fitted])
    extra = LENGTH_WEIGHT * left_out.std() / features[:, -1].std()
    slopes[-1] += extra
    scale = stretched(features, levels, slopes, left_out + extra * features[:, -1])
    model.ship(
        scale, Seen.of(texts[is_fitted], {}), out, licence=LICENCE, settings={"length_weight": LENGTH_WEIGHT}
    )
