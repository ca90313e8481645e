"""One worker's training steps beside a plain transformers loop: the same recipe, precision, rows and weights.

    python -m benchmarks.training_speed RECIPE [--texts FILE] [--steps N] [--set KEY=VALUE]...

The loops take each step by turns. The labels are random, which costs the same time. Ray is not started.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from transformers import AutoTokenizer

from benchmarks.reference import card_network
from benchmarks.subjects import distinct_texts, untrained_model
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.inference.devices import resolve_device
from evtcefr.inference.precision import float_type, resolve_precision
from evtcefr.model_store.model_folder import load_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.tasks import TASKS
from evtcefr.tasks.targets import Targets
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.loop.schedule import Schedule, micro_batches
from evtcefr.training.recipe import Recipe, load_recipe, parse_settings
from evtcefr.training.state import State


class PlainLoop:
    """Padded micro-batches through stock transformers, with autocast, FGM, clipping and fused AdamW."""

    def __init__(self, model: Path, recipe: Recipe, rows: TokenRows, device: torch.device) -> None:
        self._recipe, self._rows, self._device = recipe, rows, device
        self._network, self._logits = card_network(model, recipe.task)
        self._network.to(device).train()
        self._tokenizer: Any = AutoTokenizer.from_pretrained(model)
        self._adamw = torch.optim.AdamW(self._network.parameters(), recipe.learning_rate, fused=True)
        self._loss, self._precision = recipe.loss_function(), resolve_precision(recipe.precision, device)

    def step(self, number: int, *, by_length: bool) -> None:
        recipe, rows = self._recipe, Schedule(self._recipe, len(self._rows)).rows(number)
        targets = Targets.of_labels(TASKS[recipe.task], self._rows.labels[rows], self._device)
        shares = list(micro_batches(self._rows.lengths[rows], recipe, rank=0, ranks=1))
        if not by_length:  # as many rows at a time as memory must be able to hold
            size = recipe.micro_batch_size or max(1, recipe.micro_batch_tokens // self._rows.lengths.max())
            shares = np.split(np.arange(len(rows)), range(size, len(rows), size))
        embed = self._network.base_model.get_input_embeddings()
        for share in shares:
            ids = self._rows.ids.take(rows[share]).to_pylist()
            inputs = self._tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(self._device)
            backward = partial(self._backward, inputs["attention_mask"], targets[share], targets)
            words = embed(inputs["input_ids"])
            words.retain_grad()
            backward(words)
            if recipe.fgm_epsilon:
                shift = recipe.fgm_epsilon * words.grad / (words.grad.norm(dim=(1, 2), keepdim=True) + 1e-12)
                backward(embed(inputs["input_ids"]) + shift)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), recipe.max_grad_norm).item()
        self._adamw.step()
        self._adamw.zero_grad()

    def _backward(self, mask: torch.Tensor, own: Targets, targets: Targets, words: torch.Tensor) -> None:
        with torch.autocast(
            self._device.type, float_type(self._precision), enabled=self._precision != "fp32"
        ):
            logits = self._logits(inputs_embeds=words, attention_mask=mask).float()
        self._loss(
            logits, own, class_weights=logits.new_ones(logits.shape[1]), batch_targets=targets
        ).backward()


def our_steps(model: Path, recipe: Recipe, rows: TokenRows, device: torch.device) -> Callable[[int], object]:
    from evtcefr.training.loop.engine import Engine
    from evtcefr.training.loop.update import Update

    network, precision = load_model(describe_model(model))[0], resolve_precision(recipe.precision, device)
    network.to(device).train()
    network.autocast = None if precision == "fp32" else float_type(precision)
    update, engine = Update(recipe, rows, device), Engine(network, recipe, head_only=False)
    return lambda number: update(engine, State(step=number))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("--texts", type=Path, help=".txt or .parquet; default: the core starter texts")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args(arguments)
    recipe, device = load_recipe(options.recipe, parse_settings(options.set)), resolve_device()
    if not isinstance(recipe, Recipe):
        raise SystemExit("A ridge recipe takes no steps to time.")
    texts = distinct_texts(recipe.task, options.texts, recipe.batch_size * (options.steps + 1))
    os.environ.update(
        DS_ACCELERATOR=device.type, LOCAL_RANK="0", GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo"
    )

    with tempfile.TemporaryDirectory() as scratch:
        backend = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, f"file://{scratch}/rendezvous", rank=0, world_size=1)
        model = untrained_model(Path(scratch, "model"), recipe.task, recipe.encoder)
        tokenizer: Any = AutoTokenizer.from_pretrained(model)
        labels = np.random.default_rng(0).integers(len(TASKS[recipe.task].outputs) - 1, size=len(texts))
        rows = TokenRows(Tokenizer(tokenizer, recipe.max_tokens)(texts).ids, labels)
        plain = PlainLoop(model, recipe, rows, device)
        loops: dict[str, Callable[[int], object]] = {
            "plain": partial(plain.step, by_length=False),
            "plain, length-sorted micro-batches": partial(plain.step, by_length=True),
            "evtcefr": our_steps(model, recipe, rows, device),
        }
        seconds: dict[str, list[float]] = {name: [] for name in loops}
        for number in range(options.steps + 1):
            for name, step in loops.items():
                started = time.perf_counter()
                step(number)
                seconds[name] += [time.perf_counter() - started] * (number > 0)  # the first is a warm-up
        dist.destroy_process_group()

    print(f"{options.steps} steps of {recipe.batch_size} texts in {resolve_precision(recipe.precision)}.\n")
    print("| Loop | Texts/s | × plain, median | range |\n|---|--:|--:|--:|")
    for name, own in seconds.items():
        ratios = np.divide(seconds["plain"], own)
        print(
            f"| {name} | {recipe.batch_size * len(own) / sum(own):.2f} | {statistics.median(ratios):.2f} "
            f"| {min(ratios):.2f}–{max(ratios):.2f} |"
        )


if __name__ == "__main__":
    main()
