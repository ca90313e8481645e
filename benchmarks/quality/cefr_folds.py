"""Five-fold cross-validation that keeps prompts apart: each text is rated by a model that never saw its own.

python -m benchmarks.quality.cefr_folds cefr_asag.parquet --out FOLDER [--recipe R] [--set KEY=VALUE]...

That model also gets the text repeated and shuffled, as in cefr_fooling.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

import evtcefr
from benchmarks.quality import cefr_fooling
from benchmarks.quality.shared import command_line, compare, print_table, written
from evtcefr.cluster import ray_session
from evtcefr.tables.storage import locate
from evtcefr.tasks import CEFR
from evtcefr.training.recipe import parse_settings

FOLDS = 5


def folds_of(prompts: pd.Series) -> NDArray[np.int64]:
    folds = np.empty(len(prompts), dtype=np.int64)
    for fold, (_, rows) in enumerate(GroupKFold(FOLDS).split(prompts, groups=prompts)):
        folds[rows] = fold
    return folds


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__, trains=True)
    parser.add_argument("--recipe", default="cefr-refit")
    options = parser.parse_args(arguments)
    out, settings, answers = options.out, parse_settings(options.settings), pd.read_parquet(options.data)
    out.mkdir(parents=True, exist_ok=True)
    folds, predicted = folds_of(answers["prompt"]), np.empty(len(answers), dtype=object)

    with ray_session(log_file=locate(out / "ray.log")):
        for fold in range(FOLDS):
            run, data = out / f"fold-{fold + 1}", out / f"fold-{fold + 1}.parquet"
            answers.assign(split=np.where(folds == fold, "test", "train")).to_parquet(data, index=False)
            evtcefr.train(options.recipe, out=run, data=data, settings=settings, resume=True)
            held_out = pd.read_csv(run / "evaluation" / "predictions.csv")
            predicted[held_out["data_row"] - 1] = held_out["cefr_label"]

    metrics = compare(answers.assign(predicted=predicted), CEFR, out / "scores", "prompt").document["metrics"]
    names = ("qwk", "accuracy", "adjacent_accuracy", "smd")
    print_table(names, [[written(metrics[name]) for name in names]])

    moves = [
        cefr_fooling.changes(evtcefr.load(out / f"fold-{fold + 1}"), answers["text"][folds == fold].tolist())
        for fold in range(FOLDS)
    ]
    print_table(cefr_fooling.HEADER, cefr_fooling.summary(np.concatenate(moves, axis=1)))


if __name__ == "__main__":
    main()
