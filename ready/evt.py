"""`evt`, a low-rank update of mpnet that learns from soft labels, and its student `evt-fast`.

Each goes on from its first version, which never changes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

import evtcefr
from evtcefr.model_store.calibration import logits_of
from evtcefr.model_store.hub import MINILM, MPNET, BaseEncoder
from evtcefr.model_store.model_info import describe_model
from evtcefr.model_store.seen import Seen, read_seen
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import write_table
from evtcefr.tasks import EVT
from evtcefr.tasks.evt.network import COSINE_SCALE
from evtcefr.tasks.labels import parse_labels
from ready.alterations import reworded, spliced
from ready.packing import pack
from ready.soft_labels import soft_labels

_HERE = Path(__file__).parent
_PLAIN = 0.97


def make(work: Path, out: Path) -> None:
    items = _labelled_items()
    shares = soft_labels(items, work)
    columns = {f"p_{label.lower()}": shares[:, EVT.labels.index(label)] for label in EVT.outputs}
    table = pa.table({"text": items["text"], "label": items["label"], **columns})
    # There is little left to learn from the plainest items, so every second one will do.
    is_kept = (shares.max(axis=1) < _PLAIN) | (np.arange(len(table)) % 2 == 0)
    _finish(_train("evt-2", table.filter(is_kept), work), MPNET, out)


def make_fast(work: Path, out: Path) -> None:
    labelled = _labelled_items().select(["text", "label"])
    unlabelled = read_table(Input(locate(_HERE / "unlabelled"), input_format="lines"))["text"].to_pylist()
    texts = [*labelled["text"].to_pylist(), *unlabelled]
    altered = [*spliced(texts, len(texts) // 5), *reworded(texts, len(texts) // 4)]
    more = pa.table({"text": [*unlabelled, *altered]})
    table = pa.concat_tables([labelled, more], promote_options="permissive")
    _finish(_train("evt-fast-2", table, work), MINILM, out)


def _labelled_items() -> pa.Table:
    """With each item's rival label and its chance. For some, those stand in doubts/."""
    doubts = {row["text"]: row for row in read_table(_HERE / "doubts").to_pylist()}
    folders = (EVT.folder / "starter", _HERE / "items")
    rows = [row for folder in folders for row in read_table(folder).to_pylist()]
    marks = [doubts.get(row["text"], row) for row in rows]
    columns = {name: [row[name] for row in rows] for name in ("text", "label")}
    columns |= {name: [str(row.get(name) or "") for row in marks] for name in ("rival", "doubt")}
    return pa.table(columns)


def _train(recipe: str, items: pa.Table, work: Path) -> Path:
    write_table(items, locate(work / "items.parquet"))
    return Path(evtcefr.train(recipe, data=work / "items.parquet", out=work / "run", resume=True).model)


def _finish(model: Path, base: BaseEncoder, out: Path) -> None:
    """The calibration goes into the head's scale, so that thresholds apply to the chances shown."""
    provenance = replace(describe_model(model).provenance, model_written_only=True, head_calibrated=True)
    first = describe_model(provenance.recipe["encoder"]).provenance
    rank = first.recipe["lora_rank"] + provenance.recipe["lora_rank"]
    held_out = read_table(_HERE / "held_out.tsv")
    config = {"skips_preamble": True, "cosine_scale": round(COSINE_SCALE * _slope(model, held_out), 2)}
    Seen.of(map(EVT.wording, held_out["text"].to_pylist()), {}).write(locate(out), "calibration")
    pack(model, base, out, provenance, rank=rank, dtype=torch.float16, config=config)


def _slope(model: Path, held_out: pa.Table) -> float:
    """Temperature scaling (Guo et al. 2017) of the confidence, on the items that the model has not seen."""
    seen = read_seen(describe_model(model))
    assert seen is not None
    held_out = held_out.filter(~seen.has_texts(map(EVT.wording, held_out["text"].to_pylist())))
    probabilities = evtcefr.load(model).score(held_out["text"]).probabilities
    is_right = EVT.decide(probabilities)[0] == parse_labels(EVT, held_out["label"], column="label")
    of_confidence = abs(logits_of(EVT, probabilities).max(axis=1))
    of_outcome = np.where(is_right, of_confidence, -of_confidence)
    return float(minimize_scalar(lambda slope: -log_expit(slope * of_outcome).mean()).x)
