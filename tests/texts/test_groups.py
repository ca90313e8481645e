"""Rows of one learner, prompt or instrument are kept together unasked."""

import numpy as np
import pandas as pd
import pytest

import evtcefr
from evtcefr.analysis.calibrate.fitting import fit_calibration
from evtcefr.metrics import statistics
from evtcefr.metrics.agreement import agreement
from evtcefr.metrics.bootstrap import Bootstrap, View, estimate
from evtcefr.metrics.sample import Sample
from evtcefr.notes import taking_notes
from evtcefr.reading import Reading
from evtcefr.tasks import CEFR, EVT
from evtcefr.texts.texts import Texts
from evtcefr.training.data.examples import choose_examples
from evtcefr.training.data.labelled_table import read_labelled
from evtcefr.training.recipe import load_recipe

ROWS = np.arange(120)
RATED = pd.DataFrame(
    {"text": [f"This is my text number {row}." for row in ROWS], "label": np.array(CEFR.labels)[ROWS % 6]}
)


@pytest.mark.parametrize(
    ("task", "columns", "expected"),
    [
        (CEFR, {"prompt": ROWS % 8, "Learner ID": ROWS // 4}, "Learner ID"),
        (CEFR, {"prompt": ROWS % 8, "student": ROWS}, "prompt"),
        (CEFR, {"prompt": ROWS % 8, "student_id": ROWS.clip(1)}, "prompt"),
        (CEFR, {"Surname": ROWS % 3}, "Surname"),
        (EVT, {"Instrument": ROWS // 10}, "Instrument"),
        (EVT, {"author": ROWS // 10}, None),
    ],
)
def test_the_obvious_column_is_the_first_whose_values_repeat(task, columns, expected):
    assert Texts(RATED.assign(**columns), Reading(), task).group_column == expected
    assert Texts(RATED.assign(**columns), Reading(no_groups=True), task).group_column is None


def test_too_few_groups_limit_what_the_figures_claim():
    with taking_notes() as notes:
        assert Texts(RATED.assign(prompt=ROWS % 2), Reading(), CEFR).group_column is None
    assert "say nothing of a new prompt" in notes.warnings[0]


def test_no_learner_is_both_trained_on_and_held_out():
    frame = RATED.assign(learner_id=ROWS // 4)
    examples = choose_examples(read_labelled(Texts(frame, Reading(), CEFR)), load_recipe("cefr"))
    assert len(set(examples.splits)) > 1
    assert frame.assign(split=examples.splits).groupby("learner_id")["split"].nunique().max() == 1


def test_a_split_column_that_divides_a_learner_is_asked_about_and_one_that_shares_prompts_is_followed():
    frame = RATED.assign(split=np.where(ROWS % 5, "train", "validation"))
    with pytest.raises(evtcefr.UserError, match="no_groups=True"):
        choose_examples(
            read_labelled(Texts(frame.assign(learner=ROWS // 4), Reading(), CEFR)), load_recipe("cefr")
        )
    examples = choose_examples(
        read_labelled(Texts(frame.assign(prompt=ROWS // 4), Reading(), CEFR)), load_recipe("cefr")
    )
    assert (examples.splits > 0).sum() == 24


def test_an_evaluation_resamples_learners(tmp_path):
    frame = RATED.assign(learner_id=ROWS // 4, second=np.roll(RATED["label"], 1))
    found = evtcefr.evaluate(frame, task="cefr", predicted_column="second", resamples=200, out=tmp_path)
    assert (found.document["intervals"]["group_column"], found.document["intervals"]["groups"]) == (
        "learner_id",
        30,
    )


def test_an_interval_over_eight_groups_holds_the_truth():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(8), 25)
    held = []
    for _ in range(400):
        is_wrong = rng.random(200) > rng.beta(6, 3, 8)[groups]
        sample = Sample(CEFR, np.zeros(200, int), is_wrong.astype(int), groups, Bootstrap(400))
        found = estimate(sample.tally(), {"": View([statistics.accuracy])}, sample.bootstrap)[""][0].metrics[
            "accuracy"
        ]
        held.append(found.low <= 2 / 3 <= found.high)
    assert np.mean(held) == pytest.approx(0.95, abs=0.03)


def test_in_a_calibration_one_prolific_learner_counts_once():
    right, wrong = np.eye(6)[0] * 0.94 + 0.01, np.eye(6)[1] * 0.94 + 0.01
    probabilities = np.array([right] * 205 + [wrong] * 5)
    groups = np.append(np.zeros(200, int), np.arange(1, 11))
    margins = [
        fit_calibration(CEFR, probabilities, np.zeros(210, int), 0.9, each).margin for each in (None, groups)
    ]
    assert margins == pytest.approx([0, np.log(95)])


def test_copies_of_a_row_in_one_group_are_no_further_evidence_that_the_counts_differ():
    reference, predicted = np.random.default_rng(0).integers(6, size=(2, 60))
    copies = Sample(CEFR, reference.repeat(5), predicted.repeat(5), np.arange(60).repeat(5), Bootstrap(200))
    alone = Sample(CEFR, reference, predicted, None, Bootstrap(200))
    assert vars(agreement(copies).stuart_maxwell) == pytest.approx(vars(agreement(alone).stuart_maxwell))
