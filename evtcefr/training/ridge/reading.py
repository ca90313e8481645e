"""Have Ray Train's workers read the texts that the cache lacks."""

import logging
from collections.abc import Sequence
from typing import cast

import pyarrow as pa

from evtcefr.cluster import ray_session
from evtcefr.reports.wording import count
from evtcefr.tables.writing import write_table
from evtcefr.terminal import ProgressBar
from evtcefr.training.events import Event, Read
from evtcefr.training.job import FeatureJob

log = logging.getLogger(__name__)


def read_missing(
    job: FeatureJob, texts: Sequence[str], *, workers: int | None, device: str, verbose: bool
) -> None:
    """If the cache has all of `texts`, Ray is not started."""
    missing = job.cache.missing(texts)
    log.info("The encoder has %s to read, and has read the others before.", count(len(missing), "text"))
    if not missing:
        return
    from evtcefr.training.launch.sizing import scaling
    from evtcefr.training.launch.trainer import run_workers

    run, paths = job.run, [job.run.root, job.cache.folder]
    with ray_session(log_file=run.root / "ray.log", paths=paths, verbose=verbose) as cluster:
        use_gpus = cluster.gpus > 0 and job.precision != "int8" if device == "auto" else device != "cpu"
        config = scaling(cluster, workers, use_gpus=use_gpus)
        size = cast(dict[str, float], config.resources_per_worker)
        with cluster.starting(cast(int, config.num_workers), cpus=size["CPU"], gpus=size["GPU"]):
            for folder in paths:
                cluster.check_storage(folder, gpus=size["GPU"])
        write_table(pa.table({"text": pa.array(missing, pa.large_string())}), run.texts_to_read)
        with ProgressBar("Reading", unit="texts", total=len(missing)) as bar:

            def show(event: Event) -> None:
                if isinstance(event, Read):
                    bar.advance(event.texts)

            run_workers(job, config, show)
