"""The yardstick for labeling: the Ray Data and transformers job that a user would write instead.

python -m benchmarks.plain_job INPUT MODEL TASK OUTPUT ACTORS
"""

import sys
from pathlib import Path
from typing import Any

import ray.data
import torch
from transformers import AutoTokenizer

from benchmarks.reference import CardClassifier
from evtcefr.cluster import ray_session  # which keeps Ray on loopback


class Classifier:
    def __init__(self, model: Path, task: str) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(model)
        self.network = CardClassifier(model, task)
        self.limit = 192 if task == "evt" else 512

    @torch.inference_mode()
    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        texts = list(batch["text"])
        tokens = self.tokenizer(
            texts, padding=True, truncation=True, max_length=self.limit, return_tensors="pt"
        )
        confidence, label = self.network(tokens["input_ids"], tokens["attention_mask"]).max(1)
        return batch | {"label": label.numpy(), "confidence": confidence.numpy()}


if __name__ == "__main__":
    source, model, task, out, actors = sys.argv[1:]
    with ray_session():
        # Ray would read so small a corpus as one block, which only one actor could work on.
        blocks = ray.data.read_parquet(source).repartition(4 * int(actors))
        # Each actor has one thread and so uses a core. It reserves less, or nothing could read and write.
        blocks.map_batches(
            Classifier,
            fn_constructor_args=(Path(model), task),
            batch_size=32,
            compute=ray.data.ActorPoolStrategy(size=int(actors), max_tasks_in_flight_per_actor=2),
            num_cpus=(int(actors) - 1) / int(actors),
        ).write_parquet(out)
