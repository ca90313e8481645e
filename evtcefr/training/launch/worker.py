"""What each rank does: load, train, save the model, and score the held-out texts with it."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import ray
import torch
import torch.distributed as dist

from evtcefr.errors import RunError
from evtcefr.front_end import option, setting, speaking_to
from evtcefr.inference.precision import float_type, resolve_precision
from evtcefr.inference.predictor import Predictor, load
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.tables.formats.parquet import read_parquet
from evtcefr.training.data.token_table import read_tokens
from evtcefr.training.events import Event, Finished, Read, Started, Worker
from evtcefr.training.job import FeatureJob, Job
from evtcefr.training.launch.process_group import own_device
from evtcefr.training.loop.checkpoints import Checkpoints
from evtcefr.training.loop.ranks import gather, gather_rows, own_rows
from evtcefr.training.state import State
from evtcefr.training.teacher import taught, teachers_probabilities

_TEXTS_IN_A_PART = 128


def work(job: Job | FeatureJob, post: Callable[[Event], None]) -> None:
    with speaking_to(job.front_end):
        device = own_device()
        if dist.get_backend() != "nccl":  # another rank has no GPU
            device = torch.device("cpu")
        if isinstance(job, FeatureJob):
            _store_features(job, device, post)
        else:
            _work(job, device, post)


def _store_features(job: FeatureJob, device: torch.device, post: Callable[[Event], None]) -> None:
    """After a restart, a rank passes over what is stored."""
    texts = read_parquet(job.run.texts_to_read).read_all()["text"]
    own = job.cache.missing(texts.take(own_rows(len(texts))).to_pylist())
    encoder = Predictor(describe_model(job.run.initial_model), precision=job.precision, device=str(device))
    for start in range(0, len(own), _TEXTS_IN_A_PART):
        part = own[start : start + _TEXTS_IN_A_PART]
        job.cache.add(part, encoder.features(part))
        post(Read(len(part)))
    dist.barrier()
    if dist.get_rank() == 0:
        post(Finished(State(), np.empty(0, np.float32)))


def _work(job: Job, device: torch.device, post: Callable[[Event], None]) -> None:
    torch.backends.cuda.enable_cudnn_sdp(False)  # as in the forward pass, for layers that are computed again
    # DeepSpeed reads the first on import, and would else guess. It takes the second for the GPU's number.
    os.environ.update(DS_ACCELERATOR=device.type, LOCAL_RANK=str(device.index or 0))

    def report(event: Event) -> None:
        if dist.get_rank() == 0:
            post(event)

    try:
        state = _train(job, device, report)
    except torch.OutOfMemoryError as error:
        raise RunError(
            f"A worker ran out of GPU memory. Repeat the command with {option('resume', True)} and with "
            f"{setting('micro_batch_tokens', job.recipe.micro_batch_tokens // 2)} or "
            f"{setting('gradient_checkpointing', True)}; neither changes the update."
        ) from error

    # Through the saved folder and the Predictor, so that the figures are the ones a user will get.
    texts = job.run.held_out_texts.read_json()
    scores = load(job.run.model, device=str(device)).score(texts[row] for row in own_rows(len(texts)))
    report(Finished(state, gather_rows(scores.probabilities)))


def _train(job: Job, device: torch.device, report: Callable[[Event], None]) -> State:
    from evtcefr.training.loop.fit import fit

    recipe, run = job.recipe, job.run
    initial = describe_model(run.initial_model)
    network, tokenizer = load_model(initial)
    network.to(device)
    precisions = set(gather(resolve_precision(recipe.precision, device)))
    precision = next(each for each in ("fp32", "fp16", "bf16") if each in precisions)  # one that all can do
    network.autocast = None if precision == "fp32" else float_type(precision)
    if recipe.gradient_checkpointing:
        network.recompute_activations()

    checkpoints = Checkpoints(run.checkpoints)
    state = checkpoints.latest() or State()
    own = Worker(ray.get_runtime_context().get_node_id()[-8:], list(map(str, ray.get_gpu_ids())), str(device))
    training, validation = read_tokens(run.tokens)
    if recipe.teacher:
        training, validation = taught(
            initial.task, teachers_probabilities(job, device, report), training, validation
        )
    report(Started(gather(own), precision, state))
    fit(
        network,
        recipe,
        training,
        validation,
        state=state,
        checkpoints=checkpoints,
        report=report,
        max_steps=job.max_steps,
    )

    if dist.get_rank() == 0:
        trial = not state.is_finished(recipe)
        save_model(
            run.model,
            task=initial.task,
            network=network,
            tokenizer=tokenizer,
            max_tokens=recipe.max_tokens,
            provenance=replace(initial.provenance, recipe=recipe.as_dict(), trial=trial),
        )
    dist.barrier()
    return state
