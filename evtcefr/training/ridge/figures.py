"""How a ridge recipe does on texts that it has not seen: the calibration, and the tables of its card."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from evtcefr.analysis.calibrate.fitting import fit_calibration
from evtcefr.metrics.headline import headline_metrics
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.card import as_markdown, markdown_table
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.levels import level_at
from evtcefr.tasks.scale import Floats, Scale
from evtcefr.tasks.traits import Trait
from evtcefr.training.ridge.corpus import Corpora


def calibrated(
    scale: Scale, corpora: Corpora, held_out: Floats, coverage: float
) -> tuple[Scale, Calibration]:
    """With the errors of the `held_out` scores, in which each corpus that has levels counts alike."""
    sizes = [len(corpus.rows) for corpus in corpora.with_levels]
    rows = np.concatenate([np.resize(corpus.rows, max(sizes)) for corpus in corpora.with_levels])
    levels = corpora.examples.data.labels[rows]
    scale = replace(scale, errors=held_out[rows] - levels)
    found = fit_calibration(CEFR, scale.probabilities(held_out[rows], len(CEFR.labels)), levels, coverage)
    return scale, replace(found, texts=sum(sizes))


def corpus_table(corpora: Corpora, held_out: Floats) -> str:
    def cells() -> Iterator[list[str]]:
        for corpus in corpora.each:
            scores, labels = held_out[corpus.rows], corpora.examples.data.labels[corpus.rows]
            order = spearmanr(scores, corpora.ratings[corpus.rows]).statistic
            on_levels = ["–", "–"]
            if corpus.has_levels:
                kappa = headline_metrics(CEFR, labels, level_at(scores))["qwk"]
                error = np.mean(level_at(scores) - labels)
                on_levels = ["–" if kappa is None else f"{kappa:.3f}", f"{error:+.2f}"]
            yield [
                as_markdown(corpus.name),
                f"{len(scores):,}",
                f"{corpus.weight:g}",
                f"{order:.3f}",
                *on_levels,
            ]

    return markdown_table(["Corpus", "Texts", "Weight", "Spearman's ρ", "QWK", "Mean error"], cells())


def trait_table(traits: Sequence[Trait], corpora: Corpora, held_out: Floats) -> str:
    """`held_out` is (rows, traits)."""

    def cells() -> Iterator[list[str]]:
        for trait, scores in zip(traits, held_out.T, strict=True):
            ratings = corpora.traits[trait.name]
            known = np.isfinite(scores + ratings)
            error = np.sqrt(np.mean((scores - ratings)[known] ** 2))
            order = spearmanr(scores[known], ratings[known]).statistic
            yield [as_markdown(trait.name), f"{known.sum():,}", f"{order:.3f}", f"{error:.3f}"]

    return markdown_table(["Trait", "Texts", "Spearman's ρ", "RMSE"], cells())
