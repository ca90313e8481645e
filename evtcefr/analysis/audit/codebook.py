"""What a coder is told of the labels, in the sheet and in its report."""

from evtcefr.reports.outline import Listing, Section
from evtcefr.tasks.task import Task

_MOST_EXAMPLES = 5


def codebook_rows(task: Task) -> list[list[str]]:
    """A header, a row for each label in the task's order, and then the rules."""
    header, rows = _table(task, "\n")
    rules = [["", f"Rule {number}", rule] for number, rule in enumerate(task.rules, start=1)]
    return [header, *rows, [], *rules]


def codebook_sections(task: Task) -> list[Section]:
    header, rows = _table(task, " · ")
    columns = range(len(header))
    listing = Listing(header, rows, words=columns, prose=columns[2:])
    sections = [Section("Codebook", "An Excel sheet has this in its second tab too.", listing=listing)]
    if task.rules:
        rules = Listing(["", "Rule"], list(enumerate(task.rules, start=1)), words=(0, 1), prose=(1,))
        sections.append(
            Section("Where labels meet", "Code by the wording, and by these rules.", listing=rules)
        )
    return sections


def definitions(task: Task) -> str:
    """For a methods paragraph, which can cite no source for a user's own codebook."""
    defined = [f"{name}: {meaning.rstrip('.')}." for name, meaning in task.meanings.values() if meaning]
    return (
        f" The codebook defined the labels as follows. {' '.join(defined)}" if task.book and defined else ""
    )


def _table(task: Task, between_examples: str) -> tuple[list[str], list[list[str]]]:
    header = ["Label", "Name", "Meaning"]
    rows = [[label, *task.meanings.get(label, (label, ""))] for label in task.labels]
    if task.examples:
        header.append("Examples")
        for row in rows:
            row.append(between_examples.join(task.examples.get(row[0], ())[:_MOST_EXAMPLES]))
    return header, rows
