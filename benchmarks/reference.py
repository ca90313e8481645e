"""The networks as their model cards describe them, on stock transformers and padded batches.

Tests take their expected values from these, and benchmarks their yardstick.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from evtcefr.tasks.cefr.passages import as_one_passage


class CardEvt(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.base_model = AutoModel.from_config(config)
        self.dense = nn.Linear(2 * config.hidden_size, config.hidden_size)
        self.norm_head = nn.Linear(config.hidden_size, 5, bias=False)

    def forward(self, attention_mask: Tensor, **inputs: Tensor) -> Tensor:
        hidden, real = self.base_model(attention_mask=attention_mask, **inputs)[0], attention_mask[..., None]
        mean = (hidden * real).sum(1) / real.sum(1)
        features = F.gelu(self.dense(torch.cat([mean, hidden.masked_fill(real == 0, -1e9).amax(1)], 1)))
        return 20 * F.cosine_similarity(features[:, None], self.norm_head.weight[None], dim=-1)


class CardPooled(nn.Module):
    """The ready CEFR models: a linear layer on the top layers' mean states, and on a measure of the text."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.base_model, self._layers = AutoModel.from_config(config), config.pooled_layers
        self.head = nn.Linear(self._layers * config.hidden_size + 1, 6)

    def forward(self, attention_mask: Tensor, measures: Tensor, **inputs: Tensor) -> Tensor:
        states = self.base_model(
            attention_mask=attention_mask, output_hidden_states=True, **inputs
        ).hidden_states
        real = attention_mask[..., None]
        means = [(each * real).sum(1) / real.sum(1) for each in states[-self._layers :]]
        return self.head(torch.cat([*means, measures[:, None]], 1))


def card_network(folder: Path, task: str) -> tuple[Any, Any]:
    """The model in `folder`, and a function from its inputs to its logits."""
    config = AutoConfig.from_pretrained(folder)
    if task == "cefr" and not hasattr(config, "pooled_layers"):
        stock = AutoModelForSequenceClassification.from_pretrained(folder)
        return stock, lambda **inputs: stock(**inputs).logits
    network = (CardEvt if task == "evt" else CardPooled)(config).eval()
    report = network.load_state_dict(load_file(folder / "model.safetensors"), strict=False)
    assert not report.unexpected_keys
    assert all("pooler" in key for key in report.missing_keys)
    return network, network


class CardClassifier(nn.Module):
    """From token ids to probabilities, in a form that can be exported."""

    def __init__(self, folder: Path, task: str) -> None:
        super().__init__()
        self.network = card_network(folder, task)[0]
        self._task = task
        self.eval()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, measures: Tensor | None = None) -> Tensor:
        further = {} if measures is None else {"measures": measures}
        output = self.network(input_ids=input_ids, attention_mask=attention_mask, **further)
        logits = getattr(output, "logits", output).float()
        return logits.sigmoid() if self._task == "evt" else logits.softmax(1)


def card_inputs(folder: Path, texts: Sequence[str]) -> dict[str, Tensor]:
    """A pooled model's texts are tidied and measured by evtcefr's own code, which has its own tests."""
    further = {}
    if hasattr(AutoConfig.from_pretrained(folder), "pooled_layers"):
        divided = as_one_passage(pa.array(texts))
        texts, further = divided.passages.to_pylist(), {"measures": torch.tensor(divided.measures)}
    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    padded = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    return {"input_ids": padded["input_ids"], "attention_mask": padded["attention_mask"], **further}


@torch.no_grad()
def card_probabilities(folder: Path, task: str, texts: Sequence[str]) -> NDArray[np.float32]:
    return CardClassifier(folder, task)(**card_inputs(folder, texts)).numpy()
