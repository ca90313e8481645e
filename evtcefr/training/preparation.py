"""What the driver makes before any worker starts, so that workers need the run's folder and nothing else."""

import logging
from functools import partial

import torch
from transformers import PreTrainedTokenizerFast

from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.encoders.tokens import Passage, Passages, Tokenizer
from evtcefr.errors import UserError
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import ModelInfo, trained_model
from evtcefr.model_store.seen import read_seen
from evtcefr.model_store.settings import Provenance
from evtcefr.reports.wording import count
from evtcefr.tasks.network import Network
from evtcefr.tasks.task import Task
from evtcefr.training.data.examples import Examples
from evtcefr.training.data.splits import TRAIN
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
        self._inherited = parent and read_seen(parent)
        self._provenance = Provenance(
            recipe.as_dict(),
            examples.fingerprint,
            starter_data_only=is_starter and (parent is None or parent.provenance.starter_data_only),
            model_written_only=is_starter and (parent is None or parent.provenance.model_written_only),
            licence=parent.provenance.licence if parent else None,
        )
        self._network, self._tokenizer = _initial_network(recipe, task, parent)
        if not (recipe.epochs or parent or recipe.encoder == task.published_model):
            log.warning(
                "With epochs=0, %s is used as it is. Unless it rates levels already, name a model that does "
                "with --set encoder=cefr or --set encoder=RUN.",
                recipe.encoder,
            )
        if recipe.regression_head:
            self._network.output_layer(len(task.outputs))
        if self._network.passages is not None:
            _refuse_divided_texts(self._network.passages, examples, recipe.encoder)
        if recipe.frozen_layers >= (layers := len(self._network.layers())):
            raise UserError(
                f"{recipe.encoder} has {layers} layers, so frozen_layers={recipe.frozen_layers} would leave "
                f"none to train. Add --set frozen_layers={layers // 2}."
            )
        if recipe.max_tokens > (limit := self._network.token_limit() or recipe.max_tokens):
            raise UserError(f"{recipe.encoder} reads at most {limit} tokens. Add --set max_tokens={limit}.")

    def write(self, run: RunFolder) -> None:
        recipe = self._recipe
        passages = self._network.passages and partial(_as_one, self._network.passages)
        tokenizer = Tokenizer(self._tokenizer, recipe.max_tokens, passages)
        if cut := write_tokens(run.tokens, self._examples, tokenizer):
            log.info("Training reads only the first %d tokens of %s.", recipe.max_tokens, count(cut, "text"))
        if self._inherited:
            self._inherited.write(run.initial_model)
        save_model(
            run.initial_model,
            task=self._examples.data.task,
            network=self._network,
            tokenizer=self._tokenizer,
            max_tokens=recipe.max_tokens,
            provenance=self._provenance,
        )


def _initial_network(
    recipe: Recipe, task: Task, parent: ModelInfo | None
) -> tuple[Network, PreTrainedTokenizerFast]:
    if parent is not None and parent.task is task:
        return load_model(parent, dropout=recipe.dropout)
    if parent is not None and parent.base is not None:
        raise UserError(f"{parent.name} gives {parent.task.title}, and this recipe is for {task.title}.")
    source = str(parent.local_folder()) if parent else recipe.encoder
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = task.network_type().from_encoder(source, dropout=recipe.dropout)
    return network, read_tokenizer(source, network.encoder.config)


def _refuse_divided_texts(passages: Passages, examples: Examples, model: str) -> None:
    """A training row is one sequence, so a model that rates each sentence by itself learns from sentences."""
    texts = [examples.data.texts[row] for row in examples.rows(TRAIN)]
    if sum(len(passages(text)) > 1 for text in texts) > _MOST_DIVIDED_SHARE * len(texts):
        raise UserError(
            f"{model} rates each sentence by itself, and can be trained on single sentences only. To fit it "
            "to ratings of whole texts, use `evtcefr adapt`."
        )


def _as_one(passages: Passages, text: str) -> list[Passage]:
    found = passages(text)
    return [Passage(" ".join(each.text for each in found), max(each.measure for each in found))]
