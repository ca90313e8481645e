from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import cohen_kappa_score

import evtcefr
from evtcefr.errors import UserError
from evtcefr.tables.opening import read_table
from evtcefr.tasks.codebook.book import Codebook, Entry
from evtcefr.training.codebook.check import check_tables
from evtcefr.training.codebook.fitting import fitted_head, texts_of
from tests.codebook import books

# Features that point the same way in both layers.
AXES = torch.eye(8).repeat(1, 2) / 2**0.5
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("labels", "no_other"),
    [
        (("Effort, time-use", "=Mühe <b>", "group", "other"), False),
        (("-1", "0", "1"), True),
        (("None", "A1"), True),
    ],
    ids=["awkward", "numbers", "two"],
)
def test_a_codebook_goes_through_label_coverage_evaluate_and_calibrate(
    labels, no_other, tiny_mpnet, tmp_path
):
    model, coded = tmp_path / "model", books.items(labels, 12)
    made = evtcefr.codebook(books.book(labels), out=model, name="mine", no_other=no_other)
    assert made.figures["labels"] == list(labels)
    assert sum(file.stat().st_size for file in model.glob("*.safetensors")) < 10_000

    evtcefr.label(coded.assign(scale=coded["label"]), model=model, out=tmp_path / "labels.csv")
    given = read_table(tmp_path / "labels.csv")["mine_label"].to_pylist()
    kappa = cohen_kappa_score(coded["label"], given)
    assert kappa > 0.9

    covered = evtcefr.coverage(
        tmp_path / "labels.csv", out=tmp_path / "coverage", intended_column="label", scale_column="scale"
    )
    counts = list(covered.figures["overall"].values())[2:-2]
    assert counts == [given.count(label) for label in labels]
    assert covered.figures["verdicts"]["on target"] >= 0.9 * len(coded)
    assert "Mühe <b>" not in (tmp_path / "coverage" / "report.html").read_text(encoding="utf-8")

    stored = {"task": "mine", "predicted_column": "mine_label"}
    for name, (source, how) in {
        "a": (coded, {"model": model}),
        "b": (tmp_path / "labels.csv", stored),
    }.items():
        found = evtcefr.evaluate(source, out=tmp_path / name, resamples=200, **how)
        assert found.metrics["kappa"].value == pytest.approx(kappa)
        assert ("qwk" in found.metrics) == (labels[0] == "-1")

    evtcefr.calibrate(coded, model=model, out=tmp_path / "calibrated")
    predictions = evtcefr.load(tmp_path / "calibrated").predict(coded["text"], explain=True)
    assert [each.label for each in predictions] == given
    assert all(each.label in each.set for each in predictions)
    assert predictions[0].explanation.references[0].label == labels[0]


def test_an_items_result_does_not_depend_on_the_others(tiny_mpnet, tmp_path, cli):
    books.book("abc").to_csv(tmp_path / "book.csv", index=False)
    outcome = cli("codebook", tmp_path / "book.csv", "--out", tmp_path / "model")
    assert outcome.status == 0, outcome.stderr
    assert "9 of 9" in outcome.stdout
    model, texts = evtcefr.load(tmp_path / "model", "fp32"), list(books.items("abc", 3)["text"])
    alone = np.concatenate([model.score([text]).probabilities for text in texts])
    np.testing.assert_allclose(alone, model.score(texts).probabilities, atol=1e-4)
    np.testing.assert_allclose(alone.sum(axis=1), 1, atol=1e-5)
    assert cli("codebook", tmp_path / "book.csv", "--out", tmp_path / "model").status == 2


def test_fifty_labels_without_examples_make_a_model(tiny_mpnet, tmp_path):
    table = pd.DataFrame({"label": [f"Topic {n}" for n in range(50)], "definition": "It is about that."})
    made = evtcefr.codebook(table, out=tmp_path / "model")
    assert made.figures["held_out"] is None
    assert any("fewer than two examples for 50 labels" in each for each in made.figures["warnings"])
    [found] = evtcefr.load(tmp_path / "model").predict(["I like this topic."], explain=True)
    assert len(found.probabilities) == 51


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        (["It is too much work for me.", None], "does not say what 2 means"),
        (["Das Fach kostet mich zu viel Zeit.", "Ich habe große Angst vor der Prüfung."], "like English"),
    ],
)
def test_a_codebook_that_the_encoder_could_not_read_leaves_no_model(examples, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        evtcefr.codebook(pd.DataFrame({"label": [1, 2], "example": examples}), out=tmp_path / "model")
    assert not (tmp_path / "model" / "evtcefr.json").exists()


@pytest.mark.parametrize(
    ("labels", "kept"),
    [(("Task", "Self", "OTHER"), 2), (("Task", "Self", "Other"), 3), (("TASK", "SELF", "OTHER"), 3)],
)
def test_no_other_leaves_out_the_rows_of_other_unless_it_is_a_construct(labels, kept, tiny_mpnet, tmp_path):
    made = evtcefr.codebook(books.book(labels), out=tmp_path / "model", no_other=True)
    assert made.figures["labels"] == list(labels[:kept])


def on_axes(entries, axes):
    """A codebook, and features in which each of its texts lies along the axis of its first letter."""
    book = Codebook("mine", entries, has_other=entries[-1].label == "OTHER")
    return book, {text: AXES[axes.get(text[0], 7)] for text in texts_of(book)}


def test_an_item_is_other_if_it_is_far_from_every_label_or_like_the_examples_of_other():
    entries = Entry("a", "", ("a1", "a2")), Entry("b", "", ("b1", "b2")), Entry("OTHER", "", ("x1", "x2"))
    head = fitted_head(*on_axes(entries, {"a": 0, "b": 1, "x": 2}))
    between, near_other = 0.72 * AXES[0] + 0.69 * AXES[1], 0.6 * AXES[0] + 0.8 * AXES[2]
    probabilities = head(torch.stack([AXES[0], AXES[1], AXES[5], near_other, between])).exp()
    assert probabilities.argmax(dim=1).tolist() == [0, 1, 2, 2, 0]
    assert probabilities[-1].max() < 0.6


def test_a_label_reaches_further_if_its_examples_are_unlike_each_other():
    entries = Entry("a", "", ("a1", "c2")), Entry("b", "", ("b1", "d2")), Entry("OTHER")
    alike = fitted_head(*on_axes(entries, {"a": 0, "c": 0, "b": 1, "d": 1}))
    varied = fitted_head(*on_axes(entries, {"a": 0, "c": 2, "b": 1, "d": 3}))
    faintly_like_a = (0.28 * AXES[0] + 0.96 * AXES[5])[None]
    assert (alike(faintly_like_a).argmax(), varied(faintly_like_a).argmax()) == (2, 0)


def test_the_check_finds_twin_labels_and_does_not_let_an_example_vouch_for_itself():
    entries = (
        Entry("a", "", ("a1", "a2")),
        Entry("A twin", "", ("A1", "A2")),
        Entry("b", "", ("b1", "b2", "z")),
    )
    tables = check_tables(*on_axes(entries, {"a": 0, "A": 0, "b": 1, "z": 2}))
    assert [(row["first"], row["second"]) for row in tables["pairs"].to_pylist() if row["hard"]] == [
        ("a", "A twin")
    ]
    chances = dict(
        zip(*tables["examples"].select(["example", "probability"]).to_pydict().values(), strict=True)
    )
    assert chances["b1"] > 0.9
    assert chances["z"] < 0.6


@pytest.mark.ready_models
def test_the_real_encoder_codes_new_items_by_an_example_codebook(tmp_path):
    evtcefr.codebook(EXAMPLES / "achievement_goals.csv", out=tmp_path / "goals")
    expected = {
        "My goal is to understand chemistry thoroughly.": "Mastery approach",
        "I want to get higher grades than the other students.": "Performance approach",
        "I try to get through the course with as little work as possible.": "Work avoidance",
        "My knees hurt when it rains.": "OTHER",
    }
    found = evtcefr.load(tmp_path / "goals").predict(expected)
    assert [each.label for each in found] == list(expected.values())
