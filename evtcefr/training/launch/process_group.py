"""Ray Train's torch backend, with two changes to how the ranks find each other.

PyTorch's rendezvous would listen on every interface, without a password; here it listens on the node's Ray
address, which for an embedded Ray is loopback. And NCCL is chosen only if every rank can use its GPU.
"""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import psutil
import ray
import torch
import torch.distributed as dist
from ray.train.torch import TorchConfig

from evtcefr.errors import UserError
from evtcefr.inference.devices import workers_device


@dataclass
class PrivateTorchConfig(TorchConfig):
    @property
    def backend_cls(self) -> type["_PrivateBackend"]:
        return _PrivateBackend


class _PrivateBackend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        backend = "nccl" if all(worker_group.execute(_has_gpu)) else "gloo"
        host, port, listener = worker_group.execute_single(0, _listen)
        ranks, timeout = len(worker_group), timedelta(seconds=backend_config.timeout_s)
        ray.get(
            [
                worker_group.execute_single_async(
                    rank, _join, backend, host, port, listener, rank, ranks, timeout
                )
                for rank in range(ranks)
            ]
        )


def join_group_of_one() -> None:
    """Make this process the only rank. DeepSpeed remembers its first group, so the group is kept."""
    if not dist.is_initialized():
        _join("nccl" if _has_gpu() else "gloo", *_listen(), rank=0, ranks=1, timeout=dist.default_pg_timeout)


def own_device() -> torch.device:
    """This rank's device, which becomes the thread's current one.

    Ray Train shows each rank the GPUs of all ranks on its node. To touch another's would take memory there.
    """
    held = [str(gpu) for gpu in ray.get_gpu_ids()]
    if not held:
        return torch.device("cpu")
    visible = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    device = torch.device(workers_device(len(held), f"cuda:{visible.index(held[0])}"))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def _has_gpu() -> bool:
    """A GPU that cannot be used is reported by the worker, whose errors are not retried."""
    with suppress(UserError):
        return own_device().type == "cuda"
    return False


def _listen() -> tuple[str, int, int]:
    host = ray.util.get_node_ip_address()
    listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    return host, listener.getsockname()[1], listener.detach()


def _join(
    backend: str, host: str, port: int, listener: int, rank: int, ranks: int, timeout: timedelta
) -> None:
    os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port), RANK=str(rank), WORLD_SIZE=str(ranks))
    # Gloo would offer the address of the host's name, which on Debian and Ubuntu is 127.0.1.1.
    for interface, addresses in psutil.net_if_addrs().items():
        if any(each.address == ray.util.get_node_ip_address() for each in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    store = dist.TCPStore(
        host,
        port,
        ranks,
        is_master=rank == 0,
        timeout=timeout,
        master_listen_fd=listener if rank == 0 else None,
    )
    dist.init_process_group(backend, store=store, rank=rank, world_size=ranks, timeout=timeout)
