"""The EVT recipe on the starter data, whole and with one part left out, scored on labelled items.

    python -m benchmarks.quality.evt_ablations ITEMS.csv --out FOLDER [--set KEY=VALUE]...

ITEMS.csv has the columns text, label and instrument.
"""

from collections.abc import Sequence
from pathlib import Path

import evtcefr
from benchmarks.markdown import print_table
from benchmarks.quality.shared import command_line, compare, on_rows, resampled, written
from evtcefr.cluster import ray_session
from evtcefr.metrics.statistics import kappa
from evtcefr.model_store.model_folder import load_model, save_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.tables.reading import read_table
from evtcefr.tasks import EVT
from evtcefr.training.loop.checkpoints import Checkpoints
from evtcefr.training.recipe import parse_settings


def last_epoch(run: Path, out: Path) -> str:
    """The model that `run` would have saved with average_best=0, which changes no step of training."""
    info, checkpoints = describe_model(run), Checkpoints(locate(run / "checkpoints"))
    network, tokenizer = load_model(info)
    state = checkpoints.latest()
    assert state is not None
    network.load_state_dict(checkpoints.read(state.step, "weights"), strict=False)
    save_model(
        locate(out),
        task=EVT,
        network=network,
        tokenizer=tokenizer,
        max_tokens=info.max_tokens,
        provenance=info.provenance,
    )
    return str(out)


def main(arguments: Sequence[str] | None = None) -> None:
    options = command_line(__doc__, trains=True).parse_args(arguments)
    out, settings = options.out, parse_settings(options.settings)
    out.mkdir(parents=True, exist_ok=True)
    pool = read_table(EVT.folder / "starter").to_pandas()
    pool[pool["label"] != EVT.none_label].to_parquet(constructs := out / "constructs.parquet", index=False)

    def train(name: str, data: Path | None = None, **changes: object) -> str:
        return evtcefr.train(
            "evt", out=out / name, data=data, settings=settings | changes, resume=True, keep_checkpoints=True
        ).model

    with ray_session(log_file=locate(out / "ray.log")):
        models = {
            "whole": train("whole"),
            "without FGM": train("no-fgm", fgm_epsilon=0),
            "without averaging": last_epoch(out / "whole", out / "no-averaging"),
            "without OTHER examples": train("no-other", constructs),
        }

    items = read_table(options.data).to_pandas()
    labels = {
        name: [str(each.label) for each in evtcefr.load(model).predict(items["text"])]
        for name, model in models.items()
    }
    kappas = {name: on_rows(kappa, EVT, items["label"], found) for name, found in labels.items()}

    def row(name: str) -> list[str]:
        scored = compare(items.assign(predicted=labels[name]), EVT, out / "scores" / name, "instrument")
        return [
            name,
            written(scored.document["metrics"]["kappa"]),
            written(scored.document["per_label"]["OTHER"]["metrics"]["f1"]),
            resampled(lambda rows: kappas[name](rows) - kappas["whole"](rows), items["instrument"]),
        ]

    print_table(["Recipe", "κ", "OTHER F1", "κ less the whole recipe's"], map(row, models))


if __name__ == "__main__":
    main()
