"""Check a labeling request, and hand it to the writer of a file or of a folder."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Unpack

from evtcefr.cluster import refuse_relative
from evtcefr.errors import UserError, writing_to
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.precision import Precision, check_precision
from evtcefr.labeling.corpus import check_corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.pool import PoolSettings
from evtcefr.labeling.summary import LabelSummary
from evtcefr.labeling.to_file import label_to_file
from evtcefr.labeling.to_folder import label_to_folder
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import manifest_of
from evtcefr.storage.output import Output, check_apart, mixing
from evtcefr.tables.frames import Readable, locate_source
from evtcefr.tables.inputs import Input, Layout
from evtcefr.tables.listing import list_files
from evtcefr.tables.writing import WRITERS
from evtcefr.tasks.task import Long


def label(
    source: Readable,
    *,
    model: PathLike | Location,
    out: PathLike | Location,
    text_column: str | None = None,
    stem_column: str | None = None,
    sheet: str | None = None,
    threshold: float | None = None,
    precision: Precision = "auto",
    long: Long | None = None,
    prefix: str | None = None,
    min_actors: int | None = None,
    max_actors: int | None = None,
    gpus_per_actor: float | None = None,
    cpus_per_actor: int | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **layout: Unpack[Layout],
) -> LabelSummary:
    """Write every row of `source` to `out`, with a model's label, probabilities and flags added.

    >>> evtcefr.label("essays.csv", model="cefr", out="rated.xlsx").labels

    Args:
        source: A data frame; or a file, a folder or a glob: local, on s3:// or on hf://.
        model: A ready model's name, a run or model folder, the URI of either, or a Hub id.
        out: A .csv, .tsv, .xlsx, .jsonl or .parquet file, in input order. A name with no suffix, or that ends
            in a slash, is a folder of Parquet parts, which Ray Data fills and the same call can resume.
        text_column: Where the texts are, if that is not obvious.
        stem_column: A column of stems, each of which is read together with its item.
        sheet: The sheet to read from a workbook.
        threshold: For EVT, the score below which the label is OTHER. By default the model's.
        precision: The encoder's number type. "auto" takes the fastest float type that is native.
        long: Whether a text beyond the token limit is read whole, in "windows", or cut by "truncate".
        prefix: What the added columns' names begin with, in place of "evt" or "cefr".
        min_actors, max_actors, gpus_per_actor, cpus_per_actor: The size of Ray Data's pool, for a folder.
            By default it fills the cluster.
        overwrite: Replace a file that `label` did not write, or that was changed since. Discard a folder's
            parts if another model, setting or input made them.
        verbose: Show Ray's messages.
        **layout: To override a guess: `header_row` (as a spreadsheet numbers it, or 0 for none), the
            `encoding` of a text file, and `input_format`, which docs/files.md describes.

    Returns:
        The counts of labels and flags, and the manifest.

    Raises:
        UserError: If the input cannot be read, or `out` would replace something that must be kept.
        RunError: If the work fails. A folder keeps its finished parts.
    """
    refuse_relative(out)
    given = Input(locate_source(source), sheet, text_column, stem_column, **layout)
    asked = LabelSettings(threshold=threshold, long=long, prefix=prefix)
    pool = PoolSettings(min_actors, max_actors, gpus_per_actor, cpus_per_actor)
    destination = locate(out)
    ends_in_slash = str(out).removesuffix(f"?{destination.query}").endswith(("/", os.sep))
    to_folder = ends_in_slash or not destination.suffix
    if not to_folder and destination.suffix not in WRITERS:
        raise UserError(
            f"Cannot write {destination.suffix} files. End --out with one of {', '.join(WRITERS)}, "
            "or with / for a folder of Parquet parts."
        )
    if not to_folder and pool != PoolSettings():
        raise UserError(
            "One file is labelled without actors. Leave their options out, or give a folder as --out."
        )
    info, actors = describe_model(model), pool if to_folder else None
    return label_input(
        given, info, destination, asked, precision, actors, overwrite=overwrite, verbose=verbose
    )


def label_input(
    given: Input,
    info: ModelInfo,
    out: Location,
    asked: LabelSettings,
    precision: str,
    pool: PoolSettings | None,
    *,
    overwrite: bool,
    verbose: bool,
    as_part_of: Output | None = None,
) -> LabelSummary:
    """With a `pool`, `out` is a folder that Ray Data fills. Without, it is one file.

    A file that is written `as_part_of` another command's output is published with that.
    """
    check_precision(precision)
    info.task.check_threshold(asked.threshold)
    if given.location.is_within(out):
        raise mixing(out, given.location)
    given = replace(given, unit=info.task.unit)
    with writing_to(out):
        files = list_files(given, leave_out=None if _is_another_output(out, given) else out)
    inputs = [file.location for file in files]
    check_apart(out, [out], inputs)
    if pool is not None:  # it checks its input itself, since it may go on from earlier parts
        held: AbstractContextManager[Output] = Output(out, "label", is_folder=True).held()
    elif as_part_of is not None:
        held = nullcontext(as_part_of)
    else:
        held = Output(out, "label", is_folder=False, inputs=inputs, overwrite=overwrite).held()
    with held as output:
        # An essay's row names its file already.
        traced = pool is not None or (len(files) > 1 and files[0].format != "essay")
        corpus = check_corpus(given, files, info, asked, traced=traced)
        if pool is None:
            return label_to_file(corpus, info, out, precision, output)
        folder = OutputFolder(out, output.claim)
        return label_to_folder(corpus, info, folder, precision, pool, overwrite=overwrite, verbose=verbose)


def _is_another_output(out: Location, given: Input) -> bool:
    """Whether `out` exists, and was not made from this input. Among the input's files it is then an input."""
    with suppress(UserError):  # --overwrite may replace a damaged manifest
        if earlier := manifest_of(out):
            return earlier.input is None or earlier.input.source != given.address
    return out.is_file()
