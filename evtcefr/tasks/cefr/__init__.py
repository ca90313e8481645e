"""CEFR: at which level, A1 to C2, is this English writing?"""

import re
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtcefr.tasks.cefr.decoys import repeated, shuffled
from evtcefr.tasks.cefr.levels import LEVELS, described_level
from evtcefr.tasks.language import are_not_english, begin_in_english
from evtcefr.tasks.task import Task

if TYPE_CHECKING:
    from evtcefr.tasks.network import Network

FEWEST_WORDS = 5
"""A text with fewer is too short to show a level."""
# A plus level, or a part of a level such as A2.ii, B1.2 or B1_2, is a performance within that level.
_PART_OF_A_LEVEL = re.compile(r"\s*([abc] ?[12])(?:[._] ?[0-3]|[._ ]? ?i{1,3})? ?\+?\s*", re.IGNORECASE)


class CefrTask(Task):
    name = "cefr"
    title = "CEFR levels of English writing"
    unit = "text"
    label_noun = "level"
    labels = LEVELS
    meanings = MappingProxyType(
        {
            "A1": (
                "Beginner",
                "Writes single words and short, simple sentences about themselves and things nearby.",
            ),
            "A2": (
                "Elementary",
                "Writes short texts on everyday matters, joining sentences with and, but or because.",
            ),
            "B1": (
                "Intermediate",
                "Writes connected text on familiar topics, and gives simple reasons and opinions.",
            ),
            "B2": (
                "Upper intermediate",
                "Writes clear, detailed text on many topics, and argues for or against a view.",
            ),
            "C1": (
                "Advanced",
                "Writes well-organised text on complex topics, with a wide and precise vocabulary.",
            ),
            "C2": ("Proficient", "Writes fluent, exact text on any topic, in a style that suits its reader."),
        }
    )
    scheme = (
        "a level from A1 to C2 of the Common European Framework of Reference for Languages (CEFR; Council of "
        "Europe, 2020)"
    )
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

    def standing(self, label: str, score: float | None) -> str:
        return label if score is None else described_level(label, score)

    def doubts(self, texts: pa.Array) -> dict[str, NDArray[np.bool_]]:
        has_enough = pc.match_substring_regex(
            texts, rf"^[\s\pZ]*(?:[^\s\pZ]+[\s\pZ]+){{{FEWEST_WORDS - 1}}}[^\s\pZ]"
        )
        return {
            "short": ~has_enough.to_numpy(zero_copy_only=False),
            # A learner's English is often a close second to another language. It must lose clearly.
            "not_english": are_not_english(texts, times_as_likely=10 / 3, is_sure=begin_in_english(texts)),
        }

    def decoy(self, text: str, label: int, rng: np.random.Generator) -> tuple[str, int]:
        """Saying the same again shows no more skill, and words in no order show the least."""
        if rng.random() < 2 / 3:
            return repeated(text, int(rng.integers(2, 5))), label
        return shuffled(text, rng), 0

    def network_type(self) -> type["Network"]:
        from evtcefr.tasks.cefr.kinds import EitherNetwork

        return EitherNetwork


CEFR = CefrTask()
