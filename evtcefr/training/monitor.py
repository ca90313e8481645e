"""Show a run as it goes: a progress bar, a line of metrics for each epoch, and TensorBoard logs."""

import logging
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from tensorboardX import SummaryWriter

from evtcefr.inference.devices import ONLY_DECLARED
from evtcefr.reports.wording import HEADINGS
from evtcefr.storage.locations import Location, locate
from evtcefr.terminal import ProgressBar
from evtcefr.training.events import Event, Started, Stepped, Teaching, epoch_figures
from evtcefr.training.state import Epoch

log = logging.getLogger(__name__)


def epoch_cells(epoch: Epoch) -> dict[str, str]:
    """A row of the table of epochs, by heading."""
    metrics = {
        HEADINGS[name]: "–" if value is None else f"{value:.3f}" for name, value in epoch.metrics.items()
    }
    return {"Epoch": str(epoch.number), "Training loss": f"{epoch.loss:.4f}", **metrics}


class Monitor:
    _writer: SummaryWriter

    def __init__(
        self,
        tensorboard: Location,
        *,
        total_steps: int,
        head_only_epochs: int,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
    ) -> None:
        self.started: Started | None = None
        self.restarts = 0
        self._tensorboard, self._head_only_epochs = tensorboard, head_only_epochs
        self._bar = ProgressBar("Training", unit="steps", total=total_steps)
        self._stack = ExitStack()
        self._header_shown = False
        self._on_epoch = on_epoch
        self._epochs_passed_on = 0

    def __enter__(self) -> Self:
        self._folder = self._tensorboard
        if not self._tensorboard.is_local:  # an object store cannot append, so it gets a copy at each epoch
            self._folder = locate(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._stack.callback(self._upload)
        self._stack.enter_context(self._bar)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __call__(self, event: Event) -> None:
        match event:
            case Started():
                self._start(event)
                for epoch in event.state.history:
                    self._pass_on(epoch)
            case Stepped(step, loss, learning_rate):
                self._bar.advance(1, f"loss {loss:.4f}")
                self._writer.add_scalar("training/loss", loss, step)
                self._writer.add_scalar("training/learning_rate", learning_rate, step)
            case Epoch():
                self._show(event)
                if event.number == self._head_only_epochs:  # the steps to come take several times as long
                    self._bar.restart(event.step)
                for name, value in event.metrics.items():
                    if value is not None:
                        self._writer.add_scalar(f"validation/{name}", value, event.step)
                self._writer.flush()
                self._upload()
                self._pass_on(event)
            case Teaching(rows, 0):
                log.info("The teacher is scoring %s texts.", f"{rows:,}")
            case Teaching(_, share):
                self._bar.show(f"the teacher has scored {share:.0%}")

    def _start(self, event: Started) -> None:
        step, workers = event.state.step, event.workers
        if self.started is None:
            kind = "GPU" if workers[0].device.startswith("cuda") else "CPU"
            log.info(
                "Training on %d %s worker%s in %s.",
                len(workers),
                kind,
                "s" * (len(workers) > 1),
                event.precision,
            )
            if kind == "CPU" and workers[0].gpu_ids:
                log.warning(ONLY_DECLARED)
            if step:
                log.info("Going on from the checkpoint at step %d.", step)
            for epoch in event.state.history:
                self._show(epoch)
        else:
            self.restarts += 1
            self._writer.close()
            log.warning("A worker failed or was lost. Going on from step %d.", step)
        self.started = event
        self._bar.restart(step)
        # purge_step makes TensorBoard forget what an earlier attempt logged after this checkpoint.
        self._writer = SummaryWriter(self._folder.path, purge_step=step + 1, flush_secs=10)
        self._stack.callback(self._writer.close)

    def _show(self, epoch: Epoch) -> None:
        cells = epoch_cells(epoch)
        if not self._header_shown:
            self._header_shown = True
            log.info("%s", "  ".join(heading.rjust(6) for heading in cells))
        log.info("%s", "  ".join(cell.rjust(max(len(heading), 6)) for heading, cell in cells.items()))

    def _pass_on(self, epoch: Epoch) -> None:
        """A restart can repeat an epoch, which the caller must not count twice."""
        if self._on_epoch is not None and epoch.number > self._epochs_passed_on:
            self._epochs_passed_on = epoch.number
            self._on_epoch(epoch_figures(epoch))

    def _upload(self) -> None:
        if self._folder != self._tensorboard:
            self._folder.copy_to(self._tensorboard)
