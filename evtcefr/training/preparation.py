"""What the driver makes before any worker starts, so that workers need the run's folder and nothing else."""

import logging

import torch

from evtcefr.errors import UserError
from evtcefr.tasks.encoding.tokens import Tokenizer
from evtcefr.tasks.model_folder import Provenance, save_model
from evtcefr.tasks.pretrained import read_tokenizer
from evtcefr.training.examples import Examples
from evtcefr.training.optimizer import depths
from evtcefr.training.recipe import Recipe
from evtcefr.training.regression import output_layer
from evtcefr.training.run_folder import RunFolder
from evtcefr.training.token_table import write_tokens

log = logging.getLogger(__name__)


class StartingPoint:
    """The pretrained encoder under a seeded head. Making it finds any fault in the recipe's encoder."""

    def __init__(self, recipe: Recipe, examples: Examples) -> None:
        self._recipe, self._examples = recipe, examples
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self._network = examples.data.task.network_type().from_encoder(
                recipe.encoder, dropout=recipe.dropout
            )
        depths(self._network)
        if recipe.regression_head:
            output_layer(self._network, len(examples.data.task.outputs))
        encoder = self._network.encoder
        if recipe.frozen_layers >= (layers := encoder.config.num_hidden_layers):
            raise UserError(
                f"{recipe.encoder} has {layers} layers, so frozen_layers={recipe.frozen_layers} would leave "
                f"none to train. Add --set frozen_layers={layers // 2}."
            )
        self._tokenizer = read_tokenizer(recipe.encoder, encoder.config)
        reserved = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
        limit = getattr(encoder.config, "max_position_embeddings", recipe.max_tokens + reserved) - reserved
        if recipe.max_tokens > limit:
            raise UserError(f"{recipe.encoder} reads at most {limit} tokens. Add --set max_tokens={limit}.")

    def write(self, run: RunFolder) -> None:
        recipe = self._recipe
        if cut := write_tokens(run.tokens, self._examples, Tokenizer(self._tokenizer, recipe.max_tokens)):
            log.info(
                "%s texts are longer than %d tokens; training reads that many.", f"{cut:,}", recipe.max_tokens
            )
        save_model(
            run.initial_model,
            task=self._examples.data.task,
            network=self._network,
            tokenizer=self._tokenizer,
            max_tokens=recipe.max_tokens,
            provenance=Provenance(recipe.as_dict(), self._examples.fingerprint),
        )
