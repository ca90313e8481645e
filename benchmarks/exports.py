"""How closely a model's ONNX export, run by its own script, agrees with the Predictor in fp32.

    python -m benchmarks.exports MODEL TEXTS [--rows N]

TEXTS is any table that evtcefr reads. The script gets each text as the task words it, as its README asks.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import evtcefr
from evtcefr.reading import Reading
from evtcefr.texts.texts import Texts
from evtcefr.training.export.run_onnx import Model


def compare(model: str, source: str, rows: int) -> str:
    """A row of a Markdown table."""
    predictor = evtcefr.load(model, precision="fp32", device="cpu")
    texts = [each for each in Texts(source, Reading(), predictor.info.task).as_read() if each]
    texts = [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:rows]]
    expected = {text: each for text, each in zip(texts, predictor.predict(texts), strict=True) if each.label}
    with tempfile.TemporaryDirectory() as folder:
        evtcefr.export(model, out=folder)
        megabytes = Path(folder, "model.onnx").stat().st_size / 1e6
        exported = Model(Path(folder))
    same = 0
    largest = 0.0
    for text, own in expected.items():
        found = exported.predict(text)
        same += found["label"] == own.label
        numbers = found["probabilities"] | found["traits"]
        for name, value in (own.probabilities | (own.traits or {})).items():
            largest = max(largest, abs(numbers[name] - value))
    return f"| `{predictor.info.name}` | {megabytes:.0f} MB | {same} of {len(expected)} | {largest:.0e} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("texts")
    parser.add_argument("--rows", type=int, default=100)
    given = parser.parse_args()
    print("| Model | Size | Same label | Largest difference |\n|---|--:|--:|--:|")
    print(compare(given.model, given.texts, given.rows))


if __name__ == "__main__":
    main()
