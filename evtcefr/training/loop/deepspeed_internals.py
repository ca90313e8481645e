"""Every use of a part of DeepSpeed that is not public."""

from typing import Any

import deepspeed


def do_without_a_compiler() -> None:
    """On CPUs DeepSpeed would compile a shared-memory all-reduce, which needs C++. Gloo's will do."""
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False


def find_optimizer_state(engine: Any) -> None:
    """ZeRO looks for AdamW's state when one group has stepped, and so misses the other groups'."""
    engine.optimizer._relink_hp_params_optimizer_state()
