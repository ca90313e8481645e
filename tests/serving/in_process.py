"""The page's jobs and routes without Ray: the models answer from this process."""

import asyncio
import base64
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import evtcefr
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import describe_model
from evtcefr.serving.batching import Answer
from evtcefr.serving.served import ServedModel
from evtcefr.serving.workbench import job


@cache
def _predictor(source):
    return evtcefr.load(source, precision="fp32")


class LocalModels:
    def __init__(self, sources):
        self.sources = {name: str(source) for name, source in sources.items()}
        self.served = {name: ServedModel.of(describe_model(each)) for name, each in self.sources.items()}
        self.scored = []

    def score(self, name, texts, long):
        self.scored += texts
        scores = _predictor(self.sources[name]).score(texts, long=long)
        return [scores.take(np.array([row])) for row in range(len(texts))]

    def predict(self, name, texts, **options):
        return _predictor(self.sources[name]).predict(texts, **options)

    async def ask(self, name, question):
        if question.undecided:
            found = await asyncio.to_thread(self.score, name, question.texts, question.long)
        else:
            found = await asyncio.to_thread(self.predict, name, question.texts, explain=question.explain)
        return Answer(self.served[name].summary, found)

    def job(self, name, kind, source, *, parts=None, **options):
        """What the page gets for a file or a folder: what was read, or else the files that were made.

        `parts` are the form's other files, each as a path or as what its JSON holds.
        """
        with tempfile.TemporaryDirectory() as temporary:
            folder, source = Path(temporary), Path(source)
            (upload := folder / "the upload").mkdir()
            (shutil.copytree if source.is_dir() else shutil.copy)(source, upload / source.name)
            files = {"files": sorted(str(each) for each in upload.rglob("*") if each.is_file())}
            for field, content in (parts or {}).items():
                file = content if isinstance(content, Path) else folder / f"{field}.json"
                if file is not content:
                    file.write_text(json.dumps(content))
                files[field] = [str(file)]
            asked = {"kind": kind, "name": name, "sources": self.sources, "files": files}
            (folder / "job.json").write_text(json.dumps(asked | {"options": options | {"all_files": True}}))
            job.work(folder, self.score)
            if (folder / "refusal").exists():
                raise UserError((folder / "refusal").read_text())
            result = json.loads((folder / "result").read_bytes())
        return result if kind == "read" else {name: base64.b64decode(each) for name, each in result.items()}
