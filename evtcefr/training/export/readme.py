"""An export's README: how to run it, and what evtcefr does around the network, which a caller must do."""

from collections.abc import Iterator

from evtcefr.model_store.card import as_markdown, limits_section
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.training.export.graph import MEASURE
from evtcefr.training.export.settings import SETTINGS_FILE, ExportSettings

_PIPELINE = """```python
from transformers import pipeline

classify = pipeline("text-classification", model="path/to/this/folder")
classify(["A text."], top_k=None, truncation=True)
```"""


def readme(info: ModelInfo, settings: ExportSettings, difference: float) -> str:
    paragraphs = [
        f"# {as_markdown(info.task.title)}",
        f"**{info.notice}**" if info.notice else "",
        f"An export of evtcefr's model {as_markdown(info.name)}, whose fingerprint is `{info.fingerprint}`. "
        "On a few test texts, its probabilities differed from evtcefr's in fp32 by at most "
        f"{difference:.0e}. `{SETTINGS_FILE}` has the labels and numbers for a program.",
        f"It contains the encoder {info.base.hub_id}, whose own licence applies too." if info.base else "",
        "## To run it",
        *(_onnx(settings) if settings.runtime == "onnx" else [_PIPELINE]),
        "## Before the model",
        _numbered(_preparation(info, settings)),
        "## After the model",
        _numbered(_decision(info, settings)),
        limits_section(info.task),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _numbered(steps: Iterator[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def _onnx(settings: ExportSettings) -> Iterator[str]:
    yield '```\npip install numpy onnxruntime tokenizers sentencex\npython run_onnx.py "A text."\n```'
    yield "`run_onnx.py` takes the steps below, apart from those that are marked **Yours**."
    rows = [
        "| `model.onnx` | Shape | |",
        "|---|---|---|",
        "| input `input_ids` | batch × tokens, int64 | Pad on the right, with any token. |",
        "| input `attention_mask` | batch × tokens, int64 | 1 at a token, and 0 at padding. |",
    ]
    if settings.passages:
        rows.append(f"| input `{MEASURE}` | batch, float32 | See below. |")
    rows.append(f"| output `logits` | batch × {len(settings.outputs)} | Not calibrated. |")
    rows.append(
        f"| output `probabilities` | batch × {len(settings.outputs)} | Final, for a text of one window. |"
    )
    if settings.traits:
        names = ", ".join(as_markdown(trait.name) for trait in settings.traits)
        rows.append(f"| output `traits` | batch × {len(settings.traits)} | {names} |")
    if settings.checks:
        rows.append(
            f"| output `checks` | batch × {len(settings.checks)} | 1 raises a flag: "
            f"{', '.join(settings.checks)} |"
        )
    yield "\n".join(rows)


def _preparation(info: ModelInfo, settings: ExportSettings) -> Iterator[str]:
    yield (
        "**Yours.** Remove any HTML. Leave out texts that are empty or not English"
        + (", or have under five words" if "short" in info.task.flags(["Yes."])[0] else "")
        + ". evtcefr gives those no label, but the model will."
    )
    if info.task.unit == "item":
        yield (
            "**Yours.** Remove an item's number or code, a mark such as (R), and any answering instruction. "
            "Put its stem, if it has one, and a space before it."
        )
    if settings.skips_directions:
        yield (
            "**Yours.** Remove whole sentences of directions too, such as “Tick one box in each row.” Keep "
            "one that says what is asked, such as “How sure are you that you can do this?”"
        )
    if settings.passages == "sentences":
        yield "Divide the text into sentences, as the library sentencex does. Each is a passage."
    if settings.passages:
        yield (
            "Make curly quotation marks and accents used as such straight, and all white space single spaces."
        )
        yield "**Yours.** Where a run of 16 words or more comes again in a passage, remove the repeat."
        yield (
            f"`{MEASURE}` is the natural logarithm of the number of different words, in lower case, among a "
            f"passage's first {settings.words_counted}. All of its windows get the same."
        )
    yield "Tokenise it with `tokenizer.json`. The name of a special token in a text is read as plain text."
    limit = f"The limit is {settings.max_tokens} tokens, the special ones included."
    if settings.long == "truncate":
        yield f"{limit} Cut a longer text there."
    else:
        yours = "**Yours.** " if settings.runtime == "transformers" else ""
        yield (
            f"{yours}{limit} Divide a longer text's own tokens into the fewest windows of near-equal "
            "length, and give each the special tokens. Cutting it off, as `truncation=True` does, gives "
            "another result."
        )


def _decision(info: ModelInfo, settings: ExportSettings) -> Iterator[str]:
    if settings.long == "windows" or settings.passages:
        yield (
            "Average the logits of all of a text's windows, weighted by their tokens without the special "
            "ones."
        )
    if settings.traits:
        yield f"Average the traits likewise, and keep each within its range in `{SETTINGS_FILE}`."
    if settings.checks:
        yield "A text has a flag if any of its windows has."
    yield f"The outputs are, in order: {', '.join(map(as_markdown, settings.outputs))}."
    is_scaled = (settings.slope, settings.bias) != (1, 0)
    scaled = f"{settings.slope:.6g} × logits {settings.bias:+.6g}" if is_scaled else "the logits"
    if settings.none_label is None:
        yield f"The probabilities are the softmax of {scaled}. The label is the most probable output."
    else:
        yield f"The probabilities are the sigmoids of {scaled}. They do not add up to 1."
        yield (
            "The label is the output with the highest logit, if the sigmoid of that logit, unscaled, is at "
            f"least {settings.threshold:g}. Otherwise it is {settings.none_label}."
        )
    if info.task.ordinal:
        yield (
            "**Yours.** evtcefr's score is the sum of each level's probability times its place, counted "
            "from 0."
        )
    if info.calibration:
        yield "The probabilities are calibrated. evtcefr's sets of labels are not exported."
