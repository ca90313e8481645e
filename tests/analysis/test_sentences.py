"""What `coverage` says for a paper follows from the data."""

import numpy as np
import pandas as pd
import pytest
from docx import Document

import evtcefr
from evtcefr.analysis.coverage.scales import claim_of
from evtcefr.model_store.model_info import describe_model
from evtcefr.reports.paper import model_sentences
from evtcefr.tasks import EVT
from tests import tiny
from tests.analysis.corpora import with_columns

COST, EXPECTANCY, INTRINSIC = "COST", "EXPECTANCY", "INTRINSIC_VALUE"


@pytest.fixture
def covered(tmp_path):
    def run(labels, columns, flags="", **options):
        frame = pd.DataFrame({**columns, "text": [f"I am item {row}." for row in range(len(labels))]})
        scores = 0.05 + 0.9 * (np.array(labels)[:, None] == EVT.outputs)
        return evtcefr.coverage(
            with_columns(EVT, frame, scores).assign(evt_flags=flags), out=tmp_path, **options
        )

    return run


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ("instrument", "4 questionnaire items from 2 instruments."),
        ("subscale", "from 2 subscales."),
        ("year", "from 2 values of “year”."),
        (["instrument", "subscale"], "from 2 instruments and 4 subscales."),
    ],
)
def test_groups_are_called_what_they_are(covered, groups, expected):
    columns = {"instrument": [*"aabb"], "subscale": [*"xyxy"], "year": [2020, 2020, 2020, 2021]}
    found = covered([COST, EXPECTANCY] * 2, columns, group_column=groups)
    assert expected in found.figures["methods"]
    assert any(found.tables["coverage"]["missing"].to_pylist()) == ("subscale" not in groups)


def test_items_that_are_not_english_are_listed_and_not_counted(covered):
    found = covered([COST, COST, INTRINSIC], {}, flags=["", "", "not_english"])
    assert (found.figures["overall"]["items"], found.figures["overall"][INTRINSIC]) == (2, 0)
    assert "We coded 2 questionnaire items. We left out 1 more" in found.figures["methods"]
    assert found.tables["doubtful"].select(["label", "reason"]).to_pylist() == [
        {"label": None, "reason": "not English"}
    ]


def test_a_tie_measures_nothing_and_no_claim_gives_no_fraction(covered):
    found = covered([COST, EXPECTANCY] * 3, {"scale": "Part B"}, scale_column="scale")
    assert found.tables["scales"]["measured"].to_pylist() == [None]
    assert "In 1 scale there was a tie" in found.figures["methods"]
    assert found.figures["methods"].endswith("No scale claimed a construct.")


def test_a_scale_claims_what_its_items_are_intended_to_measure(covered):
    found = covered(
        [COST] * 2, {"scale": "Part B", "meant": "cost"}, scale_column="scale", intended_column="meant"
    )
    assert found.tables["scales"]["verdict"].to_pylist() == ["as claimed"]
    assert "taken from the intended constructs of its items." in found.figures["methods"]


def test_only_scales_that_claim_a_construct_are_its_other_names(covered):
    found = covered(
        [INTRINSIC] * 3, {"scale": ["Interest", "Enjoyment", "Sociability"]}, scale_column="scale"
    )
    assert found.tables["names"]["scales"].to_pylist() == [2]


@pytest.mark.parametrize(
    "name",
    ["Sociability", "Emotional Stability", "Learning disability", "Conflict of interest", "Costa Rica module",
     "Cost of living", "Confidence in government", "Ethnic identity", "Teacher expectations", "Family values",
     "Life expectancy", "Job satisfaction", "Effort"],
)  # fmt: skip
def test_a_name_that_only_shares_letters_or_a_word_claims_nothing(name):
    assert claim_of(name) == ()


def test_the_table_has_every_row(covered, tmp_path):
    covered([COST] * 520, {"instrument": [f"Study {number}" for number in range(520)]})
    assert len(Document(tmp_path / "table.docx").tables[0].rows) == 1 + 520 + 1


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("evt@1", "whose upper 8 layers were fine-tuned by a low-rank update (rank 16)."),
        (
            "evt-fast@1",
            "fine-tuned by a low-rank update (rank 64) on the probabilities of another classifier.",
        ),
        ("evt@2", "by a low-rank update (rank 8), going on from evt@1."),
        ("cefr@1", "which was not fine-tuned."),
    ],
)
def test_the_paragraph_says_how_the_encoder_was_trained(model, expected):
    info = describe_model(model)
    assert expected in model_sentences(info.task, info.summary())


def test_an_item_that_many_instruments_share_gives_every_pair(tmp_path):
    items = pd.DataFrame({"instrument": range(30), "text": "I like maths."})
    assert (
        len(
            evtcefr.similar(
                items, encoder=tiny.encoder(tmp_path / "encoder", "bert"), out=tmp_path / "out"
            ).tables["pairs"]
        )
        == 30 * 29 / 2
    )
