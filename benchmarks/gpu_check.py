"""Check and time evtcefr on a GPU, in under 8 minutes.

    python -m benchmarks.gpu_check [--out gpu_check.json]

It needs torch, transformers, numpy and pyarrow, and no network, Ray or pydantic. The models have random
weights of the real sizes. The exit status is 1 if a check fails.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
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
from benchmarks.subjects import TINY, distinct_texts, random_encoder, untrained_model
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

# The largest error that passes, as a share of what differs between texts, or of the gradient's size.
TOLERANCES = {"fp32": 0.01, "fp16": 0.1, "bf16": 0.5}
_FP16_SCALE = 1024


def check(error: float, precision: str) -> dict[str, Any]:
    is_finite = bool(np.isfinite(error))
    return {"error": error if is_finite else None, "passed": is_finite and error <= TOLERANCES[precision]}


def agreement(model: Path, task: str, texts: list[str], device: str) -> dict[str, Any]:
    """With transformers in fp32. By this measure a constant answer has an error of 1 or more."""
    expected = (
        in_pytorch(CardClassifier(model, task), "fp32", device)(card_inputs(model, texts)).cpu().numpy()
    )
    found = {}
    for precision in TOLERANCES:
        predictor = evtcefr.load(model, precision, device)  # type: ignore[arg-type]
        errors = predictor.score(texts, long="truncate").probabilities - expected
        found[precision] = check(
            float(np.linalg.norm(errors) / np.linalg.norm(expected - expected.mean(0))), precision
        )
    return found


def training_step(model: Path, task: str, texts: list[str], device: str) -> dict[str, Any]:
    """One batch's gradient through the packed forward pass, against transformers' own in fp32."""
    network, tokenizer = load_model(info := describe_model(model))
    stock, logits_of = card_network(model, task)
    network.to(device), stock.to(device)
    targets = Targets.of_labels(TASKS[task], np.arange(len(texts)) % len(TASKS[task].labels), device)
    weights = torch.ones(len(TASKS[task].outputs), device=device)
    loss_of = partial(network.loss_type(), targets=targets, class_weights=weights, batch_targets=targets)
    loss_of(
        logits_of(**{name: each.to(device) for name, each in card_inputs(model, texts).items()})
    ).backward()
    expected = {name: each.grad for name, each in stock.named_parameters() if each.grad is not None}
    batch, found = Batch.of(Tokenizer(tokenizer, info.max_tokens)(texts).ids, device), {}
    for precision in TOLERANCES:
        network.zero_grad()
        network.autocast = None if precision == "fp32" else float_type(precision)
        scale = _FP16_SCALE if precision == "fp16" else 1
        (scale * loss_of(network.logits(batch))).backward()
        ours: dict[str, Any] = dict(network.stored.named_parameters())
        norm = torch.nn.utils.get_total_norm
        error = norm([ours[name].grad / scale - each for name, each in expected.items()]) / norm(
            expected.values()
        )
        found[precision] = check(float(error), precision)
    return found


def rate(work: Callable[[int], object], *, seconds: float, most: int) -> float:
    """Texts a second, from the first run that is long enough. The shorter ones before it warm up."""
    count = 8
    work(count)
    while True:
        began = time.perf_counter()
        work(count)
        if (taken := time.perf_counter() - began) >= seconds or count >= most:
            return count / taken
        count = min(most, int(count * min(8, max(2, 1.5 * seconds / taken))))


def speeds(model: Path, task: str, device: str, seconds: float) -> dict[str, Any]:
    texts, precision = distinct_texts(task, None), resolve_precision("auto", device)
    tokenizer: Any = AutoTokenizer.from_pretrained(model)
    tokens = np.mean([len(ids) for ids in tokenizer(texts, truncation=True)["input_ids"]])
    module, predictor = CardClassifier(model, task), evtcefr.load(model, device=device)
    most = 1_000_000 if task == "evt" else 50_000

    def stock(precision: str, budget: int | None) -> float:
        runtime = Runtime("PyTorch", precision, in_pytorch(module, precision, device))
        return rate(
            lambda count: padded(
                runtime, tokenizer, (texts * (1 + count // len(texts)))[:count], tokens=budget
            ),
            seconds=seconds,
            most=most,
        )

    def files(count: int) -> None:
        source = model.with_name(f"{task}-{count}.parquet")
        label_parquet(
            predictor, source if source.exists() else save_texts(texts, count, source), feeders=GPU_FEEDERS
        )

    rates = {
        "the model card's code": stock("fp32", None),
        f"transformers, sorted, {precision}": stock(precision, BATCH_TOKENS[device]),
    }
    count = min(most, max(8, int(2 * seconds * max(rates.values()))))
    files(count)  # it also writes the input, so only the second run is timed
    began = time.perf_counter()
    files(count)
    rates[f"evtcefr, {precision}, Parquet to Parquet"] = count / (time.perf_counter() - began)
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
        for task in ("evt", "cefr"):
            encoder = random_encoder(scratch / f"{task}-encoder", task, **TINY if options.tiny else {})
            model, texts = untrained_model(scratch / task, task, encoder), distinct_texts(task, None, 32)
            result[task] = {
                "agreement": agreement(model, task, texts, device),
                "training_step": training_step(model, task, texts[:8], device),
                "speed": speeds(model, task, device, seconds=0.05 if options.tiny else 5),
            }
            options.out.write_text(json.dumps(result, indent=2))  # kept, should the next model fail
    checks = (
        each
        for task in ("evt", "cefr")
        for kind in ("agreement", "training_step")
        for each in result[task][kind].values()
    )
    result |= {"passed": all(each["passed"] for each in checks), "seconds": round(time.monotonic() - began)}
    options.out.write_text(json.dumps(result, indent=2))
    print(json.dumps(result, indent=2))
    return 0 if result["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
