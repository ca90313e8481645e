import numpy as np
import pyarrow as pa
import pytest

from evtcefr.metrics.groups import group_codes
from evtcefr.metrics.leakage import group_determines_label, prompt_columns

PROMPTS = np.arange(600) % 24


def test_prompts_that_each_belong_to_one_level_are_noticed():
    levels = PROMPTS % 6
    levels[:12] = (levels[:12] + 1) % 6
    assert group_determines_label(levels, pa.array([f"topic {p}" for p in PROMPTS])) == pytest.approx(0.98)


@pytest.mark.parametrize(
    ("labels", "groups"),
    [
        pytest.param(np.arange(600) % 6, np.arange(600), id="singletons"),
        pytest.param(np.arange(600) % 6, [None, "", " "] * 200, id="empty cells"),
        pytest.param(np.arange(600) // 24 % 6, PROMPTS, id="every level on each prompt"),
        pytest.param(np.arange(600) < 20, PROMPTS, id="one label dominates"),
        pytest.param([0] * 598 + [1, 1], np.arange(600) // 2, id="one lucky pair"),
        pytest.param([3] * 600, PROMPTS, id="one label"),
        pytest.param([-1] * 600, PROMPTS, id="no label"),
        pytest.param(np.arange(600) % 6, ["all"] * 600, id="one group"),
    ],
)
def test_no_alarm_where_the_group_adds_nothing(labels, groups):
    assert group_determines_label(labels, groups) is None


@pytest.mark.parametrize("size", [2, 3, 10])
def test_no_alarm_for_random_labels_however_skewed(size):
    rng = np.random.default_rng(size)
    for _ in range(100):
        labels = rng.choice(6, size=60, p=rng.dirichlet(np.full(6, 0.2)))
        assert group_determines_label(labels, np.arange(60) // size) is None


def test_missing_labels_are_passed_over():
    assert group_determines_label(np.where(np.arange(600) < 100, -1, PROMPTS % 6), PROMPTS) == 1


def test_spaces_and_letter_case_do_not_split_a_group_and_empty_cells_do_not_form_one():
    a, spaced, b, *empty = group_codes(
        pa.chunked_array([["a", " A "], ["b", None, "", None]]).dictionary_encode()
    )
    assert a == spaced
    assert len({a, b, *empty}) == 5


def test_a_name_is_one_group_however_its_accents_and_spaces_were_typed():
    spellings = ["Lycée Nord", "Lyce\u0301e  nord", "LYCÉE\u00a0\uff2eORD", "Lycee Nord"]
    codes = group_codes(spellings)
    assert (codes == codes[0]).tolist() == [True, True, True, False]


def test_prompt_columns_are_found_by_name():
    assert prompt_columns(["text", "Essay Prompt", "topic_id", "learner"]) == ["Essay Prompt", "topic_id"]
