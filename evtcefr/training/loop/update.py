"""One update from one global batch, the same however the batch is divided among ranks and passes."""

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor

from evtcefr.encoders.batch import Batch
from evtcefr.errors import RunError
from evtcefr.model_store.calibration import logits_of, probabilities_of
from evtcefr.tasks.targets import Targets
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.loop.engine import Engine
from evtcefr.training.loop.fgm import adversarial_shift
from evtcefr.training.loop.schedule import Schedule, micro_batches
from evtcefr.training.recipe import Recipe
from evtcefr.training.state import State

_STEPS_BETWEEN_SCALE_DOUBLINGS = 1000


class Update:
    def __init__(self, recipe: Recipe, rows: TokenRows, device: torch.device) -> None:
        task = recipe.its_task()
        self.schedule = Schedule(recipe, len(rows))
        self._recipe, self._rows, self._device = recipe, rows, device
        self._loss = recipe.loss_function()
        self._temperature = 1.0
        if rows.probabilities is None and rows.levels is not None:
            self._targets = Targets.of_levels(len(task.outputs), rows.levels, device)
        elif rows.probabilities is None:
            self._targets = Targets.of_labels(task, rows.labels, device)
        else:  # both sides' logits are softened, which shows the student the teacher's second choices
            self._temperature = recipe.temperature
            softened = probabilities_of(task, logits_of(task, rows.probabilities) / recipe.temperature)
            self._targets = Targets.of_probabilities(softened, device)
        self._class_weights = (
            self._targets.class_weights()
            if recipe.class_weights
            else torch.ones(len(task.outputs), device=device)
        )

    def __call__(self, engine: Engine, state: State) -> float:
        """Take step number `state.step`, and return its loss. After an overflow in fp16 it is taken again."""
        scaled = engine.network.autocast == torch.float16
        if scaled and (state.step + 1) % _STEPS_BETWEEN_SCALE_DOUBLINGS == 0:
            state.loss_scale *= 2
        while True:
            torch.manual_seed(self.schedule.dropout_seed(state.step, dist.get_rank()))
            loss = self._add_gradients(
                engine, self.schedule.rows(state.step), state.loss_scale if scaled else 1.0
            )
            if not loss.isfinite():
                raise _diverged("loss", state)
            if engine.step(self.schedule.learning_rate_factor(state.step)):
                return loss.item()
            if not scaled or state.loss_scale <= 1:
                raise _diverged("gradient", state)
            state.loss_scale /= 2

    def idle_pass(self, engine: Engine) -> None:
        """A backward pass that adds nothing, for a rank without rows: ZeRO-2 has all ranks meet in each."""
        batch = Batch.of_rows(self._rows, np.array([self._rows.lengths.argmin()]), self._device)
        engine.backward(0 * engine(batch, engine.network.embed(batch)).sum())

    def _add_gradients(self, engine: Engine, rows: NDArray[np.int64], loss_scale: float) -> Tensor:
        # With the embeddings frozen, FGM would cost a backward pass through an encoder that cannot learn.
        adversarial = self._recipe.fgm_epsilon > 0 and not engine.head_only
        batch_targets = self._targets[rows]

        def backward(batch: Batch, words: Tensor, targets: Targets) -> Tensor:
            logits = engine(batch, words) / self._temperature
            loss = self._loss(logits, targets, class_weights=self._class_weights, batch_targets=batch_targets)
            engine.backward(loss, loss_scale=loss_scale)
            return loss.detach()

        total = torch.zeros((), device=self._device)
        lengths = self._rows.lengths[rows]
        for share in micro_batches(lengths, self._recipe, rank=dist.get_rank(), ranks=dist.get_world_size()):
            if not len(share):
                for _ in range(1 + adversarial):
                    self.idle_pass(engine)
                continue
            batch, targets = Batch.of_rows(self._rows, rows[share], self._device), batch_targets[share]
            words = engine.network.embed(batch)
            if adversarial:
                words.requires_grad_().retain_grad()  # frozen embeddings would else have no gradient
            total += backward(batch, words, targets)
            if adversarial:
                assert words.grad is not None
                shift = adversarial_shift(words.grad, batch, epsilon=self._recipe.fgm_epsilon)
                backward(batch, engine.network.embed(batch) + shift, targets)
        dist.all_reduce(total)
        return total


def _diverged(what: str, state: State) -> RunError:
    return RunError(
        f"The {what} is not finite at step {state.step + 1:,}, so training stopped. "
        "The last good checkpoint, if there was one, is kept. "
        "Start again with a lower learning_rate, or with precision=fp32."
    )
