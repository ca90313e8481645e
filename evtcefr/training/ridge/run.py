"""A run of a ridge recipe, from the chosen rows to the model and its figures."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import torch
from transformers import PreTrainedTokenizerFast

from evtcefr.analysis.evaluate.held_out import assess_held_out
from evtcefr.analysis.evaluate.result import Assessment
from evtcefr.encoders.pretrained import read_config, read_tokenizer
from evtcefr.errors import UserError
from evtcefr.front_end import option, setting
from evtcefr.labeling.labelled import label_names
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.card import limits_section, write_card
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import ModelInfo, describe_model, trained_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.model_store.settings import Provenance
from evtcefr.notes import note, warn
from evtcefr.storage.locations import Location
from evtcefr.storage.output import Output
from evtcefr.tables.writing import write_table
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.levels import level_at
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.scale import Floats, Scale, slopes_of
from evtcefr.tasks.task import WORDING_VERSION
from evtcefr.training.data.examples import LEFT_OUT
from evtcefr.training.data.splits import SPLITS, TEST, TRAIN, VALIDATION
from evtcefr.training.feature_cache import FeatureCache
from evtcefr.training.job import FeatureJob
from evtcefr.training.recipe import RidgeRecipe
from evtcefr.training.ridge import figures
from evtcefr.training.ridge.corpus import Corpora, Rows
from evtcefr.training.ridge.further import decoys_for, fit_padding, fit_traits
from evtcefr.training.ridge.levels import LevelFitter, each_corpus, grouped_folds
from evtcefr.training.ridge.reading import read_missing
from evtcefr.training.run_folder import RunData, RunFolder, RunRecord

log = logging.getLogger(__name__)

_FOLDS = 5


@dataclass(frozen=True)
class Resources:
    """Where the features are kept, and what computes them. None of it changes the model."""

    features: Location
    workers: int | None
    device: str
    verbose: bool


class RidgeRun:
    """Making one finds any fault in the encoder or the folds, before the run's folder is touched."""

    def __init__(self, recipe: RidgeRecipe, corpora: Corpora, run: RunFolder, folds: int | None) -> None:
        self._recipe, self._corpora, self._run = recipe, corpora, run
        self._parent = trained_model(recipe.encoder)
        if self._parent is None and not corpora.with_levels:
            raise UserError(
                f"{corpora.examples.data.name} has scores and no levels. If the numbers are levels, say "
                f"which is A1 with {option('level_base')}. Else keep a model's levels, and learn the scores "
                f"beside them, with {setting('encoder', 'cefr')}."
            )
        self._network, self._tokenizer = _starting_network(recipe, self._parent)
        self._inherited = read_seen(self._parent) if self._parent else Seen.of([], {})
        self._is_by_corpus = folds is None and len(corpora.with_levels) > 1
        self._folds = (
            each_corpus(corpora)
            if self._is_by_corpus
            else list(grouped_folds(corpora, folds or _FOLDS, recipe.seed))
        )
        self._tables: list[str] = []
        self._held_out: dict[str, Floats] = {}

    def __call__(self, resources: Resources, output: Output) -> Assessment | None:
        recipe, corpora, run, began = self._recipe, self._corpora, self._run, time.monotonic()
        examples = corpora.examples
        data = RunData(examples.data.name, corpora.fingerprint, examples.counts(), WORDING_VERSION)
        record = RunRecord(status="started", recipe=recipe.as_dict(), data=data)
        run.clear()
        run.write_record(record)
        (run.root / "recipe.yaml").write_bytes(recipe.as_yaml().encode())
        write_table(examples.split_table().add_column(0, "corpus", [corpora.names]), run.root / "splits.csv")

        decoys = decoys_for(corpora, recipe)
        features, of_decoys = self._features([text for text, _ in decoys], resources)
        output.claim.check()
        scale = None
        calibration = self._parent.calibration if self._parent else None
        if corpora.with_levels:
            scale, calibration = self._fit_levels(features)
        else:
            note(f"The data has no levels, so the model keeps those of {recipe.encoder}.")
        if corpora.traits:
            self._fit_traits(features)
        if decoys:
            shares = np.array([share for _, share in decoys])
            layer = fit_padding(features[examples.rows(TRAIN)], of_decoys, shares, recipe.seed)
            self._network.set_padding(recipe.padding_limit, layer.weight, layer.bias)

        info = self._save(run.model, self._provenance(), calibration)
        seen = examples.seen().including(self._inherited)
        seen.write(run.model)
        seen.write_groups(run.root)
        self._write_held_out()
        evaluation = None if scale is None else self._assess(info, scale, features)
        self._write_card(info, evaluation)
        run.write_record(
            replace(
                record, status="finished", precision=recipe.precision, seconds=round(time.monotonic() - began)
            )
        )
        run.work.remove()
        return evaluation

    def _features(self, decoys: list[str], resources: Resources) -> tuple[Floats, Floats]:
        """Those of every row, with NaN for one that is left out, and those of the decoys."""
        examples, precision = self._corpora.examples, self._recipe.precision
        rows = np.flatnonzero(examples.splits != LEFT_OUT)
        texts = [*(examples.data.texts[row] for row in rows), *decoys]
        encoder = self._save(self._run.initial_model, Provenance({}, "untrained"))
        cache = FeatureCache.of(resources.features, encoder, precision)
        job = FeatureJob(self._run, cache, precision)
        read_missing(
            job, texts, workers=resources.workers, device=resources.device, verbose=resources.verbose
        )
        found = cache.read(texts)
        if len(unread := rows[np.isnan(found[: len(rows), 0])]):
            raise UserError(
                f"The encoder finds nothing to read in data row {unread[0] + 1:,}. Empty that cell."
            )
        features = np.full((len(examples.splits), found.shape[1]), np.nan)
        features[rows] = found[: len(rows)]
        return features, found[len(rows) :]

    def _fit_levels(self, features: Floats) -> tuple[Scale, Calibration]:
        corpora, head = self._corpora, self._network.head
        fitter = LevelFitter(
            corpora, features, self._recipe, None if self._parent is None else slopes_of(head)
        )
        self._held_out["score"] = held_out = fitter.held_out_scores(self._folds)
        self._tables.append(figures.corpus_table(corpora, held_out))
        # New raters differ from the known ones as those do from one another, which folds would not show.
        if len(corpora.with_levels) > 1 and not self._is_by_corpus:
            held_out = fitter.held_out_scores(each_corpus(corpora))
        scale, calibration = figures.calibrated(fitter.fit(), corpora, held_out, self._recipe.coverage)
        scale.write_into(head)
        return scale, calibration

    def _fit_traits(self, features: Floats) -> None:
        corpora, rows = self._corpora, self._corpora.examples.rows(TRAIN)
        traits, layer = fit_traits(corpora.traits, features, rows)
        self._network.set_traits(traits, layer.weight, layer.bias)
        if self._is_by_corpus:  # few corpora have traits, so none can be spared
            return
        held_out = np.full((len(features), len(traits)), np.nan)
        for fold in self._folds:
            held_out[fold] = fit_traits(corpora.traits, features, np.setdiff1d(rows, fold))[1](features[fold])
        held_out = held_out.clip([each.lowest for each in traits], [each.highest for each in traits])
        self._held_out |= {f"trait_{each.name}": own for each, own in zip(traits, held_out.T, strict=True)}
        self._tables.append(figures.trait_table(traits, corpora, held_out))

    def _provenance(self) -> Provenance:
        return Provenance.inheriting(
            [self._parent.provenance] if self._parent else [],
            self._recipe.without_paths().as_dict(),
            self._corpora.fingerprint,
            is_starter=self._corpora.examples.data.is_starter,
            licence=self._recipe.licence,
        )

    def _save(
        self, folder: Location, provenance: Provenance, calibration: Calibration | None = None
    ) -> ModelInfo:
        save_model(
            folder,
            task=CEFR,
            network=self._network,
            tokenizer=self._tokenizer,
            max_tokens=self._recipe.max_tokens,
            provenance=provenance,
            calibration=calibration,
        )
        return describe_model(folder)

    def _write_held_out(self) -> None:
        corpora, rows = self._corpora, self._corpora.examples.rows(TRAIN)
        fold_of_row = np.zeros(len(corpora.names), np.int64)
        for number, fold in enumerate(self._folds, 1):
            fold_of_row[fold] = number
        columns = {
            "corpus": corpora.names[rows],
            "row": rows + 1,
            "fold": fold_of_row[rows],
            "rating": corpora.ratings[rows].round(4),
        }
        if "score" in self._held_out:
            columns["level"] = label_names(CEFR, level_at(self._held_out["score"][rows]))
        columns |= {name: values[rows].round(4) for name, values in self._held_out.items()}
        write_table(pa.table(columns), self._run.out_of_fold)

    def _assess(self, info: ModelInfo, scale: Scale, features: Floats) -> Assessment:
        """Of the split that the data holds out, or else of the out-of-fold predictions."""
        examples = self._corpora.examples
        data = examples.data

        def rated(split: int) -> Rows:
            return np.flatnonzero((examples.splits == split) & (data.labels != MISSING))

        split = next(each for each in (TEST, VALIDATION, TRAIN) if len(rated(each)))
        rows = rated(split)
        scores = self._held_out["score"][rows] if split == TRAIN else scale.scores(features[rows])
        columns = {
            **{name: data.table[name].take(rows) for name in data.cluster_columns},
            "corpus": self._corpora.names[rows],
            "data_row": rows + 1,
            "text": [data.texts[row] for row in rows],
            "label": label_names(CEFR, data.labels[rows]),
        }
        if split == TRAIN:
            warn("The confidences and ranges were calibrated on these texts, which flatters their figures.")
        assert info.calibration is not None
        return assess_held_out(
            pa.table(columns),
            info=info,
            probabilities=info.calibration.scaled(CEFR, scale.probabilities(scores, len(CEFR.labels))),
            text_column="text",
            label_column="label",
            group_column=data.group_column,
            users_label_column=data.label_column,
            split_name="out-of-fold" if split == TRAIN else SPLITS[split],
            seen=self._inherited if split == TRAIN else read_seen(info),
            out=self._run.root / "evaluation",
        )

    def _write_card(self, info: ModelInfo, evaluation: Assessment | None) -> None:
        unseen = "corpus" if self._is_by_corpus else f"fold, of {len(self._folds)}"
        method = f"Each text was scored by a whole fit that had not seen its {unseen}."
        log.info("%s", "\n\n".join([method, *self._tables]))
        paragraphs = [
            f"Gives each text one of the levels {', '.join(CEFR.labels)}. Its fingerprint is "
            f"`{info.fingerprint}`, and its data's is `{info.provenance.data_fingerprint}`.",
            "## Evaluation",
            "" if evaluation is None else evaluation.markdown(),
            method,
            *self._tables,
            "## Training",
            "The encoder is unchanged. The head is a mean of ridge regressions, one for each corpus.",
            f"```yaml\n{self._recipe.without_paths().as_yaml()}```",
            limits_section(CEFR),
        ]
        write_card(info.folder, CEFR, title=CEFR.title, notice=info.notice, paragraphs=paragraphs)


def _starting_network(
    recipe: RidgeRecipe, parent: ModelInfo | None
) -> tuple[PooledNetwork, PreTrainedTokenizerFast]:
    if parent is not None:
        network, tokenizer = load_model(parent)
        if not isinstance(network, PooledNetwork):
            raise UserError(
                f"A ridge recipe goes on from cefr, from its own runs or from a bare encoder, and not from "
                f"{parent.name}. To fit that model to your ratings, use `evtcefr adapt`."
            )
    else:
        most = read_config(recipe.encoder).num_hidden_layers
        top = recipe.layers or most
        if not recipe.pooled_layers <= top <= most:
            raise UserError(f"layers must be from {recipe.pooled_layers} to {most} here, and is {top}.")
        layers = range(top - recipe.pooled_layers + 1, top + 1)
        network = PooledNetwork.on_layers(recipe.encoder, layers, by_sentence=False)
        for parameter in network.head.parameters():  # the cache knows an encoder by all of its weights
            torch.nn.init.zeros_(parameter)
        tokenizer = read_tokenizer(recipe.encoder, network.encoder.config)
    if recipe.max_tokens > (limit := network.token_limit() or recipe.max_tokens):
        raise UserError(f"{recipe.encoder} reads at most {limit} tokens. Add {setting('max_tokens', limit)}.")
    return network, tokenizer
