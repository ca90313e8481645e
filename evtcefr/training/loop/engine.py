"""DeepSpeed, reduced to what the loop needs: add up gradients, apply them, save and restore the moments.

Weights stay in fp32, whole on every rank; the network does its own autocasting.
"""

from collections.abc import Mapping

import deepspeed
import torch
import torch.distributed as dist
from deepspeed.utils import safe_get_full_optimizer_state, safe_set_full_optimizer_state
from torch import Tensor

from evtcefr.tasks.network import Network
from evtcefr.training.loop import deepspeed_internals
from evtcefr.training.loop.optimizer import adamw
from evtcefr.training.recipe import Recipe

MOMENTS = ("exp_avg", "exp_avg_sq")

deepspeed_internals.do_without_a_compiler()


class Engine:
    """Parameters frozen when it is made stay out of its optimiser, so unfreezing takes a new one."""

    def __init__(self, network: Network, recipe: Recipe, *, head_only: bool) -> None:
        self.network, self.head_only = network, head_only
        self._ranks = dist.get_world_size()
        # One worker has nothing to shard. Stage 1 communicates once a step, stage 2 at each backward pass.
        self._stage = min(self._ranks - 1, 1) if recipe.zero_stage is None else recipe.zero_stage
        self._adamw = adamw(network, recipe, head_only=head_only)
        self._trained = {name: each for name, each in network.named_parameters() if each.requires_grad}

        # DeepSpeed's own scaler for autocast lets ZeRO clip gradients that are still scaled. So each
        # gradient is unscaled here as it arrives, in fp32, and DeepSpeed sees only true ones.
        self._loss_scale = 1.0
        unscaled = self._trained.values() if network.autocast == torch.float16 else ()
        self._hooks = [each.register_hook(lambda gradient: gradient / self._loss_scale) for each in unscaled]

        config = {
            "train_micro_batch_size_per_gpu": 1,  # required, and used for nothing but DeepSpeed's own counts
            "managed_gradient_accumulation": False,  # an update is whatever was added up before step()
            "gradient_clipping": recipe.max_grad_norm,
            "zero_optimization": {"stage": self._stage, "reduce_bucket_size": 25_000_000},
        }
        self._deepspeed, *_ = deepspeed.initialize(model=network, optimizer=self._adamw, config=config)
        self._deepspeed.enable_backward_allreduce = self._ranks > 1 or self._stage > 0

    def __call__(self, *inputs: object) -> Tensor:
        return self._deepspeed(*inputs)

    def backward(self, loss: Tensor, *, loss_scale: float = 1.0) -> None:
        """Add the gradient of this rank's part of the loss. DeepSpeed averages ranks; we want the sum."""
        self._loss_scale = loss_scale
        self._deepspeed.backward(loss * (loss_scale * self._ranks), scale_wrt_gas=False)

    def step(self, learning_rate_factor: float) -> bool:
        """Clip and apply the gradients. If any is not finite, every rank drops them and returns False."""
        for group in self._adamw.param_groups:
            group["lr"] = group["peak_lr"] * learning_rate_factor
        if self._stage == 0:  # ZeRO makes this check itself
            norm = torch.nn.utils.get_total_norm(
                [each.grad for each in self._trained.values() if each.grad is not None]
            )
            dist.all_reduce(norm)
            if not norm.isfinite():
                self._deepspeed.zero_grad()
                return False
        is_first = not any(self._adamw.state.values())
        self._deepspeed.step()
        if self._stage and is_first:
            deepspeed_internals.find_optimizer_state(self._deepspeed)
        return self._deepspeed.was_step_applied()

    def moments(self, name: str) -> dict[str, Tensor]:
        """One of AdamW's `MOMENTS` for each parameter, unsharded. All ranks must call; rank 0 gets it."""
        gathered = {}
        for key, parameter in self._trained.items():
            moment = (
                safe_get_full_optimizer_state(parameter, name)
                if self._stage
                else self._adamw.state[parameter][name]
            )
            if dist.get_rank() == 0:
                gathered[key] = moment.cpu()
        return gathered

    def set_moments(self, name: str, moments: Mapping[str, Tensor], *, age: int) -> None:
        """The inverse, for any number of ranks. AdamW's state must exist, so a step must have been taken."""
        for key, parameter in self._trained.items():
            if self._stage:
                safe_set_full_optimizer_state(parameter, moments[key], name)
            else:
                self._adamw.state[parameter][name].copy_(moments[key])
        for state in self._adamw.state.values():
            state["step"].fill_(age)

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()
        self._deepspeed.destroy()
