"""The training loop on real DeepSpeed ranks, without Ray's start-up time."""

import os
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import torch.distributed as dist

from evtcefr.encoders.tokens import Tokenizer
from evtcefr.inference.precision import float_type
from evtcefr.model_store.model_folder import load_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.loop.checkpoints import Checkpoints
from evtcefr.training.recipe import load_recipe
from evtcefr.training.state import State
from tests import tiny

# In batches of 8 the last has a single row, so one of two ranks gets none.
TEXTS = tiny.sentences(25, longest=20)
LABELS = np.random.default_rng(0).choice(6, len(TEXTS), p=[0.35, 0.25, 0.15, 0.1, 0.1, 0.05])
VALIDATION_ROWS = 11

SETTINGS = {
    "epochs": 3,
    "batch_size": 8,
    "learning_rate": 2e-3,
    "warmup_share": 0.2,
    "weight_decay": 0.1,
    "layer_decay": 0.7,
    "fgm_epsilon": 0.5,
    "class_weights": True,
    "average_best": 0,
    "precision": "fp32",
}


@dataclass(frozen=True)
class Case:
    model: Path
    folder: Path
    settings: dict = field(default_factory=dict)
    max_steps: int | None = None
    dropout: bool = False

    @property
    def recipe(self):
        return load_recipe(describe_model(self.model).task.name, {**SETTINGS, **self.settings})

    @property
    def checkpoints(self):
        return Checkpoints(locate(self.folder))

    def but(self, *, max_steps=None, **settings):
        return replace(self, settings={**self.settings, **settings}, max_steps=max_steps)

    def stored(self):
        """The last checkpoint's weights and AdamW moments, under the published names."""
        step = self.checkpoints.latest().step
        return {
            name: {
                key.removeprefix("stock."): each for key, each in self.checkpoints.read(step, name).items()
            }
            for name in ("weights", "exp_avg", "exp_avg_sq")
        }


def fit(case, *, report=lambda event, network: None, state=None):
    """Train, or go on training, in this process's group. Returns the network."""
    from evtcefr.training.loop import fit as loop

    recipe = case.recipe
    network, tokenizer = load_model(describe_model(case.model))
    if dist.get_backend() == "nccl":
        network.cuda()
    network.autocast = None if recipe.precision == "fp32" else float_type(recipe.precision)
    if recipe.gradient_checkpointing:
        network.recompute_activations()
    if not case.dropout:
        network.encoder.config.update({"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0})
        for module in network.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0
    ids = Tokenizer(tokenizer, recipe.max_tokens)(TEXTS).ids
    training, validation = TokenRows(ids, LABELS), TokenRows(ids[:VALIDATION_ROWS], LABELS[:VALIDATION_ROWS])
    state = state or case.checkpoints.latest() or State()
    loop.fit(
        network,
        recipe,
        training,
        validation,
        state=state,
        checkpoints=case.checkpoints,
        report=lambda event: report(event, network),
        max_steps=case.max_steps,
    )
    return network


@contextmanager
def process_group(folder, *, rank=0, ranks=1, device="cpu"):
    variables = {"DS_ACCELERATOR": device, "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    with mock.patch.dict(os.environ, variables, LOCAL_RANK=str(rank)):
        backend = {"cpu": "gloo", "cuda": "nccl"}[device]
        dist.init_process_group(backend, f"file://{folder}/rendezvous", rank=rank, world_size=ranks)
        try:
            yield
        finally:
            dist.destroy_process_group()


def fit_on_ranks(cases, folder, *, ranks, device="cpu"):
    torch.multiprocessing.spawn(_rank, (cases, folder, ranks, device), nprocs=ranks)


def _rank(rank, cases, folder, ranks, device):
    torch.set_num_threads(1)
    if device == "cuda":
        torch.cuda.set_device(rank)
    with process_group(folder, rank=rank, ranks=ranks, device=device):
        for case in cases:
            weights = fit(case).state_dict()
            if rank == 0:
                torch.save(weights, case.folder.with_suffix(".pt"))
