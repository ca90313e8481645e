"""What the card of a trained model says."""

from collections.abc import Iterator, Mapping

from evtcefr.model_store.card import as_markdown, limits_section, markdown_table, write_card
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.training.data.examples import Examples
from evtcefr.training.monitor import epoch_cells
from evtcefr.training.recipe import Recipe
from evtcefr.training.state import State


def write_training_card(
    info: ModelInfo, recipe: Recipe, examples: Examples, state: State, evaluation: str
) -> None:
    """`evaluation` is the held-out result, in Markdown."""
    task = info.task
    names = {label: as_markdown(label) if task.book else label for label in task.labels}
    paragraphs = [
        f"Gives each {task.unit} one of the labels {', '.join(names.values())}. "
        f"Its fingerprint is `{info.fingerprint}`.",
        '```python\nimport evtcefr\n\nevtcefr.load("path/to/this/folder").predict(["…"])\n```',
        "## Evaluation",
        evaluation,
        "## Data",
        *_data(examples, names),
        "## Training",
        *_training(recipe, state),
        limits_section(task),
    ]
    write_card(info.folder, task, title=task.title, notice=info.notice, paragraphs=paragraphs)


def _data(examples: Examples, names: Mapping[str, str]) -> Iterator[str]:
    origin = f"The data's fingerprint is `{examples.fingerprint}`."
    left_out = ", ".join(f"{count:,} ({reason})" for reason, count in examples.left_out().most_common())
    yield f"{origin} Rows left out: {left_out}." if left_out else origin
    counts = examples.counts()
    rows = (
        [
            names.get(label, label).replace("|", r"\|"),
            *(f"{each.get(label, 0):,}" for each in counts.values()),
        ]
        for label in counts["train"]
    )
    yield markdown_table(["Label", *counts], rows)


def _training(recipe: Recipe, state: State) -> Iterator[str]:
    if epochs := [epoch_cells(epoch) for epoch in state.history]:
        yield "On the validation split:"
        yield markdown_table(list(epochs[0]), (list(each.values()) for each in epochs))
    yield _origin_of_weights(recipe, state)
    if recipe.teacher:
        yield "It learnt from the probabilities of the teacher that the recipe names, not from labels."
    yield f"```yaml\n{recipe.without_paths().as_yaml()}```"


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
