"""evtcefr predict"""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from evtcefr import terminal
from evtcefr.cli import options


def predict(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each text in quotation marks.")],
    model: options.Model,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every probability.")] = False,
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    long: options.Long = None,
) -> None:
    """Label a few texts, given on the command line."""
    from evtcefr.model_store.model_info import describe_model

    info = describe_model(model)
    info.task.check_threshold(threshold)

    from evtcefr.inference.predictor import Predictor

    predictions = Predictor(info, precision=precision).predict(texts, threshold=threshold, long=long)
    if as_json:
        print(
            json.dumps(
                {"model": asdict(info.summary()), "results": [asdict(each) for each in predictions]}, indent=2
            )
        )
        return
    sets = [f"{info.calibration.coverage * 100:g}% set"] if info.calibration else []
    rows = (
        [
            each.label or "–",
            "–" if each.confidence is None else f"{each.confidence:.3f}",
            *([each.range or " ".join(each.set or "–")] if sets else []),
            " ".join(each.flags),
            terminal.shortened(text, 120),
        ]
        for each, text in zip(predictions, texts, strict=True)
    )
    header = ["Label", "Confidence", *sets, "Flags", "Text"]
    terminal.stdout.print(terminal.table(header, rows, left=(0, 2, 3, 4)))
    if info.notice:
        terminal.say(f"\n{info.notice}")
