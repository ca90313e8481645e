"""Bring a folder of Parquet parts up to date with a corpus. A first run and a resumed one are no different.

The driver lists, plans and writes the manifest. Workers read and write all else. The folder is left as it is
until the new files have been checked, and no part is removed until all that replace it have been counted.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from evtcefr.cluster import Cluster, ray_session
from evtcefr.errors import RunError, UserError
from evtcefr.front_end import option
from evtcefr.inference.columns import LabelSettings
from evtcefr.inference.int8_check import Int8Check
from evtcefr.labeling import version_1
from evtcefr.labeling.changes import Changes, Losses, differences, settings_of
from evtcefr.labeling.corpus import Corpus, check_corpus, digest_of, digest_of_columns, settled
from evtcefr.labeling.folder import OutputFolder, parts_among
from evtcefr.labeling.inventory import Source, record_of, sample_of, summary_of, take_inventory
from evtcefr.labeling.local_model import LocalModel
from evtcefr.labeling.parts import copy_labels, read_otherwise, sound_parts
from evtcefr.labeling.plan import Piece, Plan, make_plan, pieces_of
from evtcefr.labeling.pool import Pool, PoolSettings
from evtcefr.labeling.selection import Selection
from evtcefr.labeling.shards import Shard, make_shards, shards_for
from evtcefr.labeling.summary import LabelSummary, begun_manifest, finished_manifest
from evtcefr.labeling.units import cut_spans, stretches_within, unit_weight
from evtcefr.labeling.workers import Workers
from evtcefr.storage.manifests import Counts, Manifest, Part
from evtcefr.storage.stamps import Stamped
from evtcefr.tables.partitions import keys_in_names, partition_folder
from evtcefr.texts.columns import TextColumns
from evtcefr.texts.texts import Texts

log = logging.getLogger(__name__)


class FolderUpdate:
    """One command's work on a folder."""

    def __init__(
        self,
        texts: Texts,
        model: LocalModel,
        folder: OutputFolder,
        pool: PoolSettings,
        *,
        overwrite: bool,
        verbose: bool,
    ) -> None:
        self._texts = texts
        self._info = model.info
        self._precision = model.precision
        self._folder = folder
        self._pool = pool.in_precision(model.precision)
        self._overwrite = overwrite
        self._verbose = verbose
        self._session = ExitStack()
        self._workers = Workers(self._join)
        self._sources: list[Source] = []
        self._shards: dict[str, Shard] = {}
        self._rows: dict[str, int] = {}  # of each source whose rows have been counted, by its id

    def run(self, asked: LabelSettings, selection: Selection) -> LabelSummary:
        with self._session:
            found = self._folder.read_manifest()
            request, earlier, corpus = self._settle(found, asked, selection)
            files = self._folder.files()
            if earlier is None:
                return self._update(request, corpus, [], files, None)

            assert found and earlier.input
            if earlier.parts is None:
                earlier = version_1.with_parts(earlier, files, corpus, self._workers)
            assert earlier.input and earlier.parts is not None
            self._rows = {str(file.id): file.rows for file in earlier.input.files if file.rows is not None}
            parts = sound_parts(earlier.parts, files, corpus, self._workers)
            changes = Changes.since(earlier.input, self._sources)
            is_whole = len(parts) == len(earlier.parts) == len(parts_among(files))
            if earlier.finished and is_whole and not changes:
                return self._leave(found, replace(earlier, parts=parts, columns_asked=request.columns_asked))

            if changes:
                log.info("Since the last run: %s.", changes)
            losses = Losses(self._folder.location, self._texts.given, earlier.input, parts, self._sources)
            summary = self._update(_going_on(earlier, request), corpus, parts, files, losses)
            return replace(summary, changes=changes)

    def _settle(
        self, found: Manifest | None, asked: LabelSettings, selection: Selection
    ) -> tuple[Manifest, Manifest | None, Corpus]:
        """What is asked for; the folder's manifest, if its labels are of that kind; and how to read."""
        texts = self._texts
        given = texts.given
        request = begun_manifest(
            self._info, summary_of(given, {}), settled(asked, self._info), selection, self._precision
        )
        named = {"text_column": given.text_column, "stem_column": given.stem_column, "no_stem": given.no_stem}
        request = replace(request, columns_asked=named)
        # Another model or setting is refused before any file is read. Other columns show only afterwards.
        earlier = found and self._unless_it_differs(found, _with_columns(request, _columns_of(found)))

        self._sources = take_inventory(texts.files, found.input if earlier and found else None, self._workers)
        texts.files = [source.file for source in self._sources]
        is_unchanged = False
        if earlier and earlier.input:
            is_unchanged = not Changes.since(earlier.input, self._sources)
            if earlier.parts is None:
                earlier = replace(earlier, input=version_1.with_ids(earlier.input, self._sources))
        if earlier and is_unchanged and earlier.columns_asked == named:  # no row need be read to know them
            columns = _columns_of(earlier)
        else:
            texts.rows.sample = sample_of(self._sources, texts.rows.schema, self._workers)
            columns = texts.columns
        request = _with_columns(request, columns)
        earlier = earlier and self._unless_it_differs(earlier, request)
        return request, earlier, check_corpus(texts, columns, self._info, asked, selection, traced=True)

    def _unless_it_differs(self, found: Manifest, request: Manifest) -> Manifest | None:
        if not (others := differences(found, request)):
            return found
        if self._overwrite:
            return None
        raise UserError(
            f"{self._folder.location} was labelled with {' and '.join(others)}, and results must not be "
            f"mixed. Choose another {option('out')}, or add {option('overwrite', True)} to discard what is "
            "there. To go on with that run, repeat its command."
        )

    def _leave(self, found: Manifest, restamped: Manifest) -> LabelSummary:
        """If it took workers to see that nothing has changed, new stamps spare the next command that."""
        log.info("%s is up to date.", self._folder.location)
        self._folder.staging.remove()  # what a refused update left
        if self._workers.were_needed:
            found = replace(restamped, input=record_of(self._texts.given, self._sources, self._rows))
            self._folder.claim.check()
            self._folder.write_manifest(found)
        return LabelSummary(self._folder.location, found, 0)

    def _update(
        self,
        manifest: Manifest,
        corpus: Corpus,
        parts: Sequence[Part],
        files: Mapping[str, Stamped],
        losses: Losses | None,
    ) -> LabelSummary:
        """`parts` are the sound ones among the folder's `files`."""
        pieces = self._pieces(corpus, parts, None if self._overwrite else losses)
        manifest, plan, pool = self._plan(manifest, corpus, pieces)
        self._check(corpus, {span.file for copy in plan.to_copy for span in copy.part.spans})

        planned = {part.path for part in plan.parts}
        replaced = [part for part in parts if part.path not in planned]
        record = record_of(self._texts.given, self._sources, self._rows)
        manifest = replace(manifest, input=record, parts=[*plan.parts, *replaced])
        self._begin(manifest, plan, {part.path for part in parts}, files)

        check = Int8Check(**(manifest.int8_check or {}))
        if pool is not None:
            self._label(manifest, corpus, plan, pool, check)
        copy_labels(plan.to_copy, self._shards, corpus, self._folder, self._workers)
        return self._finish(manifest, corpus, plan, check)

    def _pieces(self, corpus: Corpus, parts: Sequence[Part], losses: Losses | None) -> list[Piece]:
        """Every row of the corpus. The files of those that lack labels are checked."""
        if losses:
            losses.refuse_if_another_input()
            losses.refuse_if_most(self._rows)
            losses.refuse_if_only_unlisted()
        ids = [source.id for source in self._sources]
        counted = pieces_of({each: self._rows[each] for each in ids if each in self._rows}, parts)
        unlabelled = {piece.span.file for piece in counted if piece.labelled_in is None}
        unlabelled |= {each for each in ids if each not in self._rows}
        if unlabelled:
            _ = self._workers.cluster  # a pool that can never run is refused before anything is copied
        self._check(corpus, unlabelled)
        if losses:
            losses.refuse_if_most(self._rows)
        if corpus.conditions and not parts and not any(shard.matching for shard in self._shards.values()):
            raise corpus.selection.matches_nothing(self._texts.name)
        return pieces_of({each: self._rows[each] for each in ids}, parts)

    def _check(self, corpus: Corpus, ids: set[str]) -> None:
        sources = [source for source in self._sources if source.id in ids and source.id not in self._shards]
        self._shards |= make_shards(corpus, sources, self._folder.staging, self._workers)
        for source in sources:
            rows = self._shards[source.id].rows
            if self._rows.setdefault(source.id, rows) != rows:
                raise read_otherwise(source.file.name)

    def _plan(
        self, manifest: Manifest, corpus: Corpus, pieces: list[Piece]
    ) -> tuple[Manifest, Plan, Pool | None]:
        """The manifest gets its precision and its run. There is no pool if all rows have their labels."""
        stretches = {
            span: stretches_within(span, self._shards[span.file].stretches)
            for span, labelled_in in pieces
            if labelled_in is None
        }
        total = sum(stretch.weight for each in stretches.values() for stretch in each)
        weight = 0
        if stretches or manifest.run is None:
            cluster = self._workers.cluster
            sized = self._pool.for_work(total, cluster)
            largest = sized.on(cluster)
            weight = unit_weight(total, actors=largest.max_actors, on_gpus=largest.gpus > 0)
            if manifest.run is None:
                manifest = self._with_run(manifest, sized.for_units(1 + total // weight, cluster))

        keys = keys_in_names(self._texts.files)
        plan = make_plan(
            pieces,
            {source.id: partition_folder(source.file, keys) for source in self._sources},
            partial(cut_spans, stretches=stretches, weight=weight),
            run=str(manifest.run),
            columns=digest_of_columns(corpus.labelled_schema),
        )
        if not plan.to_label:
            return manifest, plan, None
        self._info.fetch_encoder()
        return manifest, plan, sized.for_units(len(plan.to_label), cluster)

    def _with_run(self, manifest: Manifest, pool: Pool) -> Manifest:
        from evtcefr.labeling import actors

        precision = self._precision
        if precision == "auto":
            with self._workers.cluster.starting(pool.min_actors, cpus=pool.cpus, gpus=pool.gpus):
                precision = actors.workers_precision(pool)
        manifest = replace(manifest, settings=replace(manifest.settings, precision=precision))
        return replace(manifest, run=digest_of([self._info.fingerprint, settings_of(manifest)]))

    def _begin(self, manifest: Manifest, plan: Plan, sound: set[str], files: Mapping[str, Stamped]) -> None:
        """Mark all that will change as unfinished. A damaged part goes, so that it is made again."""
        self._folder.claim.check()
        self._folder.write_manifest(manifest)
        planned = {part.path for part in plan.parts}
        staying = planned & sound
        self._folder.mark_partitions(planned.union(parts_among(files)) - staying, self._workers)
        self._folder.remove([files[path] for path in planned - sound if path in files], self._workers)

    def _label(self, manifest: Manifest, corpus: Corpus, plan: Plan, pool: Pool, check: Int8Check) -> None:
        from evtcefr.labeling import actors

        earlier_rows = sum(part.rows for part in plan.parts) - sum(part.rows for part in plan.to_label)
        if earlier_rows:
            log.info("Going on from %s finished rows.", f"{earlier_rows:,}")
        work = actors.Work(
            run=str(manifest.run),
            units=plan.to_label,
            corpus=corpus,
            shards=shards_for((span for part in plan.to_label for span in part.spans), self._shards),
            folder=self._folder,
            model=self._model_for_workers(),
            model_fingerprint=self._info.fingerprint,
            precision=str(manifest.settings.precision),
        )
        actors.label_units(work, pool, check, earlier_rows=earlier_rows)

    def _finish(self, manifest: Manifest, corpus: Corpus, plan: Plan, check: Int8Check) -> LabelSummary:
        """Count the rows in the new parts themselves, and only then remove the old ones."""
        folder = self._folder
        folder.claim.check()
        files = folder.files()
        parts = sound_parts(plan.parts, files, corpus, self._workers)
        if len(parts) < len(plan.parts):
            raise RunError(
                f"{folder.location} holds {len(parts):,} of {len(plan.parts):,} parts. Run the same command "
                "again."
            )
        actors = folder.actors(str(manifest.run)) or manifest.actors or []
        folder.tidy(files, {part.path for part in parts}, self._workers)
        manifest = finished_manifest(replace(manifest, parts=parts, actors=actors), _counts_in(parts), check)
        folder.claim.check()
        folder.write_manifest(manifest)
        new = {part.path for part in plan.to_label}
        return LabelSummary(
            folder.location, manifest, _counts_in([part for part in parts if part.path in new]).rows
        )

    def _join(self) -> Cluster:
        from evtcefr.labeling import actors  # noqa: F401 (Ray Data sets up its logging as it is imported)

        folder = self._folder
        paths = self._texts.given.location, folder.location, self._info.source
        session = ray_session(log_file=folder.log_file, paths=paths, verbose=self._verbose)
        cluster = self._session.enter_context(session)
        pool = self._pool.on(cluster)
        cluster.require(pool.min_actors, cpus=pool.cpus, gpus=pool.gpus)
        cluster.check_storage(folder.location)
        return cluster

    def _model_for_workers(self) -> str:
        """Other nodes may not see a model on the driver's disk, so it is sent through the output folder."""
        info = self._info
        if self._workers.cluster.embedded or info.source != info.folder.path:
            return info.source
        copy = self._folder.staging / info.fingerprint
        info.folder.copy_to(copy)
        return str(copy)


def _going_on(earlier: Manifest, request: Manifest) -> Manifest:
    """The `request`, with what the folder keeps through all of its updates."""
    return replace(
        request,
        run=earlier.run,
        settings=replace(request.settings, precision=earlier.settings.precision),
        precision_asked=earlier.precision_asked,
        int8_check=earlier.int8_check,
        actors=earlier.actors,
        kept_by_an_analysis=earlier.kept_by_an_analysis,
    )


def _columns_of(manifest: Manifest) -> TextColumns:
    return TextColumns(manifest.settings.text_column or "", manifest.settings.stem_column)


def _with_columns(manifest: Manifest, columns: TextColumns) -> Manifest:
    settings = replace(manifest.settings, text_column=columns.text, stem_column=columns.stem)
    return replace(manifest, settings=settings)


def _counts_in(parts: Sequence[Part]) -> Counts:
    total = Counts()
    for part in parts:
        total.add(part.counts or Counts())
    return total
