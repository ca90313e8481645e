"""Other libraries' ways to run a PyTorch module. ONNX Runtime and OpenVINO are optional."""

import copy
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from evtcefr.inference.precision import float_type


class Runtime(NamedTuple):
    library: str
    precision: str
    run: Callable[[dict[str, Tensor]], Any]


def runtimes(
    module: nn.Module, example: dict[str, Tensor], *, precisions: list[str], device: str, scratch: Path
) -> Iterator[Runtime]:
    """Each installed library in each of the `precisions` that it offers. The first axes may vary in size."""
    for precision in precisions:
        if precision != "int8":
            yield Runtime("PyTorch", precision, in_pytorch(module, precision, device))
    if device != "cpu" or not find_spec("onnx"):
        return
    file = _export(module, example, scratch / "exported.onnx")
    if find_spec("onnxruntime"):
        yield Runtime("ONNX Runtime", "fp32", _onnx_runtime(file))
        if "int8" in precisions:
            yield Runtime("ONNX Runtime", "int8", _onnx_runtime(file, quantized=True))
    if find_spec("openvino"):
        for precision in sorted({"fp32", "bf16"} & {*precisions}):
            yield Runtime("OpenVINO", precision, _openvino(file, precision))


def in_pytorch(module: nn.Module, precision: str, device: str) -> Callable[[dict[str, Tensor]], Tensor]:
    dtype = float_type(precision)
    own = copy.deepcopy(module).to(device, dtype)

    @torch.inference_mode()
    def run(inputs: dict[str, Tensor]) -> Tensor:
        return own(*(x.to(device, dtype if x.is_floating_point() else x.dtype) for x in inputs.values()))

    return run


def _export(module: nn.Module, example: dict[str, Tensor], file: Path) -> Path:
    axes = {
        name: {0: "rows"} | ({} if x.is_floating_point() else {1: "tokens"}) for name, x in example.items()
    }
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module, (*example.values(),), file, input_names=[*example], dynamic_axes=axes, dynamo=False
        )
    return file


def _onnx_runtime(file: Path, *, quantized: bool = False) -> Callable[[dict[str, Tensor]], Tensor]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime import quantization

    onnxruntime.disable_telemetry_events()
    if quantized:
        source, file = file, file.with_stem("quantized")
        # As its documentation advises: without VNNI, weights of the full range overflow.
        narrow = not torch.cpu.get_capabilities().get("avx512_vnni")
        quantization.quantize_dynamic(source, file, ["MatMul", "Gemm"], per_channel=True, reduce_range=narrow)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    return lambda inputs: torch.from_numpy(session.run(None, _arrays(inputs))[0])


def _openvino(file: Path, precision: str) -> Callable[[dict[str, Tensor]], Tensor]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # without it, OpenVINO sends nothing
    import openvino

    hint = {"INFERENCE_PRECISION_HINT": precision.replace("fp32", "f32")}
    compiled = openvino.Core().compile_model(file, "CPU", hint)
    return lambda inputs: torch.from_numpy(compiled(_arrays(inputs))[0])


def _arrays(inputs: dict[str, Tensor]) -> dict[str, NDArray[np.generic]]:
    return {name: x.numpy() for name, x in inputs.items()}
