import numpy as np
import pytest

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.seen import Seen
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR, TASKS
from evtcefr.texts.texts import Texts
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled, starter_data
from evtcefr.training.data.token_table import read_tokens
from evtcefr.training.preparation import StartingPoint
from evtcefr.training.recipe import load_recipe
from evtcefr.training.run_folder import RunFolder
from tests import tiny


@pytest.mark.parametrize("starter_only", [True, False])
def test_starter_data_does_not_make_a_users_model_a_starter_model(starter_only, tmp_path):
    parent = tiny.model(tmp_path / "parent", "cefr", starter_data_only=starter_only)
    recipe, run = load_recipe("cefr", {"encoder": str(parent)}), RunFolder(locate(tmp_path / "run"))
    StartingPoint(
        recipe, choose_examples(read_labelled(Texts(starter_data(CEFR), Reading(), CEFR)), recipe)
    ).write(run)
    assert describe_model(run.initial_model).provenance.starter_data_only == starter_only


def test_two_records_of_training_data_unite_their_texts_and_each_columns_groups():
    both = Seen.of(["a"], {"prompt": [1], "class": [7]}).including(Seen.of(["b"], {"Prompt": [2], "id": [9]}))
    assert both.has_texts("abc").tolist() == [True, True, False]
    assert both.has_groups("prompt", [1, 2, 7]).tolist() == [True, True, False]
    assert both.has_groups("class", [7]).all()
    assert both.has_groups("id", [9]).all()


def prepared(task, parent, folder):
    recipe, run = load_recipe(task, {"encoder": str(parent), "dropout": 0.25}), RunFolder(locate(folder))
    StartingPoint(
        recipe,
        choose_examples(read_labelled(Texts(starter_data(TASKS[task]), Reading(), TASKS[task])), recipe),
    ).write(run)
    return run


@pytest.mark.parametrize(
    ("task", "parent"), [("evt", "evt_model"), ("cefr", "cefr_model"), ("cefr", "pooled_model")]
)
def test_a_run_starts_from_the_whole_of_a_trained_model(task, parent, request, tmp_path):
    parent, texts = request.getfixturevalue(parent), tiny.sentences(5)
    run = prepared(task, parent, tmp_path)
    before, start = (evtcefr.load(each, "fp32") for each in (parent, run.initial_model))
    np.testing.assert_array_equal(start.score(texts).probabilities, before.score(texts).probabilities)
    assert start.info.provenance.licence == before.info.provenance.licence
    assert (run.initial_model / "config.json").read_json()["hidden_dropout_prob"] == 0.25
    assert (read_tokens(run.tokens)[0].measures is not None) == (
        before.info.provenance.licence == tiny.LICENCE
    )


def test_a_model_that_reads_by_sentence_is_not_trained_on_whole_texts(tmp_path):
    with pytest.raises(UserError, match="single sentences only"):
        prepared("cefr", tiny.pooled_model(tmp_path / "model", by_sentence=True), tmp_path / "run")


def test_a_ready_model_of_the_other_task_is_refused(tmp_path):
    with pytest.raises(UserError, match="cefr@2 gives CEFR levels"):
        prepared("evt", "cefr", tmp_path)


def test_a_model_does_not_say_where_its_parent_was(cefr_model, tmp_path):
    recipe = load_recipe("cefr", {"encoder": str(cefr_model)})
    run = RunFolder(locate(tmp_path))
    StartingPoint(
        recipe, choose_examples(read_labelled(Texts(starter_data(CEFR), Reading(), CEFR)), recipe)
    ).write(run)
    assert describe_model(run.initial_model).provenance.recipe["encoder"] == cefr_model.name
