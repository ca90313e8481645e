"""EVT: which Expectancy-Value Theory construct does a questionnaire item measure?"""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtcefr.tasks.evt.clauses import clauses_of
from evtcefr.tasks.evt.constructs import LABELS, NO_CONSTRUCT
from evtcefr.tasks.evt.decoys import behind_noise
from evtcefr.tasks.evt.fragments import is_participial_fragment
from evtcefr.tasks.evt.guide import EXAMPLES, RULES
from evtcefr.tasks.evt.markings import without_markings_of_version_1
from evtcefr.tasks.evt.wording import item_wording, item_wordings
from evtcefr.tasks.language import are_not_english, have_an_english_word
from evtcefr.tasks.task import Task, after_stem

if TYPE_CHECKING:
    from evtcefr.tasks.network import Network


class EvtTask(Task):
    name = "evt"
    title = "Expectancy-Value Theory constructs"
    unit = "item"
    label_noun = "construct"
    labels = LABELS
    abbreviations = MappingProxyType(dict(zip(labels, ("AV", "CO", "EX", "IV", "OT", "UV"), strict=True)))
    meanings = MappingProxyType(
        {
            "ATTAINMENT_VALUE": (
                "Attainment value",
                "Doing well at the task matters to who the person is, or wants to be.",
            ),
            "COST": (
                "Cost",
                "What the task takes: effort, time, other things given up, or emotional strain.",
            ),
            "EXPECTANCY": (
                "Expectancy",
                "How well the person expects to do, or how able they feel at the task.",
            ),
            "INTRINSIC_VALUE": (
                "Intrinsic value",
                "The task is interesting or enjoyable in itself, or is not.",
            ),
            "OTHER": (
                "Other",
                "None of the five constructs: goals, strategies, support, personality, liking for no task, "
                "and so on.",
            ),
            "UTILITY_VALUE": (
                "Utility value",
                "The task is useful for something else, such as a career or daily life.",
            ),
        }
    )
    examples = MappingProxyType(EXAMPLES)
    rules = RULES
    scheme = (
        "to one of five constructs of situated expectancy-value theory (expectancy, intrinsic value, "
        "attainment value, utility value, or cost; Eccles & Wigfield, 2020), or to none,"
    )
    synonyms = MappingProxyType(
        {
            "attainment": "ATTAINMENT_VALUE",
            "costs": "COST",
            "expectancies": "EXPECTANCY",
            "intrinsic": "INTRINSIC_VALUE",
            "utility": "UTILITY_VALUE",
        }
    )
    none_label = NO_CONSTRUCT
    threshold = 0.5
    long = "truncate"
    limits = (
        "The model reads English only, and codes items, never people. An item from an unrelated theory may "
        "be given a construct. Unless it has been calibrated, its confidence is no chance of being right."
    )
    published_model = "christiqn/mpnet-EVT-classifier"
    published_data = "about 15,000 generated items"
    max_tokens = 192

    def is_published_layout(self, files: Collection[str], config: Mapping[str, Any]) -> bool:
        is_mpnet = config.get("model_type", "mpnet") == "mpnet"
        return (
            "pytorch_model.bin" in files and is_mpnet and len(config.get("id2label", ())) != len(self.labels)
        )

    def doubts(self, texts: pa.Array) -> dict[str, NDArray[np.bool_]]:
        # An item is short, and a few English words often pass for another language's.
        return {
            "not_english": are_not_english(texts, times_as_likely=10, is_sure=have_an_english_word(texts))
        }

    def wordings(self, texts: pa.Array) -> pa.Array:
        return item_wordings(texts)

    def wording(self, text: str, stem: str | None = None) -> str:
        return item_wording(text, stem)

    def wording_of_version_1(self, text: str, stem: str | None = None) -> str:
        return after_stem(without_markings_of_version_1(text), stem and without_markings_of_version_1(stem))

    def clauses(self, text: str) -> list[tuple[str, str]]:
        return clauses_of(text)

    def decoy(self, text: str, label: int, rng: np.random.Generator) -> tuple[str, int]:
        return behind_noise(text, rng), label

    def is_fragment(self, text: str) -> bool:
        return is_participial_fragment(text)

    def network_type(self) -> type["Network"]:
        from evtcefr.tasks.evt.network import EvtNetwork

        return EvtNetwork


EVT = EvtTask()
