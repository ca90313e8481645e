"""Pin the results of each ready model that ready.json lacks. What is there already stays as it is.

PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/make_ready.py
"""

import json
from pathlib import Path

import evtcefr
from evtcefr.model_store.model_info import describe_model

PINNED = Path(__file__).with_name("ready.json")
TEXTS = {
    "evt": [
        "I am sure that I can master the hardest proofs in geometry.",
        "Working in the school garden is the best part of my week.",
        "Knowing Spanish will open doors for me in nursing.",
        "Being someone who understands physics matters to who I am.",
        "Rehearsals take so long that I have had to give up football.",
        "My school has a library.",
        "Q12_3 I find coding dull, but it may pay off later. (R)",
        "How confident are you that you can do this? Balancing an equation",
    ],
    "cefr": [
        "My name is Ana. I have one brother and a dog. We live in small house. I like play with my dog in "
        "the park, and on Sunday we eat with my grandmother.",
        "Last summer I have travelled to the coast with two friends. Although the weather was not so good, "
        "we enjoyed a lot.\n\nIf I could go again, I would stay longer, because there was many places that "
        "we didn’t see.",
        "Whereas advocates of congestion charging tend to dwell on cleaner air, its opponents contend, not "
        "without reason, that the burden falls disproportionately on those least able to bear it. Any "
        "defensible scheme must therefore reinvest its proceeds in public transport.",
        " ".join(f"On day {day} we walked to another village and talked with a farmer." for day in range(45)),
    ],
}


def results(name, texts):
    fields = ("label", "probabilities", "score")
    found = evtcefr.load(name, "fp32", "cpu").predict(texts)
    return [
        {"text": text} | {field: getattr(prediction, field) for field in fields}
        for text, prediction in zip(texts, found, strict=True)
    ]


if __name__ == "__main__":
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    for model in evtcefr.models():
        if "@" in model.name and model.name not in pinned:
            pinned[model.name] = {
                "fingerprint": describe_model(model.name).fingerprint,
                "results": results(model.name, TEXTS[model.task]),
            }
    PINNED.write_text(json.dumps(pinned, indent=1) + "\n")
