"""The report and the model card of ``evtcefr adapt``."""

from evtcefr.reports import charts
from evtcefr.reports.outline import Listing, Page, Section, Tables
from evtcefr.reports.wording import CAUTION, Figures, count, interval, number, ranged
from evtcefr.tasks import CEFR

_ROWS = {"before": "Before", "after": "After", "length": "Length alone"}
_HEADER = ["", "QWK", "Same level", "Within one level"]
_NOTICE = (
    "The new model takes its mean and spread from these ratings. It suits texts like these, and will "
    "misplace those of a much weaker or stronger group."
)


def _what_was_done(figures: Figures) -> str:
    what = {
        "level and spread": "Only its level and spread were moved, since fitting more did not clearly help.",
        "output layer": "Its output layer was fitted too, since that clearly helped.",
    }[figures["fitted"]]
    name, ratings = figures["started_from"]["name"], count(figures["ratings"], "rating")
    return f"{name} was put on the scale of {ratings} in {figures['source']}. {what}"


def _agreement_rows(figures: Figures) -> list[list[str]]:
    def share(found: Figures) -> str:
        return ranged(found["value"], found["low"], found["high"], ".0%")

    return [
        [
            _ROWS[name],
            f"{number(each['qwk']['value'])} {interval(each['qwk'])}".strip(),
            share(each["accuracy"]),
            share(each["adjacent_accuracy"]),
        ]
        for name, each in figures["agreement"].items()
    ]


def adaptation_page(figures: Figures, tables: Tables) -> Page:
    together = f" Texts that share a “{figures['group_column']}” stay together." * bool(
        figures["group_column"]
    )
    given = {name: tables["levels"][name].to_pylist() for name in ("rating", "before", "after")}
    sections = [
        Section(
            "Agreement with your raters",
            "QWK is quadratic weighted kappa: 1 is full agreement, and 0 is chance. Each text's level after "
            "adapting comes from a fit to other texts (cross-validation). Length alone is the word count, "
            f"put on your scale in the same way.{together}",
            "Agreement with your raters, cross-validated, with 95% intervals:",
            Listing(_HEADER, _agreement_rows(figures)),
            charts={
                "QWK, with its 95% interval": charts.intervals(
                    list(_ROWS.values()), {"QWK": [figures["agreement"][name]["qwk"] for name in _ROWS]}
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
        "Adaptation", "A model on your raters' scale", _what_was_done(figures), [], sections, [_NOTICE]
    )


def adaptation_card(figures: Figures) -> str:
    """The README.md of the new folder."""
    model = figures["model"]
    table = [_HEADER, ["---"] * len(_HEADER), *_agreement_rows(figures)]
    paragraphs = [
        f"---\nlanguage: en\npipeline_tag: text-classification\ntags: [evtcefr, {CEFR.name}]\n---",
        f"# {CEFR.title}, adapted",
        model["notice"] and f"**{model['notice']}**",
        f"{_what_was_done(figures)} Its fingerprint was `{figures['started_from']['fingerprint']}`, and is "
        f"now `{model['fingerprint']}`.",
        "Agreement with those ratings, cross-validated, with 95% intervals:",
        "\n".join(f"| {' | '.join(row)} |" for row in table),
        *figures["warnings"],
        f"{_NOTICE} {CAUTION}",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
