"""Whether a draft's items are too hard for those who are to answer them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from evtcefr.analysis.screen.faults import TOO_HARD, Fault
from evtcefr.analysis.screen.ranking import Candidate
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.local_model import LocalModel
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.ready import latest
from evtcefr.notes import warn
from evtcefr.storage.locations import PathLike
from evtcefr.tasks import CEFR


@dataclass(frozen=True)
class Readers:
    level: str
    model: LocalModel

    @classmethod
    def of(cls, level: str | None, model: PathLike | None, precision: str) -> Self | None:
        """None without a `level`. This runs no model."""
        if level is None:
            if model is not None:
                raise UserError(
                    f"{option('reading_model')} rates items for {option('readers')}. Add their level."
                )
            return None
        if (label := CEFR.label_named(level)) is None:
            raise UserError(f'{option("readers")} is a level from A1 to C2, and cannot be "{level}".')
        info = describe_model(model or latest("cefr-reading"))
        if info.task != CEFR:
            raise UserError(f"{info.name} gives no CEFR levels. Name another {option('reading_model')}.")
        return cls(label, LocalModel(info, precision))

    def judged(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Each with its level. One of under five words has none, and only rare words can make it hard."""
        if notice := self.model.info.notice:
            warn(f"The reading levels come from {self.model.info.name}. {notice}")
        judged = []
        rated = self.model.predictor.predict([each.wording for each in candidates])
        for candidate, prediction in zip(candidates, rated, strict=True):
            faults = list(candidate.faults)
            if prediction.label and CEFR.labels.index(prediction.label) > CEFR.labels.index(self.level):
                faults.append(Fault(TOO_HARD, prediction.label))
            judged.append(replace(candidate, faults=faults, level=prediction.label))
        return judged
