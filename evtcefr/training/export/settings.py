"""export.json: what a caller must know of a model to use its export."""

from dataclasses import dataclass
from typing import Self

from evtcefr.model_store.model_info import ModelInfo
from evtcefr.tasks.cefr.passages import WORDS_COUNTED, as_one_passage, as_sentences
from evtcefr.tasks.evt.preamble import without_preambles
from evtcefr.tasks.network import Network
from evtcefr.tasks.traits import Trait

SETTINGS_FILE = "export.json"
_MEASURED_PASSAGES: dict[object, str] = {as_one_passage: "whole", as_sentences: "sentences"}


@dataclass(frozen=True, kw_only=True)
class ExportSettings:
    format: str = "evtcefr-export"
    format_version: int = 1
    runtime: str
    model: str
    fingerprint: str
    outputs: list[str]
    none_label: str | None
    """With one, the outputs are independent sigmoids. Else they share a softmax."""
    threshold: float | None
    slope: float
    bias: float
    """The probabilities are those of slope · logits + bias."""
    max_tokens: int
    long: str
    passages: str | None
    """For a network that reads tidied passages and counts their words: "whole" or "sentences"."""
    words_counted: int | None
    skips_directions: bool
    """Whether evtcefr removes even long directions from before an item, which the caller must then do."""
    traits: list[Trait]
    checks: list[str]

    @classmethod
    def of(cls, info: ModelInfo, network: Network, runtime: str) -> Self:
        passages = _MEASURED_PASSAGES.get(network.passages)
        # A transformers folder has the scaling in its weights.
        scaling = info.calibration if runtime == "onnx" else None
        return cls(
            runtime=runtime,
            model=info.name,
            fingerprint=info.fingerprint,
            outputs=list(info.task.outputs),
            none_label=info.task.none_label,
            threshold=info.threshold,
            slope=scaling.slope if scaling else 1.0,
            bias=scaling.bias if scaling else 0.0,
            max_tokens=info.max_tokens,
            long=info.task.long,
            passages=passages,
            words_counted=WORDS_COUNTED if passages else None,
            skips_directions=network.passages is without_preambles,
            traits=list(network.traits),
            checks=list(network.checks),
        )
