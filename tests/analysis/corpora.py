"""Labelled corpora with known truths, made without a model."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from evtcefr.tasks import EVT


def simulate(task, rows, rng):
    """True labels, and the probabilities of a model that is often right and too sure of itself."""
    if task.ordinal:
        ability = rng.normal(2.3, 1.2, rows)
        seen = ability + rng.normal(0, 0.6, rows)
        logits = -2.5 * (np.arange(6) - seen[:, None]) ** 2 + rng.normal(0, 1, (rows, 6))
        return ability.round().clip(0, 5).astype(int), softmax(logits, axis=1).astype(np.float32)
    truth = rng.choice(6, rows, p=[0.08, 0.12, 0.25, 0.2, 0.2, 0.15])
    is_own = truth[:, None] == [task.labels.index(output) for output in task.outputs]
    return truth, expit(rng.normal(-1, 0.7, (rows, 5)) + 2 * is_own).astype(np.float32)


def with_columns(task, frame, probabilities):
    """`frame` as `evtcefr label` would write it."""
    probabilities = np.asarray(probabilities, dtype=np.float32)
    columns = {
        f"p_{output.lower()}": each for output, each in zip(task.outputs, probabilities.T, strict=True)
    }
    columns["label"] = np.array(task.labels)[task.decide(probabilities)[0]]
    if task.ordinal:
        columns["score"] = probabilities @ np.arange(6)
    return frame.assign(**{f"{task.name}_{name}": each for name, each in (columns | {"flags": ""}).items()})


def corpus(rows=2000, task=EVT, seed=0):
    truth, probabilities = simulate(task, rows, np.random.default_rng(seed))
    frame = pd.DataFrame({"text": [f"I am text {row}." for row in range(rows)]})
    return with_columns(task, frame.assign(truth=np.array(task.labels)[truth]), probabilities)


def coded(sheet, frame):
    """The sheet as a coder who is always right would return it."""
    blank = pd.read_excel(sheet, engine="openpyxl") if sheet.suffix == ".xlsx" else pd.read_csv(sheet)
    return blank.assign(label=blank["text"].map(frame.drop_duplicates("text").set_index("text")["truth"]))
