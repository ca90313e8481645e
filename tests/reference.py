"""The two networks as their model cards describe them, on stock transformers and padded batches."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer


class CardEvt(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.base_model = AutoModel.from_config(config)
        self.dense = nn.Linear(2 * config.hidden_size, config.hidden_size)
        self.norm_head = nn.Linear(config.hidden_size, 5, bias=False)

    def forward(self, attention_mask, **inputs):
        hidden, real = self.base_model(attention_mask=attention_mask, **inputs)[0], attention_mask[..., None]
        mean = (hidden * real).sum(1) / real.sum(1)
        features = F.gelu(self.dense(torch.cat([mean, hidden.masked_fill(real == 0, -1e9).amax(1)], 1)))
        return 20 * F.cosine_similarity(features[:, None], self.norm_head.weight[None], dim=-1)


def card_network(folder, task):
    """The model in `folder`, and a function from its inputs to its logits."""
    if task == "cefr":
        network = AutoModelForSequenceClassification.from_pretrained(folder)
        return network, lambda **inputs: network(**inputs).logits
    network = CardEvt(AutoConfig.from_pretrained(folder)).eval()
    report = network.load_state_dict(load_file(folder / "model.safetensors"), strict=False)
    assert not report.unexpected_keys
    assert all("pooler" in key for key in report.missing_keys)
    return network, network


def card_inputs(folder, texts):
    padded = AutoTokenizer.from_pretrained(folder)(texts, padding=True, truncation=True, return_tensors="pt")
    return {"input_ids": padded["input_ids"], "attention_mask": padded["attention_mask"]}


@torch.no_grad()
def card_probabilities(folder, task, texts):
    logits = card_network(folder, task)[1](**card_inputs(folder, texts))
    return (logits.sigmoid() if task == "evt" else logits.softmax(1)).numpy()
