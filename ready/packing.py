"""Store a model as its difference from the encoder on the Hub."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from evtcefr.model_store.hub import BaseEncoder
from evtcefr.model_store.model_folder import Update, load_model, save_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.seen import read_seen
from evtcefr.model_store.settings import Provenance
from evtcefr.model_store.updates import difference, encoder_weights
from evtcefr.storage.locations import locate

ROBERTA = BaseEncoder(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    {
        "config.json": "ef0185e2aae6e06c5f105a285006952c340e20c7dbf43c86ec82601b13fc45e9",
        "model.safetensors": "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
        "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
        "tokenizer_config.json": "994f46754c5bf4014f1aa92d34b1374319c3a6b3f702105cd5b742beaecd18ce",
    },
)


def pack(
    model: Path,
    base: BaseEncoder,
    out: Path,
    provenance: Provenance,
    *,
    rank: int = 0,
    dtype: torch.dtype = torch.float32,
    config: Mapping[str, Any] | None = None,
) -> None:
    """Write `model`, whose encoder is `base` and an update of this `rank`, as the small folder `out`."""
    info = describe_model(model)
    network, tokenizer = load_model(info)
    network.encoder.config.update(dict(config or {}))
    original = encoder_weights(network, base.fetch())
    if (seen := read_seen(info)) is not None:
        seen.write(locate(out))
    save_model(
        locate(out),
        task=info.task,
        network=network,
        tokenizer=tokenizer,
        max_tokens=info.max_tokens,
        provenance=provenance,
        calibration=info.calibration,
        update=Update(base, difference(original, network.stored.state_dict(), rank=rank, dtype=dtype)),
    )
