"""The README.md of a trained model."""

from collections.abc import Iterable, Sequence

from evtcefr.model_store.model_info import ModelInfo
from evtcefr.training.data.examples import Examples
from evtcefr.training.loop.state import State
from evtcefr.training.monitor import epoch_cells
from evtcefr.training.recipe import Recipe


def model_card(info: ModelInfo, recipe: Recipe, examples: Examples, state: State, evaluation: str) -> str:
    """`evaluation` is the held-out result, in Markdown."""
    task, counts = info.task, examples.counts()
    left_out = ", ".join(f"{count:,} ({reason})" for reason, count in examples.left_out().most_common())
    epochs = [epoch_cells(epoch) for epoch in state.history]
    sections = [
        f"---\nlanguage: en\npipeline_tag: text-classification\ntags: [evtcefr, {task.name}]\n---",
        f"# {task.title}",
        info.notice and f"**{info.notice}**",
        f"Gives each {task.unit} one of the labels {', '.join(task.labels)}. "
        f"Its fingerprint is `{info.fingerprint}`.",
        '```python\nimport evtcefr\n\nevtcefr.load("path/to/this/folder").predict(["…"])\n```',
        "## Evaluation",
        evaluation,
        "## Data",
        f"The data's fingerprint is `{examples.fingerprint}`."
        + (f" Rows left out: {left_out}." if left_out else ""),
        _table(
            ["Label", *counts],
            ([label, *(f"{each.get(label, 0):,}" for each in counts.values())] for label in counts["train"]),
        ),
        "## Training",
        epochs
        and "On the validation split:\n\n"
        + _table(list(epochs[0]), (list(each.values()) for each in epochs)),
        _origin_of_weights(recipe, state),
        recipe.teacher
        and "It learnt from the probabilities of the teacher that the recipe names, not from labels.",
        f"```yaml\n{recipe.as_yaml()}```",
        "## Limits",
        f"{task.limits} It assists human judgement, "
        "and is not for high-stakes decisions about a person on its own.",
    ]
    return "\n\n".join(section.strip() for section in sections if section) + "\n"


def _origin_of_weights(recipe: Recipe, state: State) -> str:
    finished = state.is_finished(recipe)
    averaged = sorted(state.best_epochs(recipe)) if finished else []
    if len(averaged) > 1:
        origin = f"the mean of epochs {', '.join(map(str, averaged))}"
    elif averaged:
        origin = f"those after epoch {averaged[0]}"
    else:
        origin = f"those after step {state.step:,}"
    return f"The weights are {origin}."


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
