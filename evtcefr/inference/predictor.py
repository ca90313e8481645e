"""Texts in, probabilities out: tokenise once, sort by length, and batch by a token budget."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from evtcefr.encoders.batch import Batch, lengths_of, longest_first
from evtcefr.encoders.tokens import Tokenizer, Windows
from evtcefr.errors import RunError, UserError
from evtcefr.inference.int8 import quantize
from evtcefr.inference.int8_check import Int8Check
from evtcefr.inference.precision import Precision, float_type, resolve_device, resolve_precision
from evtcefr.inference.prediction import MAX_CHARACTERS, Prediction, Scores, check_long
from evtcefr.inference.projections import prepare
from evtcefr.model_store.model_folder import load_model
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.storage.locations import Location, PathLike
from evtcefr.tasks.network import Network
from evtcefr.tasks.task import Long

log = logging.getLogger(__name__)

# A CPU is fastest while a batch's activations stay in its cache; a GPU needs far more work at once.
BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}
# Texts are tokenised this many characters at a time, which bounds memory however many there are.
_CHUNK_CHARACTERS = 1_000_000


def load(model: PathLike | Location, precision: Precision = "auto", device: str = "auto") -> "Predictor":
    """Load a model, to label texts in this process.

    >>> evtcefr.load("evt").predict(["I enjoy chemistry."])[0].label
    'INTRINSIC_VALUE'

    Args:
        model: A ready model's name, a run or model folder, the URI of either, or a Hub id.
        precision: The encoder's number type. "auto" takes the fastest float type that is native.
        device: "auto", "cpu", "cuda" or "cuda:N". "auto" takes a GPU if there is one.

    Returns:
        The loaded model.

    Raises:
        UserError: If there is no such model, it is damaged, or its encoder cannot be downloaded.
    """
    return Predictor(describe_model(model), precision=precision, device=device)


class Predictor:
    """A loaded model. Make one with `load`, and call `predict`.

    Labeling, evaluation and the server all use this class, so they give the same answers.
    """

    def __init__(self, info: ModelInfo, *, precision: str = "auto", device: str = "auto") -> None:
        self.info = info
        self.device = resolve_device(device)
        self.precision = resolve_precision(precision, self.device)
        self.int8_check = Int8Check()
        self._has_cautioned = False
        network, tokenizer = load_model(info)
        self._tokenizer = Tokenizer(tokenizer, info.max_tokens, network.passages)
        if self.precision == "int8":
            self._network = quantize(network, self._tokenizer)
        else:
            self._network = prepare(network, self.device, float_type(self.precision))
        self._reference = network if self.precision == "int8" else None
        self._batch_tokens = BATCH_TOKENS.get(self.device.type, BATCH_TOKENS["cpu"])

    def predict(
        self, texts: Iterable[str | None], *, threshold: float | None = None, long: Long | None = None
    ) -> list[Prediction]:
        """Label texts. Pass many at once: they are sorted into even batches, and repeats are computed once.

        Args:
            texts: Any iterable of strings. A missing or blank one gets no label, and the flag "empty".
            threshold: For EVT, the score below which the label is OTHER. By default the model's.
            long: Whether a text beyond the token limit is read whole, in "windows", or cut by "truncate".

        Returns:
            A prediction for each text, in order.

        Raises:
            UserError: If `texts` is one string or holds other things, or an option does not suit the model.
        """
        self.info.task.check_threshold(threshold)
        scores = self.score(texts, long=long)
        if self.int8_check.caution and not self._has_cautioned:
            self._has_cautioned = True
            log.warning("%s", self.int8_check.caution)
        return scores.predictions(self.info, threshold)

    def score(self, texts: Iterable[str | None], *, long: Long | None = None) -> Scores:
        """The network's own probabilities, before any calibration. A repeated text is computed once."""
        check_long(long)
        whole = (long or self.info.task.long) == "windows"
        places: dict[str, int] = {}
        wordings = map(self.info.task.wording, _as_strings(texts))
        place_of_row = [places.setdefault(text, len(places)) for text in wordings]
        distinct = list(places)

        probabilities = np.full((len(distinct), len(self.info.task.outputs)), np.nan, dtype=np.float32)
        flags = [_reason_to_skip(text) for text in distinct]
        tokens = np.zeros(len(distinct), dtype=np.int64)
        for chunk in _chunks(distinct, [place for place, reason in enumerate(flags) if not reason]):
            these = [distinct[place] for place in chunk]
            scores = self._score_chunk(self._network, these, whole)
            self._check_int8(these, scores, whole)
            probabilities[chunk], tokens[chunk] = scores.probabilities, scores.tokens
            for place, found in zip(chunk, scores.flags, strict=True):
                flags[place] = found
        return Scores(
            probabilities[place_of_row], [flags[place] for place in place_of_row], tokens[place_of_row]
        )

    @torch.inference_mode()
    def features(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(n, F): what the output layer makes each text's logits from; NaN for a text that has none.

        That layer is linear, so it gives the same for the mean of a text's windows as on average.
        """
        task, wordings = self.info.task, [self.info.task.wording(text) for text in _as_strings(texts)]
        width = self._network.output_layer(len(task.outputs)).in_features
        found = np.full((len(wordings), width), np.nan, dtype=np.float32)
        read = partial(self._network.features, outputs=len(task.outputs))
        for chunk in _chunks(
            wordings, [row for row, text in enumerate(wordings) if not _reason_to_skip(text)]
        ):
            windows = self._tokenizer([wordings[row] for row in chunk], whole=task.long == "windows")
            found[chunk] = self._by_text(read, windows).numpy()
        return found

    def _check_int8(self, texts: list[str], scores: Scores, whole: bool) -> None:
        if self._reference is not None and len(rows := self.int8_check.sample(len(texts))):
            exact = self._score_chunk(self._reference, [texts[row] for row in rows], whole)
            found, expected = (
                self.info.task.decide(each, self.info.threshold)[0]
                for each in (scores.probabilities[rows], exact.probabilities)
            )
            self.int8_check.add(len(rows), int((found != expected).sum()))

    @torch.inference_mode()
    def _score_chunk(self, network: Network, texts: list[str], whole: bool) -> Scores:
        windows = self._tokenizer(texts, whole=whole)
        logits = self._by_text(network.logits, windows)
        cut = ("windowed" if whole else "truncated",)
        own_tokens = np.bincount(windows.text, windows.weight)
        rows = zip(own_tokens, windows.overlong, self.info.task.flags(texts), strict=True)
        return Scores(
            network.probabilities(logits).numpy(),
            [
                (cut + doubts if overlong else doubts) if count else ("empty",)
                for count, overlong, doubts in rows
            ],
            np.bincount(windows.text, lengths_of(windows.ids)).astype(np.int64),
        )

    def _by_text(self, read: Callable[[Batch], Tensor], windows: Windows) -> Tensor:
        """For each text, the mean of what `read` gives for its windows, weighted by their token counts."""
        found = self._by_window(read, windows).cpu()
        if not found.isfinite().all():
            raise RunError(
                f"{self.info.name} gave a result that is not finite in {self.precision}. "
                "Try --precision fp32; if that fails too, its weights are damaged."
            )
        weights = torch.from_numpy(windows.weight)[:, None].float()
        text, texts = torch.from_numpy(windows.text), len(windows.overlong)
        own_tokens = torch.zeros(texts, 1).index_add(0, text, weights)
        shares = found * (weights / own_tokens[text])  # NaN for a text with no token at all
        return torch.zeros(texts, shares.shape[1]).index_add(0, text, shares)

    def _by_window(self, read: Callable[[Batch], Tensor], windows: Windows) -> Tensor:
        while True:
            batches = list(longest_first(lengths_of(windows.ids), tokens=self._batch_tokens))
            try:
                found = [read(Batch.of_rows(windows, rows, self.device)) for rows in batches]
            except torch.OutOfMemoryError as error:
                if all(len(rows) == 1 for rows in batches):
                    raise RunError(
                        f"{self.device} has too little free memory for even one text. "
                        "Give each model a larger share of the GPU."
                    ) from error
                self._batch_tokens //= 2
                log.warning("Out of GPU memory. Going on with batches of %d tokens.", self._batch_tokens)
            else:
                return torch.cat(found)[_inverse(np.concatenate(batches))]


def _as_strings(texts: Iterable[str | None]) -> Iterable[str]:
    if isinstance(texts, str):
        raise UserError("Pass a list of texts, even for one: predict([text]).")
    for index, text in enumerate(
        texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts
    ):
        if isinstance(text, str):
            # The tokenizer refuses a lone surrogate, which is what a broken encoding leaves in a string.
            yield text if text.isascii() else text.encode(errors="replace").decode()
        elif text is None or (isinstance(text, float) and np.isnan(text)):  # pandas' missing value
            yield ""
        else:
            raise UserError(
                f"Text number {index + 1} is of type {type(text).__name__}. Pass strings, or None."
            )


def _reason_to_skip(text: str) -> tuple[str, ...]:
    if len(text) > MAX_CHARACTERS:
        return ("too_long",)
    return () if text.strip() else ("empty",)


def _chunks(texts: list[str], places: list[int]) -> list[NDArray[np.int64]]:
    """`places` in runs of about `_CHUNK_CHARACTERS`, with texts of like length together."""
    sizes = np.array([len(texts[place]) for place in places], dtype=np.int64)
    order = np.argsort(-sizes, kind="stable")
    ends = np.flatnonzero(np.diff(np.cumsum(sizes[order]) // _CHUNK_CHARACTERS)) + 1
    return np.split(np.array(places)[order], ends) if places else []


def _inverse(order: NDArray[np.int64]) -> Tensor:
    return torch.from_numpy(np.argsort(order))
