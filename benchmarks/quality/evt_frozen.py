"""The baseline without fine-tuning: a frozen encoder's mean embeddings, and logistic regression.

    python -m benchmarks.quality.evt_frozen ITEMS.csv --out FOLDER [--encoder NAME]

It learns from the starter data, on which cross-validation also chooses the penalty.
"""

from collections.abc import Sequence
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks.markdown import print_table
from benchmarks.quality.embeddings import embeddings
from benchmarks.quality.shared import command_line, compare, written
from evtcefr.model_store.hub import MINILM
from evtcefr.tables.opening import read_table
from evtcefr.tasks import EVT


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command_line(__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--encoder", default=MINILM.hub_id)
    options = parser.parse_args(arguments)
    encoder = options.encoder
    pool, items = (read_table(source).to_pandas() for source in (EVT.folder / "starter", options.data))
    stems = items["stem"].fillna("") if "stem" in items else [""] * len(items)
    vectors = embeddings(encoder, [*map(EVT.wording, pool["text"]), *map(EVT.wording, items["text"], stems)])
    folds = StratifiedKFold(3, shuffle=True, random_state=42)
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [1, 10, 100]}, cv=folds)
    predicted = search.fit(vectors[: len(pool)], pool["label"]).predict(vectors[len(pool) :])
    figures = compare(items.assign(predicted=predicted), EVT, options.out / "frozen", "instrument").document
    found = figures["metrics"]["kappa"], figures["per_label"]["OTHER"]["metrics"]["f1"]
    print_table(["Frozen encoder", "κ", "OTHER F1"], [[encoder, *map(written, found)]])


if __name__ == "__main__":
    main()
