"""Texts in, probabilities out: tokenise once, sort by length, and batch by a token budget."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor

from evtcefr.encoders.batch import Batch, lengths_of, longest_first
from evtcefr.encoders.tokens import Tokenizer, Windows
from evtcefr.encoders.transfers import Download
from evtcefr.errors import RunError, UserError
from evtcefr.front_end import option
from evtcefr.inference import explanations
from evtcefr.inference.budget import BATCH_TOKENS, TokenBudget
from evtcefr.inference.columns import LabelSettings, check_free, fields_of, label_batch
from evtcefr.inference.devices import resolve_device
from evtcefr.inference.int8 import quantize
from evtcefr.inference.int8_check import Int8Check
from evtcefr.inference.precision import float_type, resolve_precision
from evtcefr.inference.prediction import (
    MAX_CHARACTERS,
    Prediction,
    Predictions,
    Scores,
    check_explainable,
    check_long,
    named_marks,
)
from evtcefr.inference.projections import prepare
from evtcefr.inference.turns import Turns
from evtcefr.model_store.model_folder import load_for_inference
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.reading import Precision
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.frames import FRAME_NAME, F, as_table, is_frame, with_columns
from evtcefr.tables.inputs import Input
from evtcefr.tables.text_column import SAMPLE_ROWS
from evtcefr.tasks.network import Network
from evtcefr.tasks.task import Long
from evtcefr.texts.columns import TextColumns, settle_columns

log = logging.getLogger(__name__)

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

    Labeling, evaluation and the server all use this class, so they give the same answers. Several threads
    may call it at once.
    """

    def __init__(self, info: ModelInfo, *, precision: str = "auto", device: str = "auto") -> None:
        self.info = info
        self.device = resolve_device(device, precision)
        self.precision = resolve_precision(precision, self.device)
        self.int8_check = Int8Check()
        self._has_cautioned = False
        network, tokenizer = load_for_inference(info)
        self._tokenizer = Tokenizer(tokenizer, info.max_tokens, network.passages)
        if self.precision == "int8":
            self._network = quantize(network, self._tokenizer)
        else:
            self._network = prepare(network, self.device, float_type(self.precision))
        self._reference = network if self.precision == "int8" else None
        self._budget = TokenBudget(BATCH_TOKENS.get(self.device.type, BATCH_TOKENS["cpu"]))
        self._turns = Turns()

    def predict(
        self,
        texts: Iterable[str | None],
        *,
        threshold: float | None = None,
        long: Long | None = None,
        explain: bool = False,
    ) -> list[Prediction]:
        """Label texts. Pass many at once: they are sorted into even batches, and repeats are computed once.

        Args:
            texts: Any iterable of strings, or a data frame with an obvious column of them. A missing or blank
                one gets no label, and the flag "empty".
            threshold: For EVT, the score below which the label is OTHER. By default the model's.
            long: Whether a text beyond the token limit is read whole, in "windows", or cut by "truncate".
            explain: For EVT, say why each item got its label. This costs about one more pass for each word.

        Returns:
            A prediction for each text, in order.

        Raises:
            UserError: If `texts` is one string or holds other things, or an option does not suit the model.
        """
        self.info.task.check_threshold(threshold)
        check_explainable(self.info.task, explain)
        if is_frame(texts):
            table = as_table(texts)
            texts = self._columns(table).for_a_predictor(table, self.info.task)
        strings = _as_strings(texts)
        scores = self.score(strings, long=long)
        if self.int8_check.caution and not self._has_cautioned:
            self._has_cautioned = True
            log.warning("%s", self.int8_check.caution)
        found = Predictions(scores.predictions(self.info, threshold))
        return (
            Predictions(explanations.explained(self, strings.to_pylist(), found, threshold))
            if explain
            else found
        )

    def label(
        self,
        frame: F,
        *,
        text_column: str | None = None,
        stem_column: str | None = None,
        no_stem: bool = False,
        threshold: float | None = None,
        long: Long | None = None,
        prefix: str | None = None,
    ) -> F:
        """Add the label, its probabilities and its flags to a pandas, Polars or Arrow table.

        >>> evtcefr.load("evt").label(items)["evt_label"]

        Args:
            frame: It is left as it is.
            text_column, stem_column, no_stem, threshold, long, prefix: As for `evtcefr.label`.

        Returns:
            A table of the same kind, with the same rows and index, and the added columns last.

        Raises:
            UserError: If the column of texts is unclear, or the table has the added columns already.
        """
        table, task = as_table(frame), self.info.task
        task.check_threshold(threshold)
        columns = self._columns(table, text_column=text_column, stem_column=stem_column, no_stem=no_stem)
        settings = LabelSettings(columns.text, columns.stem, threshold, long, prefix)
        added = fields_of(self.info, prefix)
        check_free(table.column_names, added, prefix or task.name, f"The {FRAME_NAME}")
        return with_columns(frame, label_batch(self, table, settings).select([each.name for each in added]))

    def _columns(self, table: pa.Table, **reading: Any) -> TextColumns:
        return settle_columns(
            table[:SAMPLE_ROWS], Input(locate(f"The {FRAME_NAME}"), self.info.task.unit, **reading)
        )

    def score(self, texts: Iterable[str | None], *, long: Long | None = None) -> Scores:
        """The network's own probabilities, before any calibration. A repeated text is computed once."""
        check_long(long)
        whole = (long or self.info.task.long) == "windows"
        distinct = self.info.task.wordings(_as_strings(texts)).dictionary_encode()
        wordings, place_of_row = distinct.dictionary, distinct.indices.to_numpy()
        network, outputs = self._network, len(self.info.task.outputs)
        probabilities = np.full((len(wordings), outputs), np.nan, dtype=np.float32)
        traits = np.full((len(wordings), len(network.traits)), np.nan, dtype=np.float32)
        tokens, flags = np.zeros(len(wordings), dtype=np.int64), _reasons_to_skip(wordings)
        for chunk in _chunks(wordings, np.flatnonzero(~np.any(list(flags.values()), axis=0))):
            these = wordings.take(chunk)
            windows = self._tokenizer(these, whole=whole)
            readings = self._by_text(network.readings, windows)
            logits, own_traits, raised = readings.split(
                [outputs, len(network.traits), len(network.checks)], 1
            )
            probabilities[chunk] = found = network.probabilities(logits).numpy()
            traits[chunk] = own_traits.numpy()
            tokens[chunk] = np.bincount(windows.text, lengths_of(windows.ids))
            self._check_int8(these, found, whole)
            is_read = np.bincount(windows.text, windows.weight) > 0
            flags["empty"][chunk] = ~is_read
            cut = {"windowed" if whole else "truncated": windows.overlong}
            checked = dict(
                zip(network.checks, raised.numpy().T > 0, strict=True)
            )  # in any of a text's windows
            for name, marks in (cut | checked | self.info.task.doubts(these)).items():
                flags.setdefault(name, np.zeros(len(wordings), bool))[chunk] = marks & is_read
        names = named_marks(list(flags), np.column_stack(list(flags.values())), ";".join)
        traits.clip(
            [each.lowest for each in network.traits], [each.highest for each in network.traits], traits
        )
        return Scores(probabilities, names, tokens, traits).take(place_of_row)

    def features(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(n, F): what the output layer makes each text's logits from; NaN for a text that has none.

        That layer is linear, so it gives the same for the mean of a text's windows as on average.
        """
        task, wordings = self.info.task, self.info.task.wordings(_as_strings(texts))
        width = self._network.output_layer(len(task.outputs)).in_features
        found = np.full((len(wordings), width), np.nan, dtype=np.float32)
        read = partial(self._network.features, outputs=len(task.outputs))
        is_skipped = np.any(list(_reasons_to_skip(wordings).values()), axis=0)
        for chunk in _chunks(wordings, np.flatnonzero(~is_skipped)):
            windows = self._tokenizer(wordings.take(chunk), whole=task.long == "windows")
            found[chunk] = self._by_text(read, windows).numpy()
        return found

    def _check_int8(self, texts: pa.Array, probabilities: NDArray[np.float32], whole: bool) -> None:
        if self._reference is not None and len(rows := self.int8_check.sample(len(texts))):
            exact = self._probabilities(self._reference, self._tokenizer(texts.take(rows), whole=whole))
            found, expected = (
                self.info.task.decide(each, self.info.threshold)[0] for each in (probabilities[rows], exact)
            )
            self.int8_check.add(len(rows), int((found != expected).sum()))

    def _probabilities(self, network: Network, windows: Windows) -> NDArray[np.float32]:
        return network.probabilities(self._by_text(network.logits, windows)).numpy()

    def _by_text(self, read: Callable[[Batch], Tensor], windows: Windows) -> Tensor:
        """For each text, the mean of what `read` gives for its windows, weighted by their token counts."""
        found = self._by_window(read, windows)
        if not found.isfinite().all():
            raise RunError(
                f"{self.info.name} gave a result that is not finite in {self.precision}. "
                f"Try {option('precision', 'fp32')}; if that fails too, its weights are damaged."
            )
        weights = torch.from_numpy(windows.weight)[:, None].float()
        text, texts = torch.from_numpy(windows.text), len(windows.overlong)
        own_tokens = torch.zeros(texts, 1).index_add(0, text, weights)
        shares = found * (weights / own_tokens[text])  # NaN for a text with no token at all
        return torch.zeros(texts, shares.shape[1]).index_add(0, text, shares)

    def _by_window(self, read: Callable[[Batch], Tensor], windows: Windows) -> Tensor:
        @torch.inference_mode()
        def step(batch: Batch) -> Download:
            return Download(read(batch))

        while True:
            tokens = self._budget.tokens
            cuts = list(longest_first(lengths_of(windows.ids), tokens=tokens))
            try:
                found = self._turns.run(
                    [partial(step, Batch.of_rows(windows, rows, self.device)) for rows in cuts]
                )
            except torch.OutOfMemoryError as error:
                if all(len(rows) == 1 for rows in cuts):
                    raise RunError(
                        f"{self.device} has too little free memory for even one text. "
                        "Give each model a larger share of the GPU."
                    ) from error
                self._budget.ran_out(tokens)
            else:
                self._budget.ran(len(cuts))
                # Only here does this thread wait for a GPU, to which the next is giving work by now.
                in_order_of_cuts = torch.cat([each.result() for each in found])
                return in_order_of_cuts[torch.from_numpy(np.argsort(np.concatenate(cuts)))]


def _as_strings(texts: Iterable[str | None]) -> pa.Array:
    """A missing text becomes an empty one."""
    if isinstance(texts, str):
        raise UserError("Pass a list of texts, even for one: predict([text]).")
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        if texts.type in (pa.string(), pa.large_string()):
            texts = pc.fill_null(texts.cast(pa.large_string()), "")
            return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        texts = texts.to_pylist()
    return pa.array([_as_bytes(text, number) for number, text in enumerate(texts, 1)], pa.large_string())


def _as_bytes(text: object, number: int) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="replace")  # a broken encoding leaves lone surrogates in a string
    if text is None or (isinstance(text, float) and np.isnan(text)) or type(text).__name__ == "NAType":
        return b""
    raise UserError(f"Text number {number} is of type {type(text).__name__}. Pass strings, or None.")


def _reasons_to_skip(texts: pa.Array) -> dict[str, NDArray[np.bool_]]:
    is_blank = pc.or_(pc.utf8_is_space(texts), pc.equal(pc.binary_length(texts), 0))
    too_long = pc.utf8_length(texts).to_numpy() > MAX_CHARACTERS
    return {"too_long": too_long, "empty": is_blank.to_numpy(zero_copy_only=False) & ~too_long}


def _chunks(texts: pa.Array, places: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """`places` in runs of about `_CHUNK_CHARACTERS`, with texts of like length together."""
    sizes = pc.binary_length(texts).to_numpy()[places]
    if sizes.sum() <= _CHUNK_CHARACTERS:
        return [places] if len(places) else []
    order = np.argsort(-sizes, kind="stable")
    ends = np.flatnonzero(np.diff(np.cumsum(sizes[order]) // _CHUNK_CHARACTERS)) + 1
    return np.split(places[order], ends)
