import pytest

from evtcefr.tables.storage import locate
from evtcefr.tasks import CEFR
from evtcefr.tasks.model_info import describe_model
from evtcefr.tasks.seen import Seen
from evtcefr.training.examples import choose_examples
from evtcefr.training.labelled_table import read_labelled
from evtcefr.training.preparation import StartingPoint
from evtcefr.training.recipe import load_recipe
from evtcefr.training.run_folder import RunFolder
from tests import tiny


@pytest.mark.parametrize("starter_only", [True, False])
def test_starter_data_does_not_make_a_users_model_a_starter_model(starter_only, tmp_path):
    parent = tiny.model(tmp_path / "parent", "cefr", starter_data_only=starter_only)
    recipe, run = load_recipe("cefr", {"encoder": str(parent)}), RunFolder(locate(tmp_path / "run"))
    StartingPoint(recipe, choose_examples(read_labelled(None, CEFR), recipe)).write(run)
    assert describe_model(run.initial_model).starter_data_only == starter_only


def test_two_records_of_training_data_unite_their_texts_and_each_columns_groups():
    both = Seen.of(["a"], {"prompt": [1], "class": [7]}).including(Seen.of(["b"], {"Prompt": [2], "id": [9]}))
    assert both.has_texts("abc").tolist() == [True, True, False]
    assert both.has_groups("prompt", [1, 2, 7]).tolist() == [True, True, False]
    assert both.has_groups("class", [7]).all()
    assert both.has_groups("id", [9]).all()


def test_refitting_warns_of_an_encoder_that_was_never_trained_to_rate(cefr_model, tmp_path, caplog):
    for encoder, warns in ((cefr_model, False), (tiny.encoder(tmp_path, "roberta"), True)):
        recipe = load_recipe("cefr-refit", {"encoder": str(encoder)})
        StartingPoint(recipe, choose_examples(read_labelled(None, CEFR), recipe))
        assert ("--set encoder=RUN" in caplog.text) == warns
