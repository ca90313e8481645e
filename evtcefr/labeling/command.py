"""Check a labeling request, and hand it to the writer of a file or of a folder."""

import os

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
from evtcefr.storage.manifests import manifest_beside, read_manifest
from evtcefr.tables.inputs import Input
from evtcefr.tables.listing import list_files
from evtcefr.tables.readers import InputFile
from evtcefr.tables.writing import WRITERS
from evtcefr.tasks.task import Long


def label(
    source: PathLike | Location,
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
) -> LabelSummary:
    """Write every row of `source` to `out`, with a model's label, probabilities and flags added.

    >>> evtcefr.label("essays.csv", model="cefr", out="rated.xlsx").labels

    Args:
        source: A file, a folder or a glob; local, on s3:// or on hf://.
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
        overwrite: Discard a folder's parts if another model, setting or input made them.
        verbose: Show Ray's messages.

    Returns:
        The counts of labels and flags, and the manifest.

    Raises:
        UserError: If the input cannot be read, or `out` would replace something that must be kept.
        RunError: If the work fails. A folder keeps its finished parts.
    """
    refuse_relative(out)
    given = Input(locate(source), sheet, text_column, stem_column)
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
) -> LabelSummary:
    """With a `pool`, `out` is a folder that Ray Data fills. Without, it is one file."""
    check_precision(precision)
    info.task.check_threshold(asked.threshold)
    with writing_to(out):
        files = _input_files(given, out, to_folder=pool is not None)
        # An essay's row names its file already.
        traced = pool is not None or (len(files) > 1 and files[0].format != "essay")
        corpus = check_corpus(given, files, info, asked, traced=traced)
        if pool is None:
            return label_to_file(corpus, info, out, precision)
        folder = OutputFolder(out)
        return label_to_folder(corpus, info, folder, precision, pool, overwrite=overwrite, verbose=verbose)


def _input_files(source: Input, out: Location, *, to_folder: bool) -> list[InputFile]:
    """The files of `source`, apart from an earlier output that lies among them."""
    refusal = UserError(f"--out {out} would overwrite the input or mix with it. Choose another.")
    if _is_within(source.location, out):
        raise refusal
    earlier_output = to_folder or read_manifest(manifest_beside(out)) is not None
    files = list_files(source, leave_out=out if earlier_output else None)
    if any(_is_within(file.location, out) for file in files):
        raise refusal
    return files


def _is_within(inner: Location, outer: Location) -> bool:
    if inner.scheme != outer.scheme:
        return False
    if not inner.is_local:
        return f"{inner.path}/".startswith(f"{outer.path}/")
    # Links and a file system that ignores letter case give one file several names.
    if os.path.exists(inner.path) and os.path.exists(outer.path) and os.path.samefile(inner.path, outer.path):
        return True
    return os.path.realpath(inner.path).startswith(os.path.join(os.path.realpath(outer.path), ""))
