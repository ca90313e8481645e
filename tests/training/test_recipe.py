import pytest

from evtcefr.errors import UserError
from evtcefr.training.recipe import bundled_recipes, load_recipe, parse_settings

EVT_CARD = {
    "encoder": "sentence-transformers/all-mpnet-base-v2",
    "max_tokens": 192,
    "learning_rate": 3e-5,
    "weight_decay": 0.01,
    "warmup_share": 0.1,
    "batch_size": 48,
    "micro_batch_size": 24,
    "epochs": 12,
    "patience": 4,
    "monitor": "kappa",
    "validation_share": 0.075,
    "test_share": 0.075,
    "fgm_epsilon": 1,
    "layer_decay": 0.9,
    "head_only_epochs": 1,
    "average_best": 3,
    "drop_fragments": True,
    "loss": {"gamma_positive": 1, "gamma_negative": 4, "margin": 0.05},
}
CEFR_CARD = {
    "encoder": "FacebookAI/roberta-large",
    "max_tokens": 512,
    "learning_rate": 2e-5,
    "batch_size": 128,
    "epochs": 4,
    "seed": 42,
    "validation_share": 0.1,
    "max_per_label": 25_000,
    "class_weights": True,
    "loss": {"ordinal_weight": 0.5},
}


@pytest.mark.parametrize(
    ("name", "card"),
    [("evt", EVT_CARD), ("cefr", CEFR_CARD), ("cefr-wce", {**CEFR_CARD, "loss": {"ordinal_weight": 0}})],
)
def test_the_recipes_hold_the_cards_values(name, card):
    values = load_recipe(name).as_dict()
    assert {key: values[key] for key in card} == card


def test_the_cards_rows_make_the_cards_steps():
    from evtcefr.training.loop.schedule import Schedule

    schedule = Schedule(load_recipe("cefr"), 93_712)
    assert schedule.steps_per_epoch == 733
    assert sorted(row for step in range(733, 1466) for row in schedule.rows(step)) == list(range(93_712))


@pytest.mark.parametrize("name", bundled_recipes())
def test_a_resolved_recipe_reads_back_unchanged(name, tmp_path):
    (tmp_path / "recipe.yaml").write_text(load_recipe(name).as_yaml())
    assert load_recipe(tmp_path / "recipe.yaml") == load_recipe(name)


def test_settings_are_laid_over_a_file_and_its_base(tmp_path):
    (tmp_path / "mine.yaml").write_text("base: evt\nlearning_rate: 1e-4\nloss: {margin: 0}\n")
    settings = parse_settings(
        ["encoder=007", "patience=none", "loss.gamma_negative=2", "drop_fragments=false"]
    )
    recipe = load_recipe(tmp_path / "mine.yaml", settings)
    assert (recipe.encoder, recipe.learning_rate, recipe.patience, recipe.epochs) == ("007", 1e-4, None, 12)
    assert recipe.loss == {"gamma_positive": 1, "gamma_negative": 2, "margin": 0}
    assert recipe.drop_fragments is False


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epoch=3", "Did you mean epochs"),
        ("epochs=0", "epochs cannot be 0"),
        ("epochs", "KEY=VALUE"),
        ("learning_rate=nan", "learning_rate cannot be nan"),
        ("loss.ordinal_weight=1", 'no setting "loss.ordinal_weight"'),
        ("loss.margin=2", "margin must be"),
        ("zero_stage=3", "zero_stage cannot be 3"),
        ("test_share=0.95", "nothing to train on"),
        ("monitor=qwk", "no order"),
        ("regression_head=true", 'no setting "regression_head"'),
    ],
)
def test_a_wrong_setting_is_refused_before_ray_starts(cli, tmp_path, assignment, message):
    outcome = cli("train", "evt", "--out", tmp_path / "run", "--set", assignment)
    assert outcome.status == 2
    assert message in outcome.stderr
    assert "Ray" not in outcome.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("content", "message"), [("base: mine.yaml", "its own base"), ("[", "YAML"), ("task: evt", "lacks")]
)
def test_a_wrong_file_is_refused(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_recipe(tmp_path / "mine.yaml")
