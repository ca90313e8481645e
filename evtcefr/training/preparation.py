"""What the driver makes before any worker starts, so that workers need the run's folder and nothing else."""

import logging

import torch

from evtcefr.errors import UserError
from evtcefr.reports.wording import count
from evtcefr.tables.storage import locate
from evtcefr.tasks.encoding.tokens import Tokenizer
from evtcefr.tasks.model_folder import Provenance, save_model
from evtcefr.tasks.model_info import SETTINGS_FILE, ModelInfo, describe_model
from evtcefr.tasks.pretrained import read_tokenizer
from evtcefr.tasks.seen import read_seen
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
        # A model that is trained further still knows what it learnt before.
        parent = _model_at(recipe.encoder)
        source = str(parent.local_folder()) if parent else recipe.encoder
        self._inherited = parent and read_seen(parent)
        self._starter_data_only = examples.data.is_starter and (parent is None or parent.starter_data_only)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self._network = examples.data.task.network_type().from_encoder(source, dropout=recipe.dropout)
        if not (recipe.epochs or parent or recipe.encoder == examples.data.task.published_model):
            log.warning(
                "With epochs=0, %s is used as it is. Unless it rates levels already, name a model that does "
                "with --set encoder=RUN.",
                recipe.encoder,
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
        self._tokenizer = read_tokenizer(source, encoder.config)
        reserved = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
        limit = getattr(encoder.config, "max_position_embeddings", recipe.max_tokens + reserved) - reserved
        if recipe.max_tokens > limit:
            raise UserError(f"{recipe.encoder} reads at most {limit} tokens. Add --set max_tokens={limit}.")

    def write(self, run: RunFolder) -> None:
        recipe = self._recipe
        if cut := write_tokens(run.tokens, self._examples, Tokenizer(self._tokenizer, recipe.max_tokens)):
            log.info("Training reads only the first %d tokens of %s.", recipe.max_tokens, count(cut, "text"))
        if self._inherited:
            self._inherited.write(run.initial_model)
        save_model(
            run.initial_model,
            task=self._examples.data.task,
            network=self._network,
            tokenizer=self._tokenizer,
            max_tokens=recipe.max_tokens,
            provenance=Provenance(recipe.as_dict(), self._examples.fingerprint, self._starter_data_only),
        )


def _model_at(encoder: str) -> ModelInfo | None:
    """The model that `encoder` names, if it is a run or model folder of evtcefr's."""
    folder = locate(encoder)
    is_ours = any((each / SETTINGS_FILE).exists() for each in (folder, folder / "model"))
    return describe_model(folder) if is_ours else None
