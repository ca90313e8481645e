"""`evt`, a low-rank update of mpnet that learns from labelled items, and its student `evt-fast`."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import torch

import evtcefr
from evtcefr.model_store.hub import MINILM, BaseEncoder
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from ready.alterations import reworded, spliced
from ready.packing import MPNET, pack

_HERE = Path(__file__).parent


def make(work: Path, out: Path) -> None:
    _train("evt-lora", _labelled_items(), MPNET, work, out)


def make_fast(work: Path, out: Path) -> None:
    labelled = _labelled_items()
    unlabelled = read_table(Input(locate(_HERE / "unlabelled"), input_format="lines"))["text"].to_pylist()
    texts = [*labelled["text"].to_pylist(), *unlabelled]
    altered = [*spliced(texts, 2 * len(texts)), *reworded(texts, 3 * len(texts))]
    more = pa.table({"text": [*unlabelled, *altered]})
    _train("evt-fast", pa.concat_tables([labelled, more], promote_options="default"), MINILM, work, out)


def _labelled_items() -> pa.Table:
    folders = (EVT.folder / "starter", _HERE / "items")
    return pa.concat_tables(read_table(folder).select(["text", "label"]) for folder in folders)


def _train(recipe: str, items: pa.Table, base: BaseEncoder, work: Path, out: Path) -> None:
    write_table(items, locate(work / "items.parquet"))
    model = evtcefr.train(recipe, data=work / "items.parquet", out=work / "run", resume=True).model
    provenance = replace(describe_model(model).provenance, model_written_only=True)
    pack(Path(model), base, out, provenance, rank=provenance.recipe["lora_rank"], dtype=torch.float16)
