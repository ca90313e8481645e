"""For each runtime: write a model's files, and run them as a user of that runtime would."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer

from evtcefr.encoders.pretrained import read_config, read_encoder, read_tokenizer
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.model_store.stock_loading import is_stock
from evtcefr.tasks.network import Network
from evtcefr.training.export import run_onnx
from evtcefr.training.export.graph import write_graph
from evtcefr.training.export.settings import ExportSettings

Run = Callable[[str], list[float]]
"""From a text to its probabilities."""


def write_onnx(
    network: Network, tokenizer: Any, info: ModelInfo, folder: Path, settings: ExportSettings
) -> Run:
    """`folder` must hold the `settings` already."""
    write_graph(network, info, folder / "model.onnx", has_measure=settings.passages is not None)
    plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    plain.no_padding()
    plain.no_truncation()
    plain.save(str(folder / "tokenizer.json"))
    shutil.copyfile(run_onnx.__file__, folder / "run_onnx.py")
    model = run_onnx.Model(folder)
    return lambda text: list(model.predict(text)["probabilities"].values())


def write_transformers(network: Network, tokenizer: Any, info: ModelInfo, folder: Path) -> Run:
    """A calibration goes into the output layer. A softmax ignores its bias, and no label changes."""
    from safetensors.torch import save_file

    if not is_stock(network):
        raise UserError(
            f"{info.name} has a head that no class of transformers has, so no such folder could give its "
            f"results. Use {option('format', 'onnx')}."
        )
    outputs = info.task.outputs
    if info.calibration is not None:
        for parameter in network.output_layer(len(outputs)).parameters():
            parameter.data = parameter.data * info.calibration.slope
    config = network.encoder.config
    config.id2label = dict(enumerate(outputs))
    config.label2id = {label: place for place, label in enumerate(outputs)}
    config.architectures = [type(network.stored).__name__]
    config.problem_type = "single_label_classification"
    config.save_pretrained(folder)
    save_file(network.stored.state_dict(), folder / "model.safetensors", metadata={"format": "pt"})
    tokenizer.model_max_length = info.max_tokens
    tokenizer.init_kwargs["split_special_tokens"] = tokenizer.split_special_tokens = True
    tokenizer.save_pretrained(folder)

    written = read_config(folder)
    classifier = read_encoder(str(folder), written, "AutoModelForSequenceClassification").eval()
    tokenize = read_tokenizer(folder, written)

    @torch.inference_mode()
    def run(text: str) -> list[float]:
        return classifier(**tokenize(text, return_tensors="pt")).logits[0].softmax(dim=0).tolist()

    return run
