"""What the driver makes before any worker starts, so that workers need the run's folder and nothing else."""

import logging
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from transformers import PreTrainedTokenizerFast

from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.encoders.tokens import Divided, Passages, Tokenizer
from evtcefr.errors import UserError
from evtcefr.front_end import setting
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import ModelInfo, describe_model, trained_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.model_store.settings import Provenance
from evtcefr.notes import warn
from evtcefr.reports.wording import count
from evtcefr.tables.writing import write_table
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.network import Network
from evtcefr.tasks.task import Task
from evtcefr.training.codebook.fitting import fit_network, with_examples
from evtcefr.training.data.examples import Examples
from evtcefr.training.data.splits import TEST, TRAIN, VALIDATION
from evtcefr.training.data.token_table import write_tokens
from evtcefr.training.recipe import Recipe
from evtcefr.training.run_folder import RunFolder

log = logging.getLogger(__name__)

_MOST_DIVIDED_SHARE = 0.1


class StartingPoint:
    """A trained model, or a pretrained encoder under a seeded head. Making it finds any fault in either."""

    def __init__(self, recipe: Recipe, examples: Examples) -> None:
        self._recipe, self._examples, task = recipe, examples, examples.data.task
        # A model that is trained further still knows what it learnt before, and keeps its licence.
        parent, is_starter = trained_model(recipe.encoder), examples.data.is_starter
        self._teacher = None if recipe.teacher is None else _teacher(recipe.teacher, task)
        sources = [each for each in (parent, self._teacher) if each is not None]
        self._inherited = reduce(Seen.including, filter(None, map(read_seen, sources)), Seen.of([], {}))
        self._provenance = Provenance.inheriting(
            [each.provenance for each in sources],
            recipe.without_paths().as_dict(),
            examples.fingerprint,
            is_starter=is_starter,
        )
        self._network, self._tokenizer = _initial_network(recipe, task, parent)
        if self._network.traits or self._network.checks:
            warn(
                f"Fine-tuning keeps only the levels of {recipe.encoder}. The recipe cefr-ratings keeps its "
                "traits and its flag for padding too."
            )
            self._network.keep_only_labels()
        if recipe.layers is not None:
            self._network.keep_layers(recipe.layers)
        if self._network.passages is not None:
            _refuse_divided_texts(self._network.passages, examples, recipe.encoder)
        if recipe.frozen_layers >= (layers := len(self._network.layers())):
            raise UserError(
                f"{recipe.encoder} has {layers} layers, so frozen_layers={recipe.frozen_layers} would leave "
                f"none to train. Add {setting('frozen_layers', layers // 2)}."
            )
        if recipe.max_tokens > (limit := self._network.token_limit() or recipe.max_tokens):
            raise UserError(
                f"{recipe.encoder} reads at most {limit} tokens. Add {setting('max_tokens', limit)}."
            )
        if task.book is not None and not _continues(parent, task):
            # A few dozen steps cannot teach a new head what a regression on the same rows finds at once.
            rows = [(text, label) for text, label in examples.texts_and_labels(TRAIN) if label != MISSING]
            fit_network(self._network, self._tokenizer, with_examples(task.book, rows))

    def write(self, run: RunFolder) -> None:
        recipe = self._recipe
        passages = self._network.passages and partial(_as_one, self._network.passages)
        tokenizer = Tokenizer(self._tokenizer, recipe.max_tokens, passages)
        if cut := write_tokens(run.tokens, self._examples, tokenizer):
            log.info("Training reads only the first %d tokens of %s.", recipe.max_tokens, count(cut, "text"))
        if len(self._inherited.texts):
            self._inherited.write(run.initial_model)
        if self._teacher is not None:
            self._teacher.folder.copy_to(run.teacher)
            texts = [
                text
                for split in (TRAIN, VALIDATION, TEST)
                for text, _ in self._examples.texts_and_labels(split)
            ]
            write_table(pa.table({"text": pa.array(texts, pa.large_string())}), run.teachers_texts)
        save_model(
            run.initial_model,
            task=self._examples.data.task,
            network=self._network,
            tokenizer=self._tokenizer,
            max_tokens=recipe.max_tokens,
            provenance=self._provenance,
        )


def _teacher(name: str, task: Task) -> ModelInfo:
    info = describe_model(name)
    if info.task.labels != task.labels:
        raise UserError(
            f"The teacher {info.name} gives {info.task.title}, and this recipe is for {task.title}."
        )
    info.fetch_encoder()
    return info


def _continues(parent: ModelInfo | None, task: Task) -> bool:
    """Whether the parent's head is for these labels. A codebook may be renamed as it is trained."""
    return parent is not None and type(parent.task) is type(task) and parent.task.labels == task.labels


def _initial_network(
    recipe: Recipe, task: Task, parent: ModelInfo | None
) -> tuple[Network, PreTrainedTokenizerFast]:
    if parent is not None and _continues(parent, task):
        return load_model(parent, dropout=recipe.dropout)
    if parent is not None and parent.base is not None:
        raise UserError(f"{parent.name} gives {parent.task.title}, and this recipe is for {task.title}.")
    source = str(parent.local_folder()) if parent else recipe.encoder
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = task.new_network(source, dropout=recipe.dropout)
    return network, read_tokenizer(source, network.encoder.config)


def _refuse_divided_texts(passages: Passages, examples: Examples, model: str) -> None:
    """A training row is one sequence, so a model that rates each sentence by itself learns from sentences."""
    texts = [examples.data.texts[row] for row in examples.rows(TRAIN)]
    if (np.bincount(passages(pa.array(texts, pa.large_string())).text) > 1).sum() > _MOST_DIVIDED_SHARE * len(
        texts
    ):
        raise UserError(
            f"{model} rates each sentence by itself, and can be trained on single sentences only. To fit it "
            "to ratings of whole texts, use `evtcefr adapt`."
        )


def _as_one(passages: Passages, texts: pa.Array) -> Divided:
    found = passages(texts)
    starts = np.searchsorted(found.text, np.arange(len(texts) + 1))
    joined = pc.binary_join(
        pa.LargeListArray.from_arrays(starts, found.passages), pa.scalar(" ", pa.large_string())
    )
    measures = None if found.measures is None else np.maximum.reduceat(found.measures, starts[:-1])
    return Divided(joined, np.arange(len(texts)), measures)
