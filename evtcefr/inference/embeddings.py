"""Sentence embeddings from an encoder as it was published.

A classifier's own would not do for finding like items: fine-tuning draws all items of a construct together.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from evtcefr.encoders.batch import Batch, lengths_of, longest_first
from evtcefr.encoders.packed import PackedEncoder, can_pack
from evtcefr.encoders.pretrained import read_config, read_encoder, read_tokenizer
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.errors import UserError
from evtcefr.inference.budget import BATCH_TOKENS
from evtcefr.inference.devices import resolve_device
from evtcefr.terminal import ProgressBar

_MAX_TOKENS, _TEXTS_AT_ONCE = 128, 4096


@torch.inference_mode()
def embed(texts: Sequence[str], encoder: str) -> NDArray[np.float32]:
    """(n, H) of unit length: the mean of the last layer's states. `encoder` is a folder or a Hub id."""
    config, device = read_config(encoder), resolve_device()
    if not can_pack(config):
        raise UserError(f"{encoder} is a {config.model_type} encoder. Name an MPNet, RoBERTa or BERT one.")
    network: Any = read_encoder(encoder, config).eval().to(device)
    packed, tokenizer = PackedEncoder(network), Tokenizer(read_tokenizer(encoder, config), _MAX_TOKENS)
    vectors = np.empty((len(texts), config.hidden_size), np.float32)
    with ProgressBar("Reading", unit="items", total=len(texts)) as bar:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            windows = tokenizer(texts[start : start + _TEXTS_AT_ONCE])
            for rows in longest_first(lengths_of(windows.ids), tokens=BATCH_TOKENS.get(device.type, 1024)):
                batch = Batch.of_rows(windows, rows, device)
                states = packed(batch, network.get_input_embeddings()(batch.ids))
                vectors[start + rows] = F.normalize(batch.sum(states), dim=1).cpu().numpy()
                bar.advance(len(rows))
    return vectors
