import numpy as np
import pandas as pd
import pytest
import torch

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.tasks.cefr.loss import JointLoss
from evtcefr.tasks.codebook.loss import CodebookLoss
from evtcefr.tasks.targets import Targets
from evtcefr.texts.texts import Texts
from evtcefr.training.codebook.coded import with_its_codebook
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled
from evtcefr.training.data.splits import TRAIN
from evtcefr.training.preparation import StartingPoint
from evtcefr.training.recipe import load_recipe
from evtcefr.training.run_folder import RunFolder
from tests.codebook import books


def settled(data, encoder, **settings):
    return with_its_codebook(load_recipe("codebook", {"encoder": str(encoder), **settings}), data, Reading())


def started(data, recipe, folder):
    run = RunFolder(locate(folder))
    examples = choose_examples(read_labelled(Texts(data, Reading(), recipe.its_task())), recipe)
    StartingPoint(recipe, examples).write(run)
    return evtcefr.load(run.initial_model, "fp32"), examples


@pytest.mark.parametrize(
    ("labels", "settings", "expected", "levels"),
    [
        (["mid", "high", "low", "Low", "low", "NA", None], {}, ("low", "mid", "high"), 3),
        (["mid", "Other", "high", "low"], {}, ("low", "mid", "high", "Other"), 3),
        ([10, 2, None, 1], {}, ("1", "2", "10"), 3),
        ([3, 2, 1], {"order": None}, ("1", "2", "3"), 0),
        (["warm", "hot", "cold"], {"order": "cold,warm,hot"}, ("cold", "warm", "hot"), 3),
        (["b", "a"], {}, ("a", "b"), 0),
    ],
)
def test_the_data_gives_the_labels_and_only_ordered_ones_get_the_ordinal_loss(
    labels, settings, expected, levels, codebook_encoder
):
    recipe = settled(pd.DataFrame({"text": "I like it.", "label": labels}), codebook_encoder, **settings)
    assert recipe.its_task().labels == expected
    assert recipe.loss_function().levels == levels


def test_the_ordinal_loss_is_cefrs_and_passes_over_an_item_that_fits_no_level():
    logits = torch.randn(5, 4, generator=torch.Generator().manual_seed(0))

    def loss(function, labels):
        targets = Targets(torch.eye(4)[labels])
        return function(logits, targets, class_weights=torch.ones(4), batch_targets=targets).item()

    labels = [0, 3, 1, 2, 3]
    assert loss(CodebookLoss(levels=4), labels) == pytest.approx(loss(JointLoss(), labels))
    assert loss(CodebookLoss(), labels) == pytest.approx(loss(JointLoss(ordinal_weight=0), labels))
    assert loss(CodebookLoss(levels=3), [3] * 5) == pytest.approx(loss(CodebookLoss(), [3] * 5))


def test_training_starts_at_a_codebook_models_answers_and_keeps_its_codebook(tiny_mpnet, tmp_path):
    labels = ("Cost", "Fun", "Use")
    evtcefr.codebook(books.book(labels), out=tmp_path / "parent", name="mine")
    coded = pd.concat([books.items(labels[:2], 8), pd.DataFrame({"text": ["the window"], "label": "other"})])
    start, examples = started(coded, settled(coded, tmp_path / "parent"), tmp_path / "run")
    parent = evtcefr.load(tmp_path / "parent", "fp32")
    assert start.info.task == parent.info.task
    np.testing.assert_allclose(
        *(each.score(coded["text"]).probabilities for each in (start, parent)), atol=1e-6
    )
    assert [label for _, label in examples.texts_and_labels(TRAIN)].count(labels.index("Use")) == 3

    with pytest.raises(UserError, match="another order"):
        settled(coded, tmp_path / "parent", order="Use,Fun,Cost")
    renamed = settled(coded, tmp_path / "parent", name="again")
    with pytest.raises(UserError, match=r'unknown labels.*"Joy"'):
        started(coded.replace("Fun", "Joy"), renamed, tmp_path / "other")


def test_from_scratch_the_head_starts_fitted_and_the_model_holds_no_coded_item(codebook_encoder, tmp_path):
    coded, new = books.items((1, 2, 3), 8), books.items((1, 2, 3), 8, seed=5)
    start, _ = started(coded, settled(coded, codebook_encoder), tmp_path / "run")
    assert np.mean([each.label for each in start.predict(new["text"])] == new["label"].astype(str)) > 0.9
    assert not start.info.task.examples


def test_a_codebook_has_no_starter_data_and_texts_are_no_labels(codebook_encoder):
    with pytest.raises(UserError, match="no starter data"):
        settled((), codebook_encoder)
    with pytest.raises(UserError, match="120 different labels"):
        settled(
            pd.DataFrame({"text": "I like it.", "label": [f"item {n}" for n in range(120)]}), codebook_encoder
        )


@pytest.mark.cluster
def test_a_coded_audit_sheet_trains_a_model_that_labels_through_ray_data(ray_cluster, tiny_mpnet, tmp_path):
    labels = ("low", "mid", "high")
    pool = books.items(labels, 20)
    evtcefr.codebook(books.book(labels), out=tmp_path / "first", name="mine")
    evtcefr.label(pool[["text"]], model=tmp_path / "first", out=tmp_path / "labels.csv")
    evtcefr.audit_sample(tmp_path / "labels.csv", size=45, out=tmp_path / "sheet.csv")
    sheet = pd.read_csv(tmp_path / "sheet.csv")
    sheet["label"] = sheet["text"].map(dict(pool.to_numpy()))

    run = tmp_path / "run"
    options = {"data": sheet, "settings": {"encoder": str(tmp_path / "first"), "epochs": 2}, "out": run}
    assert evtcefr.train("codebook", **options).evaluation.metrics["accuracy"].value > 0.8
    assert evtcefr.train("codebook", **options, resume=True).evaluation is None
    assert describe_model(run).task == describe_model(tmp_path / "first").task

    evtcefr.label(pool, model=run, out=tmp_path / "parts", max_actors=1)
    labelled = pd.read_parquet(tmp_path / "parts")
    assert (labelled["mine_label"] == labelled["label"]).mean() > 0.9
    covered = evtcefr.coverage(tmp_path / "parts", out=tmp_path / "coverage").figures["overall"]
    assert covered["low"] == (labelled["mine_label"] == "low").sum()
