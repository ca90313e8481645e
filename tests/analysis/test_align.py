import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import evtcefr
from evtcefr.analysis.align.parts import paragraphs_in
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.storage.manifests import Manifest, Settings, manifest_beside
from evtcefr.tasks import CEFR
from tests.analysis.corpora import with_columns

PARAGRAPHS = [
    "I like my school because the teacher is very good.",
    "Although history is not easy for me, I enjoy reading about it with my friend.",
    "My family went on holiday and we had a lot of fun.",
    "It is important to learn how to write an essay in this course.",
]


@pytest.mark.parametrize(
    ("target", "counts", "order"),
    [("b1", [2, 1, 3], "cfedba"), ("A2–B2", [1, 3, 2], "dcbfea"), ("C2 to C1", [4, 2, 0], "fedcba")],
)
def test_texts_fall_below_at_or_above_the_target(tmp_path, target, counts, order):
    with_columns(
        CEFR,
        pd.DataFrame(
            {"title": list("abcdef"), "text": "This verbose text obfuscates what Tibbs didn’t say."}
        ),
        np.eye(6),
    ).to_csv(tmp_path / "texts.csv", index=False)
    found = evtcefr.align(tmp_path / "texts.csv", target=target, out=tmp_path / "out")
    assert found.figures["verdicts"] == dict(zip(("below", "at", "above"), counts, strict=True))
    assert found.tables["texts"]["name"].to_pylist() == list(order)
    assert set(found.tables["texts"]["rare_words"].to_pylist()) == {"obfuscates, verbose"}
    assert "Add `model`" in found.figures["warnings"][-1]
    with pytest.raises(UserError, match="from A1 to C2"):
        evtcefr.align(tmp_path / "texts.csv", target="B3", out=tmp_path / "out")


def test_paragraphs_are_rated_by_the_manifests_model_hardest_first(cefr_model, tmp_path, cli):
    texts = ["A title\n\n" + "\n\n".join(PARAGRAPHS[:2]), "", "\r\n".join(PARAGRAPHS[2:])]
    pd.DataFrame({"id": [1, 2, 3], "text": texts}).to_parquet(tmp_path / "texts.parquet")
    evtcefr.label(tmp_path / "texts.parquet", model=cefr_model, out=tmp_path / "labelled.xlsx")
    outcome = cli(
        "align",
        tmp_path / "labelled.xlsx",
        "--target",
        "B1",
        "--precision",
        "fp32",
        "--out",
        tmp_path / "out",
    )
    assert "only approximates how hard a text is to read" in outcome.stdout

    scores = [each.score for each in evtcefr.load(cefr_model, "fp32").predict(PARAGRAPHS)]
    expected = pd.DataFrame(
        {"row": [1, 1, 3, 3], "paragraph": [2, 3, 1, 2], "score": scores, "text": PARAGRAPHS}
    )
    expected = expected.sort_values("score", ascending=False, ignore_index=True)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out" / "paragraphs.csv")[expected.columns], expected, atol=2e-4
    )
    assert pd.read_csv(tmp_path / "out" / "texts.csv")["verdict"].isna().tolist() == [False, False, True]


def test_a_line_break_within_a_paragraph_does_not_divide_it():
    assert paragraphs_in("One\r\nline more.\r\n \r\n\r\nTwo.\n") == ["One line more.", "Two."]


def test_texts_that_cannot_be_rated_get_no_verdict(tmp_path):
    frame = with_columns(
        CEFR, pd.DataFrame({"text": ["Chapter One", "Es war einmal", "Hard."]}), np.eye(6)[[5, 5, 4]]
    )
    found = evtcefr.align(frame.assign(cefr_flags=["short", "not_english", ""]), target="B1", out=tmp_path)
    assert found.figures["verdicts"] == {"below": 0, "at": 0, "above": 1}
    assert found.tables["texts"]["verdict"].to_pylist() == ["above", None, None]


def test_the_hardest_sentences_are_marked_where_they_stand(cefr_model, tmp_path):
    text = " ".join(PARAGRAPHS)
    frame = with_columns(CEFR, pd.DataFrame({"text": [text]}), np.eye(6)[[5]])
    frame.to_csv(file := tmp_path / "texts.csv", index=False)
    info = describe_model(cefr_model)
    manifest = Manifest(model=info.summary(), model_source=str(cefr_model), settings=Settings(prefix="cefr"))
    manifest_beside(locate(file)).write_bytes(manifest.encoded(locate(file)))
    found = evtcefr.align(file, target="A1", out=tmp_path / "out", precision="fp32")
    passage = BeautifulSoup(found.report.read_bytes(), "html.parser").select_one(".passage p")
    scores = [each.score for each in evtcefr.load(cefr_model, "fp32").predict(PARAGRAPHS)]
    assert passage.get_text() == text
    assert {each.get_text() for each in passage("mark")} == {PARAGRAPHS[i] for i in np.argsort(scores)[-2:]}
