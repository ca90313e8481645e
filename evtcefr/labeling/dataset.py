"""Labeling as one stage of the caller's own Ray Data pipeline."""

from dataclasses import replace

import pyarrow as pa
import ray.data

from evtcefr.cluster.capacity import Cluster, Node, survey
from evtcefr.errors import EvtCefrError, UserError
from evtcefr.front_end import option
from evtcefr.inference.columns import LabelSettings, check_free, fields_of, label_batch
from evtcefr.inference.precision import check_precision
from evtcefr.labeling.actors import load_predictor, pool_options, same_model
from evtcefr.labeling.corpus import settled
from evtcefr.labeling.pool import Pool, PoolSettings
from evtcefr.model_store.model_info import describe_model
from evtcefr.reading import Precision
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.text_column import SAMPLE_ROWS
from evtcefr.tasks.task import Long
from evtcefr.texts.columns import settle_columns

# A pool that reserves every CPU leaves none to read or write, and the pipeline stands still.
_SHARE_OF_CPUS = 0.75
_NAME = "The dataset"


def label_dataset(
    dataset: ray.data.Dataset,
    *,
    model: PathLike | Location,
    text_column: str = "text",
    stem_column: str | None = None,
    no_stem: bool = False,
    threshold: float | None = None,
    precision: Precision = "auto",
    long: Long | None = None,
    prefix: str | None = None,
    batch_size: int = 1024,
    min_actors: int = 1,
    max_actors: int | None = None,
    gpus_per_actor: float | None = None,
    cpus_per_actor: int | None = None,
) -> ray.data.Dataset:
    """Add a model's label, probabilities and flags to each row. Nothing runs until the result is consumed.

    >>> evtcefr.label_dataset(ray.data.read_parquet("essays"), model="cefr").write_parquet("rated")

    Args:
        dataset: A Ray Dataset. Its columns are passed on as they are.
        model: A ready model's name, a Hub id, or a run or model folder that every node can read.
        text_column: The column of texts. It is not guessed, since no row is read beforehand.
        stem_column, no_stem: The column whose stems are each read with their item, or that there is none.
            One of the two is needed if a column looks like one of stems.
        threshold, precision, long, prefix: As for `label`. Each actor settles "auto" for its own hardware.
        batch_size: How many rows an actor sorts by length and labels at a time.
        min_actors, max_actors, gpus_per_actor, cpus_per_actor: The size of the pool. By default it grows to
            take every GPU, or three quarters of the CPUs, which leaves the rest to the other stages.

    Returns:
        A lazy Dataset with the columns that `label` adds, apart from the source's file and row.

    Raises:
        UserError: If the model or an option is wrong. A wrong column shows only when the pipeline runs.
    """
    if not isinstance(dataset, ray.data.Dataset):
        raise UserError(
            f"Give a Ray Dataset, and not a {type(dataset).__name__}. `evtcefr.label` takes files and data "
            "frames."
        )
    check_precision(precision)
    info = describe_model(model)
    info.task.check_threshold(threshold)
    settings = settled(LabelSettings(threshold=threshold, long=long, prefix=prefix), info)
    given = Input(
        locate(f"/{_NAME}"), info.task.unit, text_column=text_column, stem_column=stem_column, no_stem=no_stem
    )
    asked = PoolSettings(min_actors, max_actors, gpus_per_actor, cpus_per_actor).in_precision(precision)
    cluster = survey()
    pool = pool_beside_other_stages(asked, cluster)
    cluster.require(pool.min_actors, cpus=pool.cpus, gpus=pool.gpus)
    info.fetch_encoder()
    return dataset.map_batches(
        Label,
        fn_constructor_args=(info.source, info.fingerprint, precision, pool, given, settings),
        batch_size=batch_size,
        batch_format="pyarrow",
        udf_modifying_row_count=False,
        **pool_options(pool),
    )


def pool_beside_other_stages(asked: PoolSettings, cluster: Cluster) -> Pool:
    """On a cluster of one CPU, the actor reserves none of it."""
    nodes = tuple(Node(node.cpus * _SHARE_OF_CPUS, node.gpus) for node in cluster.at_most)
    pool = asked.on(replace(cluster, at_most=nodes))
    if asked.cpus_per_actor is None and cluster.cpus <= 1:
        return replace(pool, cpus=0)
    return pool


class Label:
    """An actor. A fault in loading is raised with the first batch, since Ray would start it anew for ever."""

    def __init__(
        self, model: str, fingerprint: str, precision: str, pool: Pool, given: Input, settings: LabelSettings
    ) -> None:
        self._given = given
        self._settings = settings
        self._fault: EvtCefrError | None = None
        try:
            self._predictor = load_predictor(same_model(model, fingerprint), precision, pool)
        except EvtCefrError as error:
            self._fault = error

    def __call__(self, table: pa.Table) -> pa.Table:
        if self._fault:
            raise self._fault
        prefix = str(self._settings.prefix)
        check_free(table.column_names, fields_of(self._predictor.info, prefix), prefix, _NAME)
        columns = settle_columns(table.slice(0, SAMPLE_ROWS), self._given)
        # A guess will not do, since another batch may suggest otherwise.
        if columns.stem is not None and self._given.stem_column is None:
            raise UserError(
                f'Column "{columns.stem}" may hold the beginnings of the items. Add '
                f"{option('stem_column', columns.stem)} to read each item after it, or "
                f"{option('no_stem', True)}."
            )
        settings = replace(self._settings, text_column=columns.text, stem_column=columns.stem)
        return label_batch(self._predictor, table, settings)
