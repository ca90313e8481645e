import json
from itertools import pairwise

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

import evtcefr
from benchmarks.reference import card_network, card_probabilities
from evtcefr.errors import UserError
from evtcefr.inference import projections, torch_internals
from evtcefr.inference.precision import resolve_precision
from evtcefr.tasks.network import Network
from tests import tiny

TEXTS = [*tiny.sentences(60, longest=40), "I LIKE maths!", "é 你好 🙂", "a"]
ESSAY = " ".join(tiny.sentences(160, seed=1))


def load(folder, precision="fp32"):
    return evtcefr.load(folder, precision=precision, device="cpu")


@pytest.mark.parametrize("task", ["evt", "cefr"])
@pytest.mark.parametrize("architecture", ["mpnet", "roberta", "bert", "electra"])
def test_probabilities_are_those_of_the_cards_network_on_stock_transformers(task, architecture, tmp_path):
    folder, texts = tiny.model(tmp_path / "model", task, architecture=architecture), [*TEXTS, ESSAY]
    expected = card_probabilities(folder, task, texts)
    assert expected.std(axis=0).max() > 1e-2
    np.testing.assert_allclose(load(folder).score(texts, long="truncate").probabilities, expected, atol=1e-4)
    # A constant answer would have an error of 1 by this measure.
    error = load(folder, "bf16").score(texts, long="truncate").probabilities - expected
    assert 0 < np.linalg.norm(error) / np.linalg.norm(expected - expected.mean(axis=0)) < 0.1


@pytest.mark.parametrize("task", ["evt", "cefr"])
@pytest.mark.parametrize("kind", [projections.Joined, projections.Prepacked, projections.Widened])
def test_each_kind_of_matrix_product_gives_the_cards_probabilities(task, kind, request, monkeypatch):
    monkeypatch.setattr(projections, "_fastest", lambda device, dtype: kind)
    folder = request.getfixturevalue(f"{task}_model")
    expected = card_probabilities(folder, task, TEXTS)
    np.testing.assert_allclose(load(folder).score(TEXTS).probabilities, expected, atol=1e-4)


@pytest.mark.parametrize("model", ["evt_model", "cefr_model"])
def test_a_texts_probabilities_do_not_depend_on_its_batch(model, request):
    predictor, texts = load(request.getfixturevalue(model)), [*TEXTS, ESSAY]
    alone = np.concatenate([predictor.score([text]).probabilities for text in texts])
    for seed in range(3):
        rows = np.random.default_rng(seed).integers(len(texts), size=100)
        together = predictor.score([texts[row] for row in rows]).probabilities
        np.testing.assert_allclose(together, alone[rows], atol=1e-4)


def test_a_long_essay_is_the_mean_of_near_equal_windows(cefr_model):
    tokenizer = AutoTokenizer.from_pretrained(cefr_model)
    ids = tokenizer(ESSAY, add_special_tokens=False)["input_ids"]
    assert 2 * 510 < len(ids) <= 3 * 510
    windows = [ids[start:end] for start, end in pairwise(len(ids) * k // 3 for k in range(4))]
    network = card_network(cefr_model, "cefr")[1]
    logits = sum(len(each) * network(input_ids=torch.tensor([[0, *each, 2]])) for each in windows) / len(ids)

    predictor = load(cefr_model)
    (whole,), (cut,) = predictor.predict([ESSAY]), predictor.predict([ESSAY], long="truncate")
    assert list(whole.probabilities.values()) == pytest.approx(logits.softmax(1)[0].tolist(), abs=1e-5)
    assert whole.score == pytest.approx(sum(i * p for i, p in enumerate(whole.probabilities.values())))
    assert (whole.flags, cut.flags) == (("windowed",), ("truncated",))
    assert cut.probabilities != pytest.approx(whole.probabilities, abs=1e-4)


def test_texts_without_a_label_keep_their_place(evt_model):
    texts = [
        "i like maths",
        None,
        " \n",
        "x" * 100_001,
        float("nan"),
        "\u200b",
        "broken \ud800",
        "i like maths",
    ]
    found = load(evt_model).predict(texts)
    assert [each.flags for each in found] == [(), *[("empty",)] * 2, ("too_long",), *[("empty",)] * 2, (), ()]
    assert [each.label is None for each in found] == [False, *[True] * 5, False, False]
    assert found[0] == found[-1]
    assert load(evt_model).predict([]) == []


def test_a_special_tokens_spelling_is_text(cefr_model):
    assert load(cefr_model).score(["<pad>"]).tokens[0] > 3


def test_a_repeated_text_is_computed_once(evt_model, monkeypatch):
    rows, logits = [], Network.logits
    monkeypatch.setattr(Network, "logits", lambda self, batch: rows.append(len(batch)) or logits(self, batch))
    assert len(load(evt_model).predict(TEXTS[:3] * 50)) == 150
    assert sum(rows) == 3


def test_out_of_memory_halves_the_batch_and_goes_on(evt_model, monkeypatch, caplog):
    expected, logits = load(evt_model).score(TEXTS).probabilities, Network.logits

    def on_a_small_device(self, batch):
        if len(batch.ids) > 100:
            raise torch.OutOfMemoryError
        return logits(self, batch)

    monkeypatch.setattr(Network, "logits", on_a_small_device)
    np.testing.assert_allclose(load(evt_model).score(TEXTS).probabilities, expected, atol=1e-4)
    assert "Out of GPU memory" in caplog.text


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16"), (False, "fp32")])
def test_auto_takes_bf16_only_where_it_is_native(native, precision, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert resolve_precision("auto", "cpu") == precision


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        ("one", {}, "list of texts"),
        (["a", 7], {}, "number 2 is of type int"),
        (["a"], {"long": "cut"}, "windows"),
    ],
)
def test_a_mistaken_call_names_its_cause(evt_model, texts, options, cause):
    with pytest.raises(UserError, match=cause):
        load(evt_model).predict(texts, **options)


def test_the_predict_command_prints_what_the_api_returns(cli, evt_model):
    texts = ["i enjoy [bold]maths", "\x1b[2Jthe window"]
    expected = evtcefr.load(evt_model).predict(texts)
    results = json.loads(cli("predict", "--model", evt_model, "--json", *texts).stdout)["results"]
    assert [each["probabilities"] for each in results] == [each.probabilities for each in expected]
    table = cli("predict", "--model", evt_model, *texts).stdout
    assert expected[0].label in table
    assert "[bold]" in table
    assert "\x1b" not in table


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_pytorch_still_has_the_private_products():
    assert torch_internals.has_packed_products()
    assert torch_internals.has_int8_products()


def test_without_the_private_products_the_default_runs_and_int8_is_refused(evt_model, monkeypatch, request):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    for namespace in ("mkldnn", "onednn"):
        monkeypatch.setattr(torch.ops, namespace, object())
    for check in (torch_internals.has_packed_products, torch_internals.has_int8_products):
        check.cache_clear()
        request.addfinalizer(check.cache_clear)
    expected = card_probabilities(evt_model, "evt", TEXTS)
    np.testing.assert_allclose(load(evt_model, "auto").score(TEXTS).probabilities, expected, atol=1e-4)
    with pytest.raises(UserError, match="lacks the operations that int8 needs"):
        load(evt_model, "int8")
