"""What an evaluation is asked to compare."""

from dataclasses import dataclass, field

from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.bootstrap import Bootstrap
from evtcefr.metrics.raters import MOST_RATERS
from evtcefr.tasks.task import Task
from evtcefr.texts.texts import Texts


@dataclass(frozen=True)
class Comparison:
    """Columns are named exactly as the table names them."""

    texts: Texts
    label_column: str
    predicted_column: str
    by: tuple[str, ...] = ()
    rater_columns: tuple[str, ...] = ()
    balanced: bool = False
    bootstrap: Bootstrap = field(default_factory=Bootstrap)
    is_scored: bool = False
    """Whether the reference is a rubric's numbers, and not labels."""
    split: str | None = None
    users_label_column: str | None = None
    """What the user's own file calls `label_column`, if the rows were copied from there."""

    def __post_init__(self) -> None:
        if self.label_column == self.predicted_column:
            raise UserError(
                f'Column "{self.label_column}" would be compared with itself. Name the reference labels with '
                f"{option('label_column')}."
            )
        if self.is_scored and (
            self.rater_columns or self.balanced or self.texts.given.level_base is not None
        ):
            raise UserError(
                f"Numeric scores are not levels, so {option('rater_columns')}, {option('balanced')} and "
                f"{option('level_base')} do not apply to them."
            )
        if len(self.raters) > MOST_RATERS:
            raise UserError(f"{len(self.raters)} raters make too many pairs. Name at most {MOST_RATERS}.")
        if len(self.raters) == 1:
            raise UserError(
                f"Raters are compared in pairs. Name another with a second {option('rater_columns')}."
            )

    @property
    def task(self) -> Task:
        return self.texts.task

    @property
    def source(self) -> str:
        return self.texts.name

    @property
    def text_column(self) -> str | None:
        """Two columns of labels can be compared without their texts."""
        return self.texts.columns.text if self.texts.has_texts else None

    @property
    def group_column(self) -> str | None:
        return self.texts.group_column

    @property
    def raters(self) -> tuple[str, ...]:
        """A lone rater is the second rater, and the reference the first."""
        lone = len(self.rater_columns) == 1
        return tuple(dict.fromkeys([self.label_column] * lone + [*self.rater_columns]))
