"""One upload's work, in a process of its own: ``python -m evtcefr.serving.workbench.job FOLDER``.

It calls the commands on the user's own files, and leaves a file "result" or "refusal" in the folder.
"""

import base64
import inspect
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import evtcefr
from evtcefr.analysis.progress.wide import WAVE, obvious_groups
from evtcefr.analysis.rate.page import STUDENT_PAGES
from evtcefr.errors import EvtCefrError, UserError
from evtcefr.front_end import FrontEnd, speaking_to
from evtcefr.inference.columns import LabelSettings, free_prefix
from evtcefr.inference.prediction import Scores
from evtcefr.labeling.command import label_texts
from evtcefr.labeling.labels_for import PlaceForLabels, Wanted, labels_for
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.ready import latest
from evtcefr.notes import Notes, notes_so_far, taking_notes
from evtcefr.reading import OPTIONS_OF, Reading
from evtcefr.serving.workbench import contents
from evtcefr.serving.workbench.corrections import corrected, read_corrections
from evtcefr.serving.workbench.models import JobModel
from evtcefr.serving.workbench.options import (
    FURTHER_FILES,
    READING,
    READING_MODEL,
    REPORTS,
    TABLES,
    TITLES,
    UPLOAD,
)
from evtcefr.serving.workbench.pipe import IngressPipe
from evtcefr.serving.workbench.upload import Checked, open_upload
from evtcefr.storage.locations import Location, locate
from evtcefr.storage.manifests import manifest_beside
from evtcefr.storage.output import Output
from evtcefr.tasks.labels import MISSING
from evtcefr.tasks.task import Long
from evtcefr.texts.stand_in import Original, StandIn
from evtcefr.texts.texts import Texts

AskServed = Callable[[str, list[str], Long], list[Scores]]
"""Has the served model of this name score some texts."""


@dataclass
class Job:
    folder: Path
    ask: AskServed
    kind: str
    """"read", a table's format, or one of the `REPORTS`."""
    name: str
    """Of the served model whose route was called."""
    sources: dict[str, str]
    """Of every served model, by name."""
    files: dict[str, list[str]]
    """By the form's field, the paths in `folder` of its files."""
    options: dict[str, Any]

    def run(self) -> bytes:
        if self.kind == "read":
            return json.dumps(self._read()).encode()
        with taking_notes():
            files = self._open()
            checked = Checked.of(files, self._model.info)
            for file in self._paths("results"):
                self._model.remember(checked.texts, file.read_bytes())
            for file in self._paths("corrections"):
                checked = corrected(checked, read_corrections(file.read_bytes(), checked.texts))
            notes = self._notes()
        made = self._table(files, checked) if self.kind in TABLES else self._report(checked, notes)
        if not self.options.get("all_files"):
            return made[0].read_bytes()
        return json.dumps({file.name: base64.b64encode(file.read_bytes()).decode() for file in made}).encode()

    def _paths(self, field: str) -> list[Path]:
        return [self.folder / name for name in self.files.get(field, ())]

    def _served(self, name: str) -> JobModel:
        return JobModel(describe_model(self.sources[name]), partial(self.ask, name))

    @cached_property
    def _model(self) -> JobModel:
        return self._served(self.name)

    def _open(self) -> Texts:
        reading = Reading(**{name: value for name, value in self.options.items() if name in READING})
        return open_upload(self._paths("files"), reading, self._model.info.task)

    def _notes(self) -> Notes:
        notes, private = notes_so_far(), partial(without_folder, folder=self.folder)
        return Notes(list(map(private, notes.guesses)), list(map(private, notes.warnings)))

    @taking_notes()
    def _read(self) -> dict[str, Any]:
        """A problem that another column, sheet or model would mend comes with what is needed to choose."""
        files = self._open()
        found: dict[str, Any] = {"sheets": contents.sheets_of(files), "problem": None}
        try:
            found |= contents.layout_of(files)
            found |= contents.contents_of(files, Checked.of(files, self._model.info), self._paths("files"))
        except UserError as error:
            found["problem"] = without_folder(str(error), self.folder)
        found["may_be_essays"] = contents.may_be_essays(files)
        if not ("columns" in found or found["sheets"] or found["may_be_essays"]):
            raise UserError(found["problem"])
        notes = self._notes()
        return found | {"notes": notes.warnings, "guesses": notes.guesses}

    def _table(self, files: Texts, checked: Checked) -> list[Location]:
        """What `label` writes or, once a person has had a hand in it, what `audit merge` does."""
        stem = f"{files.task.unit}s" if files.name == UPLOAD else Path(files.name).stem[:60]
        file = locate(self.folder / "out" / f"{stem.removesuffix('-labelled')}-labelled.{self.kind}")
        if checked.texts is files and (checked.coded == MISSING).all():
            settings = LabelSettings(prefix=free_prefix(files.task, files.names))
            label_texts(files, self._model, file, settings, None, overwrite=False, verbose=False)
        else:
            self._write_labelled(checked, file, traced=True)
        return [file, manifest_beside(file)]

    def _write_labelled(self, checked: Checked, file: Location, *, traced: bool = False) -> None:
        wanted = Wanted(model=self._model, anew=True, through_ray=False)
        labelled = labels_for(checked.texts, wanted, PlaceForLabels(locate(self.folder / "labels"), None))
        labelled = replace(labelled, coded=checked.coded)
        added = labelled.final_columns() if (checked.coded != MISSING).any() else {}
        if traced and (names := checked.texts.places.files) is not None:
            added[f"{labelled.prefix}_source_file"] = names
        with Output(file, "label", is_folder=False).held() as output:
            labelled.write(file, output, added)

    def _report(self, checked: Checked, notes: Notes) -> list[Location]:
        """The command reads the labelled rows, as it would a download, and reports the user's own places."""
        texts, name = checked.texts, REPORTS[self.kind].command
        self._write_labelled(checked, file := locate(self.folder / "checked" / "rows.parquet"))
        source = StandIn.of(file, texts.columns, Original(texts.name, texts.places, notes))

        given: dict[str, Any] = {"target": "B1"}
        if checked.has_waves_in_columns:
            given |= {"wave_column": WAVE, "by": obvious_groups(texts)}
        given |= self.options | {field: file for field in FURTHER_FILES for file in self._paths(field)}
        command = getattr(evtcefr, name)
        asked = {key: value for key, value in given.items() if key in inspect.signature(command).parameters}
        # A request names a served model, and never a path or a Hub id.
        asked.pop("reading_model", None)
        if "readers" in asked:
            asked["reading_model"] = self._reading_model()
        if "model" in OPTIONS_OF[name]:
            asked["model"] = self._reading_model() if name == "align" else self._model
        findings = command(source, out=self.folder / "out", **asked)
        first = findings.report.parent / STUDENT_PAGES if self.kind == "students" else findings.report
        return list(dict.fromkeys([first, findings.report, *findings.files]))

    def _reading_model(self) -> JobModel | str:
        """How hard a text is to read is another question than how well it is written."""
        name = self.options.get("reading_model", READING_MODEL)
        if name in self.sources:
            return self._served(name)
        if name != READING_MODEL:
            raise UserError("This server has no such model of reading texts.")
        return latest(READING_MODEL)


def without_folder(message: str, folder: Path) -> str:
    """A message may name a file by its place on the server."""
    fields = "|".join([UPLOAD, *FURTHER_FILES, "out"])
    return re.sub(rf"{re.escape(folder.as_posix())}(?:/(?:(?:{fields})/)?)?", "", message)


def work(folder: Path, ask: AskServed) -> None:
    job = Job(folder, ask, **json.loads((folder / "job.json").read_bytes()))
    try:
        with speaking_to(FrontEnd(titles=TITLES)):
            (folder / "draft").write_bytes(job.run())
        (folder / "draft").rename(folder / "result")  # a job that is killed leaves no half of one
    except EvtCefrError as error:
        (folder / "refusal").write_text(
            without_folder(str(error), folder), encoding="utf-8", errors="replace"
        )


if __name__ == "__main__":
    work(Path(sys.argv[1]), IngressPipe().ask)
