"""`evt`: a low-rank update of mpnet, trained on the starter items and on those in items/."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import torch

import evtcefr
from evtcefr.model_store.model_info import describe_model
from evtcefr.storage.locations import locate
from evtcefr.tables.reading import read_table
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from evtcefr.training.recipe import load_recipe
from ready.packing import MPNET, pack

RECIPE = "evt-lora"


def make(work: Path, out: Path) -> None:
    folders = (EVT.folder / "starter", Path(__file__).with_name("items"))
    items = pa.concat_tables(read_table(folder).select(["text", "label"]) for folder in folders)
    write_table(items, locate(work / "items.parquet"))
    model = evtcefr.train(RECIPE, data=work / "items.parquet", out=work / "run", resume=True).model
    provenance = replace(describe_model(model).provenance, model_written_only=True)
    pack(Path(model), MPNET, out, provenance, rank=load_recipe(RECIPE).lora_rank, dtype=torch.float16)
