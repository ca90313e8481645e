"""What `calibrate`, `adapt` and `codebook` share: a new folder for the model."""

from collections.abc import Iterator
from contextlib import contextmanager

from evtcefr.analysis.findings import Folder, Format, writing_into
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.model_store.model_info import ModelInfo
from evtcefr.model_store.settings import SETTINGS_FILE
from evtcefr.storage.locations import Location, PathLike, locate
from evtcefr.storage.output import check_apart
from evtcefr.storage.scratch import scratch_folder
from evtcefr.tables.inputs import Input


@contextmanager
def new_model_folder(
    out: PathLike | Location,
    kind: str,
    tables: tuple[str, ...],
    format: Format,
    source: Input,
    original: ModelInfo | None,
    *,
    overwrite: bool,
) -> Iterator[tuple[Folder, Location]]:
    """Hold `out`, and give a folder of the same name to save the model in. It then joins the findings."""
    with (
        writing_into(out, kind, tables, format, source, overwrite=overwrite) as folder,
        scratch_folder() as scratch,
    ):
        where, output = folder.location, folder.output
        present = [each for each in where.children() if not each.name.startswith(".")]
        if present and not overwrite:
            raise UserError(
                f"{option('out')} {where} is not empty. Name a new folder, or add "
                f"{option('overwrite', True)}."
            )
        check_apart(where, [where], [original.folder] if original else [])
        if (where / "model" / SETTINGS_FILE).exists():
            raise UserError(
                f"{option('out')} {where} holds a run, whose model would hide the new one. Choose another."
            )
        for file in present:
            if file.name.endswith("_hashes.parquet"):  # they would pass for the new model's
                output.remove(file)
            elif file.name == "README.md":  # the card, which someone may be editing
                output.reserve(file)
        model = locate(scratch / where.parent.name / where.name)
        yield folder, model
        for file in sorted(model.children(), key=lambda file: file.name == SETTINGS_FILE):
            with output.replacing(where / file.name) as sink:
                file.send_to(sink)
