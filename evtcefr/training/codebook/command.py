"""``evtcefr codebook``: a model from a table of labels, definitions and examples, in this process."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from evtcefr.analysis.findings import Findings, Format
from evtcefr.analysis.new_model import new_model_folder
from evtcefr.analysis.result import Basis
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store import hub
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.seen import Seen
from evtcefr.model_store.settings import FROM_A_CODEBOOK, Provenance
from evtcefr.notes import taking_notes, warn
from evtcefr.reading import options_for
from evtcefr.reports.wording import count
from evtcefr.storage.locations import Location, PathLike, json_bytes
from evtcefr.tables.columns import listed
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tasks.codebook import CodebookTask
from evtcefr.tasks.codebook.book import DEFAULT_NAME
from evtcefr.texts.codebook.book_file import read_entries
from evtcefr.texts.codebook.labels import Order, arranged, without_other

if TYPE_CHECKING:
    from evtcefr.training.codebook.fitting import Features

_TABLES = ("labels", "pairs", "examples")


@taking_notes()
def codebook(
    book: Readable,
    *,
    out: PathLike | Location,
    name: str = DEFAULT_NAME,
    no_other: bool = False,
    order: Order = "auto",
    format: Format = "csv",
    overwrite: bool = False,
    **reading: Any,
) -> Findings:
    """Make a model that codes items by your own codebook.

    >>> evtcefr.codebook("cost_facets.csv", out="models/cost", name="cost")
    >>> evtcefr.label("items.csv", model="models/cost", out="labels.xlsx")

    Args:
        book: A table with the columns label, definition and example. A label may have many rows.
        out: A new folder, for the model and its report.
        name: What the model's columns begin with.
        no_other: Give every item one of the labels. By default, one that fits none is OTHER.
        order: The labels from lowest to highest, or None if they have no order. By default numbers, and
            names such as low, mid and high, are ordered.
        format: Whether the tables are written as csv or xlsx.
        overwrite: Replace the model and the report that are in `out`.
        **reading: `sheet`, `header_row`, `encoding` and `input_format`, as for `label`.

    Returns:
        Findings with the tables "labels", "pairs" (the hardest to tell apart first) and "examples".

    Raises:
        UserError: If a column is missing, a label could not be kept in a table, or `out` is not empty.
    """
    options, _ = options_for("codebook", reading)
    given = Input(locate_source(book), **vars(options))
    with new_model_folder(out, "codebook", _TABLES, format, given, None, overwrite=overwrite) as (
        folder,
        model,
    ):
        entries, rows = read_entries(given)
        if no_other:
            entries = without_other(entries)
        own = arranged(name, entries, has_other=not no_other, order=order, to_deny=option("order", "none"))
        task = CodebookTask(own)
        _check_is_readable(task, given.name)

        # These bring in torch, which a mistake in the table should not have to wait for.
        from evtcefr.training.codebook.check import Checked, check_tables, held_out
        from evtcefr.training.codebook.page import codebook_page, write_codebook_card

        tables = check_tables(own, _save_fitted(task, model))
        hard = tables["pairs"].filter(pc.field("hard")).to_pylist()
        info = describe_model(model)
        result = Checked(
            Basis(task.name, given.name, rows, info.summary()),
            labels=list(task.labels),
            ordered=own.ordered,
            held_out=held_out(tables["labels"]),
            hard_pairs=[[pair["first"], pair["second"]] for pair in hard],
        )
        write_codebook_card(info, result)
        findings = folder.write(codebook_page(task, result, tables), result, tables)
        return replace(findings, files=[*findings.files, folder.location])


def _check_is_readable(task: CodebookTask, source: str) -> None:
    """Whether the encoder can make anything of each label."""
    entries = task.book.constructs
    unsaid = [
        entry.label
        for entry in entries
        if not (entry.definition or entry.examples) and sum(map(str.isalpha, entry.label)) < 3
    ]
    if unsaid:
        raise UserError(f"{source} does not say what {listed(unsaid)} means. Add a definition, or examples.")
    examples = [example for entry in task.book.entries for example in entry.examples]
    foreign = sum("not_english" in flags for flags in task.flags(examples))
    if foreign > len(examples) / 2:
        raise UserError(
            f"Most examples of {source} do not look like English, the only language that is read."
        )
    if foreign:
        warn(f"Of the examples, {foreign:,} did not look like English. Such an item would get no label.")
    if few := [entry.label for entry in entries if len(entry.examples) < 2]:
        warn(
            f"There are fewer than two examples for {count(len(few), 'label')}: {listed(few)}. Examples help "
            "far more than a definition does."
        )


def _save_fitted(task: CodebookTask, folder: Location) -> "Features":
    """The folder holds only what was fitted, and names the encoder."""
    from evtcefr.encoders.pretrained import read_tokenizer
    from evtcefr.model_store.model_folder import Update, checked_encoder, save_model
    from evtcefr.training.codebook.fitting import fit_network

    encoder = checked_encoder(hub.MPNET, "A codebook's model")
    network = task.new_network(str(encoder))
    tokenizer = read_tokenizer(encoder, network.encoder.config)
    features = fit_network(network, tokenizer, task.book)

    examples = [example for entry in task.book.entries for example in entry.examples]
    Seen.of(map(task.wording, examples), {}).write(folder)
    recipe = {"method": FROM_A_CODEBOOK, "encoder": hub.MPNET.hub_id, "examples": len(examples)}
    fitted = {key: each for key, each in network.state_dict().items() if not key.startswith("base_model.")}
    save_model(
        folder,
        task=task,
        network=network,
        tokenizer=tokenizer,
        max_tokens=task.max_tokens,
        provenance=Provenance(recipe, hashlib.sha256(json_bytes(task.book.as_stored())).hexdigest()[:16]),
        update=Update(hub.MPNET, fitted),
    )
    return features
