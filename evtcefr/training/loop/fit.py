"""The training loop, as every rank runs it."""

from collections.abc import Callable
from math import inf

import torch.distributed as dist

from evtcefr.metrics.headline import headline_metrics
from evtcefr.tasks.network import Network
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.events import Event, Stepped
from evtcefr.training.loop.checkpoints import Checkpoints, Tensors
from evtcefr.training.loop.engine import MOMENTS, Engine
from evtcefr.training.loop.low_rank import low_rank_updates
from evtcefr.training.loop.optimizer import changeable
from evtcefr.training.loop.scoring import predicted_labels
from evtcefr.training.loop.update import Update
from evtcefr.training.recipe import Recipe
from evtcefr.training.state import Epoch, State


def fit(
    network: Network,
    recipe: Recipe,
    training: TokenRows,
    validation: TokenRows,
    *,
    state: State,
    checkpoints: Checkpoints,
    report: Callable[[Event], None],
    max_steps: int | None = None,
) -> None:
    """Train from `state`, which is kept up to date, and leave the final weights in `network`."""
    with low_rank_updates(network, recipe):
        try:
            _take_steps(network, recipe, training, validation, state, checkpoints, report, max_steps)
        finally:
            checkpoints.wait()
        dist.barrier()
        if state.is_finished(recipe) and (best := state.best_epochs(recipe)):
            network.load_state_dict(checkpoints.mean_of_epochs(best), strict=False)


def _take_steps(
    network: Network,
    recipe: Recipe,
    training: TokenRows,
    validation: TokenRows,
    state: State,
    checkpoints: Checkpoints,
    report: Callable[[Event], None],
    max_steps: int | None,
) -> None:
    update = Update(recipe, training, next(network.parameters()).device)
    schedule = update.schedule
    if state.step:
        network.load_state_dict(checkpoints.read(state.step, "weights"), strict=False)

    engine = None
    while not state.is_finished(recipe) and state.step < (max_steps or inf):
        if engine is None or engine.head_only != schedule.is_head_only(state.step):
            engine = _next_engine(engine, network, recipe, update, state, checkpoints)

        network.train()
        loss = update(engine, state)
        report(
            Stepped(state.step + 1, loss, recipe.learning_rate * schedule.learning_rate_factor(state.step))
        )
        state.step += 1
        state.loss_sum += loss

        ends_epoch = state.step % schedule.steps_per_epoch == 0
        if ends_epoch:
            predicted = predicted_labels(network, recipe, validation)
            metrics = headline_metrics(recipe.its_task(), validation.labels, predicted)
            mean_loss, state.loss_sum = state.loss_sum / schedule.steps_per_epoch, 0.0
            state.history.append(
                Epoch(len(state.history) + 1, state.step, mean_loss, len(predicted), metrics)
            )
        if ends_epoch or state.step % recipe.checkpoint_steps == 0 or state.step == max_steps:
            _save(engine, recipe, state, checkpoints, ends_epoch=ends_epoch)
        if ends_epoch:
            report(state.history[-1])

    if engine is not None:
        engine.close()


def _next_engine(
    last: Engine | None,
    network: Network,
    recipe: Recipe,
    update: Update,
    state: State,
    checkpoints: Checkpoints,
) -> Engine:
    if last is not None:
        last.close()
    engine = Engine(network, recipe, head_only=update.schedule.is_head_only(state.step))
    if age := update.schedule.optimizer_age(state.step):
        # AdamW makes its state in its first step. This one, at a learning rate of 0, moves nothing.
        update.idle_pass(engine)
        engine.step(learning_rate_factor=0)
        for name in MOMENTS:
            engine.set_moments(name, checkpoints.read(state.step, name), age=age)
    return engine


def _save(
    engine: Engine, recipe: Recipe, state: State, checkpoints: Checkpoints, *, ends_epoch: bool
) -> None:
    """Only the gathering of the moments holds the ranks up. The first rank writes in the background."""
    moments = {name: engine.moments(name) for name in MOMENTS}
    if dist.get_rank() == 0:
        best, epoch = state.best_epochs(recipe), len(state.history)
        tensors: dict[str, Tensors] = {**moments, "weights": dict(changeable(engine.network, recipe))}
        checkpoints.save(
            state, tensors, epoch=epoch if ends_epoch and epoch in best else None, keep_epochs=best
        )
