"""Check a labeling request, and hand it to the writer of a file or of a folder."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError, writing_to
from evtcefr.front_end import option
from evtcefr.inference.columns import LabelSettings
from evtcefr.labeling.corpus import check_corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.pool import PoolSettings
from evtcefr.labeling.selection import Selection
from evtcefr.labeling.summary import LabelSummary
from evtcefr.labeling.to_file import label_to_file
from evtcefr.labeling.to_folder import FolderUpdate
from evtcefr.model_store.model_info import describe_model
from evtcefr.notes import taking_notes
from evtcefr.reading import Precision, options_for
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import manifest_of
from evtcefr.storage.output import Output, check_apart, mixing
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input
from evtcefr.tables.writing import WRITERS
from evtcefr.tasks.task import Long
from evtcefr.texts.texts import Texts

_ALL = Selection()


@taking_notes()
def label(
    source: Readable,
    *,
    model: PathLike | Location,
    out: PathLike | Location,
    threshold: float | None = None,
    precision: Precision = "auto",
    long: Long | None = None,
    prefix: str | None = None,
    keep_columns: Sequence[str] = (),
    where: Mapping[str, Any] | Sequence[str] = (),
    min_actors: int | None = None,
    max_actors: int | None = None,
    gpus_per_actor: float | None = None,
    cpus_per_actor: int | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> LabelSummary:
    """Write every row of `source` to `out`, with a model's label, probabilities and flags added.

    >>> evtcefr.label("essays.csv", model="cefr", out="rated.xlsx").labels

    Args:
        source: A data frame; or a file, a folder or a glob: local, on s3:// or on hf://.
        model: A ready model's name, a run or model folder, the URI of either, or a Hub id.
        out: A .csv, .tsv, .xlsx, .jsonl or .parquet file, in input order. A name with no suffix, or that ends
            in a slash, is a folder of Parquet parts, which Ray Data fills. The same call resumes it,
            and brings it up to date when files have been added, changed or removed.
        threshold: For EVT, the score below which the label is OTHER. By default the model's.
        precision: The encoder's number type. "auto" takes the fastest float type that is native.
        long: Whether a text beyond the token limit is read whole, in "windows", or cut by "truncate".
        prefix: What the added columns' names begin with, in place of "evt" or "cefr".
        keep_columns: The only ones of the input's columns to read and write, apart from the texts, the stems,
            the partitions and the columns in `where`.
        where: The value, or the list of values, that each of these columns must have for a row to be taken:
            {"wave": [1, 2]}, or ["wave=1", "wave=2"].
        min_actors, max_actors, gpus_per_actor, cpus_per_actor: The size of Ray Data's pool, for a folder.
            By default it fills the cluster.
        overwrite: Replace a file that `label` did not write, or that was changed since. Discard a folder's
            parts if another model or setting made them, and the rows of files that another input lacks.
        verbose: Show Ray's messages.
        **reading: To override a guess about the input: `text_column`; `stem_column`, whose stems are each
            read with their item, or `no_stem`; a workbook's `sheet`; `header_row` (as a spreadsheet numbers
            it, or 0 for none); the `encoding` of a text file; and `input_format` (see docs/files.md).

    Returns:
        The counts of labels and flags, and the manifest.

    Raises:
        UserError: If the input cannot be read, or `out` would replace something that must be kept.
        RunError: If the work fails. A folder keeps its finished parts.
    """
    refuse_relative(out)
    options, _ = options_for("label", reading)
    given = Input(locate_source(source))
    asked = LabelSettings(threshold=threshold, long=long, prefix=prefix)
    selection = Selection.of(keep_columns, where)
    pool = PoolSettings(min_actors, max_actors, gpus_per_actor, cpus_per_actor)
    destination = locate(out)
    ends_in_slash = str(out).removesuffix(f"?{destination.query}").endswith(("/", os.sep))
    to_folder = ends_in_slash or not destination.suffix
    if not to_folder and destination.suffix not in WRITERS:
        raise UserError(
            f"Cannot write {destination.suffix} files. End {option('out')} with one of {', '.join(WRITERS)}, "
            "or with / for a folder of Parquet parts."
        )
    if not to_folder and pool != PoolSettings():
        raise UserError(
            "One file is labelled without actors. Leave their options out, or give a folder as "
            f"{option('out')}."
        )
    local = LocalModel(describe_model(model), precision)
    with writing_to(destination):
        leave_out = None if _is_another_output(destination, given) else destination
    texts = Texts(given.location, options, local.info.task, leave_out=leave_out)
    return label_texts(
        texts,
        local,
        destination,
        asked,
        pool if to_folder else None,
        overwrite=overwrite,
        verbose=verbose,
        selection=selection,
    )


def label_texts(
    texts: Texts,
    model: LocalModel,
    out: Location,
    asked: LabelSettings,
    pool: PoolSettings | None,
    *,
    overwrite: bool,
    verbose: bool,
    selection: Selection = _ALL,
    as_part_of: Output | None = None,
) -> LabelSummary:
    """With a `pool`, `out` is a folder that Ray Data fills. Without, it is one file.

    A file that is written `as_part_of` another command's output is published with that.
    """
    info = model.info
    info.task.check_threshold(asked.threshold)
    if texts.given.location.is_within(out):
        raise mixing(out, texts.given.location)
    check_apart(out, [out], [file.location for file in texts.files])
    texts.files = selection.files_among(texts.files)
    if pool is not None:  # it checks its input itself, since it may go on from earlier parts
        with Output(out, "label", is_folder=True).held() as output:
            folder = OutputFolder(out, output.claim)
            return FolderUpdate(texts, model, folder, pool, overwrite=overwrite, verbose=verbose).run(
                asked, selection
            )

    inputs = [file.location for file in texts.files]
    if as_part_of is not None:
        held: AbstractContextManager[Output] = nullcontext(as_part_of)
    else:
        held = Output(out, "label", is_folder=False, inputs=inputs, overwrite=overwrite).held()
    with held as output:
        names_its_file = texts.files[0].format == "essay" and selection.keep_columns is None
        traced = (len(inputs) > 1 or selection.where is not None) and not names_its_file
        corpus = check_corpus(texts, texts.columns, info, asked, selection, traced=traced)
        return label_to_file(texts, corpus, model, out, output)


def _is_another_output(out: Location, given: Input) -> bool:
    """Whether `out` exists, and was not made from this input. Among the input's files it is then an input."""
    with suppress(UserError):  # --overwrite may replace a damaged manifest
        if earlier := manifest_of(out):
            return earlier.input is None or earlier.input.source not in (given.address, str(given.location))
    return out.is_file()
