"""Which number type to compute in."""

from typing import TYPE_CHECKING, get_args

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.inference.devices import resolve_device
from evtcefr.reading import Precision

if TYPE_CHECKING:
    import torch


def check_precision(requested: str) -> None:
    if requested not in get_args(Precision):
        raise UserError(f'There is no precision "{requested}". Choose from {", ".join(get_args(Precision))}.')


def resolve_precision(requested: str, device: "str | torch.device" = "auto") -> str:
    """What ``auto`` means on this machine: bf16 only where it is native, since emulated it is slower."""
    import torch

    check_precision(requested)
    device = resolve_device(device, requested)
    if requested == "int8" and not (device.type == "cpu" and torch.cpu.get_capabilities().get("avx2")):
        raise UserError(
            f"{option('precision', 'int8')} is for x86 CPUs with AVX2. On a GPU or any other CPU, use auto."
        )
    if requested != "auto":
        return requested
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device) >= (8, 0) else "fp16"
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "bf16" if native else "fp32"


def float_type(precision: str) -> "torch.dtype":
    import torch

    return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[precision]
