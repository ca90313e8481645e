"""Train a recipe with every combination of some settings, on Ray Tune, and rank the runs.

    python jobs/sweep.py evt-lora --data coded.csv --out sweep --try learning_rate=2e-4,7e-4 --try epochs=2,4

Runs are ranked on the validation rows, so the winner's figures on the test rows are still fair to report.
Repeat an interrupted command, and it goes on. Copy this file to use Tune's other searches and schedulers.
"""

import argparse
import os
import sys
from typing import Any
from urllib.parse import urlencode

from ray import tune

import evtcefr
from evtcefr import terminal
from evtcefr.cluster import ray_session, refuse_relative
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.training.recipe import Recipe, load_recipe, parse_settings

MOST_CPUS = 4
# Runs that differ in one of these have other validation rows, or another measure.
FIXED = ("monitor", "validation_share", "test_share", "seed", "max_per_label", "drop_fragments")


def run_folder(options: argparse.Namespace, tried: dict[str, Any]) -> str:
    return str(locate(options.out) / urlencode(sorted(tried.items())).replace("&", ","))


def trial(tried: dict[str, Any], options: argparse.Namespace) -> None:
    evtcefr.train(
        options.recipe,
        data=options.data,
        group_column=options.group_column,
        settings=parse_settings(options.set) | tried,
        out=run_folder(options, tried),
        device="cuda" if options.gpus else "cpu",
        resume=True,
        on_epoch=tune.report,
    )


def choices(options: argparse.Namespace) -> dict[str, list[str | None]]:
    """The values to try for each setting. A wrong one is refused before any trial starts."""
    found = {}
    for key, listed in parse_settings(options.tries).items():
        if key in FIXED:
            raise UserError(f"Runs that differ in {key} cannot be ranked. Give one value, with --set.")
        values = [parse_settings([f"{key}={value}"])[key] for value in str(listed).split(",")]
        for value in values:
            load_recipe(options.recipe, parse_settings(options.set) | {key: value})
        found[key] = list(dict.fromkeys(values))
    return found


def sweep(options: argparse.Namespace) -> None:
    refuse_relative(options.out)
    out = locate(options.out)
    recipe = load_recipe(options.recipe, parse_settings(options.set))
    if not isinstance(recipe, Recipe):
        raise UserError("A ridge recipe chooses its own penalty, and has no epochs to rank. Name another.")
    space = {key: tune.grid_search(values) for key, values in choices(options).items()}

    os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"  # so that a trial reads a relative path as this script does
    with ray_session(paths=[out, *(options.data or ())], verbose=True) as cluster:
        if options.gpus is None:
            options.gpus = min(cluster.gpus, 1)
        cluster.require(1, cpus=1, gpus=options.gpus)
        cluster.check_storage(out)
        cpus = cluster.with_room_for(1, cpus=1, gpus=options.gpus).most_cpus(
            1, gpus=options.gpus, up_to=MOST_CPUS
        )
        results = tune.Tuner(
            tune.with_resources(
                tune.with_parameters(trial, options=options), {"cpu": cpus, "gpu": options.gpus}
            ),
            param_space=space,
            run_config=tune.RunConfig(
                name="tune", storage_path=out.path, storage_filesystem=out.fs, verbose=1
            ),
        ).fit()

    if results.errors:
        cause = str(results.errors[0]).strip().splitlines()[-1]
        sys.exit(f"{len(results.errors)} of {len(results)} runs failed: {cause}")
    ranked = []
    for result in results:
        by_epoch = result.metrics_dataframe[recipe.monitor].fillna(-1)
        keeps_best = load_recipe(options.recipe, parse_settings(options.set) | result.config).average_best
        ranked.append(
            (by_epoch.max() if keeps_best else by_epoch.iloc[-1], run_folder(options, result.config))
        )
    terminal.say(f"Validation {recipe.monitor}, best first:")
    for score, folder in sorted(ranked, reverse=True):
        terminal.say(f"{score:6.3f}  {folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recipe", metavar="RECIPE")
    parser.add_argument("--out", required=True, help="gets a run's folder for each combination")
    parser.add_argument("--try", dest="tries", action="append", required=True, metavar="KEY=VALUE,VALUE")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every run")
    parser.add_argument("--data", action="append", metavar="PATH", help="as for evtcefr train")
    parser.add_argument("--group-column", metavar="COLUMN", help="as for evtcefr train")
    parser.add_argument("--gpus", type=float, help="a run's share of one GPU; by default 1 if there are any")
    try:
        sweep(parser.parse_args())
    except UserError as error:
        parser.exit(2, f"{error}\n")
