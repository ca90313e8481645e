"""What an evaluation is asked to compare."""

from dataclasses import dataclass, field

from evtcefr.errors import UserError
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.raters import MOST_RATERS
from evtcefr.tasks.task import Task


@dataclass(frozen=True)
class Comparison:
    """Columns are named exactly as the table names them."""

    task: Task
    source: str
    label_column: str
    predicted_column: str
    text_column: str | None = None
    stem_column: str | None = None
    group_column: str | None = None
    by: tuple[str, ...] = ()
    rater_columns: tuple[str, ...] = ()
    level_base: int | None = None
    balanced: bool = False
    bootstrap: Bootstrap = field(default_factory=Bootstrap)
    split: str | None = None
    users_label_column: str | None = None
    """What the user's own file calls `label_column`, if the rows were copied from there."""

    def __post_init__(self) -> None:
        if self.label_column == self.predicted_column:
            raise UserError(
                f'Column "{self.label_column}" would be compared with itself. Name the reference labels with '
                "--label-column."
            )
        if len(self.raters) > MOST_RATERS:
            raise UserError(f"{len(self.raters)} raters make too many pairs. Name at most {MOST_RATERS}.")
        if len(self.raters) == 1:
            raise UserError("Raters are compared in pairs. Name another with a second --rater-column.")

    @property
    def raters(self) -> tuple[str, ...]:
        """A lone rater is the second rater, and the reference the first."""
        lone = len(self.rater_columns) == 1
        return tuple(dict.fromkeys([self.label_column] * lone + [*self.rater_columns]))
