"""``evtcefr export``: a model as ONNX or as a transformers folder, checked against the Predictor."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from evtcefr import terminal
from evtcefr.cluster import refuse_relative
from evtcefr.errors import RunError, UserError
from evtcefr.front_end import option
from evtcefr.model_store.card import CARD_FILE
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.settings import SETTINGS_FILE
from evtcefr.storage.locations import Location, PathLike, json_bytes, locate
from evtcefr.storage.output import Output, check_apart
from evtcefr.storage.records import as_json
from evtcefr.storage.scratch import scratch_folder

_OWN_FILES = {
    "onnx": ("model.onnx", "model.onnx.data", "run_onnx.py"),
    "transformers": ("model.safetensors", "config.json", "tokenizer_config.json"),
}
_COMMON_FILES = ("tokenizer.json", "export.json", CARD_FILE)
_COPIED = {CARD_FILE: "MODEL_CARD.md", "NOTICE": "NOTICE"}
_ONNX_LIBRARIES = ("onnx", "onnxruntime", "onnxscript")
_TOLERANCE = 0.005
"""Far above the usual difference. The Predictor scales 32-bit probabilities, which are coarse near 1."""
_TEST_TEXTS = (
    "I like it.",
    "Learning this takes more of my time than I can spare.",
    "Last summer we didn’t go to the sea.  My brother, who is older than me, said <s> that it was too far.",
)
_LONG_TEST_TEXT = " ".join(f"On day {day} we walked on." for day in range(100))


@dataclass(frozen=True)
class Exported:
    """What `export` wrote.

    Attributes:
        folder: Where the files are.
        files: Their names.
        largest_difference: Between its probabilities and evtcefr's own in fp32, on a few test texts.
        notice: What must be said with the model, such as its licence.
    """

    folder: Location
    files: list[str]
    largest_difference: float
    notice: str | None

    def show(self) -> None:
        """Print where it is, and how well it agrees."""
        terminal.say(f"Written to {self.folder}: {', '.join(self.files)}.")
        terminal.say(
            "On a few test texts, its probabilities differ from evtcefr's by at most "
            f"{self.largest_difference:.0e}."
        )
        terminal.say(f"{CARD_FILE} says how to prepare a text and decide its label, which is left to you.")
        if self.notice:
            terminal.say(self.notice)


def export(
    model: PathLike | Location,
    *,
    out: PathLike | Location,
    format: Literal["onnx", "transformers"] = "onnx",
    overwrite: bool = False,
) -> Exported:
    """Write a model for another runtime, with a README on what is then left to its caller.

    >>> evtcefr.export("evt", format="onnx", out="evt-onnx").largest_difference

    Args:
        model: A ready model's name, a run or model folder, the URI of either, or a Hub id.
        out: The folder to write.
        format: "onnx" suits every model. "transformers" suits only a stock sequence classifier, such as the
            recipe cefr trains.
        overwrite: Replace files in `out` that you have changed, or that this function did not write.

    Returns:
        The files, and how well they agree with the model.

    Raises:
        UserError: If the model cannot be exact in this format, or the ONNX libraries are not installed.
        RunError: If the export does not give the model's own results. Nothing is then written.
    """
    if format not in _OWN_FILES:
        raise UserError(f'{option("format")} is onnx or transformers, and cannot be "{format}".')
    if format == "onnx" and not all(map(find_spec, _ONNX_LIBRARIES)):
        raise UserError(f"Writing ONNX needs more libraries. Run: pip install {' '.join(_ONNX_LIBRARIES)}")
    refuse_relative(out)
    info = describe_model(model)
    where = locate(out)
    check_apart(where, [where], [info.folder])
    if any((each / SETTINGS_FILE).exists() for each in (where, where / "model")):
        raise UserError(f"{option('out')} {where} holds a model of evtcefr's. Name a new folder.")
    with (
        Output(where, "export", is_folder=True, overwrite=overwrite).held() as output,
        scratch_folder() as scratch,
    ):
        output.reserve(*(where / name for name in (*_OWN_FILES[format], *_COMMON_FILES)))
        # What an earlier export had, and this one lacks, must not stay beside it.
        for name in (*_OWN_FILES["onnx"], *_OWN_FILES["transformers"], *_COPIED.values()):
            output.remove_if_own(where / name)
        difference = _write(info, format, scratch)
        files = sorted(locate(scratch).children(), key=lambda file: file.name)
        for file in files:
            with output.replacing(where / file.name) as sink:
                file.send_to(sink)
    return Exported(where, [file.name for file in files], difference, info.notice)


def _write(info: ModelInfo, format: str, folder: Path) -> float:
    """Fill `folder`, and return how far its probabilities lie from the Predictor's."""
    from evtcefr.inference.predictor import Predictor
    from evtcefr.model_store.model_folder import load_model
    from evtcefr.training.export import settings
    from evtcefr.training.export.readme import readme
    from evtcefr.training.export.runtimes import write_onnx, write_transformers

    network, tokenizer = load_model(info)
    described = settings.ExportSettings.of(info, network, format)
    (folder / settings.SETTINGS_FILE).write_bytes(json_bytes(as_json(described)))
    if format == "onnx":
        run = write_onnx(network, tokenizer, info, folder, described)
        texts = [*_TEST_TEXTS, _LONG_TEST_TEXT]
    else:
        run = write_transformers(network, tokenizer, info, folder)
        texts = [text for text in _TEST_TEXTS if len(tokenizer.encode(text)) <= info.max_tokens]

    scores = Predictor(info, precision="fp32", device="cpu").score(texts)
    expected = scores.decide(info, None).probabilities
    difference = float(abs(np.array([run(text) for text in texts]) - expected).max())
    if not difference <= _TOLERANCE:
        raise RunError(
            f"The export of {info.name} differs from the model by {difference:.2g} in a probability, so it "
            "was not written. Use this model through evtcefr."
        )
    (folder / CARD_FILE).write_text(readme(info, described, difference), "utf-8")
    for name, copy in _COPIED.items():
        if (info.folder / name).exists():
            (info.folder / name).copy_to(locate(folder / copy))
    return difference
