"""Label texts with the ONNX model in this folder. README.md says what this does, and what it leaves out.

    pip install numpy onnxruntime tokenizers sentencex
    python run_onnx.py "A text." "Another text."

`evtcefr export` copies this file, and checks its answers against evtcefr's own. It does not need evtcefr.
"""

import json
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201a\u00b4`\u201c\u201d\u201e", "'''''\"\"\"")
WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")


class Model:
    def __init__(self, folder: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.settings = json.loads((folder / "export.json").read_bytes())
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # "<s>" in a text is text
        probe = self.tokenizer.encode("a")
        own = np.flatnonzero(np.logical_not(probe.special_tokens_mask))
        self.opening = probe.ids[: own[0]]
        self.closing = probe.ids[own[-1] + 1 :]

    def predict(self, text: str) -> dict[str, Any]:
        """The label, each output's probability, and any traits and flags."""
        settings = self.settings
        found = self.outputs(text)
        logits = found["logits"]
        scaled = settings["slope"] * logits + settings["bias"]
        label = settings["outputs"][logits.argmax()]
        if settings["none_label"] is None:
            weights = np.exp(scaled - scaled.max())
            probabilities = weights / weights.sum()
        else:
            probabilities = sigmoid(scaled)
            if sigmoid(logits).max() < settings["threshold"]:
                label = settings["none_label"]
        return {
            "label": label,
            "probabilities": dict(zip(settings["outputs"], probabilities.tolist(), strict=True)),
            "traits": {
                trait["name"]: float(np.clip(found["traits"][place], trait["lowest"], trait["highest"]))
                for place, trait in enumerate(settings["traits"])
            },
            "flags": [name for place, name in enumerate(settings["checks"]) if found["checks"][place] > 0],
        }

    def outputs(self, text: str) -> dict[str, np.ndarray]:
        """The graph's outputs: the mean over the text's windows, weighted by their tokens."""
        names = [each.name for each in self.session.get_outputs()]
        results = []
        weights = []
        for passage in self.passages(text):
            for window in self.windows(passage):
                ids = np.array([self.opening + window + self.closing], np.int64)
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
                if self.settings["passages"]:
                    words = WORD.findall(passage.lower())[: self.settings["words_counted"]]
                    inputs["log_distinct_words"] = np.array([math.log(len(set(words)) or 1)], np.float32)
                results.append([each[0] for each in self.session.run(names, inputs)])
                weights.append(len(window))
        if not weights:
            raise ValueError("The text is empty.")
        columns = zip(names, zip(*results, strict=True), strict=True)
        return {name: np.average(rows, axis=0, weights=weights) for name, rows in columns}

    def passages(self, text: str) -> list[str]:
        if not self.settings["passages"]:
            return [text]
        parts = [text]
        if self.settings["passages"] == "sentences":
            from sentencex import segment

            parts = list(segment("en", text))
        return [" ".join(part.translate(PLAIN_QUOTES).split()) for part in parts]

    def windows(self, passage: str) -> Iterator[list[int]]:
        """Its own tokens, cut at the limit or into near-equal windows."""
        ids = self.tokenizer.encode(passage, add_special_tokens=False).ids
        room = self.settings["max_tokens"] - len(self.opening) - len(self.closing)
        if self.settings["long"] == "truncate":
            ids = ids[:room]
        count = math.ceil(len(ids) / room)
        for place in range(count):
            yield ids[len(ids) * place // count : len(ids) * (place + 1) // count]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


if __name__ == "__main__":
    model = Model(Path(__file__).parent)
    for each in sys.argv[1:]:
        print(json.dumps(model.predict(each)))
