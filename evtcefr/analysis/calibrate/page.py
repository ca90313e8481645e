"""The report and the model card of ``evtcefr calibrate``."""

import pyarrow as pa

from evtcefr.analysis.calibrate.result import Calibrated
from evtcefr.model_store.calibration import Calibration
from evtcefr.model_store.card import read_card, write_card
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Section, Tile
from evtcefr.reports.wording import CAUTION, count, number, percent
from evtcefr.storage.locations import Location
from evtcefr.tasks.task import Task


def _guarantee(task: Task, fitted: Calibration) -> str:
    return (
        f"A {'range' if task.ordinal else 'set'} holds the coder's label for at least "
        f"{100 * fitted.coverage:g}% of new {task.unit}s, on average, if they are drawn as these "
        f"{fitted.texts:,} were. That is not promised for each label or subgroup, nor for other kinds of "
        f"{task.unit}."
    )


def calibration_page(task: Task, result: Calibrated, sets: pa.Table) -> Page:
    fitted, overall, loss = result.calibration, result.all, result.log_loss
    sets_noun, units = "ranges" if task.ordinal else "sets", f"{task.unit}s"
    tiles = [
        Tile(
            "Stated coverage",
            f"{100 * fitted.coverage:g}%",
            f"the label alone: {percent(overall.accuracy)}",
        ),
        Tile("With several labels", percent(overall.several), "to send to a person"),
        Tile(
            "Right, if only one label",
            percent(result.single.accuracy),
            count(result.single.texts, task.unit),
        ),
        Tile("Log loss", f"{loss['after']:.3f}", f"{loss['before']:.3f} before scaling"),
    ]
    scaling = (
        f"Each logit is divided by a temperature of {1 / fitted.slope:.2f}."
        if task.none_label is None
        else f"Each logit is multiplied by {number(fitted.slope)}, and {number(fitted.bias)} is added. "
        "A threshold still applies to the unscaled score."
    )
    sections = [
        Section(
            sets_noun.capitalize(),
            f"The {sets_noun} are split-conformal, and always hold the model's own label. Rows go by the "
            "coder's label, and show where the coverage falls short of its average.",
            listing=Listing.of(
                sets,
                [
                    task.label_noun.capitalize(),
                    units.capitalize(),
                    "Label right",
                    "Covered",
                    "Several labels",
                    "Mean size",
                ],
                lambda row: [
                    row["label"],
                    f"{row['texts']:,}",
                    *(percent(row[name]) for name in ("accuracy", "coverage", "several")),
                    row["mean_size"] and f"{row['mean_size']:.2f}",
                ],
            ),
            in_terminal=range(6),
        ),
        Section(
            "Probabilities",
            f"{scaling} No label changes. Probabilities that are chances lie on the diagonal.",
            charts={
                f"{stage.capitalize()} scaling": charts.calibration(
                    bins, x_title="Highest probability, mean of each bin", y_title="Share right"
                )
                for stage, bins in result.reliability.items()
            },
        ),
    ]
    assert result.basis.model
    lead = (
        f"The model {result.basis.model.name}, fitted to {count(fitted.texts, task.unit)} of "
        f"{result.basis.source}. These figures are from the same {units}; “evtcefr evaluate” checks others."
    )
    return Page("Calibration", task.title, lead, tiles, sections, [_guarantee(task, fitted)])


def write_calibration_card(folder: Location, result: Calibrated, original: ModelInfo) -> None:
    """The original's card follows, since the weights and labels are the same."""
    task = original.task
    model = result.basis.model
    assert model
    card = read_card(original.folder)
    earlier = card.text.strip() if card else ""
    if original.calibration is not None:  # its card begins with the calibration that this one replaces
        earlier = "".join(earlier.partition("\n# ")[1:])
    paragraphs = [
        f"Its fingerprint is `{model.fingerprint}`. It has the weights and the labels of the model "
        f"`{original.fingerprint}`. Only evtcefr applies its scaling; report.html describes that.",
        f"{_guarantee(task, result.calibration)} {CAUTION}",
        earlier,
    ]
    write_card(folder, task, title=f"{task.title}, calibrated", notice=model.notice, paragraphs=paragraphs)
