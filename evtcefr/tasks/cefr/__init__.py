"""CEFR: at which level, A1 to C2, is this English writing?"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evtcefr.tasks.cefr.decoys import repeated, shuffled
from evtcefr.tasks.cefr.doubts import doubts_about
from evtcefr.tasks.task import Task

if TYPE_CHECKING:
    from evtcefr.tasks.network import Network

# A plus level, or a part of a level such as A2.ii, B1.2 or B1_2, is a performance within that level.
_PART_OF_A_LEVEL = re.compile(r"\s*([abc] ?[12])(?:[._] ?[0-3]|[._ ]? ?i{1,3})? ?\+?\s*", re.IGNORECASE)


class CefrTask(Task):
    name = "cefr"
    title = "CEFR levels of English writing"
    unit = "text"
    label_noun = "level"
    labels = ("A1", "A2", "B1", "B2", "C1", "C2")
    ordinal = True
    long = "windows"
    limits = (
        "The model is meant for learners' writing: native, literary and specialist prose is outside its "
        "domain. Where prompts and levels go together in its data, it may have learnt the prompts."
    )
    published_model = "MohammadKhosravi/roberta-large-cefr-classifier-JointLoss"
    published_data = "EFCAMDAT, where each prompt belongs to one level"
    max_tokens = 512

    def is_published_layout(self, files: Collection[str], config: Mapping[str, Any]) -> bool:
        """A stock classifier whose outputs are the six levels in order, or six without names."""
        names = config.get("id2label", {})
        return len(names) == len(self.labels) and all(
            str(names.get(str(index))).upper() in (level, f"LABEL_{index}", str(index))
            for index, level in enumerate(self.labels)
        )

    def label_named(self, spelling: str) -> str | None:
        part = _PART_OF_A_LEVEL.fullmatch(spelling)
        return super().label_named(part[1] if part else spelling)

    def flags(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        return [doubts_about(text) for text in texts]

    def decoy(self, text: str, label: int, rng: np.random.Generator) -> tuple[str, int]:
        """Saying the same again shows no more skill, and words in no order show the least."""
        if rng.random() < 2 / 3:
            return repeated(text, int(rng.integers(2, 5))), label
        return shuffled(text, rng), 0

    def network_type(self) -> type["Network"]:
        from evtcefr.tasks.cefr.network import CefrNetwork

        return CefrNetwork


CEFR = CefrTask()
