"""A frozen encoder's mean embeddings, for the baselines."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer


@torch.inference_mode()
def embeddings(encoder: str, texts: Sequence[str]) -> NDArray[np.float32]:
    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder).eval()
    lengths = np.array([len(ids) for ids in tokenizer(list(texts), truncation=True)["input_ids"]])
    found = torch.empty(len(texts), model.config.hidden_size)
    for length in np.unique(lengths):  # texts of one length need no padding
        rows = np.flatnonzero(lengths == length)
        inputs = tokenizer([texts[row] for row in rows.tolist()], truncation=True, return_tensors="pt")
        found[rows] = model(**inputs).last_hidden_state.mean(dim=1)
    return torch.nn.functional.normalize(found).numpy()
