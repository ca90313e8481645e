import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

import evtcefr
from benchmarks.audit_coverage import simulate_groups
from benchmarks.card import MATRIX
from evtcefr.errors import UserError
from evtcefr.metrics.ppi import corrected_share, sample_share, share_difference
from tests.analysis.corpora import coded, corpus


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """In grade 10 the model is right as often as elsewhere, but most of what it calls OTHER is cost."""
    monkeypatch.chdir(tmp_path)
    frame = corpus(3000).assign(grade=np.resize(["10", "9"], 3000))
    frame.loc[:19, "grade"] = None
    frame.loc[(frame["grade"] == "10") & (frame["truth"] == "OTHER"), "truth"] = "COST"
    frame.to_csv("corpus.csv", index=False)
    evtcefr.audit_sample("corpus.csv", out="sheet.csv", size=600)
    coded(tmp_path / "sheet.csv", frame).to_csv("coded.csv", index=False)
    return frame


def test_each_group_is_corrected_by_its_own_codes(frame, cli):
    outcome = cli("audit", "estimate", "corpus.csv", "--coded", "coded.csv", "--by", "Grade", "--out", "out")
    assert outcome.status == 0, outcome.stderr
    groups = pd.read_csv("out/groups.csv", dtype={"group": str}).set_index(["group", "label"])
    assert list(groups.index.unique("group")) == ["9", "10", "(empty)"]
    assert groups.loc["(empty)", "share"].isna().all()
    assert "1 of the 3 groups" in outcome.stderr

    own = frame[frame["grade"] == "10"]
    is_coded = own["text"].isin(pd.read_csv("coded.csv")["text"]).to_numpy()
    coder, model = ((own[name] == "COST").to_numpy() for name in ("truth", "evt_label"))
    expected = corrected_share(coder[is_coded], model[is_coded], model[~is_coded])
    found = groups.loc["10", "COST"]
    assert (found["share"], found["low"], found["high"]) == pytest.approx(
        (expected.value, expected.low, expected.high)
    )
    assert found["raw_share"] < found["low"] < coder.mean() < found["high"]

    differences = pd.read_csv("out/differences.csv", index_col="label")
    assert set(differences.index[differences["beyond_chance"]]) == {"COST", "OTHER"}
    assert differences.loc["COST", "difference"] == pytest.approx(
        found["share"] - groups.loc["9", "COST"]["share"]
    )


def test_a_column_with_a_value_for_each_row_is_refused(frame):
    with pytest.raises(UserError, match="has 3,000 values"):
        evtcefr.audit_estimate("corpus.csv", coded="coded.csv", out="out", by="text")


def test_a_difference_of_two_wilson_intervals_is_newcombes():
    found = share_difference(sample_share(np.arange(80) < 48), sample_share(np.arange(70) < 56))
    assert (found.low, found.high) == pytest.approx(
        confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    )


def test_the_intervals_of_groups_and_differences_cover_the_truth():
    found = simulate_groups(MATRIX, groups=2, coded=50, repeats=100)
    assert found["shares"].mean() > 0.935
    assert found["differences"].mean() > 0.93
