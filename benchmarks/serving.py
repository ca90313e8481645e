"""Rate and latency of `evtcefr serve` beside a plain FastAPI server and infinity-emb, on real mpnet.

    python -m benchmarks.serving [--infinity ENV/bin/infinity_emb] [--items FILE] [OPTION OF evtcefr serve]...

Each client sends one item, waits for the answer and sends the next. The servers run one at a time, on the
same machine as the clients.
"""

import argparse
import asyncio
import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np

import evtcefr
from benchmarks.subjects import ENCODERS, distinct_texts, untrained_model
from evtcefr import terminal

ENCODER = ENCODERS["evt"]
MANY = 32
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "INFINITY_ANONYMOUS_USAGE_STATS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}

Body = Callable[[str], dict[str, Any]]


@dataclass(frozen=True)
class Timing:
    rate: float
    p50_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Load:
    items: Sequence[str]
    clients: int
    seconds: float

    def time(self, url: str, body: Body, *, warm_up_s: float = 3) -> Timing:
        return asyncio.run(self._time(url, body, warm_up_s))

    async def _time(self, url: str, body: Body, warm_up_s: float) -> Timing:
        items = itertools.cycle(self.items)
        latencies = []
        start = time.perf_counter() + warm_up_s
        end = start + self.seconds

        async def client(session: aiohttp.ClientSession) -> None:
            while (sent := time.perf_counter()) < end:
                async with session.post(url, json=body(next(items))) as response:
                    await response.read()
                if start <= (answered := time.perf_counter()) < end:
                    latencies.append(1000 * (answered - sent))

        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await asyncio.gather(*(client(session) for _ in range(self.clients)))
        return Timing(len(latencies) / self.seconds, *np.percentile(latencies, [50, 99]))


@contextmanager
def server(*command: str | Path, ready_path: str, folder: Path) -> Iterator[str]:
    """Run `command` on a free port until the block ends, and give its address once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=folder,
            env=os.environ | NO_TELEMETRY,
            stdout=output,
            stderr=output,
        )
    try:
        while not asyncio.run(_answers(url + ready_path)):
            if process.poll() is not None:
                sys.exit(f"{command[0]} stopped:\n{log.read_text()[-3000:]}")
            time.sleep(0.5)
        yield url
    finally:
        process.terminate()
        process.wait()


async def _answers(url: str) -> bool:
    try:
        async with aiohttp.request("GET", url) as response:
            return response.ok and "UPDATING" not in await response.text()
    except aiohttp.ClientError:
        return False


def texts_body(item: str) -> dict[str, Any]:
    return {"texts": [item]}


def time_plain(load: Load, folder: Path) -> dict[str, Timing]:
    script = Path(__file__).with_name("plain_server.py").resolve()
    with server(sys.executable, script, ENCODER, ready_path="/openapi.json", folder=folder) as url:
        return {
            "plain FastAPI, fp32, def": load.time(f"{url}/threads", texts_body),
            "plain FastAPI, fp32, async def": load.time(f"{url}/loop", texts_body),
        }


def time_infinity(load: Load, folder: Path, program: Path, dtype: str) -> Timing:
    """Its embedding route runs the same encoder, and mean pooling in place of the head."""
    options = ["--model-id", ENCODER, "--host", "127.0.0.1", "--device", "cpu", "--dtype", dtype]
    options += ["--engine", "torch", "--no-model-warmup", "--log-level", "warning"]
    with server(program.absolute(), "v2", *options, ready_path="/health", folder=folder) as url:
        return load.time(f"{url}/embeddings", lambda item: {"input": [item], "encoding_format": "base64"})


def time_evtcefr(load: Load, folder: Path, model: Path, options: Sequence[str]) -> tuple[Timing, Timing]:
    """For single items, and for requests of many. On shared cores, one replica is the fastest."""
    command = ["serve", "--evt", str(model), "--set", "max_replicas=1", *options]
    with server(
        Path(sys.executable).with_name("evtcefr"), *command, ready_path="/v1/models", folder=folder
    ) as url:
        items = itertools.cycle(load.items)
        many = replace(load, clients=4).time(
            f"{url}/v1/evt", lambda _: {"texts": list(itertools.islice(items, MANY))}
        )
        return load.time(f"{url}/v1/evt", texts_body), many


def bare_rate(model: Path, items: Sequence[str]) -> float:
    """The Predictor's items a second, with no server."""
    predictor = evtcefr.load(model)
    predictor.predict(items[:MANY])
    started = time.perf_counter()
    return len(predictor.predict(items[:1024])) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--infinity", type=Path, help="infinity_emb, installed in its own environment")
    parser.add_argument("--items", type=Path, help="one item a line (default: the core starter items)")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=15, help="how long each server is timed")
    arguments, serve_options = parser.parse_known_args()
    load = Load(distinct_texts("evt", arguments.items), arguments.clients, arguments.seconds)

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model = untrained_model(folder / "model", "evt")
        timings = time_plain(load, folder)
        plain = max(timing.rate for timing in timings.values())
        if arguments.infinity:
            for dtype in ("float32", "bfloat16"):
                timings[f"infinity-emb, {dtype}"] = time_infinity(load, folder, arguments.infinity, dtype)
        timings[" ".join(["evtcefr serve", *serve_options])], many = time_evtcefr(
            load, folder, model, serve_options
        )
        bare = bare_rate(model, load.items)

    rows = [
        [name, f"{t.rate:.1f}", f"{t.rate / plain:.2f}", f"{t.p50_ms:,.0f}", f"{t.p99_ms:,.0f}"]
        for name, t in timings.items()
    ]
    terminal.stdout.print(terminal.table(["Server", "Requests/s", "× plain", "p50, ms", "p99, ms"], rows))
    terminal.say(
        f"Requests of {MANY}: {MANY * many.rate:.0f} items/s, {MANY * many.rate / bare:.0%} of the "
        f"Predictor's {bare:.0f}."
    )


if __name__ == "__main__":
    main()
