"""The report and the model card of ``evtcefr codebook``."""

import pyarrow.compute as pc

from evtcefr.model_store.card import as_markdown, limits_section, write_card
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.reports.outline import Listing, Page, Section, Tables, Tile
from evtcefr.reports.wording import count, number
from evtcefr.tasks.task import Task
from evtcefr.training.codebook.check import SHARED, SIMILAR, Checked

_NO_MEASURE = (
    "This is no measure of agreement on your items: the examples are few, you chose them as clear cases, and "
    "other people's items will be worded differently."
)
_NEXT = (
    "To learn how well the model agrees with a coder, label your items and code a sample from “evtcefr audit "
    "sample”. That sheet can then train a better model, with “evtcefr train codebook”."
)


def codebook_page(task: Task, result: Checked, tables: Tables) -> Page:
    pairs = len(tables["pairs"])
    tiles = [
        Tile(
            "Labels",
            f"{len(task.constructs):,}",
            f"and {task.other_label}, for an item that fits none"
            if task.other_label
            else "every item gets one",
        ),
        Tile("Pairs that are hard to tell apart", f"{len(result.hard_pairs):,}", f"of {pairs:,}"),
    ]
    sections = [_pairs(result, tables), _labels(task, tables)]
    if found := result.held_out:
        tiles.append(
            Tile(
                "Examples that got their own label when left out",
                f"{found.right:,} of {found.examples:,}",
                f"95% interval {found.low:.0%} to {found.high:.0%}",
            )
        )
        sections.insert(1, _examples(result, tables))
    lead = f"A model of the codebook in {result.basis.source}. Its columns will begin with {task.name}_."
    return Page("Codebook", task.title, lead, tiles, sections, [_NEXT])


def _pairs(result: Checked, tables: Tables) -> Section:
    hard = tables["pairs"].filter(pc.field("hard"))
    closest = "".join(
        f" The closest are “{row['first']}” and “{row['second']}”." for row in tables["pairs"][:1].to_pylist()
    )
    return Section(
        "Labels that are hard to tell apart",
        "Similarity is the cosine between two labels' definitions and examples, where 0 is that of "
        "unrelated items. Shared is the mean probability that a left-out example of one gives to the other. "
        f"A pair is listed from a similarity of {SIMILAR:g}, or from {SHARED:.0%} shared. Other pairs get "
        "mixed up too, but less often.",
        "These labels are hard to tell apart. Add examples that show the difference, or merge them."
        if result.hard_pairs
        else f"No pair of labels stands out as hard to tell apart.{closest}",
        Listing.of(
            hard,
            ["Label", "And", "Similarity", "Shared", "Examples mixed up"],
            lambda row: [
                row["first"],
                row["second"],
                f"{row['similarity']:z.2f}".replace("-", "−"),
                None if row["shared"] is None else f"{row['shared']:.0%}",
                row["mixed_up"],
            ],
            words=(0, 1),
        )
        if len(hard)
        else None,
        in_terminal=range(5),
    )


def _examples(result: Checked, tables: Tables) -> Section:
    wrong = tables["examples"].filter(pc.field("label") != pc.field("given"))
    return Section(
        "Examples, when left out",
        "One example of each label was left out at a time, and labelled by a model made from the rest. One "
        "that got another label is unlike the rest of its own. If it is a true example, keep it, and add "
        "another like it.",
        f"{count(len(wrong), 'example')} got another label when left out. {_NO_MEASURE}",
        Listing.of(
            wrong.sort_by("probability"),
            ["Example", "Its label", "It got", "Probability of its label"],
            lambda row: [row["example"], row["label"], row["given"], number(row["probability"])],
            words=range(3),
            prose=(0,),
        )
        if len(wrong)
        else None,
        in_terminal=range(3),
    )


def _labels(task: Task, tables: Tables) -> Section:
    other = (
        f" An item is {task.other_label} only if it is far from every label, so one on a neighbouring "
        "construct often gets a label. To keep such items out, give them a label of their own, or list some "
        f"as examples of {task.other_label}."
    )
    return Section(
        "The codebook",
        "The model has learnt from these definitions and their examples."
        + (other if task.other_label else ""),
        listing=Listing.of(
            tables["labels"],
            ["Label", "Definition", "Examples", "Right when left out"],
            lambda row: [
                row["label"],
                row["definition"],
                row["examples"],
                row["right"] if row["examples"] else None,
            ],
            words=(0, 1),
            prose=(1,),
        ),
    )


def write_codebook_card(info: ModelInfo, result: Checked) -> None:
    task, found = info.task, result.held_out
    assert info.base is not None
    paragraphs = [
        f"Gives each item one of the labels below. Its fingerprint is `{info.fingerprint}`. `evtcefr "
        "codebook` fitted its head to their definitions and examples, on the unchanged encoder "
        f"{info.base.hub_id}.",
        '```python\nimport evtcefr\n\nevtcefr.load("path/to/this/folder").predict(["…"])\n```',
        "## Labels",
        "\n".join(
            f"- **{as_markdown(label)}** {as_markdown(meaning)}".rstrip()
            for label, _, meaning in task.codebook
        ),
        "## Evaluation",
        f"When left out, {found.right:,} of {found.examples:,} examples got their own label. {_NO_MEASURE}"
        if found
        else "The codebook has no examples, so nothing was checked.",
        limits_section(task),
    ]
    write_card(info.folder, task, title=as_markdown(task.title), notice=info.notice, paragraphs=paragraphs)
