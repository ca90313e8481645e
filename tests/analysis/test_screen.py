"""`screen`: the faults of draft items, their ranks, and the short form."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evtcefr
from evtcefr.analysis.screen.faults import DOUBLE_NEGATIVE, Fault
from evtcefr.analysis.screen.ranking import REPEATS_FROM, Candidate, short_form
from evtcefr.analysis.screen.wording import wording_faults
from evtcefr.errors import UserError
from evtcefr.tasks import CEFR, EVT
from tests import tiny
from tests.analysis.corpora import with_columns


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny.encoder(tmp_path_factory.mktemp("encoder"), "bert")


def labelled(*rows):
    """From (subscale, text, logits by abbreviation), a draft as `label` would write it."""
    logits = [[own.get(EVT.abbreviations[each], -8) for each in EVT.outputs] for *_, own in rows]
    frame = pd.DataFrame([row[:2] for row in rows], columns=["subscale", "text"])
    return with_columns(EVT, frame.assign(id=[f"Q{each + 1}" for each in frame.index]), expit(logits))


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ("I enjoy history.", ""),
        ("History is not useless.", "double negative"),
        ("I don’t think that I can’t pass.", "double negative"),
        ("It is never impossible for me to finish.", "double negative"),
        ("I cannot work without music.", "double negative"),
        ("I do not think that learning history is useless.", "double negative"),
        ("I do not spend my evenings on useless games.", "negated"),
        ("History is not important to me.", "negated"),
        ("I do not understand this unit.", "negated"),
        ("I do not plan to go to university.", "negated"),
        ("I like neither art nor music.", "negated"),
        ("I don't study when I am not told to.", "negated"),
        ("I can pass, no matter how hard it is.", ""),
        ("I can't wait for the lesson.", ""),
        ("I am good at reading and at writing.", "two things in one"),
        ("History is fun and useful.", "two things in one"),
        ("I like history and art.", ""),
        ("Everyone knows that art matters.", "leading"),
        ("I always do my best.", "absolute"),
        ("Edification delights me.", "rare words"),
        ("I " + "really " * 20 + "try.", "long"),
    ],
)
def test_the_faults_of_a_wording(item, expected):
    [found] = wording_faults(EVT, [item])
    kinds = [fault.kind for fault in found]
    assert kinds[:1] == ([expected] if expected else [])


def test_a_rare_subject_is_no_fault_of_its_items():
    items = ["I like titration.", "Titration is useful.", "I am good at titration.", "Titration is irksome."]
    assert wording_faults(EVT, items) == [[], [], [], [Fault("rare words", "irksome")]]


def test_an_item_about_neither_the_respondent_nor_the_drafts_subject_is_too_general():
    on_subject = ["I like chess.", "Chess is useful.", "Chess is fun.", "I am good at chess."]
    others = ["Games are useful.", "I want to win.", "winning games"]
    assert wording_faults(EVT, on_subject + others)[4:] == [[Fault("too general")], [], []]
    assert wording_faults(EVT, others) == [[], [], []]


def test_plain_items_rank_first_however_sure_the_model_is_of_awkward_ones(tmp_path, encoder):
    draft = labelled(
        ("Interest", "I do not find history uninteresting.", {"IV": 15}),
        ("Interest", "Historiography engenders unalloyed exhilaration in me.", {"IV": 14}),
        ("Interest", "History is useful.", {"UV": 9, "IV": -3}),
        ("Interest", "History is okay.", {"IV": 6, "AV": 2}),
        ("Interest", "History is fun.", {"IV": 9, "UV": -5}),
    )
    found = evtcefr.screen(draft, encoder=encoder, length=1, out=tmp_path)
    items = found.tables["items"].to_pandas().set_index("item")
    assert items.index.tolist() == ["Q5", "Q4", "Q2", "Q1", "Q3"]
    assert items["rewrite"].tolist() == [False, False, True, True, True]
    assert items["margin"].tolist() == pytest.approx([14, 4, 22, 23, -12], abs=0.2)
    assert items.loc[["Q5", "Q4", "Q3"], "rival"].tolist() == [
        "UTILITY_VALUE",
        "ATTAINMENT_VALUE",
        "UTILITY_VALUE",
    ]
    assert found.tables["short_form"]["item"].to_pylist() == ["Q5"]
    assert "no substitute for a pilot" in (tmp_path / "report.html").read_text()


def test_what_an_item_is_meant_for_comes_from_its_column_its_subscale_or_its_fellows(tmp_path, encoder):
    draft = labelled(
        ("Task value", "Art is fun.", {"IV": 5}),
        ("Task value", "Art is useful.", {"UV": 5}),
        ("Factor 2", "Art is tiring.", {"CO": 5}),
        ("Factor 2", "Art takes time.", {"CO": 5}),
        ("Factor 2", "I am good at art.", {"EX": 5}),
        ("Interest", "Art matters to me.", {"AV": 5}),
        ("", "I can draw.", {"EX": 5}),
    ).assign(intended=[None] * 5 + ["attainment", None])
    found = evtcefr.screen(draft, encoder=encoder, out=tmp_path)
    items = found.tables["items"].to_pandas().sort_values("row")
    assert items["intended"].map(EVT.abbreviations).fillna("").tolist() == [
        "IV",
        "UV",
        "CO",
        "CO",
        "CO",
        "AV",
        "",
    ]
    assert items.query("verdict == 'off target'")["item"].tolist() == ["Q5"]
    assert items["subscale"].iloc[-1] == "Expectancy"
    assert any("1 item, so the model's label" in each for each in found.figures["warnings"])


def test_an_item_of_another_theory_is_not_ruled_out_by_a_model_that_does_not_know_it(tmp_path, encoder):
    draft = labelled(
        ("Calm", "I keep calm.", {}), ("Calm", "I stay quiet.", {}), ("Calm", "Rest helps me.", {"UV": 4})
    )
    found = evtcefr.screen(draft, encoder=encoder, out=tmp_path)
    assert found.tables["items"]["verdict"].to_pylist() == ["on target", "on target", "ambiguous"]
    assert found.figures["items_to_rewrite"] == 0
    assert any("a codebook of your own" in each for each in found.figures["warnings"])


def test_the_short_form_prefers_an_item_that_differs():
    candidates = [Candidate(each, f"Q{each}", "", [], None) for each in range(3)]
    similarity = np.array([[-1, 0.7, 0.2], [0.7, -1, 0.2], [0.2, 0.2, -1]], np.float32)
    chosen, reasons = short_form(candidates, {0: 0.1, 1: 0.2, 2: 0.4}, similarity, 2)
    assert chosen == [0, 2]
    assert "near Q0" in reasons[1]


@pytest.mark.parametrize("seed", range(20))
def test_no_short_form_has_a_grave_fault_or_a_repeat_and_every_item_has_a_reason(seed):
    rng = np.random.default_rng(seed)
    size, length = rng.integers(1, 12), rng.integers(1, 6)
    is_grave = rng.random(size) < 0.3
    candidates = [
        Candidate(each, f"Q{each}", "", [Fault(DOUBLE_NEGATIVE)] if is_grave[each] else [], None)
        for each in range(size)
    ]
    similarity = np.triu(rng.random((size, size)), 1)
    similarity += similarity.T
    chosen, reasons = short_form(candidates, dict(enumerate(rng.random(size))), similarity, length)
    assert set(reasons) == set(range(size))
    assert len(chosen) <= length
    assert not is_grave[chosen].any()
    assert (similarity[np.ix_(chosen, chosen)] < REPEATS_FROM).all()
    if len(chosen) < length:
        left = [each for each in range(size) if each not in chosen and not is_grave[each]]
        assert all(similarity[each, chosen].max() >= REPEATS_FROM for each in left)


def test_a_codebooks_draft_with_readers_and_published_items(tmp_path, encoder, cefr_model, cli):
    model = tiny.model(tmp_path / "model", tiny.codebook("Goals", "Effort cost", has_other=True))
    texts = [f"i like the {each}" for each in tiny.sentences(4)]
    draft = pd.DataFrame(
        {"subscale": ["goals", "goals", "effort_cost", "effort_cost", "goals"], "text": [*texts, ""]}
    )
    draft.to_csv(tmp_path / "draft.csv", index=False)
    pd.DataFrame({"instrument": ["<b>Old</b>"], "text": [texts[2]]}).to_csv(tmp_path / "old.csv", index=False)
    outcome = cli(
        *(
            "screen",
            tmp_path / "draft.csv",
            "--model",
            model,
            "--encoder",
            encoder,
            "--out",
            tmp_path / "out",
        ),
        *("--against", tmp_path / "old.csv", "--min-similarity", 0.9999),
        *("--readers", "a1", "--reading-model", cefr_model),
    )
    assert outcome.status == 0, outcome.stderr
    items = pd.read_csv(tmp_path / "out" / "items.csv", keep_default_na=False).sort_values("row")
    assert items["intended"].tolist() == ["Goals", "Goals", "Effort cost", "Effort cost"]
    assert items["label"].tolist() == [each.label for each in evtcefr.load(model).predict(texts)]
    assert items["level"].tolist() == [each.label for each in evtcefr.load(cefr_model).predict(texts)]
    assert items["faults"].str.contains("too hard").tolist() == [
        each != CEFR.labels[0] for each in items["level"]
    ]
    assert items["published_match"].tolist() == ["", "", texts[2], ""]
    assert "&lt;b&gt;Old&lt;/b&gt;, row 2" in (tmp_path / "out" / "report.html").read_text()
    assert "1 item left empty" in outcome.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"readers": "B7"}, "a level from A1 to C2"),
        ({"length": 0}, "at least 1"),
        ({"against": pd.DataFrame({"a": ["I like art."], "b": ["I like maths."]})}, "against_column"),
        ({"against_column": "text"}, "Add those"),
    ],
)
def test_a_mistake_is_named(options, message, tmp_path, encoder):
    with pytest.raises(UserError, match=message):
        evtcefr.screen(labelled(("A", "Art is fun.", {"IV": 5})), encoder=encoder, out=tmp_path, **options)


def test_a_model_of_essays_is_refused(tmp_path, cefr_model):
    with pytest.raises(UserError, match="one that codes items"):
        evtcefr.screen(pd.DataFrame({"text": ["Art is fun."]}), model=cefr_model, out=tmp_path)
