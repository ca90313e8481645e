"""The bodies of requests and replies. A request that passes here cannot trouble the queue."""

import inspect
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from evtcefr.inference.prediction import MAX_CHARACTERS, Explanation, Prediction
from evtcefr.tasks.task import Long

MAX_TEXTS = 1024
MAX_EXPLAINED, MAX_EXPLAINED_CHARACTERS = 64, 2000

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Texts = Annotated[list[Text], Field(min_length=1, max_length=MAX_TEXTS, fail_fast=True)]
_EXAMPLE = "I enjoy learning about biology."


class Options(BaseModel):
    model_config = ConfigDict(strict=True)

    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Only for a model with a none-of-these label, which it gives below this.",
    )
    long: Long | None = Field(None, description="What to do with a text beyond the model's token limit.")


class LabelRequest(Options):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"texts": [_EXAMPLE]}]})

    texts: Texts = Field(description="Items or essays. The results come in the same order.")
    stems: Annotated[list[Text], Field(max_length=MAX_TEXTS, fail_fast=True)] | None = Field(
        None, description='For items that complete a stem: the stem of each, or "" where it has none.'
    )
    explain: bool = Field(
        False, description="For EVT, add the words that mattered and the nearest reference items."
    )

    @model_validator(mode="after")
    def _match_stems(self) -> Self:
        if self.stems is not None and len(self.stems) != len(self.texts):
            raise ValueError("Send as many stems as texts.")
        return self

    @model_validator(mode="after")
    def _limit_explanations(self) -> Self:
        longest = max(map(len, [*self.texts, *(self.stems or ())]))
        if self.explain and (len(self.texts) > MAX_EXPLAINED or longest > MAX_EXPLAINED_CHARACTERS):
            raise ValueError(
                f"With explain, send at most {MAX_EXPLAINED} items, each of at most "
                f"{MAX_EXPLAINED_CHARACTERS:,} characters."
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, body: Any) -> Any:
        # Pydantic would report each unknown field, however many, by its name, which may be a text.
        if isinstance(body, dict) and not body.keys() <= cls.model_fields.keys():
            raise ValueError(
                "The body has an unknown field. Its fields are texts, stems, threshold, long and explain."
            )
        return body


class Parameters(Options):
    """Others, such as `function_to_apply`, are accepted and have no effect."""

    top_k: int | None = Field(None, ge=1, description="How many labels to give for each text.")


class PredictRequest(BaseModel):
    """Hugging Face's text-classification request."""

    model_config = ConfigDict(strict=True, json_schema_extra={"examples": [{"inputs": _EXAMPLE}]})

    inputs: Annotated[
        Annotated[Text, Tag("")] | Annotated[Texts, Tag("[]")],
        Discriminator(lambda inputs: "[]" if isinstance(inputs, list) else ""),
    ]
    parameters: Parameters | None = None


class Model(BaseModel):
    """It also has the model's task, labels, threshold, token limit and calibration."""

    model_config = ConfigDict(extra="allow")

    name: str
    fingerprint: str = Field(description="Identifies its weights, tokenizer and settings.")
    notice: str | None = Field(None, description="A caution to show beside its results.")


class DeployedModel(Model):
    path: str = Field(description="Where it answers, as in /v1/evt.")
    status: str = Field(description="Ray Serve's status of its deployment.")
    replicas: int = Field(description="How many are running.")


class LabelReply(BaseModel):
    model: Model
    results: list[Prediction]


class LabelScore(BaseModel):
    label: str
    score: float


class ModelList(BaseModel):
    models: list[DeployedModel]


def describe_results(document: dict[str, Any]) -> None:
    """Give each field of a result, in an OpenAPI document, the line that its class's docstring has for it."""
    for kind in (Prediction, Explanation):
        schema = document["components"]["schemas"][kind.__name__]
        schema["description"], _, attributes = inspect.cleandoc(kind.__doc__ or "").partition(
            "\n\nAttributes:\n"
        )
        for name, words in re.findall(r"^ {4}(\w+): (.+(?:\n {8}.+)*)", attributes, re.MULTILINE):
            schema["properties"][name]["description"] = " ".join(words.split())


class Health(BaseModel):
    status: str


class Error(BaseModel):
    error: str


def ranked(prediction: Prediction) -> list[LabelScore]:
    """The decided label, then the others by probability; nothing for a text that was not classified."""
    if prediction.label is None or prediction.confidence is None:
        return []
    by_probability = sorted(prediction.probabilities.items(), key=lambda pair: -pair[1])
    others = [LabelScore(label=label, score=p) for label, p in by_probability if label != prediction.label]
    return [LabelScore(label=prediction.label, score=prediction.confidence), *others]


def explain(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a sentence, without the input that pydantic attaches to it."""
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']} (character {error['loc'][1]})."
    if isinstance(error["input"], bytes):
        return 'Send the body as JSON, with the header "Content-Type: application/json".'
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    steps = [step for step in error["loc"][1:] if step not in ("", "[]")]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    cause = {
        "too_long": f"a request holds at most {MAX_TEXTS:,} texts; send fewer at a time",
        "too_short": "send at least one text",
        "missing": "it is missing",
        "string_too_long": f"a text holds at most {MAX_CHARACTERS:,} characters; split it",
        "string_unicode": "it is not valid Unicode, as it holds a lone surrogate",
        "model_attributes_type": "it must be a JSON object",
    }.get(error["type"], error["msg"])
    return f"{place or 'The body'}: {cause}."
