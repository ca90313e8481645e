"""Whether transformers can load a model folder by itself. Where it cannot, it must fail.

Left alone, it would find none of the weights under the names that it expects, and start them all at random.
"""

import json
from pathlib import Path

from evtcefr.tasks.network import Network

# transformers takes this setting for the name of the weights' file, and quotes it as it refuses.
_REFUSAL = {
    "transformers_weights": "none, since transformers lacks this model's head. Load the folder with "
    "evtcefr.load, or write ONNX with evtcefr export."
}


def is_stock(network: Network) -> bool:
    """Whether it is one of transformers' own classifiers, with no head of ours."""
    from transformers import PreTrainedModel

    return isinstance(network.stored, PreTrainedModel)


def refuse_stock_loading(folder: Path) -> None:
    """Change the config.json in `folder`. The config's own way of saving leaves this setting out."""
    file = folder / "config.json"
    config = json.loads(file.read_bytes()) | _REFUSAL
    file.write_bytes(f"{json.dumps(config, indent=2, sort_keys=True)}\n".encode())
