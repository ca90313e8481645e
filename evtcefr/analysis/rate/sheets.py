"""A page to hand to each student. It names no other student, gives no rank, and shows no teacher's flag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from evtcefr.analysis.rate.page import MEASURES, figure
from evtcefr.analysis.rate.result import ClassRating
from evtcefr.analysis.rate.sentences import Piece
from evtcefr.inference.columns import TRAIT
from evtcefr.reports.html import render_page
from evtcefr.reports.outline import Row
from evtcefr.reports.wording import flags_in_words
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.feedback import NEXT_STEPS, TRAIT_MEANINGS
from evtcefr.tasks.task import DOUBTS
from evtcefr.tasks.traits import Trait, strengths_and_weaknesses

_REASONS_FOR_NO_LEVEL = ("empty", "too_long", *DOUBTS)


class _TraitLine(NamedTuple):
    title: str
    meaning: str
    score: str


@dataclass(frozen=True)
class _Sheet:
    student: Row
    rows: list[int]
    """Of their texts. A link to any of them shows this sheet alone."""
    texts: list[list[Piece]]
    traits: list[_TraitLine]
    strengths: list[str]
    weaknesses: list[str]

    @property
    def has_marks(self) -> bool:
        return any(piece.mark for pieces in self.texts for piece in pieces)

    @property
    def why_unrated(self) -> str:
        flags = (self.student["flags"] or "").split(";")
        return flags_in_words(";".join(flag for flag in flags if flag in _REASONS_FOR_NO_LEVEL))

    @property
    def next_level(self) -> str | None:
        level = self.student["level"]
        return CEFR.labels[CEFR.labels.index(level) + 1] if level in NEXT_STEPS else None


def student_pages(
    result: ClassRating,
    students: pa.Table,
    texts: Sequence[Mapping[int, list[Piece]]],
    traits: Sequence[Trait],
) -> bytes:
    """`texts` are each student's, by row and in pieces."""
    model = result.basis.model
    return render_page(
        "students.html",
        sheets=[_sheet(row, own, traits) for row, own in zip(students.to_pylist(), texts, strict=True)],
        levels=CEFR.meanings,
        next_steps=NEXT_STEPS,
        measures=MEASURES,
        medians=result.medians,
        figure=figure,
        notices=[model.notice] if model and model.notice else [],
    )


def _sheet(student: Row, texts: Mapping[int, list[Piece]], traits: Sequence[Trait]) -> _Sheet:
    shown = [pieces for pieces in texts.values() if any(piece.text.strip() for piece in pieces)]
    scores = {trait.name: score for trait in traits if (score := student.get(TRAIT + trait.name)) is not None}
    if not scores or len(scores) < len(traits):
        return _Sheet(student, list(texts), shown, [], [], [])
    lines = [
        _TraitLine(
            trait.name.replace("_", " ").capitalize(),
            TRAIT_MEANINGS.get(trait.name, ""),
            f"{scores[trait.name]:.1f} of {trait.highest:g}",
        )
        for trait in traits
    ]
    return _Sheet(student, list(texts), shown, lines, *strengths_and_weaknesses(traits, scores))
