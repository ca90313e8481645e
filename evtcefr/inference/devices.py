"""Which device to compute on. A GPU that is there and cannot be used is never passed over in silence."""

import logging
import os
from typing import TYPE_CHECKING

from evtcefr.errors import UserError
from evtcefr.front_end import option

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

REHEARSAL_VARIABLE = "EVTCEFR_DECLARED_GPUS"
ONLY_DECLARED = "Ray's GPUs are only declared: the machine has none, so the work runs on its CPUs."


def resolve_device(requested: "str | torch.device" = "auto", precision: str = "auto") -> "torch.device":
    import torch

    if requested == "auto":
        if precision == "int8" or not torch.cuda.device_count():
            return torch.device("cpu")
        if fault := _fault_of("cuda"):
            log.warning("%s Going on with the CPU.", fault)
        return torch.device("cpu" if fault else "cuda")
    try:
        device = torch.device(requested)
    except RuntimeError as error:
        raise UserError(f'There is no device "{requested}". Use auto, cpu, cuda or cuda:N.') from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f'PyTorch finds no GPU "{requested}" on this machine. Use the device auto or cpu.')
    if device.type == "cuda" and (fault := _fault_of(str(device))):
        raise UserError(fault)
    return device


def workers_device(gpus: float, gpu: str = "cuda") -> str:
    """For a Ray worker that holds this share of a GPU. With none, it leaves the machine's GPUs to others."""
    import torch

    if not gpus or (os.environ.get(REHEARSAL_VARIABLE) and not torch.cuda.is_available()):
        return "cpu"
    if not (torch.version.cuda or torch.cuda.device_count() or os.path.exists("/dev/nvidiactl")):
        return "cpu"  # a rehearsal, of which the caller warns
    if fault := _fault_of(gpu):
        raise UserError(
            f"A worker holds a GPU. {fault} To work on CPUs, add {option('device', 'cpu')} to train, "
            f"{option('gpus_per_actor', 0)} to label, or `gpus: 0` to the server's settings."
        )
    return gpu


def _fault_of(device: str) -> str | None:
    """The driver lists a GPU even where it is too old for this PyTorch, so only a computation tells."""
    import torch

    if not torch.backends.cuda.is_built():
        return f"PyTorch {torch.__version__} is a build without CUDA. Install a CUDA build, from pytorch.org."
    try:
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, AssertionError) as error:
        return (
            f"PyTorch {torch.__version__}, built for CUDA {torch.version.cuda}, cannot use the GPU: "
            f"{str(error).strip().splitlines()[0].rstrip('.')}. Update NVIDIA's driver (CUDA 13 needs 580), "
            "or install a PyTorch for the CUDA version that nvidia-smi shows, from pytorch.org."
        )
    return None
