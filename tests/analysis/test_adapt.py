import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.seen import read_seen
from evtcefr.tasks import CEFR
from tests import tiny

TEXTS = [f"This is what I wrote: {each}" for each in tiny.sentences(700, longest=14)]
NEW = slice(400, None)


def levels_of(trait):
    """Six levels, equally common."""
    return np.searchsorted(np.quantile(trait, np.arange(1, 6) / 6), trait)


def own_score(model):
    return np.log(evtcefr.load(model, "fp32").score(TEXTS).probabilities) @ (np.arange(6) - 2.5)


def rated(file, levels, count, **columns):
    frame = pd.DataFrame({"text": TEXTS, "level": np.take(CEFR.labels, levels), **columns})
    frame[:count].to_csv(file, index=False)
    return file


def qwk(levels, labels):
    found = [CEFR.labels.index(each) for each in labels]
    return cohen_kappa_score(levels, found, weights="quadratic", labels=range(6))


def qwk_on_new_texts(model, levels):
    return qwk(levels[NEW], [each.label for each in evtcefr.load(model, "fp32").predict(TEXTS[NEW])])


def adapt(file, model, **options):
    return evtcefr.adapt(file, model=model, out=file.with_name("mine"), precision="fp32", **options)


@pytest.mark.parametrize("model", ["pooled_model", "cefr_model"])
def test_few_ratings_move_a_model_that_ranks_well_to_the_raters_scale(model, request, tmp_path):
    model = request.getfixturevalue(model)
    score = own_score(model)
    levels = levels_of(score + np.random.default_rng(0).normal(0, 0.3 * score.std(), len(score)))
    findings = adapt(rated(tmp_path / "rated.csv", levels, 48), model)
    assert findings.figures["fitted"] == "level and spread"
    assert qwk_on_new_texts(model, levels) < 0.6 < 0.85 < qwk_on_new_texts(tmp_path / "mine", levels)
    moved = [each.score for each in evtcefr.load(tmp_path / "mine", "fp32").predict(TEXTS)]
    assert spearmanr(moved, score).statistic > 0.999
    assert findings.figures["warnings"] == []

    given = findings.tables["levels"].to_pydict()
    assert given["before"] == [each.label for each in evtcefr.load(model, "fp32").predict(TEXTS[:48])]
    for name, found in findings.figures["agreement"].items():
        assert found["qwk"]["value"] == pytest.approx(qwk(levels[:48], given[name]))


def test_many_ratings_refit_the_head_and_the_table_foretells_new_texts(pooled_model, tmp_path):
    features = evtcefr.load(pooled_model, "fp32").features(TEXTS)
    levels = levels_of(features[:, 5] + features[:, 40])
    figures = adapt(rated(tmp_path / "rated.csv", levels, 400), pooled_model).figures
    assert figures["fitted"] == "output layer"
    on_new = qwk_on_new_texts(tmp_path / "mine", levels)
    assert on_new > 0.9
    assert figures["agreement"]["after"]["qwk"]["value"] == pytest.approx(on_new, abs=0.03)


def test_a_model_that_would_be_worse_is_not_saved(pooled_model, tmp_path):
    levels = np.random.default_rng(1).integers(0, 6, len(TEXTS))
    with pytest.raises(
        evtcefr.UserError, match=r"than adapted \(−0\.\d+, cross-validated\), so no model was saved"
    ):
        adapt(rated(tmp_path / "rated.csv", levels, 60), pooled_model)
    assert not (tmp_path / "mine").exists()


def test_the_command_prints_one_table_and_warns_where_length_is_as_good(cefr_model, tmp_path, cli):
    levels = levels_of(np.log([len(text.split()) for text in TEXTS]))
    file = rated(tmp_path / "rated.csv", levels, 40, pupil=np.arange(len(TEXTS)) // 4)
    outcome = cli("adapt", file, "--model", cefr_model, "--group-column", "pupil", "--out", tmp_path / "mine")
    assert outcome.status == 0, outcome.stderr
    rows = [line.split()[0] for line in outcome.stdout.splitlines() if "[" in line]
    assert rows == ["Before", "After", "Length"]
    assert "does not beat length alone" in outcome.stderr
    assert "Length alone" in (tmp_path / "mine" / "README.md").read_text()


def test_the_copy_keeps_its_licence_and_knows_its_ratings(pooled_model, tmp_path):
    file = rated(tmp_path / "rated.csv", levels_of(own_score(pooled_model)), 30)
    adapt(file, pooled_model)
    info = evtcefr.load(tmp_path / "mine").info
    assert tiny.LICENCE in info.notice
    assert read_seen(info).has_texts(TEXTS[29:31]).tolist() == [True, False]
    with pytest.raises(evtcefr.UserError, match="Left out: 30 texts that the model was trained on"):
        evtcefr.adapt(file, model=tmp_path / "mine", out=tmp_path / "again")


def test_rows_that_cannot_be_used_are_counted_and_left_out(pooled_model, tmp_path):
    file = rated(tmp_path / "rated.csv", levels_of(own_score(pooled_model)), 30)
    with file.open("a") as more:
        more.write(
            "No one has rated this text yet.,\n,B1\nDas ist mein Aufsatz über die Ferien am Meer.,C2\n"
        )
    figures = adapt(file, pooled_model).figures
    assert (figures["rows"], figures["ratings"]) == (33, 30)
    assert ["2 rows without" in figures["warnings"][0], "English" in figures["warnings"][1]] == [True, True]


@pytest.mark.parametrize(
    ("model", "count", "levels", "message"),
    [
        ("cefr_model", 29, np.arange(len(TEXTS)) % 6, "at least 30 rated texts, and rated.csv has 29"),
        ("cefr_model", 40, np.full(len(TEXTS), 2), "all in rated.csv are B1"),
        ("evt_model", 40, np.arange(len(TEXTS)) % 6, "no scale to move"),
    ],
)
def test_what_cannot_be_adapted_is_refused_and_leaves_nothing(
    model, count, levels, message, request, tmp_path
):
    with pytest.raises(UserError, match=message):
        adapt(rated(tmp_path / "rated.csv", levels, count), request.getfixturevalue(model))
    assert not (tmp_path / "mine").exists()


def test_stored_labels_give_the_same_model_without_a_text_being_read(pooled_model, tmp_path, monkeypatch):
    file = rated(tmp_path / "rated.csv", levels_of(own_score(pooled_model)), 48)
    evtcefr.label(file, model=pooled_model, out=tmp_path / "labelled.csv", precision="fp32")
    from_texts = adapt(file, pooled_model)
    monkeypatch.setattr(
        "evtcefr.inference.predictor.Predictor.features", lambda *_: pytest.fail("read again")
    )
    from_labels = evtcefr.adapt(tmp_path / "labelled.csv", model=pooled_model, out=tmp_path / "other")
    assert from_labels.tables["levels"] == from_texts.tables["levels"]
    first, second = (evtcefr.load(tmp_path / name, "fp32").score(TEXTS[NEW]) for name in ("mine", "other"))
    np.testing.assert_allclose(first.probabilities, second.probabilities, atol=1e-3)
