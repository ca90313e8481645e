"""The real ready models, on the bundled examples. `make test` downloads their encoders first."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.stats import spearmanr

import evtcefr
from evtcefr.analysis.rate.command import SCORE
from evtcefr.tasks import CEFR, EVT
from evtcefr.tasks.cefr.decoys import repeated, shuffled

pytestmark = pytest.mark.ready_models

EXAMPLES = Path(__file__).parents[2] / "examples"
ITEMS, ESSAYS = (pd.read_csv(task.folder / "example.csv") for task in (EVT, CEFR))


@pytest.fixture(scope="module")
def evt():
    return evtcefr.load("evt")


@pytest.fixture(scope="module")
def cefr():
    return evtcefr.load("cefr", "fp32")


def labels(model, texts):
    return [each.label for each in model.predict(texts)]


def scores(model, texts):
    return np.array([each.score for each in model.predict(texts)])


def test_evt_codes_the_example_items_with_or_without_a_stem_that_says_nothing(evt):
    plain = labels(evt, ITEMS["text"])
    assert (plain == ITEMS["label"]).mean() > 0.9
    assert labels(evt, "How much do you agree with the following statements? " + ITEMS["text"]) == plain
    # This stem is not taken off, so it may tip an item of which the model is unsure.
    behind_a_stem = np.array(labels(evt, "Here is what other pupils told us. " + ITEMS["text"]))
    is_sure = np.array([each.confidence > 0.7 for each in evt.predict(ITEMS["text"])])
    assert is_sure.mean() > 0.85
    assert (behind_a_stem == plain)[is_sure].all()


@pytest.mark.parametrize("name", ["evt", "evt-fast"])
def test_a_constructs_words_about_something_else_are_other_and_a_mixed_item_is_doubted(name, cli):
    model = evtcefr.load(name)
    elsewhere = ["I enjoy making my neighbours jealous.", "I can count on my classmates to cheer me up."]
    assert labels(model, elsewhere) == ["OTHER", "OTHER"]
    plain, mixed = model.predict(["Geology is fun.", "Geology is a useful and enjoyable subject."])
    assert mixed.confidence < plain.confidence
    assert "not the chance" not in cli("predict", "--model", name, "Geology is fun.").stdout
    assert "not the chance" in cli("predict", "--model", f"{name}@1", "Geology is fun.").stdout


def test_evt_reads_a_stem_with_content(evt):
    stems = [
        "How confident are you that you can do this?",
        "How much do you enjoy this?",
        "How often do you do this?",
    ]
    assert labels(evt, [f"{stem} Solving equations" for stem in stems]) == [
        "EXPECTANCY",
        "INTRINSIC_VALUE",
        "OTHER",
    ]
    assert labels(evt, ["Maths is… boring", "Maths is… useful"]) == ["INTRINSIC_VALUE", "UTILITY_VALUE"]


def test_cefr_orders_the_example_essays_and_is_not_fooled(cefr):
    plain, rng = scores(cefr, ESSAYS["text"]), np.random.default_rng(0)
    levels = ESSAYS["label"].map(CEFR.labels.index)
    below_c = levels < 4  # its card says that it underrates the short C1 and C2 examples
    assert spearmanr(plain[below_c], levels[below_c]).statistic > 0.9
    assert plain.max() - plain.min() > 3
    assert (scores(cefr, [repeated(text, 3) for text in ESSAYS["text"]]) - plain).max() < 0.1
    assert (scores(cefr, [shuffled(text, rng) for text in ESSAYS["text"]]) < plain).all()


@pytest.mark.usefixtures("ray_cluster")
def test_a_corpus_gets_the_same_scores_through_ray_data(cefr, tmp_path):
    summary = evtcefr.label(CEFR.folder / "example.csv", model="cefr", out=tmp_path / "out", precision="fp32")
    assert summary.manifest["model"]["name"] == summary.manifest["model_source"] == "cefr@2"
    found = pd.read_parquet(tmp_path / "out")["cefr_score"]
    np.testing.assert_allclose(found, scores(cefr, ESSAYS["text"]), atol=1e-3)


def test_align_takes_cefr_reading_and_finds_the_passages_rising_difficulty(tmp_path):
    findings = evtcefr.align(EXAMPLES / "readings.csv", target="B1", out=tmp_path, paragraphs_of=0)
    assert findings.figures["model"]["name"] == "cefr-reading@1"
    texts = findings.tables["texts"]
    assert spearmanr(texts["row"], texts["score"]).statistic > 0.9


def test_a_report_on_items_that_evt_was_trained_on_says_so(tmp_path):
    items = pd.read_csv(EVT.folder / "starter" / "core" / "cost.tsv", sep="\t", quoting=3)[:21]
    items.loc[20, "text"] = "Bassoon practice leaves me no time for my allotment."
    items.to_csv(tmp_path / "items.csv", index=False)
    document = evtcefr.evaluate(
        tmp_path / "items.csv", model="evt", out=tmp_path / "out", resamples=200
    ).document
    assert document["rows"]["trained_on"] >= 18
    assert document["n"] == 21 - document["rows"]["trained_on"]

    evtcefr.label(tmp_path / "items.csv", model="evt", out=tmp_path / "labelled.csv")
    later = evtcefr.evaluate(
        tmp_path / "labelled.csv",
        task="evt",
        predicted_column="evt_label",
        out=tmp_path / "later",
        resamples=200,
    )
    assert later.document["leakage"] == document["leakage"]


def test_evt_fast_codes_the_example_items():
    assert (labels(evtcefr.load("evt-fast"), ITEMS["text"]) == ITEMS["label"]).mean() > 0.85


def test_an_item_whose_clauses_measure_different_constructs_is_double_barrelled(evt):
    items = [
        "I am good at statistics but it leaves me no time for my friends",
        "Maths is fun and interesting.",
    ]
    double, single = (each.explanation for each in evt.predict(items, explain=True))
    assert ([each.label for each in double.clauses], single.clauses) == (["EXPECTANCY", "COST"], ())


def test_a_class_report_sees_through_a_pasted_prompt_padding_and_another_subject(tmp_path):
    prompt = "Describe the place where you live, and explain what you would change about it."
    honest = (
        "I live in small flat with my mother. Is two room and one kitchen. My room is blue and I like it. "
        "The street are very noisy becose many car is pass. I want change the window."
    )
    stock = "Seldom has a matter of such consequence been debated with so little regard for the available "
    stock += "evidence, and it is to a sober appraisal of that evidence that we must now turn."
    football = "Yesterday our team win the football match. I score two goal and the coach was very happy."
    essays = {"Ann": honest, "Bo": f"{prompt}\n{honest}", "Cy": f"{stock} {honest}", "Di": football}
    frame = pd.DataFrame({"name": essays.keys(), "text": essays.values(), "prompt": prompt})
    found = evtcefr.rate(frame, out=tmp_path, precision="fp32").tables["students"].to_pandas()
    assert found["flags"].tolist() == ["shared", "shared", "padding;shared", "off_topic"]
    assert found["prompt_words"].tolist() == [0, 14, 0, 0]
    assert found[SCORE][1] == pytest.approx(found[SCORE][0], abs=1e-3)
    assert found["trait_grammar"][0] < 3
    page = BeautifulSoup((tmp_path / "students.html").read_bytes(), "html.parser")("article")[1]
    assert page.select_one(".writing").get_text() == honest
    assert any("becose" in each.get_text() for each in page.select(".writing .weaker"))
