"""Distillation (Hinton, Vinyals and Dean 2015): a model learns from another's probabilities.

The workers score the texts with the teacher once, before the first step, and keep the result for a restart.
"""

import io
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray

from evtcefr.inference.predictor import load
from evtcefr.tables.formats.parquet import read_parquet
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Task
from evtcefr.training.data.token_table import TokenRows
from evtcefr.training.events import Event, Teaching
from evtcefr.training.job import Job
from evtcefr.training.loop.ranks import gather, gather_rows, own_rows

_ROWS_BETWEEN_REPORTS = 2048


def teachers_probabilities(
    job: Job, device: torch.device, report: Callable[[Event], None]
) -> NDArray[np.float32]:
    """For the texts of the training, the validation and the test split, in that order."""
    run = job.run
    if all(gather(run.teachers_scores.exists())):
        return run.read_teachers_scores()
    texts = read_parquet(run.teachers_texts).read_all()["text"]
    teacher, own, scored = load(run.teacher, device=str(device)), own_rows(len(texts)), []
    parts = np.array_split(own, len(own) // _ROWS_BETWEEN_REPORTS + 1)
    for done, part in enumerate(parts):
        report(Teaching(len(texts), done / len(parts)))
        scored.append(teacher.score(texts.take(part), long="truncate").probabilities)
    found = gather_rows(np.concatenate(scored))
    found = np.nan_to_num(found, nan=1 / found.shape[1])  # a text in which the teacher finds no token
    if dist.get_rank() == 0:
        np.save(content := io.BytesIO(), found)
        run.teachers_scores.write_bytes(content.getvalue())
    dist.barrier()
    return found


def taught(
    task: Task, probabilities: NDArray[np.float32], training: TokenRows, validation: TokenRows
) -> tuple[TokenRows, TokenRows]:
    """Both splits with the teacher's probabilities, and with its label where a row has none."""

    def with_teachers(rows: TokenRows, start: int) -> TokenRows:
        own = probabilities[start : start + len(rows)]
        return replace(
            rows, labels=np.where(rows.labels == MISSING, task.decide(own)[0], rows.labels), probabilities=own
        )

    return with_teachers(training, 0), with_teachers(validation, len(training))
