"""Which frozen encoder orders learners' answers best, and how fast: ridge regression on unseen prompts.

python -m benchmarks.quality.cefr_encoders cefr_asag.parquet
"""

import tempfile
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.model_selection import GroupKFold

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line, resampled
from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.model_store.model_folder import save_model
from evtcefr.model_store.settings import Provenance
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.scale import ridge

# Each is cut off two thirds of the way up.
LAYERS = {
    "distilbert/distilroberta-base": range(2, 5),
    "FacebookAI/roberta-base": range(6, 9),
    "FacebookAI/roberta-large": range(14, 17),
}


def frozen(encoder: str) -> evtcefr.Predictor:
    network = PooledNetwork.on_layers(encoder, LAYERS[encoder], by_sentence=False)
    with tempfile.TemporaryDirectory() as folder:
        save_model(
            locate(folder),
            task=CEFR,
            network=network,
            tokenizer=read_tokenizer(encoder, network.encoder.config),
            max_tokens=CEFR.max_tokens,
            provenance=Provenance({}, "untrained"),
        )
        return evtcefr.load(folder, "fp32")


def row(encoder: str, answers: pd.DataFrame) -> list[str]:
    model, began = frozen(encoder), time.perf_counter()
    features = model.features(answers["text"].tolist()).astype(np.float64)
    rate = len(answers) / (time.perf_counter() - began)
    levels, scores = answers["label"].map(CEFR.labels.index).to_numpy(float), np.empty(len(answers))
    for seen, new in GroupKFold(5).split(features, groups=answers["prompt"]):
        slopes = ridge(features[seen], levels[seen])[0]
        scores[new] = (features[new] - features[seen].mean(axis=0)) @ slopes + levels[seen].mean()
    ranking = resampled(lambda rows: spearmanr(scores[rows], levels[rows]).statistic, answers["prompt"])
    return [encoder, ranking, f"{rate:.1f}"]


def main(arguments: Sequence[str] | None = None) -> None:
    answers = pd.read_parquet(command_line(__doc__).parse_args(arguments).data)
    print_table(["Encoder", "ρ", "Answers a second"], (row(encoder, answers) for encoder in LAYERS))


if __name__ == "__main__":
    main()
