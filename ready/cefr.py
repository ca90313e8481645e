"""`cefr`: the recipe cefr-corpora, on four public corpora."""

from pathlib import Path

from pyarrow import parquet

import evtcefr
from benchmarks.public_data import corpus
from evtcefr.model_store.model_info import describe_model
from ready.packing import ROBERTA, pack


def make(corpora: Path, work: Path, out: Path) -> None:
    """The shipped model learns from all of ZAEBUC, so that corpus's own split is dropped."""
    parquet.write_table(corpus(corpora, "cefr_asag"), work / "cefr_asag.parquet")
    essays = parquet.read_table(corpora / "zaebuc.parquet", columns=["text", "label", "learner"])
    parquet.write_table(essays, work / "zaebuc.parquet")
    data = [
        work / "zaebuc.parquet",
        work / "cefr_asag.parquet",
        corpora / "kupa_keys.parquet",
        corpora / "ellipse_train.parquet",
    ]
    model = evtcefr.train("cefr-corpora", data=data, out=work / "run", overwrite=True).model
    pack(Path(model), ROBERTA, out, describe_model(model).provenance)
