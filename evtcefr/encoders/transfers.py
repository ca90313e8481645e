"""Copies to and from a GPU that do not wait for the work that is queued on it."""

import numpy as np
import torch
from torch import Tensor


def upload(array: np.ndarray, device: torch.device | str) -> Tensor:
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


class Download:
    """A tensor on its way to the CPU."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor.to("cpu", non_blocking=tensor.is_cuda)
        self._arrival = None
        if tensor.is_cuda:
            self._arrival = torch.cuda.Event(blocking=True)  # the waiting thread leaves its core to others
            self._arrival.record(torch.cuda.current_stream(tensor.device))

    def result(self) -> Tensor:
        """Wait for this tensor alone, and not for what other threads have queued since."""
        if self._arrival is not None:
            self._arrival.synchronize()
        return self._tensor
