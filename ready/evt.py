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
from ready.soft_labels import soft_labels

_HERE = Path(__file__).parent


def make(work: Path, out: Path) -> None:
    items = _labelled_items()
    shares = soft_labels(items, work)
    columns = {f"p_{label.lower()}": shares[:, EVT.labels.index(label)] for label in EVT.outputs}
    _train(
        "evt-soft", pa.table({"text": items["text"], "label": items["label"], **columns}), MPNET, work, out
    )


def make_fast(work: Path, out: Path) -> None:
    labelled = _labelled_items().select(["text", "label"])
    unlabelled = read_table(Input(locate(_HERE / "unlabelled"), input_format="lines"))["text"].to_pylist()
    texts = [*labelled["text"].to_pylist(), *unlabelled]
    altered = [*spliced(texts, 2 * len(texts)), *reworded(texts, 3 * len(texts))]
    more = pa.table({"text": [*unlabelled, *altered]})
    _train("evt-fast", pa.concat_tables([labelled, more], promote_options="default"), MINILM, work, out)


def _labelled_items() -> pa.Table:
    """With each item's rival label and its chance. For some, those stand in doubts/."""
    doubts = {row["text"]: row for row in read_table(_HERE / "doubts").to_pylist()}
    rows = [
        row for folder in (EVT.folder / "starter", _HERE / "items") for row in read_table(folder).to_pylist()
    ]
    marks = [doubts.get(row["text"], row) for row in rows]
    columns = {name: [row[name] for row in rows] for name in ("text", "label")}
    return pa.table(
        columns | {name: [str(row.get(name) or "") for row in marks] for name in ("rival", "doubt")}
    )


def _train(recipe: str, items: pa.Table, base: BaseEncoder, work: Path, out: Path) -> None:
    write_table(items, locate(work / "items.parquet"))
    model = evtcefr.train(recipe, data=work / "items.parquet", out=work / "run", resume=True).model
    provenance = replace(describe_model(model).provenance, model_written_only=True)
    pack(Path(model), base, out, provenance, rank=provenance.recipe["lora_rank"], dtype=torch.float16)
