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
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.manifests import manifest_beside, read_manifest
from evtcefr.tables.readers import InputFile
from evtcefr.tables.reading import find_files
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
    """Write every row of `source`, a file, folder or glob, to `out` with the model's columns added.

    An `out` that ends in .csv, .tsv, .xlsx, .jsonl or .parquet is one file in input order. One with no
    suffix, or that ends in a slash, is a folder of Parquet parts, made by Ray Data; the same call goes on
    from its finished parts, and `overwrite` discards parts that another model, setting or input made.
    """
    refuse_relative(out)
    check_precision(precision)
    asked = LabelSettings(text_column or "", stem_column, threshold, long, prefix)
    pool = PoolSettings(min_actors, max_actors, gpus_per_actor, cpus_per_actor)
    origin, destination = locate(source), locate(out)
    to_folder = not destination.suffix or str(out).removesuffix(f"?{destination.query}").endswith(
        ("/", os.sep)
    )
    if not to_folder and destination.suffix not in WRITERS:
        raise UserError(
            f"Cannot write {destination.suffix} files. End --out with one of {', '.join(WRITERS)}, "
            "or with / for a folder of Parquet parts."
        )
    if not to_folder and pool != PoolSettings():
        raise UserError(
            "One file is labelled without actors. Leave their options out, or give a folder as --out."
        )
    info = describe_model(model)
    info.task.check_threshold(threshold)

    with writing_to(destination):
        files = _input_files(origin, destination, sheet, to_folder=to_folder)
        # An essay's row names its file already.
        traced = to_folder or (len(files) > 1 and files[0].format != "essay")
        corpus = check_corpus(origin, files, info, asked, sheet=sheet, traced=traced)
        if not to_folder:
            return label_to_file(corpus, info, destination, precision)
        folder = OutputFolder(destination)
        return label_to_folder(corpus, info, folder, precision, pool, overwrite=overwrite, verbose=verbose)


def _input_files(source: Location, out: Location, sheet: str | None, *, to_folder: bool) -> list[InputFile]:
    """The files of `source`, apart from an earlier output that lies among them."""
    refusal = UserError(f"--out {out} would overwrite the input or mix with it. Choose another.")
    if _is_within(source, out):
        raise refusal
    earlier_output = to_folder or read_manifest(manifest_beside(out)) is not None
    files = find_files(source, sheet, leave_out=out if earlier_output else None)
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
