"""The report and the model card of ``evtcefr adapt``."""

from evtcefr.analysis.adapt.result import Adaptation
from evtcefr.metrics.bootstrap import Estimate
from evtcefr.model_store.card import as_markdown, markdown_table, write_card
from evtcefr.notes import notes_so_far
from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Section, Tables
from evtcefr.reports.wording import CAUTION, count, interval, number, ranged
from evtcefr.storage.locations import Location
from evtcefr.tasks import CEFR

_ROWS = {"before": "Before", "after": "After", "length": "Length alone"}
_HEADER = ["", "QWK", "Same level", "Within one level"]
_NOTICE = (
    "The new model takes its mean and spread from these ratings. It suits texts like these, and will "
    "misplace those of a much weaker or stronger group."
)


def _what_was_done(result: Adaptation) -> str:
    what = {
        "level and spread": "Only its level and spread were moved, since fitting more did not clearly help.",
        "output layer": "Its output layer was fitted too, since that clearly helped.",
    }[result.fitted]
    name, ratings = result.started_from.name, count(result.ratings, "rating")
    return f"{name} was put on the scale of {ratings} in {result.basis.source}. {what}"


def _agreement_rows(result: Adaptation) -> list[list[str]]:
    def share(found: Estimate) -> str:
        return ranged(found.value, found.low, found.high, ".0%")

    return [
        [
            _ROWS[name],
            f"{number(each['qwk'].value)} {interval(each['qwk'])}".strip(),
            share(each["accuracy"]),
            share(each["adjacent_accuracy"]),
        ]
        for name, each in result.agreement.items()
    ]


def adaptation_page(result: Adaptation, tables: Tables) -> Page:
    together = f" Texts that share a “{result.group_column}” stay together." * bool(result.group_column)
    given = {name: tables["levels"][name].to_pylist() for name in ("rating", "before", "after")}
    sections = [
        Section(
            "Agreement with your raters",
            "QWK is quadratic weighted kappa: 1 is full agreement, and 0 is chance. Each text's level after "
            "adapting comes from a fit to other texts (cross-validation). Length alone is the word count, "
            f"put on your scale in the same way.{together}",
            "Agreement with your raters, cross-validated, with 95% intervals:",
            Listing(_HEADER, _agreement_rows(result)),
            charts={
                "QWK, with its 95% interval": charts.intervals(
                    list(_ROWS.values()), {"QWK": [result.agreement[name]["qwk"] for name in _ROWS]}
                )
            },
            in_terminal=range(len(_HEADER)),
        ),
        Section(
            "Texts at each level",
            "A model that is on your scale uses the levels about as often as your raters do.",
            listing=Listing(
                ["", *CEFR.labels],
                [
                    [_ROWS.get(name, "Your raters"), *map(levels.count, CEFR.labels)]
                    for name, levels in given.items()
                ],
                shaded=range(1, 1 + len(CEFR.labels)),
            ),
        ),
    ]
    return Page(
        "Adaptation", "A model on your raters' scale", _what_was_done(result), [], sections, [_NOTICE]
    )


def write_adaptation_card(folder: Location, result: Adaptation) -> None:
    model = result.basis.model
    assert model
    paragraphs = [
        f"{as_markdown(_what_was_done(result))} Its fingerprint was `{result.started_from.fingerprint}`, "
        f"and is now `{model.fingerprint}`.",
        "Agreement with those ratings, cross-validated, with 95% intervals:",
        markdown_table(_HEADER, _agreement_rows(result)),
        *map(as_markdown, notes_so_far().warnings),
        f"{_NOTICE} {CAUTION}",
    ]
    write_card(folder, CEFR, title=f"{CEFR.title}, adapted", notice=model.notice, paragraphs=paragraphs)
