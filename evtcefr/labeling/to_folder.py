"""Label a corpus into a folder of Parquet parts, going on from those that are finished."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from evtcefr.cluster import Cluster, ray_session
from evtcefr.errors import RunError, UserError
from evtcefr.labeling.corpus import Corpus, digest_of
from evtcefr.labeling.folder import START_OVER, OutputFolder
from evtcefr.labeling.pool import PoolSettings
from evtcefr.labeling.shards import make_shards
from evtcefr.labeling.summary import Counts, LabelSummary, begun_manifest, finished_manifest
from evtcefr.labeling.units import cut_into_units, unit_weight
from evtcefr.tables.reading import for_each
from evtcefr.tasks.model_info import ModelInfo
from evtcefr.terminal import ProgressBar

log = logging.getLogger(__name__)

Manifest = dict[str, Any]


def label_to_folder(
    corpus: Corpus,
    info: ModelInfo,
    folder: OutputFolder,
    precision: str,
    pool_settings: PoolSettings,
    *,
    overwrite: bool,
    verbose: bool,
) -> LabelSummary:
    stamps = _stamps(corpus)
    asked = begun_manifest(info, corpus.summary(), corpus.settings, precision)
    manifest = _run_to_go_on_with(folder, asked, overwrite=overwrite)
    if manifest and manifest["finished"] and not _missing_units(folder, manifest):
        log.info("%s is finished already.", folder.location)
        return LabelSummary(folder.location, manifest, 0)
    shards, stretches = make_shards(corpus, folder.staging, asked["input"]["fingerprint"])

    from evtcefr.labeling import actors

    with ray_session(log_file=folder.log_file, verbose=verbose) as cluster:
        pool = pool_settings.on(cluster)
        cluster.require(pool.min_actors, cpus=pool.cpus, gpus=pool.gpus)
        cluster.check_storage(folder.location)
        if manifest is None:
            if precision == "auto":
                asked["settings"]["precision"] = actors.workers_precision(pool)
            weight = unit_weight(
                sum(s.weight for s in stretches), actors=pool.max_actors, on_gpus=pool.gpus > 0
            )
            manifest = _with_plan(asked, cut_into_units(stretches, weight))
        run, units = manifest["run"], [range(*unit) for unit in manifest["units"]]
        folder.claim(run, overwrite=overwrite)
        folder.write_manifest(manifest | {"finished": None, "counts": None})
        folder.remove_other_parts(run)

        _count_parts(folder, manifest, corpus)
        to_do = _missing_units(folder, manifest)
        total, rows_to_do = units[-1].stop, sum(len(units[unit]) for unit in to_do)
        if rows_to_do < total:
            log.info("Going on from %s finished rows.", f"{total - rows_to_do:,}")
        if to_do:
            model = _model_for_workers(info, folder, cluster)
            settled = manifest["settings"]["precision"]
            work = actors.Work(run, corpus, shards, units, folder, model, info.fingerprint, settled)
            log.info(
                "Labeling %s rows in %d part(s) with up to %d actor(s) of %g CPU and %g GPU.",
                f"{rows_to_do:,}", len(to_do), min(pool.max_actors, len(to_do)), pool.cpus, pool.gpus,
            )  # fmt: skip
            _show_progress(
                (len(units[unit]) for unit in actors.run_pool(work, pool, to_do)), total, rows_to_do
            )

    folder.check_claim(run)
    if _stamps(corpus) != stamps and corpus.summary()["fingerprint"] != asked["input"]["fingerprint"]:
        for unit in to_do:
            folder.part(run, unit).remove()
        raise UserError(
            f"{corpus.source} changed during the run. Put it back, or begin again with --overwrite."
        )
    counts = _count_parts(folder, manifest, corpus)
    if counts.rows != total:
        raise RunError(
            f"{folder.location} holds {counts.rows:,} of {total:,} rows. Run the same command again."
        )
    folder.tidy(run)
    manifest = finished_manifest(manifest, counts)
    folder.write_manifest(manifest)
    return LabelSummary(folder.location, manifest, rows_to_do)


def _run_to_go_on_with(folder: OutputFolder, asked: Manifest, *, overwrite: bool) -> Manifest | None:
    """The folder's manifest, if its parts are what `asked` would give."""
    found = folder.read_manifest()
    if found is None:
        return None
    differences = [
        f"another {part} ({found[part][name]}, fingerprint {found[part]['fingerprint']})"
        for part, name in (("model", "name"), ("input", "source"))
        if found[part]["fingerprint"] != asked[part]["fingerprint"]
    ]
    for name, value in asked["settings"].items():
        earlier = found["settings"][name]
        if value != earlier and (name, value) != ("precision", "auto"):
            flag = f"--{name.replace('_', '-')}"
            differences.append(f"no {flag}" if earlier is None else f"{flag} {earlier}")
    if differences and not overwrite:
        raise UserError(
            f"{folder.location} was labelled with {' and '.join(differences)}, and results must not be "
            f"mixed. {START_OVER} To go on with that run, repeat its command."
        )
    return None if differences else found


def _with_plan(asked: Manifest, units: Sequence[range]) -> Manifest:
    plan = [[unit.start, unit.stop] for unit in units]
    run = digest_of([asked["model"]["fingerprint"], asked["input"]["fingerprint"], asked["settings"], plan])
    return asked | {"run": run, "units": plan}


def _missing_units(folder: OutputFolder, manifest: Manifest) -> list[int]:
    names = folder.names()
    return [
        unit for unit in range(len(manifest["units"])) if folder.part(manifest["run"], unit).name not in names
    ]


def _count_parts(folder: OutputFolder, manifest: Manifest, corpus: Corpus) -> Counts:
    """Add up the finished parts. A damaged one is removed, to be labelled again."""
    run, units = manifest["run"], manifest["units"]
    present = sorted(set(range(len(units))).difference(_missing_units(folder, manifest)))
    total = Counts()
    found = for_each(lambda unit: folder.count_part(run, unit, corpus.settings), present)
    for unit, counts in zip(present, found, strict=True):
        if counts is None or counts.rows != len(range(*units[unit])):
            folder.part(run, unit).remove()
        else:
            total.add(counts)
    return total


def _model_for_workers(info: ModelInfo, folder: OutputFolder, cluster: Cluster) -> str:
    """With remote output, the workers may not see a model on the driver's disk, so it is sent along."""
    if cluster.embedded or folder.location.is_local or info.source != info.folder.path:
        return info.source
    copy = folder.staging / info.fingerprint
    info.folder.copy_to(copy)
    return str(copy)


def _show_progress(finished_rows: Iterable[int], total: int, to_do: int) -> None:
    with ProgressBar("Labeling", unit="rows", total=total, done=total - to_do) as bar:
        for index, rows in enumerate(finished_rows):
            bar.advance(rows)
            if index == 0:  # the rate should leave out the loading of models
                bar.restart(total - to_do + rows)


def _stamps(corpus: Corpus) -> Sequence[tuple[int | None, int | None]]:
    infos = for_each(lambda file: file.location.info(), corpus.files)
    return [(info.size, info.mtime_ns) for info in infos]
