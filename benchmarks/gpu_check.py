"""Check and time evtcefr on a GPU, in under 8 minutes.

    python -m benchmarks.gpu_check [--out gpu_check.json]

It needs torch, transformers, numpy and pyarrow, and no network, Ray or pydantic. The models have random
weights, in the shapes of the model cards' and of the ready ones. The exit status is 1 if a check fails.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from transformers import AutoTokenizer

import evtcefr
from benchmarks.feeding import label_parquet, save_texts
from benchmarks.reference import CardClassifier, card_inputs, card_network
from benchmarks.runtimes import Runtime, in_pytorch
from benchmarks.speed import padded
from benchmarks.subjects import SHAPES, TINY, Shape, distinct_texts, random_model
from evtcefr.encoders.batch import Batch
from evtcefr.encoders.tokens import Tokenizer
from evtcefr.inference.budget import BATCH_TOKENS
from evtcefr.inference.devices import resolve_device
from evtcefr.inference.precision import float_type, resolve_precision
from evtcefr.inference.stream import GPU_FEEDERS
from evtcefr.model_store.model_folder import load_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.tasks import TASKS
from evtcefr.tasks.targets import Targets

PRECISIONS = ("fp32", "fp16", "bf16")
# Errors are shares of what differs between texts, or of the gradient's size. In fp32 this much passes.
_ROUNDING = 1e-3
# In a 16-bit type, so does this multiple of the error that transformers itself makes in that type.
_TIMES_TRANSFORMERS = 1.5
_FP16_SCALE = 1024


def check(error: float, error_of_transformers: float) -> dict[str, Any]:
    limit = _ROUNDING + _TIMES_TRANSFORMERS * error_of_transformers
    return {"error": error if np.isfinite(error) else None, "limit": limit, "passed": bool(error <= limit)}


def autocast(precision: str, device: str) -> torch.autocast:
    return torch.autocast(device, float_type(precision), enabled=precision != "fp32")


def agreement(model: Path, task: str, texts: list[str], device: str) -> dict[str, Any]:
    """With transformers in fp32. By this measure a constant answer has an error of 1 or more."""
    stock = CardClassifier(model, task).to(device)
    inputs = {name: each.to(device) for name, each in card_inputs(model, texts).items()}

    def of_transformers(precision: str) -> np.ndarray:
        with torch.no_grad(), autocast(precision, device):
            return stock(**inputs).cpu().numpy()

    def error(found: np.ndarray) -> float:
        return float(np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean(0)))

    expected, checks = of_transformers("fp32"), {}
    for precision in PRECISIONS:
        predictor = evtcefr.load(model, precision, device)  # type: ignore[arg-type]
        ours = predictor.score(texts, long="truncate").probabilities
        checks[precision] = check(error(ours), error(of_transformers(precision)))
    return checks


def training_step(model: Path, task: str, texts: list[str], device: str) -> dict[str, Any]:
    """One batch's gradient through the packed forward pass, against transformers' own in fp32."""
    network, tokenizer = load_model(info := describe_model(model))
    stock, logits_of = card_network(model, task)
    network.to(device)
    stock.to(device)
    inputs = {name: each.to(device) for name, each in card_inputs(model, texts).items()}
    windows = Tokenizer(tokenizer, info.max_tokens, network.passages)(texts)
    batch = Batch.of(windows.ids, device, windows.measures)
    targets = Targets.of_labels(TASKS[task], np.arange(len(texts)) % len(TASKS[task].labels), device)
    weights = torch.ones(len(TASKS[task].outputs), device=device)

    def gradient(module: torch.nn.Module, logits: torch.Tensor, precision: str) -> dict[str, torch.Tensor]:
        module.zero_grad()
        scale = _FP16_SCALE if precision == "fp16" else 1
        loss = network.loss_type()(logits.float(), targets, class_weights=weights, batch_targets=targets)
        (scale * loss).backward()
        return {name: each.grad / scale for name, each in module.named_parameters() if each.grad is not None}

    def of_transformers(precision: str) -> dict[str, torch.Tensor]:
        with autocast(precision, device):
            logits = logits_of(**inputs)
        return gradient(stock, logits, precision)

    def error(found: dict[str, torch.Tensor]) -> float:
        norm = torch.nn.utils.get_total_norm
        return float(norm([found[name] - each for name, each in expected.items()]) / norm(expected.values()))

    expected, checks = of_transformers("fp32"), {}
    for precision in PRECISIONS:
        network.autocast = None if precision == "fp32" else float_type(precision)
        ours = gradient(network.stored, network.logits(batch), precision)
        checks[precision] = check(error(ours), error(of_transformers(precision)))
    return checks


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def rate(timed: Callable[[int], float], *, seconds: float, most: int) -> float:
    """Texts a second, from the first run that is long enough. The shorter ones before it warm up."""
    count = 8
    timed(count)
    while (taken := timed(count)) < seconds and count < most:
        count = min(most, int(count * min(8, max(2, 1.5 * seconds / taken))))
    return count / taken


def speeds(model: Path, shape: Shape, device: str, seconds: float) -> dict[str, Any]:
    task, precision = shape.task, resolve_precision("auto", device)
    texts, most = distinct_texts(task, None), 2_000_000 if task == "evt" else 100_000
    tokenizer: Any = AutoTokenizer.from_pretrained(model)
    tokens = np.mean([len(ids) for ids in tokenizer(texts, truncation=True)["input_ids"]])
    predictor = evtcefr.load(model, device=device)

    def stock(precision: str, budget: int | None) -> float:
        runtime = Runtime("PyTorch", precision, in_pytorch(CardClassifier(model, task), precision, device))

        def timed(count: int) -> float:
            chosen = (texts * (1 + count // len(texts)))[:count]
            return seconds_of(lambda: padded(runtime, tokenizer, chosen, tokens=budget))

        return rate(timed, seconds=seconds, most=most)

    def files(count: int) -> float:
        source = save_texts(texts, count, model.with_name("texts.parquet"))
        return seconds_of(lambda: label_parquet(predictor, source, feeders=GPU_FEEDERS))

    rates = {f"evtcefr, {precision}, Parquet to Parquet": rate(files, seconds=seconds, most=most)}
    if shape.pooled_layers is None:  # transformers alone cannot prepare a pooled model's texts
        rates["the model card's code"] = stock("fp32", None)
        rates[f"transformers, sorted, {precision}"] = stock(precision, BATCH_TOKENS[device])
    return {
        name: {"texts_per_second": each, "tokens_per_second": each * tokens} for name, each in rates.items()
    }


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("gpu_check.json"))
    parser.add_argument("--tiny", action="store_true", help="tiny models on any device, to try this script")
    options = parser.parse_args(arguments)
    device, began = resolve_device("auto" if options.tiny else "cuda").type, time.monotonic()
    result: dict[str, Any] = {
        "device": torch.cuda.get_device_name() if device == "cuda" else "cpu",
        "torch": torch.__version__,
        "checks_the_language": find_spec("py3langid") is not None,
    }
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not result["checks_the_language"]:
            stack.enter_context(mock.patch("evtcefr.tasks.language.odds_against_english", return_value=1))
        for name, shape in SHAPES.items():
            model = random_model(scratch / name, name, **TINY if options.tiny else {})
            texts = distinct_texts(shape.task, None, 32)
            result[name] = {
                "agreement": agreement(model, shape.task, texts, device),
                "training_step": training_step(model, shape.task, texts[:8], device),
                "speed": speeds(model, shape, device, seconds=0.05 if options.tiny else 3),
            }
            options.out.write_text(json.dumps(result, indent=2))  # kept, should the next model fail
    checks = (
        each
        for name in SHAPES
        for kind in ("agreement", "training_step")
        for each in result[name][kind].values()
    )
    result |= {"passed": all(each["passed"] for each in checks), "seconds": round(time.monotonic() - began)}
    options.out.write_text(json.dumps(result, indent=2))
    print(json.dumps(result, indent=2))
    return 0 if result["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
