"""Make a ready model again. README.md in this folder says what each needs."""

import argparse
from pathlib import Path

from evtcefr import terminal
from ready import cefr, evt

FROM_ITEMS = {"evt": evt.make, "evt-fast": evt.make_fast}
FROM_CORPORA = {"cefr": cefr.make}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ready", description=__doc__)
    parser.add_argument("model", choices=[*FROM_ITEMS, *FROM_CORPORA])
    parser.add_argument("--corpora", type=Path, help="holds the public CEFR corpora")
    parser.add_argument("--out", type=Path, default=Path("runs/ready"), help="gets the model and its work")
    options = parser.parse_args()
    if options.model in FROM_CORPORA and options.corpora is None:
        parser.error(f"{options.model} needs --corpora.")

    terminal.show_notes()
    work, out = options.out / f"{options.model}-work", options.out / options.model
    work.mkdir(parents=True, exist_ok=True)
    if options.model in FROM_CORPORA:
        FROM_CORPORA[options.model](options.corpora, work, out)
    else:
        FROM_ITEMS[options.model](work, out)
    terminal.say(f"Model: {out}")


if __name__ == "__main__":
    main()
