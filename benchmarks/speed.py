"""evtcefr beside the other ways to run a model: the same weights and tokens, by turns, tokenising included.

    python -m benchmarks.speed evt|cefr [--model FOLDER | --random] [--texts FILE] [--count N] [--rounds N]

It needs neither Ray nor, with --random, a network. ONNX Runtime and OpenVINO join in if they are installed.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoTokenizer

import evtcefr
from benchmarks.limits import matrix_product_rates
from benchmarks.reference import CardClassifier
from benchmarks.runtimes import Runtime, runtimes
from benchmarks.subjects import TINY, distinct_texts, random_encoder, untrained_model
from evtcefr.encoders.batch import longest_first
from evtcefr.inference.budget import BATCH_TOKENS
from evtcefr.inference.devices import resolve_device
from evtcefr.inference.precision import resolve_precision
from evtcefr.tasks import TASKS

_COUNTS = {("evt", "cpu"): 512, ("cefr", "cpu"): 8, ("evt", "cuda"): 50_000, ("cefr", "cuda"): 2_000}


@dataclass
class Contender:
    name: str
    precision: str
    score: Callable[[list[str]], NDArray[np.float32]]
    seconds: list[float] = field(default_factory=list)
    probabilities: NDArray[np.float32] = field(init=False)

    def time(self, texts: list[str]) -> None:
        started = time.perf_counter()
        self.probabilities = self.score(texts)
        self.seconds.append(time.perf_counter() - started)


def padded(runtime: Runtime, tokenizer: Any, texts: list[str], *, tokens: int | None) -> NDArray[np.float32]:
    """In batches of 32 in file order or, given `tokens`, sorted by length and cut as evtcefr cuts them."""
    ids = tokenizer(texts, truncation=True)["input_ids"]
    if tokens is None:
        batches = np.split(np.arange(len(ids)), range(32, len(ids), 32))
    else:
        batches = list(longest_first(np.array([len(each) for each in ids]), tokens=tokens))
    inputs = (
        tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt") for rows in batches
    )
    found = torch.cat([runtime.run(dict(each)) for each in inputs]).cpu().numpy()
    return found[np.argsort(np.concatenate(batches))]


def peers(model: Path, task: str, precisions: list[str], device: str, scratch: Path) -> Iterator[Contender]:
    tokenizer: Any = AutoTokenizer.from_pretrained(model)
    example = dict(tokenizer(["A text.", "A longer text to trace."], padding=True, return_tensors="pt"))
    example.pop("token_type_ids", None)
    module = CardClassifier(model, task)
    for runtime in runtimes(module, example, precisions=precisions, device=device, scratch=scratch):
        score = partial(padded, runtime, tokenizer)
        if runtime[:2] == ("PyTorch", "fp32"):
            yield Contender("the published code", "fp32", partial(score, tokens=None))
        name = runtime.library.replace("PyTorch", "transformers")
        yield Contender(f"{name}, sorted", runtime.precision, partial(score, tokens=BATCH_TOKENS[device]))


def ours(model: Path | str, precision: Any, device: str) -> Contender:
    started = time.perf_counter()
    predictor = evtcefr.load(model, precision, device)
    print(f"evtcefr in {precision} loads in {time.perf_counter() - started:.1f} s.")
    predictor.int8_check.sample = lambda count: np.arange(0)  # type: ignore[method-assign]  # as once it is done
    return Contender(
        "evtcefr", precision, lambda texts: predictor.score(texts, long="truncate").probabilities
    )


def native_precisions(device: str) -> list[str]:
    has_int8 = device == "cpu" and torch.cpu.get_capabilities().get("avx2")
    return list(dict.fromkeys(["fp32", resolve_precision("auto", device), *["int8"] * bool(has_int8)]))


def operations(config: Any, lengths: NDArray[np.int64]) -> int:
    """The multiplications and additions of the encoder's matrix products, on real tokens alone."""
    width = config.hidden_size
    for_a_token = 8 * width**2 + 4 * width * config.intermediate_size
    return int(config.num_hidden_layers * (for_a_token * lengths.sum() + 4 * width * (lengths**2).sum()))


def measure(
    model: Path, task: str, texts: list[str], *, rounds: int, device: str, scratch: Path, beside: str | None
) -> None:
    precisions, config = native_precisions(device), AutoConfig.from_pretrained(model)
    limits = matrix_product_rates(config, precisions, device, scratch)
    contenders = [*peers(model, task, precisions, device, scratch)]
    contenders += [ours(model, precision, device) for precision in precisions]
    contenders += [replace(ours(beside, each, device), name=beside) for each in precisions] if beside else []
    for contender in contenders:
        contender.score(texts[: -(-len(texts) // 16)])
    for _ in range(rounds):
        for contender in contenders:
            contender.time(texts)

    tokenizer: Any = AutoTokenizer.from_pretrained(model)
    lengths = np.array([len(ids) for ids in tokenizer(texts, truncation=True)["input_ids"]])
    print(f"\n{len(texts):,} texts, {lengths.sum():,} tokens; the median of {rounds} rounds on {device}.")
    for precision, (rate, library) in limits.items():
        print(f"The limit in {precision} is {rate / 1e9:,.0f} billion operations a second ({library}).")
    print(
        "\n| | Precision | Texts/s | Tokens/s | Spread | × card | Of the limit | Largest Δp | Same labels |"
    )
    print("|---|---|" + "--:|" * 7)
    card, decide = contenders[0], TASKS[task].decide
    for each in contenders:
        seconds = statistics.median(each.seconds)
        cells = [
            f"{len(texts) / seconds:,.{2 if len(texts) < 10 * seconds else 0}f}",
            f"{lengths.sum() / seconds:,.0f}",
            f"{np.ptp(each.seconds) / seconds:.0%}",
            f"{statistics.median(card.seconds) / seconds:.2f}",
            f"{operations(config, lengths) / seconds / limits[each.precision][0]:.0%}",
            f"{np.abs(each.probabilities - card.probabilities).max():.0e}",
            f"{np.mean(decide(each.probabilities)[0] == decide(card.probabilities)[0]):.1%}",
        ]
        cells = [*cells[:4], "", "", ""] if each.name == beside else cells
        print(f"| {each.name} | {each.precision} | {' | '.join(cells)} |")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=TASKS)
    weights = parser.add_mutually_exclusive_group()
    weights.add_argument("--model", type=Path, help="default: the card's encoder under a random head")
    weights.add_argument("--random", nargs="?", const="real", choices=["real", "tiny"], help="of this size")
    parser.add_argument("--texts", type=Path, help=".txt or .parquet; default: the core starter texts")
    parser.add_argument("--beside", metavar="MODEL", help="also time another model, such as evt-fast")
    parser.add_argument("--count", type=int)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    task, device = options.task, resolve_device().type
    texts = distinct_texts(task, options.texts, options.count or _COUNTS[task, device])

    if not find_spec("py3langid"):
        print("py3langid is not installed, so evtcefr's times leave out its check of the language.")
        mock.patch("evtcefr.tasks.language.odds_against_english", return_value=1).start()
    with tempfile.TemporaryDirectory() as temporary:
        scratch, sizes = Path(temporary), TINY if options.random == "tiny" else {}
        encoder = options.random and random_encoder(scratch / "encoder", task, **sizes)
        model = options.model or untrained_model(scratch / "model", task, encoder)
        measure(
            model, task, texts, rounds=options.rounds, device=device, scratch=scratch, beside=options.beside
        )


if __name__ == "__main__":
    main()
