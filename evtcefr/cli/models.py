"""evtcefr models"""

import json
import textwrap
from dataclasses import asdict
from typing import Annotated

from typer import Option

from evtcefr import terminal


def models(
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    download: Annotated[
        bool, Option("--download", help="Fetch the ready models' encoders now, to work offline later.")
    ] = False,
) -> None:
    """List the ready models: their task, data, licence and agreement with people, and how to cite them."""
    from evtcefr.model_store import ready
    from evtcefr.model_store.model_info import describe_model

    found = ready.models()
    if download:
        for model in found:
            if model.is_packaged:
                describe_model(model.name).fetch_encoder()
    if as_json:
        print(json.dumps([asdict(model) for model in found], indent=2))
        return
    for model in found:
        terminal.say(f"{model.name}: {model.purpose}")
        facts = {
            "Data": model.data,
            "Licence": model.licence,
            "Agreement": model.agreement,
            "Cite": model.cite,
        }
        for title, fact in facts.items():
            terminal.say(
                textwrap.fill(
                    fact,
                    min(terminal.stdout.width, 110),
                    initial_indent=f"  {title:<11}",
                    subsequent_indent=" " * 13,
                    break_on_hyphens=False,
                    break_long_words=False,
                )
            )
        terminal.say(f"  {'Details':<11}{model.location}/README.md\n" if model.is_packaged else "")
    terminal.say("Name one with --model. Without its @, a name means the latest version.")
