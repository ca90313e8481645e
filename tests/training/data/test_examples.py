import numpy as np
import pandas as pd
import pytest

from evtcefr.errors import UserError
from evtcefr.reading import Reading
from evtcefr.tasks import CEFR, TASKS
from evtcefr.tasks.targets import Targets
from evtcefr.texts.texts import Texts
from evtcefr.training.data.corpora import joined
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled
from evtcefr.training.data.splits import TRAIN, VALIDATION
from evtcefr.training.recipe import load_recipe


@pytest.fixture
def split(tmp_path):
    """The frame, with the split that each row gets and why it is left out."""

    def run(frame, recipe="cefr", settings=None, **columns):
        frame.to_csv(tmp_path / "data.csv", index=False)
        data = read_labelled(Texts(tmp_path / "data.csv", Reading(**columns), TASKS[recipe]))
        chosen = choose_examples(data, load_recipe(recipe, settings)).split_table().to_pandas()
        return frame.assign(got=chosen["split"].to_numpy(), left_out=chosen["left_out"].to_numpy())

    return run


def corpus(sizes, labels=CEFR.labels):
    column = np.repeat(labels[: len(sizes)], sizes)
    return pd.DataFrame({"text": [f"I am text {row}." for row in range(len(column))], "label": column})


def test_every_label_is_split_in_the_recipes_shares(split):
    rows = split(corpus([400, 200, 120, 80, 40, 800], TASKS["evt"].labels), "evt")
    shares = pd.crosstab(rows["label"], rows["got"], normalize="index")
    np.testing.assert_allclose(shares[["train", "validation", "test"]], [[0.85, 0.075, 0.075]] * 6)


@pytest.mark.parametrize("seed", range(8))
def test_groups_and_copies_of_a_text_never_straddle_splits(split, seed):
    rng = np.random.default_rng(seed)
    frame = corpus(rng.integers(30, 120, size=6))
    frame["learner"] = rng.integers(150, size=len(frame))
    copies = frame.sample(20, random_state=seed).assign(learner=rng.integers(150, size=20))
    frame = pd.concat([frame, copies.assign(text=copies["text"].str.upper() + " ")], ignore_index=True)

    rows = split(frame, settings={"seed": seed, "test_share": 0.2}, group_column="learner")
    assert rows.groupby("learner")["got"].nunique().max() == 1
    assert rows.groupby(rows["text"].str.lower().str.strip())["got"].nunique().max() == 1
    shares = rows["got"].value_counts(normalize=True)
    np.testing.assert_allclose(shares[["train", "validation", "test"]], [0.7, 0.1, 0.2], atol=0.05)


def test_a_split_column_is_respected_and_a_held_out_text_is_not_trained_on(split):
    frame = corpus([9] * 6).assign(Split=["train", "Dev", "TEST"] * 18)
    frame.loc[0, "text"] = frame.loc[2, "text"]
    rows = split(frame)
    assert rows["got"][1:].tolist() == (["train", "validation", "test"] * 18)[1:]
    assert rows["left_out"][0] == "same text as a test row"


def test_levels_are_capped_and_unusable_rows_are_accounted_for(split):
    frame = corpus([100, 30, 20, 20, 20, 20])
    frame.loc[100, "text"], frame.loc[101, "label"], frame.loc[102, "text"] = " ", "NA", "x" * 100_001
    rows = split(frame, settings={"max_per_label": 40})
    assert rows.groupby("label")["got"].count()[list(CEFR.labels)].tolist() == [40, 27, 20, 20, 20, 20]
    reasons = {"over max_per_label": 60, "no text": 1, "no label": 1, "too long": 1}
    assert rows["left_out"].value_counts().to_dict() == reasons


def test_the_evt_recipe_drops_fragments(split):
    frame = corpus([10] * 6, TASKS["evt"].labels)
    frame.loc[3, "text"] = "Feeling confident about maths."
    assert split(frame, "evt")["left_out"].dropna().to_dict() == {3: "fragment"}


def test_an_absent_level_is_a_warning(split, caplog):
    assert split(corpus([20] * 5))["got"].notna().all()
    assert "No training row is labelled C2" in caplog.text


def test_a_prompt_that_gives_the_level_away_is_pointed_out(split, caplog):
    frame = corpus([40] * 6)
    split(frame.assign(topic_id=np.arange(len(frame)) // 10), no_groups=True)
    assert "group_column='topic_id'" in caplog.text


@pytest.mark.parametrize(
    ("frame", "columns", "message"),
    [
        (corpus([20, 20, 1]), {}, "B1 has too few different texts to split: 1"),
        (corpus([20, 3], ("A1", "D7")), {}, r'unknown labels, the first in data row 21: "D7" \(3×\)'),
        (corpus([20]), {}, "only A1"),
        (corpus([5, 5]).assign(learner="one"), {"group_column": "learner"}, 'too few groups in "learner"'),
        (corpus([5, 5]).assign(split="later"), {}, 'data row 1 says "later"'),
        (
            corpus([5, 5]).assign(split=["train", "test"] * 5, learner=1),
            {"group_column": "learner"},
            "in the test split too",
        ),
    ],
)
def test_data_that_cannot_be_split_is_refused_with_the_cause(split, frame, columns, message):
    with pytest.raises(UserError, match=message):
        split(frame, **columns)


def test_decoys_are_training_texts_repeated_at_their_level_or_shuffled_at_the_lowest(tmp_path):
    frame = corpus([40] * 6)
    frame.to_csv(tmp_path / "data.csv", index=False)
    data = read_labelled(Texts(tmp_path / "data.csv", Reading(), CEFR))
    plain, examples = (choose_examples(data, load_recipe("cefr", {"decoy_share": n})) for n in (0, 0.5))
    assert examples.texts_and_labels(VALIDATION) == plain.texts_and_labels(VALIDATION)
    assert examples.texts_and_labels(TRAIN) == plain.texts_and_labels(TRAIN) + examples.decoys
    assert len(examples.decoys) == 108

    originals = {frozenset(text.split()): (text, label) for text, label in plain.texts_and_labels(TRAIN)}
    copies = set()
    for decoy, label in examples.decoys:
        text, own_label = originals[frozenset(decoy.split())]
        copies.add(times := len(decoy.split()) // len(text.split()))
        assert label == 0 if times == 1 else (decoy, label) == (" ".join([text] * times), own_label)
    assert copies == {1, 2, 3, 4}


def test_a_numbered_or_marked_copy_of_an_item_stays_in_its_split(split):
    frame = corpus([40] * 6, TASKS["evt"].labels)
    rows = split(pd.concat([frame, frame.assign(text="7. " + frame["text"] + " (R)")]), "evt")
    assert rows["got"][:240].tolist() == rows["got"][240:].tolist()


def test_in_a_folder_a_file_without_a_split_column_is_all_for_training(tmp_path):
    frame = corpus([10, 10])
    frame[::2].assign(split=["train", "test"] * 5).to_csv(tmp_path / "a.csv", index=False)
    frame[1::2].to_parquet(tmp_path / "b.parquet")
    assert read_labelled(Texts(tmp_path, Reading(), CEFR)).given_splits.tolist() == [0, 2] * 5 + [0] * 10


def test_fine_tuning_learns_the_mean_of_raters_from_several_corpora(tmp_path):
    words = pd.DataFrame({"text": ["one", "two"], "a": ["A1", "B2"], "b": ["A2", None], "learner": [1, 2]})
    numbers = pd.DataFrame({"text": ["three"], "a": [3.5], "b": [3.0], "learner": ["x"]})
    reading = Reading(text_column="text", level_base=1, group_column="learner")
    data = joined(
        [read_labelled(Texts(each, reading, CEFR), rater_columns=["a", "b"]) for each in (words, numbers)]
    )
    assert data.labels.tolist() == [1, 3, 2]
    assert data.table["learner"].to_pylist() == ["1", "2", "x"]
    assert Targets.of_levels(6, data.ratings).shares.tolist() == [
        [0.5, 0.5, 0, 0, 0, 0],
        [0, 0, 0, 1, 0, 0],
        [0, 0, 0.75, 0.25, 0, 0],
    ]
    with pytest.raises(UserError, match="For scores on a rubric, train the recipe cefr-ratings"):
        read_labelled(Texts(numbers, Reading(text_column="text", label_column="a"), CEFR))
