"""CEFR without fine-tuning: ridge regression on length, on character n-grams, and on frozen embeddings.

    python -m benchmarks.quality.cefr_baselines DATA.parquet [--encoder NAME]

Data with a split column is scored on its test split, and any other over five folds of prompts. Each score
is rounded as it is, and again after it is stretched to the raters' spread.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.markdown import print_table
from benchmarks.quality.embeddings import embeddings
from benchmarks.quality.shared import Rows, command_line, on_rows, resampled
from evtcefr.metrics.statistics import qwk
from evtcefr.tasks import CEFR


def baselines(texts: pd.Series, encoder: str | None) -> Iterator[tuple[str, NDArray[Any], Any]]:
    """Each one's name, its input for every text, and the transformer that makes features of that."""
    yield "log of the word count", np.log(texts.str.split().str.len().to_numpy())[:, None], StandardScaler()
    n_grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, max_features=4000)
    yield "character n-grams", texts.to_numpy(), n_grams
    if encoder:
        yield f"frozen {encoder}", embeddings(encoder, texts.tolist()), StandardScaler()


def scores(features: Any, inputs: NDArray[Any], levels: Rows, new_inputs: NDArray[Any]) -> NDArray[Any]:
    """A plain and a stretched score for each of `new_inputs`."""
    penalties = np.logspace(-1, 5, 13)
    # With a named scoring, the stored results are leave-one-out predictions.
    ridge = RidgeCV(penalties, scoring="neg_mean_squared_error", store_cv_results=True)
    model: Pipeline = make_pipeline(features, ridge).fit(inputs, levels)
    left_out, plain = ridge.cv_results_[:, penalties == ridge.alpha_], model.predict(new_inputs)
    return np.column_stack([plain, levels.mean() + (plain - levels.mean()) * levels.std() / left_out.std()])


def agreement(reference: pd.Series, found: NDArray[Any], groups: Sequence[object]) -> str:
    levels = np.clip(np.round(found), 0, len(CEFR.labels) - 1).astype(np.int64)
    return resampled(on_rows(qwk, CEFR, reference, np.take(CEFR.labels, levels)), groups)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--encoder")
    options = parser.parse_args(arguments)
    data = pd.read_parquet(options.data)
    levels = data["label"].map(CEFR.labels.index).to_numpy()
    if "split" in data:
        parts = [(np.flatnonzero(data["split"] == "train"), np.flatnonzero(data["split"] == "test"))]
    else:
        parts = list(GroupKFold(5).split(data, groups=data["prompt"]))
    tested = np.concatenate([test for _, test in parts])
    groups = (data["prompt"].iloc[tested] if "prompt" in data else tested).tolist()

    rows = []
    for name, inputs, features in baselines(data["text"], options.encoder):
        found = np.vstack([scores(features, inputs[seen], levels[seen], inputs[new]) for seen, new in parts])
        rows.append([name, *(agreement(data["label"].iloc[tested], each, groups) for each in found.T)])
    print_table(["Ridge regression on", "QWK", "QWK, stretched"], rows)


if __name__ == "__main__":
    main()
