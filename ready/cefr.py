"""Make `cefr`, and measure how its recipe does on prompts and on a corpus that it has not seen."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.model_selection import GroupKFold

from benchmarks.markdown import print_table
from benchmarks.public_data import corpus
from benchmarks.quality.shared import Rows, resampled
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.confusion import Confusion
from evtcefr.metrics.ranks import Scored, gaps_by_subgroup
from evtcefr.metrics.statistics import Statistic, accuracy, adjacent_accuracy, qwk
from evtcefr.model_store.seen import Seen
from evtcefr.reports.wording import ranged
from evtcefr.tasks import CEFR
from evtcefr.tasks.scale import Floats, fit_scale
from ready import writing
from ready.pooled import Pooled
from ready.writing import Corpus, fit, with_vocabulary

_FOLDS, _RATINGS, _DRAWS = 5, 48, 200
_SUBGROUPS = ("gender", "grade", "race_ethnicity", "SES")


def make(corpora: Path, work: Path, out: Path) -> None:
    asag, ellipse = corpus(corpora, "cefr_asag"), corpus(corpora, "ellipse")
    model = Pooled(writing.LAYERS, work, by_sentence=False)
    answers, essays = Corpus.of_answers(asag, model), Corpus.of_essays(ellipse, model)
    seen = Seen.of(asag["text"], {"prompt": asag["prompt"]})
    seen = seen.including(Seen.of(ellipse["full_text"], {"prompt": ellipse["prompt"]}))
    settings = {
        "asag_weight": writing.ASAG_WEIGHT,
        "vocabulary_weight": writing.VOCABULARY_WEIGHT,
        "spread": writing.SPREAD,
    }
    model.ship(fit(answers, essays), seen, out, licence=writing.LICENCE, settings=settings)

    on_answers, on_essays = _out_of_fold(answers, essays)
    print_table(["", "Figure"], _figures(answers, essays, on_answers, on_essays))
    grades = np.unique(essays.reference)
    print_table(
        ["ELLIPSE", *map(str, grades)],
        [["Mean score", *(f"{on_essays[essays.reference == each].mean():.1f}" for each in grades)]],
    )
    levels = {"Examiners": answers.reference, "Model": on_answers}
    print_table(
        ["Answers", *CEFR.labels],
        ([name, *np.bincount(_levels(each), minlength=6)] for name, each in levels.items()),
    )
    print_table(["Subgroup", "n", "ρ", "Gap", "Verdict"], _subgroups(ellipse.to_pandas(), on_essays))


def _out_of_fold(answers: Corpus, essays: Corpus) -> tuple[Floats, Floats]:
    """Each text's score from a whole fit, scale included, that saw nothing written to its prompt."""
    on_answers, on_essays = np.empty(len(answers.prompts)), np.empty(len(essays.prompts))
    folds = (GroupKFold(_FOLDS).split(each.prompts, groups=each.prompts) for each in (answers, essays))
    for (seen_answers, new_answers), (seen_essays, new_essays) in zip(*folds, strict=True):
        scale = fit(answers.take(seen_answers), essays.take(seen_essays))
        on_answers[new_answers] = scale.scores(answers.features[new_answers])
        on_essays[new_essays] = scale.scores(essays.features[new_essays])
    return on_answers, on_essays


def _figures(answers: Corpus, essays: Corpus, on_answers: Floats, on_essays: Floats) -> Iterator[list[str]]:
    def ranking(texts: Corpus, scores: Floats) -> str:
        return resampled(lambda rows: spearmanr(scores[rows], texts.reference[rows]).statistic, texts.prompts)

    def agreement(statistic: Statistic) -> str:
        return resampled(
            lambda rows: _of(statistic, answers.reference[rows], on_answers[rows]), answers.prompts
        )

    for statistic in (qwk, accuracy, adjacent_accuracy):
        yield [f"CEFR-ASAG, unseen prompts: {statistic.name}", agreement(statistic)]
    yield ["CEFR-ASAG, unseen prompts: ρ", ranking(answers, on_answers)]
    yield ["ELLIPSE, unseen prompts: ρ", ranking(essays, on_essays)]
    from_answers, from_essays = (with_vocabulary(each.ridge()[0]) for each in (answers, essays))
    yield ["ELLIPSE, from CEFR-ASAG alone: ρ", ranking(essays, essays.features @ from_answers)]
    yield ["CEFR-ASAG, from ELLIPSE alone: ρ", ranking(answers, answers.features @ from_essays)]
    for name, texts in (("CEFR-ASAG", answers), ("ELLIPSE", essays)):
        yield [f"{name}, distinct words alone: ρ", ranking(texts, texts.features[:, -1])]
    rng = np.random.default_rng(42)
    draws = [_adapted(answers, from_essays, rng.permutation(len(on_answers))) for _ in range(_DRAWS)]
    low, high = np.quantile(draws, [0.025, 0.975])
    yield [
        f"CEFR-ASAG, from ELLIPSE and {_RATINGS} ratings: qwk",
        f"{np.mean(draws):.3f} [{low:.3f}, {high:.3f}]",
    ]


def _subgroups(essays: pd.DataFrame, scores: Floats) -> Iterator[list[object]]:
    """What `evtcefr evaluate --by` reports, for scores from fits that never saw an essay's prompt."""
    scored = Scored(essays["Overall"].to_numpy(), scores, None, Bootstrap())
    for column in _SUBGROUPS:
        for each in gaps_by_subgroup(scored, essays[column], len(_SUBGROUPS)):
            figures = (ranged(one.value, one.low, one.high, ".2f") for one in each.metrics.values())
            yield [f"{column}: {each.name}", each.n, *figures, each.verdict]


def _adapted(answers: Corpus, slopes: Floats, order: Rows) -> float:
    """What `evtcefr adapt` makes of these `slopes` from the first answers, judged on the others."""
    rated, others = answers.take(order[:_RATINGS]), answers.take(order[_RATINGS:])
    return _of(
        qwk, others.reference, fit_scale(rated.features, rated.reference, slopes).scores(others.features)
    )


def _of(statistic: Statistic, reference: Floats, scores: Floats) -> float:
    return float(statistic(Confusion.of(_levels(reference), _levels(scores), len(CEFR.labels))))


def _levels(scores: Floats) -> Rows:
    return scores.round().clip(0, len(CEFR.labels) - 1).astype(np.int64)
