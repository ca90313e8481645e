"""evtcefr predict"""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from evtcefr import terminal
from evtcefr.cli import options
from evtcefr.errors import UserError

if TYPE_CHECKING:
    from evtcefr.inference.prediction import Explanation


def predict(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each text in quotation marks.")],
    model: options.ModelUnlessImplied = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every probability.")] = False,
    explain: Annotated[
        bool, Option("--explain", help="EVT: show the words that mattered, and the nearest reference items.")
    ] = False,
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    long: options.Long = None,
) -> None:
    """Label a few texts, given on the command line."""
    from evtcefr.inference.prediction import check_explainable
    from evtcefr.model_store.model_info import describe_model
    from evtcefr.model_store.ready import latest

    if model is None and not explain:
        raise UserError("Name a model: --model evt for questionnaire items, or --model cefr for writing.")
    info = describe_model(model or latest("evt"))
    check_explainable(info.task, explain)
    info.task.check_threshold(threshold)

    from evtcefr.inference.predictor import Predictor

    predictions = Predictor(info, precision=precision).predict(
        texts, threshold=threshold, long=long, explain=explain
    )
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
            (each.standing if info.task.ordinal else each.label) or "–",
            "–" if each.confidence is None else f"{each.confidence:.3f}",
            *([each.range or " ".join(each.set or "–")] if sets else []),
            " ".join(each.flags),
            terminal.shortened(text, 120),
        ]
        for each, text in zip(predictions, texts, strict=True)
    )
    header = ["Label", "Confidence", *sets, "Flags", "Text"]
    terminal.stdout.print(terminal.table(header, rows, left=(0, 2, 3, 4)))
    for each, text in zip(predictions, texts, strict=True):
        if each.explanation is not None:
            _say_why(f"{terminal.shortened(text, 120)} → {each.label}", each.explanation)
    if not info.gives_chances:
        terminal.say("\nThe confidence is the model's score, and not the chance that the label is right.")
    if info.notice:
        terminal.say(f"\n{info.notice}")


def _say_why(heading: str, why: "Explanation") -> None:
    terminal.say(f"\n{heading}\n  Words that mattered: {', '.join(why.key_words) or 'none by itself'}")
    if why.clauses:
        terminal.say("  It is double-barrelled: its clauses measure different constructs.")
    for clause in why.clauses:
        terminal.say(f"    {clause.label}: {clause.text}")
    terminal.say(
        "  Nearest reference items, which are model-written:"
        if why.references
        else "  No reference item is near."
    )
    for reference in why.references:
        terminal.say(f"    {reference.label}: {reference.text}")
