"""Ridge recipes. All but one test fill the cache in this process, and so need no Ray."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import spearmanr

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.tasks import CEFR
from evtcefr.tasks.traits import Trait, reliable_margin, strengths_and_weaknesses
from tests import tiny

PLAIN, RARE = tiny.WORDS[:14], tiny.WORDS[14:28]


def essays(count, seed):
    """The more of the rare words a text has, the better it is. Its neatness shows in one other word."""
    rng = np.random.default_rng(seed)
    ability, neatness = rng.uniform(0, 1, (2, count))
    texts = [
        " ".join(
            ["this is the work that they have"]
            + [rng.choice(RARE if rng.random() < share else PLAIN) for _ in range(60)]
            + ["essay" if rng.random() < neat else "holiday" for _ in range(20)]
        )
        for share, neat in zip(ability, neatness, strict=True)
    ]
    return pd.DataFrame({"text": texts, "ability": ability, "neatness": neatness})


def levels(values):
    return np.array(CEFR.labels)[np.round(values).astype(int)]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ridge")
    encoder = tiny.encoder(folder / "encoder", "roberta", layers=3)
    settings = {"method": "ridge", "task": "cefr", "encoder": str(encoder), "layers": 2, "pooled_layers": 2}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(settings | {"vocabulary_weight": 0}))
    return folder / "recipe.yaml"


@pytest.fixture
def read_here(monkeypatch):
    """Do the workers' job in this process. Gives how many texts each run had to read."""
    counts = []

    def read_missing(job, texts, **_):
        counts.append(len(missing := job.cache.missing(texts)))
        if missing:
            job.cache.add(missing, evtcefr.load(job.run.initial_model, job.precision).features(missing))

    monkeypatch.setattr("evtcefr.training.ridge.run.read_missing", read_missing)
    return counts


def saved(folder, **frames):
    for name, frame in frames.items():
        frame.drop(columns=["ability", "neatness"]).to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


def test_corpora_count_by_weight_whatever_their_size_rubric_or_severity(recipe, read_here, tmp_path):
    harsh, kind, rubric, new = essays(60, 1), essays(240, 2), essays(120, 3), essays(100, 4)
    harsh["label"] = levels(3 * harsh["ability"])
    kind["mark"] = 30 + 30 * kind["ability"]  # 10 is A1 and 60 is C2, so this is two levels higher
    rubric = rubric.assign(score=100 * rubric["ability"], Neat=5 * rubric["neatness"])
    data = saved(tmp_path, harsh=harsh, kind=kind, rubric=rubric.assign(reach=5 * rubric["ability"]))
    settings = {"corpora.kind.a1_and_c2": "10,60", "traits": "Neat,reach"}

    model = evtcefr.train(recipe, data=data, out=tmp_path / "run", settings=settings).model
    found = evtcefr.load(model).label(new)
    assert spearmanr(found["cefr_score"], new["ability"]).statistic > 0.85
    given = found["cefr_label"].map(CEFR.labels.index)
    assert (given - 3 * new["ability"]).mean() == pytest.approx(1, abs=0.2)
    assert spearmanr(found["cefr_trait_neat"], new["neatness"]).statistic > 0.7
    assert found["cefr_trait_reach"].between(0, 5).all()
    held_out = pd.read_csv(tmp_path / "run" / "out_of_fold.csv")
    errors = (held_out["score"] - held_out["rating"]).groupby(held_out["corpus"]).mean()
    assert [errors["harsh"], errors["kind"]] == pytest.approx([2, -2], abs=0.3)
    assert found["cefr_range"].str.contains("–").all()  # such raters leave no level certain

    heavier = settings | {"corpora.harsh.weight": 9}
    evtcefr.train(recipe, data=data, out=tmp_path / "run", settings=heavier, overwrite=True)
    given = evtcefr.load(model).label(new)["cefr_label"].map(CEFR.labels.index)
    assert (given - 3 * new["ability"]).mean() == pytest.approx(0.2, abs=0.2)
    assert read_here == [420, 0]


def test_folds_keep_learners_whole_and_cannot_see_their_own_ratings(recipe, read_here, tmp_path):
    frame = essays(120, 5).assign(learner=np.arange(120) // 4)
    frame = frame.assign(first=levels(4 * frame["ability"]), second=levels(4 * frame["ability"] + 1))
    changed = frame.assign(first=frame["first"].where(frame["learner"] > 0, "C2"))
    found = []
    for each in (frame, changed):
        trained = evtcefr.train(
            recipe,
            data=saved(tmp_path, rated=each),
            out=tmp_path / "run",
            rater_columns=["first", "second"],
            folds=3,
            overwrite=True,
        )
        found.append(pd.read_csv(tmp_path / "run" / "out_of_fold.csv"))
    before, after = found
    assert before["rating"].tolist() == (np.round(4 * frame["ability"]) + 0.5).tolist()
    assert before["fold"].groupby(frame["learner"]).nunique().eq(1).all()
    is_in_the_fold = before["fold"] == before["fold"][0]
    assert (before["score"] == after["score"]).tolist() == is_in_the_fold.tolist()
    assert trained.evaluation.document["n"] == 120
    assert trained.evaluation.metrics["qwk"].value > 0.7


def test_a_rubric_alone_is_learnt_beside_the_levels_of_a_model(recipe, read_here, pooled_model, tmp_path):
    frame = essays(150, 6)
    data = saved(tmp_path, rated=frame.assign(score=(20 * frame["neatness"] - 10).round(1)))
    with pytest.raises(UserError, match="has scores and no levels"):
        evtcefr.train(recipe, data=data, out=tmp_path / "run")
    settings = {"encoder": str(pooled_model)}
    model = evtcefr.train("cefr-ratings", data=data, out=tmp_path / "run", settings=settings).model

    new = essays(60, 7)
    found, earlier = (evtcefr.load(each).label(new) for each in (model, pooled_model))
    np.testing.assert_allclose(found["cefr_score"], earlier["cefr_score"], atol=1e-5)
    assert np.corrcoef(found["cefr_trait_score"], new["neatness"])[0, 1] > 0.7
    assert describe_model(model).provenance.licence == tiny.LICENCE


def test_decoys_teach_a_flag_for_padding_that_no_other_text_in_the_batch_sways(recipe, read_here, tmp_path):
    frame, new = essays(100, 10), essays(30, 11)["text"].tolist()
    frame["text"] = frame["text"].str.replace(" my ", " my. I ")
    data = saved(tmp_path, rated=frame.assign(label=levels(5 * frame["ability"])))
    model = evtcefr.load(
        evtcefr.train(recipe, data=data, out=tmp_path, settings={"decoys": 200}).model, "fp32"
    )
    stock = "It is beyond question that this thorny subject has occupied commentators of every persuasion."
    texts = [*new, *(f"{text} {stock}" for text in new), "I like my class and my teacher."]
    is_flagged = ["padding" in each.flags for each in model.predict(texts)]
    assert sum(is_flagged[:30]) <= 2
    assert sum(is_flagged[30:]) >= 24
    assert is_flagged == ["padding" in model.predict([text])[0].flags for text in texts]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"corpora.other.weight": 2}}, 'settings for the corpus "other"'),
        ({"settings": {"corpora.rated.wieght": 2}}, "wieght"),
        ({"settings": {"corpora.rated.max_rows": 5}}, "needs 30 rated texts"),
        ({"settings": {"traits": "style"}}, 'No corpus has a column "style"'),
        ({"settings": {"layers": 9}}, "layers must be from 2 to 3"),
        ({"folds": 41}, "41 folds need as many groups"),
        ({"max_steps": 3}, "takes no steps"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_read(recipe, tmp_path, options, message):
    frame = essays(40, 8)
    data = saved(tmp_path, rated=frame.assign(label=levels(5 * frame["ability"])))
    with pytest.raises(UserError, match=message):
        evtcefr.train(recipe, data=data, out=tmp_path / "run", **options)
    assert not (tmp_path / "run" / "run.json").exists()


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.cluster
def test_workers_read_the_texts_and_a_test_split_gets_what_a_user_would(recipe, tmp_path):
    frame = essays(80, 9)
    frame = frame.assign(label=levels(5 * frame["ability"]), split=["train"] * 60 + ["test"] * 20)
    trained = evtcefr.train(recipe, data=saved(tmp_path, rated=frame), out=tmp_path / "run", workers=2)
    reported = pd.read_csv(tmp_path / "run" / "evaluation" / "predictions.csv")
    found = evtcefr.load(trained.model).label(frame[["text"]][60:])
    np.testing.assert_allclose(reported["cefr_confidence"], found["cefr_confidence"], atol=1e-3)
    assert trained.evaluation.document["leakage"]["seen_texts"] == 0


def test_a_trait_stands_out_only_where_raters_bear_that_out():
    rng = np.random.default_rng(0)
    predicted, noise = rng.normal(size=(2, 20_000))
    assert reliable_margin(predicted, noise) is None
    margin = reliable_margin(predicted, predicted + 1.5 * noise)
    fresh, noise = rng.normal(size=(2, 20_000))
    agrees = (fresh * (fresh + 1.5 * noise) > 0)[abs(fresh) >= margin]
    assert agrees.mean() == pytest.approx(0.8, abs=0.02)

    traits = [Trait("a", 1, 5, 3, 0.3), Trait("b", 1, 5, 4, 0.3), Trait("c", 1, 5, 3, None)]
    assert strengths_and_weaknesses(traits, {"a": 2, "b": 3, "c": 2}) == ([], [])
    assert strengths_and_weaknesses(traits, {"a": 4, "b": 3, "c": 4.5}) == (["a"], ["b"])
