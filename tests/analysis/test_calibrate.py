import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression

import evtcefr
from evtcefr.analysis.calibrate.fitting import fit_calibration, targets_of
from evtcefr.errors import UserError
from evtcefr.model_store.seen import Seen
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR, EVT
from tests import tiny
from tests.analysis.corpora import simulate

TEXTS = [text for text in tiny.sentences(300) if not CEFR.flags([text])[0] + EVT.flags([text])[0]][:150]


@pytest.mark.parametrize("task", [EVT, CEFR])
@pytest.mark.parametrize(("coverage", "n"), [(0.9, 24), (0.95, 200)])
def test_sets_reach_their_coverage_and_no_more_where_labels_alone_do_not(task, coverage, n):
    rng, held, right = np.random.default_rng(0), [], []
    for _ in range(100):
        truth, probabilities = simulate(task, n + 400, rng)
        fitted = fit_calibration(task, probabilities[:n], truth[:n], coverage)
        labels = task.decide(probabilities[n:])[0]
        members = fitted.sets(task, probabilities[n:], labels)
        held.append(members[np.arange(400), truth[n:]].mean())
        right.append((labels == truth[n:]).mean())
        if task.ordinal:
            assert (np.diff(members, axis=1, prepend=False, append=False).sum(axis=1) == 2).all()
    noise = 3 * np.std(held) / np.sqrt(len(held))
    assert coverage - noise < np.mean(held) < coverage + 1 / (n + 1) + noise
    assert np.mean(right) < coverage - 0.05


def test_slope_and_bias_are_a_logistic_regressions():
    truth, probabilities = simulate(EVT, 20_000, np.random.default_rng(0))
    fitted = fit_calibration(EVT, probabilities, truth, 0.9)
    expected = LogisticRegression(C=1e9, tol=1e-8).fit(
        logit(probabilities).reshape(-1, 1), targets_of(EVT, truth).ravel()
    )
    assert (fitted.slope, fitted.bias) == pytest.approx(
        (expected.coef_.item(), expected.intercept_.item()), rel=0.01
    )
    assert fitted.scaled(EVT, probabilities) == pytest.approx(
        expit(fitted.slope * logit(probabilities) + fitted.bias), abs=1e-5
    )


def test_a_known_temperature_is_found():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 6))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_calibration(CEFR, softmax(2.5 * logits, axis=1), truth, 0.9).slope == pytest.approx(
        0.4, rel=0.03
    )


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory, evt_model, cefr_model):
    """For each task: the model, its calibrated copy, and texts whose labels mostly follow the model's."""
    folder, found = tmp_path_factory.mktemp("calibrated"), {}
    for task, model in ((EVT, evt_model), (CEFR, cefr_model)):
        labels = [each.label for each in evtcefr.load(model, "fp32").predict(TEXTS)]
        labels[::4] = np.random.default_rng(0).choice(task.labels, len(labels[::4]))
        pd.DataFrame({"text": TEXTS, "label": labels}).to_csv(
            data := folder / f"{task.name}.csv", index=False
        )
        evtcefr.calibrate(data, model=model, out=folder / task.name, precision="fp32")
        found[task] = model, folder / task.name, data
    return found


@pytest.mark.parametrize(
    ("task", "threshold"), [(CEFR, None), *((EVT, each) for each in (None, 0, 0.8, 0.97, 1))]
)
def test_scaling_changes_probabilities_and_no_label_at_any_threshold(calibrated, task, threshold):
    before, after = (
        evtcefr.load(model, "fp32").predict(TEXTS, threshold=threshold) for model in calibrated[task][:2]
    )
    assert [each.label for each in before] == [each.label for each in after]
    assert max(abs(old.confidence - new.confidence) for old, new in zip(before, after, strict=True)) > 0.05
    assert all(old.set is None and new.label in new.set for old, new in zip(before, after, strict=True))
    for each in after:
        assert each.confidence == pytest.approx(
            each.probabilities.get(each.label, 1 - max(each.probabilities.values())), abs=1e-6
        )


@pytest.mark.parametrize("task", [EVT, CEFR])
def test_the_api_batch_output_and_evaluation_have_the_same_sets(calibrated, task, tmp_path, cli):
    original, model, data = calibrated[task]
    assert evtcefr.load(original).info.fingerprint != evtcefr.load(model).info.fingerprint
    pd.DataFrame({"text": [*TEXTS, ""], "id": 1}).to_csv(tmp_path / "texts.csv", index=False)
    evtcefr.label(tmp_path / "texts.csv", model=model, out=tmp_path / "out.parquet", precision="fp32")
    rows, (*found, blank) = (
        pd.read_parquet(tmp_path / "out.parquet"),
        evtcefr.load(model, "fp32").predict([*TEXTS, ""]),
    )
    *column, last = rows["cefr_range" if task.ordinal else "evt_set"]
    assert column == [each.range or ";".join(each.set) for each in found]
    assert pd.isna(last)
    assert blank.set is None
    assert list(rows[f"{task.name}_confidence"][:-1]) == pytest.approx(
        [each.confidence for each in found], abs=1e-4
    )
    wide = next(each for each in found if len(each.set) > 1)
    assert wide.range == (f"{wide.set[0]}–{wide.set[-1]}" if task.ordinal else None)
    assert "90% set" in cli("predict", "--model", model, TEXTS[0]).stdout

    figures = evtcefr.evaluate(
        data, model=model, out=tmp_path / "after", precision="fp32", resamples=200
    ).document
    assert figures["sets"]["coverage"]["value"] == pytest.approx(136 / 150, abs=1.1 / 150)  # rank ⌈151 · .9⌉
    (warning,) = figures["warnings"]
    assert warning.startswith("Leakage: the model was calibrated on 150 of the 150")
    assert "calibrated on 150" in figures["methods"]


def test_a_threshold_means_the_same_for_stored_scaled_probabilities(calibrated, tmp_path):
    original, model, data = calibrated[EVT]
    evtcefr.label(data, model=model, out=tmp_path / "out.csv", precision="fp32")
    expected = evtcefr.label(
        data, model=original, out=tmp_path / "strict.csv", precision="fp32", threshold=0.97
    ).labels
    found = evtcefr.coverage(tmp_path / "out.csv", out=tmp_path / "coverage", threshold=0.97).figures[
        "overall"
    ]
    assert 0 < expected["OTHER"] < len(TEXTS)
    assert {label: found[label] for label in expected} == expected
    (tmp_path / "out.csv.manifest.json").unlink()
    compared = evtcefr.evaluate(
        tmp_path / "out.csv", task="evt", predicted_column="evt_label", out=tmp_path / "e", resamples=200
    )
    assert "threshold_sweep" not in compared.document
    with pytest.raises(UserError, match="records its scaling"):
        evtcefr.coverage(tmp_path / "out.csv", out=tmp_path / "coverage", threshold=0.97)


def test_what_cannot_give_the_guarantee_is_refused(calibrated, tmp_path):
    original, model, data = calibrated[EVT]
    evtcefr.audit_sample(data, model=original, out=tmp_path / "doubtful.csv", doubtful=True)
    trained = shutil.copytree(original, tmp_path / "trained")
    Seen.of(TEXTS[10:], {}).write(locate(trained))
    for source, options, message in (
        (data, {"coverage": 0.995}, "at least 199"),
        (data, {"coverage": 90}, "such as 0.9"),
        (data, {"model": trained}, "140 items that the model was trained on"),
        (data, {"out": model}, "not empty"),
        (tmp_path / "doubtful.csv", {}, "not a random sample"),
    ):
        with pytest.raises(UserError, match=message):
            evtcefr.calibrate(source, **{"model": original, "out": tmp_path / "new", **options})
    assert not (tmp_path / "new").exists()


def test_a_published_checkpoint_and_a_calibrated_model_can_be_calibrated(calibrated, tmp_path):
    original, model, data = calibrated[CEFR]
    published = shutil.copytree(
        original, tmp_path / "published", ignore=shutil.ignore_patterns("evtcefr.json")
    )
    expected = json.loads((model / "evtcefr.json").read_text())["calibration"]
    for source in (published, model):
        found = evtcefr.calibrate(data, model=source, out=tmp_path / f"{source.name}-again", precision="fp32")
        assert found.figures["calibration"] == pytest.approx(expected)


def test_a_sample_without_errors_is_scaled_to_platts_softened_target():
    reference = np.arange(24) % 6
    probabilities = expit(6.0 * targets_of(EVT, reference) - 3).astype(np.float32)
    fitted = fit_calibration(EVT, probabilities, reference, 0.9)
    scaled = expit(fitted.slope * np.array([3, -3]) + fitted.bias)
    assert scaled == pytest.approx([(24 + 2 / 6) / 26, 2 / 6 / 26], abs=1e-3)
