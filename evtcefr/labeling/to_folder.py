"""Label a corpus into a folder of Parquet parts, going on from those that are finished."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from evtcefr.cluster import Cluster, ray_session
from evtcefr.errors import RunError, UserError
from evtcefr.front_end import option
from evtcefr.inference.int8_check import Int8Check
from evtcefr.labeling.corpus import Corpus
from evtcefr.labeling.folder import OutputFolder
from evtcefr.labeling.plan import Plan, differences, planned
from evtcefr.labeling.pool import PoolSettings
from evtcefr.labeling.shards import make_shards
from evtcefr.labeling.summary import LabelSummary, begun_manifest, finished_manifest
from evtcefr.labeling.units import cut_into_units, unit_weight
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.storage.locations import Location, Stamp
from evtcefr.storage.manifests import Manifest
from evtcefr.tables.opening import for_each

log = logging.getLogger(__name__)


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
    summary = corpus.summary()
    asked, fingerprint = begun_manifest(info, summary, corpus.settings, precision), summary.fingerprint

    def check_unchanged(*suspects: Location) -> None:
        if _stamps(corpus) != stamps and corpus.summary().fingerprint != fingerprint:
            for suspect in suspects:
                suspect.remove()
            raise UserError(
                f"{corpus.source.location} changed during the run. Put it back, or begin again with "
                f"{option('overwrite', True)}."
            )

    manifest = _run_to_go_on_with(folder, asked, overwrite=overwrite)
    if manifest:
        earlier_rows = folder.count_parts(Plan.of(manifest), corpus.settings).rows
        if manifest.finished and not folder.missing_units(Plan.of(manifest)):
            log.info("%s is finished already.", folder.location)
            return LabelSummary(folder.location, manifest, 0)
        log.info("Going on from %s finished rows.", f"{earlier_rows:,}")

    from evtcefr.labeling import actors

    info.fetch_encoder()
    check = Int8Check()
    pool_settings = pool_settings.in_precision(precision)
    paths = corpus.source.location, folder.location, info.source
    with ray_session(log_file=folder.log_file, paths=paths, verbose=verbose) as cluster:
        pool = pool_settings.on(cluster)
        cluster.require(pool.min_actors, cpus=pool.cpus, gpus=pool.gpus)
        cluster.check_storage(folder.location)
        shards, stretches = make_shards(corpus, folder.staging, fingerprint)
        check_unchanged(folder.staging)
        total = sum(stretch.weight for stretch in stretches)
        if manifest is None:
            most_actors = pool_settings.for_work(total, cluster).on(cluster).max_actors
            units: Sequence[range] = cut_into_units(
                stretches, unit_weight(total, actors=most_actors, on_gpus=pool.gpus > 0)
            )
            left = len(units)
        else:
            units, left = Plan.of(manifest).units, len(folder.missing_units(Plan.of(manifest)))
        pool = pool_settings.for_work(total * left // len(units), cluster).for_units(max(left, 1), cluster)
        with cluster.starting(pool.min_actors * bool(left), cpus=pool.cpus, gpus=pool.gpus):
            if manifest is None:
                found = actors.workers_precision(pool) if precision == "auto" else precision
                manifest = planned(replace(asked, settings=replace(asked.settings, precision=found)), units)
        plan, settled = Plan.of(manifest), manifest.settings.precision or precision
        folder.claim.check()
        folder.write_manifest(replace(manifest, finished=None, counts=None))
        folder.remove_other_parts(plan.run)
        if to_do := folder.missing_units(plan):
            model = _model_for_workers(info, folder, cluster)
            work = actors.Work(plan, corpus, shards, folder, model, info.fingerprint, settled)
            actors.label_units(work, pool, to_do, check)

    folder.claim.check()
    check_unchanged(folder.staging, *(folder.part(plan.run, unit) for unit in to_do))
    rows_now = sum(len(plan.units[unit]) for unit in to_do)
    return LabelSummary(folder.location, _finish(folder, manifest, corpus, check), rows_now)


def _run_to_go_on_with(folder: OutputFolder, asked: Manifest, *, overwrite: bool) -> Manifest | None:
    """The folder's manifest, if its parts are what `asked` would give."""
    found = folder.read_manifest()
    if found is None or not (others := differences(found, asked)):
        return found
    if overwrite:
        return None
    raise UserError(
        f"{folder.location} was labelled with {' and '.join(others)}, and results must not be mixed. "
        f"Choose another {option('out')}, or add {option('overwrite', True)} to discard what is there. "
        "To go on with that run, repeat its command."
    )


def _model_for_workers(info: ModelInfo, folder: OutputFolder, cluster: Cluster) -> str:
    """Other nodes may not see a model on the driver's disk, so it is sent through the output folder."""
    if cluster.embedded or info.source != info.folder.path:
        return info.source
    copy = folder.staging / info.fingerprint
    info.folder.copy_to(copy)
    return str(copy)


def _finish(folder: OutputFolder, manifest: Manifest, corpus: Corpus, check: Int8Check) -> Manifest:
    """Count the rows in the parts themselves, and only then mark the run as finished."""
    plan = Plan.of(manifest)
    counts = folder.count_parts(plan, corpus.settings)
    if counts.rows != plan.rows:
        raise RunError(
            f"{folder.location} holds {counts.rows:,} of {plan.rows:,} rows. Run the same command again."
        )
    manifest = finished_manifest(manifest, counts, check)
    manifest = replace(manifest, actors=(manifest.actors or []) + folder.actors(plan.run))
    folder.tidy(plan.run)
    folder.write_manifest(manifest)
    return manifest


def _stamps(corpus: Corpus) -> list[Stamp]:
    return list(for_each(lambda file: file.location.stamp(), corpus.files))
