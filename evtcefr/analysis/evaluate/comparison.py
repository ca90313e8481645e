"""What an evaluation is asked to compare."""

from dataclasses import dataclass, field

from evtcefr.errors import UserError
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.raters import MOST_RATERS
from evtcefr.tables.inputs import Input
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
    is_scored: bool = False
    """Whether the reference is a rubric's numbers, and not labels."""
    given: Input | None = None
    split: str | None = None
    users_label_column: str | None = None
    """What the user's own file calls `label_column`, if the rows were copied from there."""

    def __post_init__(self) -> None:
        if self.label_column == self.predicted_column:
            raise UserError(
                f'Column "{self.label_column}" would be compared with itself. Name the reference labels with '
                "--label-column."
            )
        if self.is_scored and (self.rater_columns or self.balanced or self.level_base is not None):
            raise UserError(
                "Numeric scores are not levels, so --rater-column, --balanced and --level-base do not "
                "apply to them."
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
