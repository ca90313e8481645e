"""evtcefr train"""

from typing import Annotated, Any, Literal

from typer import Argument, Option

import evtcefr
from evtcefr import terminal
from evtcefr.cli import options


def train(
    recipe: Annotated[
        str,
        Argument(
            metavar="RECIPE",
            help=(
                "A YAML file, or codebook, evt, evt-even, evt-fast, evt-lora, evt-quick, evt-small, cefr, "
                "cefr-corpora, cefr-few, cefr-quick, cefr-ratings, cefr-small or cefr-wce."
            ),
        ),
    ],
    out: Annotated[str, Option("--out", metavar="RUN", help="The run's folder, local or s3://.")],
    data: Annotated[
        list[str] | None,
        Option(
            "--data",
            metavar="PATH",
            help="Labelled texts. Repeatable. Default: the starter data.",
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting of the recipe. Repeatable."),
    ] = None,
    workers: Annotated[
        int | None, Option("--workers", metavar="N", help="Default: as many GPUs as a batch keeps busy.")
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"],
        Option("--device", help="auto takes GPUs if the cluster has or can add any."),
    ] = "auto",
    resume: Annotated[
        bool, Option("--resume", help="Go on from the run's last checkpoint, if it has one.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run that is in the folder.")] = False,
    max_steps: Annotated[
        int | None,
        Option("--max-steps", metavar="N", help="A trial: stop after step N. --resume goes on from it."),
    ] = None,
    keep_checkpoints: Annotated[
        bool, Option("--keep-checkpoints", help="Keep the last checkpoint and the best epochs when finished.")
    ] = False,
    split_column: Annotated[
        str | None,
        Option(
            "--split-column",
            metavar="COLUMN",
            help="Says train, validation or test. Default: one named split.",
        ),
    ] = None,
    rater_columns: Annotated[
        list[str] | None,
        Option("--rater-column", metavar="COLUMN", help="For CEFR, learn the mean of these. Repeatable."),
    ] = None,
    folds: Annotated[
        int | None,
        Option("--folds", metavar="K", help="For a ridge recipe, cross-validate in K folds of whole groups."),
    ] = None,
    features: Annotated[
        str | None,
        Option(
            "--features",
            metavar="FOLDER",
            help="For a ridge recipe, where the encoder's features are kept. Default: in the run.",
        ),
    ] = None,
    verbose: options.Verbose = False,
    **reading: Any,
) -> None:
    """Train a model, and evaluate it on held-out rows."""
    from evtcefr.training.recipe import parse_settings

    trained = evtcefr.train(
        recipe,
        out=out,
        data=data or (),
        settings=parse_settings(assignments or ()),
        workers=workers,
        device=device,
        resume=resume,
        overwrite=overwrite,
        max_steps=max_steps,
        keep_checkpoints=keep_checkpoints,
        split_column=split_column,
        rater_columns=rater_columns or (),
        folds=folds,
        features=features,
        verbose=verbose,
        **reading,
    )
    if trained.evaluation is not None:
        trained.evaluation.show()
    terminal.say(f"Model: {trained.model}")
