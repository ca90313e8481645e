import math
import random
import re

import numpy as np
import pyarrow as pa
import pytest
import safetensors.torch
import torch
from scipy.special import softmax
from transformers import AutoModel, AutoTokenizer

import evtcefr
from evtcefr.tasks.cefr import passages
from tests import tiny

ESSAY = "I like my class because it is fun. My friend can not read well. We study maths at school for a job."


def as_one_passage(text):
    found = passages.as_one_passage(pa.array([text]))
    return found.passages[0].as_py(), round(math.exp(found.measures[0]))


def as_sentences(text):
    return passages.as_sentences(pa.array([text])).passages.to_pylist()


@pytest.fixture(scope="module")
def by_sentence(tmp_path_factory):
    return evtcefr.load(
        tiny.pooled_model(tmp_path_factory.mktemp("pooled") / "model", by_sentence=True), "fp32"
    )


def test_the_logits_are_a_linear_layer_on_transformers_own_states_and_the_distinct_words(pooled_model):
    encoder = pooled_model.with_name("model-encoder")
    stock, tokenizer = AutoModel.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)
    head = safetensors.torch.load_file(pooled_model / "model.safetensors")
    texts, expected = tiny.sentences(12, longest=15), []
    for text in texts:
        with torch.no_grad():
            states = stock(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states
        distinct = torch.tensor([math.log(len(set(text.split())))])
        features = torch.cat([states[2][0].mean(dim=0), states[3][0].mean(dim=0), distinct])
        expected.append((head["head.weight"] @ features + head["head.bias"]).softmax(dim=0))
    found = evtcefr.load(pooled_model, "fp32").score(texts).probabilities
    np.testing.assert_allclose(found, torch.stack(expected), atol=1e-5)
    assert found.std(axis=0).max() > 0.01


@pytest.mark.parametrize("model", ["pooled_model", "cefr_model"])
def test_a_texts_features_give_its_logits_even_over_several_windows(model, request):
    folder = request.getfixturevalue(model)
    texts, predictor = [ESSAY, " ".join(tiny.sentences(150)), " "], evtcefr.load(folder, "fp32")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    layer = "head" if model == "pooled_model" else "classifier.out_proj"
    logits = (
        predictor.features(texts) @ weights[f"{layer}.weight"].numpy().T + weights[f"{layer}.bias"].numpy()
    )
    scores = predictor.score(texts)
    assert "windowed" in scores.flags[1].as_py()
    np.testing.assert_allclose(softmax(logits, axis=1), scores.probabilities, atol=1e-5)


@pytest.mark.parametrize(
    "same",
    [
        ESSAY.replace(". ", ".\r\n\r\n\t"),
        f"  {ESSAY.replace(' ', chr(0xA0))}\n",
        f"{ESSAY} {ESSAY}",
        "\n\n".join([ESSAY] * 50),
    ],
    ids=["paragraphs", "other spaces", "twice", "fifty times"],
)
def test_layout_and_pasting_change_nothing(same):
    assert as_one_passage(same) == as_one_passage(ESSAY) == (ESSAY, 21)


def test_many_texts_at_once_get_what_a_plain_loop_gives_each():
    rng, texts = random.Random(0), ["", " ", "?"]
    for _ in range(200):
        words = rng.choices(["a", "B", "it’s", "it's", "(c)", "é/f,", "7", "x\n"], k=rng.choice([3, 17, 500]))
        texts += [" ".join(words * rng.choice([1, 1, 2]))] * rng.choice([1, 2])
    found = passages.as_one_passage(pa.array(texts))
    for text, passage, measure in zip(texts, found.passages.to_pylist(), found.measures, strict=True):
        words, seen, pasted = text.replace("’", "'").split(), set(), set()
        for start in range(len(words) - 15):
            run = tuple(words[start : start + 16])
            pasted.update(range(start, start + 16) if run in seen else ())
            seen.add(run)
        assert passage == " ".join(word for place, word in enumerate(words) if place not in pasted)
        assert round(math.exp(measure)) == max(len(set(re.findall("[a-zé']+", passage.lower())[:400])), 1)


def test_curly_quotes_are_read_as_straight_ones():
    assert as_one_passage("I don’t say “no”.") == ('I don\'t say "no".', 4)


def test_a_phrase_that_a_writer_uses_again_stays():
    phrase = "students should stay at home on Fridays"
    text = f"I agree that {phrase}. {ESSAY} So {phrase}."
    assert as_one_passage(text)[0] == text


def test_only_the_first_400_words_count_towards_vocabulary():
    words = [
        first + second for first in "abcdefghijklmnopqrstuvwxyz" for second in "abcdefghijklmnopqrstuvwxyz"
    ]
    assert as_one_passage(" ".join(words))[1] == 400


def test_an_abbreviation_ends_no_sentence():
    sentences = as_sentences("A title\n\nDr. Lee pays $3.50 a\nday. Why?")
    assert sentences == ["A title", "Dr. Lee pays $3.50 a day.", "Why?"]


def test_a_reading_text_is_the_mean_of_its_sentences_by_their_tokens(by_sentence):
    sentences = as_sentences(ESSAY)
    tokens = by_sentence.score(sentences).tokens - 2
    expected = np.average(by_sentence.features(sentences), axis=0, weights=tokens)
    np.testing.assert_allclose(by_sentence.features([ESSAY])[0], expected, atol=1e-5)


def test_a_truncated_reading_text_keeps_the_sentences_that_fit(by_sentence):
    sentences = [f"{each.capitalize()}?" for each in tiny.sentences(200)]
    fitting = int((np.cumsum(by_sentence.score(sentences).tokens - 2) <= 510).sum())
    [cut] = by_sentence.predict([" ".join(sentences)], long="truncate")
    [expected] = by_sentence.predict([" ".join(sentences[:fitting])])
    assert "truncated" in cut.flags
    assert cut.probabilities == pytest.approx(expected.probabilities, abs=1e-5)
