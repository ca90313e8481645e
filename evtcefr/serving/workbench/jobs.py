"""Run each upload's work in a process of its own, within limits of time and memory.

So a large workbook never holds up the event loop, and the work ends at once when its client leaves.
"""

import asyncio
import json
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from evtcefr.serving.batching import Question
from evtcefr.serving.refusals import Refusal
from evtcefr.serving.served import Models, ServedModel
from evtcefr.serving.workbench.pipe import LONGEST_QUESTION
from evtcefr.serving.workbench.scratch import Scratch, remove_abandoned

AT_ONCE, MOST_WAITING = 2, 8
TIME_LIMIT_S, MEMORY_LIMIT_MB = 300, 2048
_MEMORY_PERIOD_S = 0.05
_REMEDY = "Use fewer rows or smaller files, or the command line."


class Jobs:
    """A few run at once, a few more wait, and the others are refused."""

    def __init__(self, served: Mapping[str, ServedModel], models: Models) -> None:
        self._served = served
        self._models = models
        self._running = asyncio.Semaphore(AT_ONCE)
        self._taken = 0
        remove_abandoned()

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch()

    async def run(
        self, save: Callable[[Path], None], client_leaves: Callable[[], Awaitable[object]]
    ) -> bytes:
        """`save` puts the job into its folder."""
        if self._taken >= AT_ONCE + MOST_WAITING:
            raise Refusal(429, "Too many files are being read. Try again shortly.")
        self._taken += 1
        try:
            async with self._running:
                with self._scratch.job_folder() as name:
                    await asyncio.to_thread(save, folder := Path(name))
                    await self._work_in(folder, client_leaves)
                    return await asyncio.to_thread(_outcome, folder)
        finally:
            self._taken -= 1

    async def _work_in(self, folder: Path, client_leaves: Callable[[], Awaitable[object]]) -> None:
        # A job has reserved no GPU.
        variables = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "TMPDIR": str(folder),
            "CUDA_VISIBLE_DEVICES": "",
        }
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            f"{__package__}.job",
            folder,
            env=os.environ | variables,
            stdin=PIPE,
            stdout=PIPE,
            stderr=self._scratch.sink,  # what the readers print may name a user's columns and files
            limit=LONGEST_QUESTION,
        )
        ends = [self._answer(process), _watch_memory(process), client_leaves()]
        tasks = list(map(asyncio.ensure_future, ends))
        try:
            done, _ = await asyncio.wait(tasks, timeout=TIME_LIMIT_S, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                raise Refusal(422, f"This took more than {TIME_LIMIT_S} seconds. {_REMEDY}")
            for task in done:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _answer(self, process: Process) -> None:
        """Pass the job's questions to the models' queues, until it ends."""
        assert process.stdin is not None and process.stdout is not None
        while (line := await process.stdout.readline()).endswith(b"\n"):
            name, texts, long = json.loads(line)
            answer = await self._models.ask(name, Question(texts, None, long, undecided=True))
            if answer.model["fingerprint"] != self._served[name].summary["fingerprint"]:
                raise Refusal(503, "A new model is being rolled out. Try again.")
            process.stdin.write(pickle.dumps(answer.predictions))


async def _watch_memory(process: Process) -> None:
    """A limit on address space would not do: Arrow and PyTorch reserve gigabytes that they never use."""
    with suppress(psutil.Error):
        job = psutil.Process(process.pid)
        while job.memory_info().rss <= MEMORY_LIMIT_MB << 20:
            await asyncio.sleep(_MEMORY_PERIOD_S)
        raise Refusal(422, f"This needs more than {MEMORY_LIMIT_MB:,} MB of memory. {_REMEDY}")


def _outcome(folder: Path) -> bytes:
    if (folder / "refusal").exists():
        raise Refusal(422, (folder / "refusal").read_text(encoding="utf-8"))
    if not (folder / "result").exists():
        raise Refusal(
            500, "The server failed on these files. The same command in a terminal shows the cause."
        )
    return (folder / "result").read_bytes()
