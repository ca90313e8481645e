"""A frozen encoder under a head that is fitted in closed form: what `cefr` and `cefr-reading` both are."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import evtcefr
from evtcefr.encoders.pretrained import read_tokenizer
from evtcefr.model_store.model_folder import save_model
from evtcefr.model_store.seen import Seen
from evtcefr.model_store.settings import Provenance
from evtcefr.storage.locations import locate
from evtcefr.tasks import CEFR
from evtcefr.tasks.cefr.pooled import PooledNetwork
from evtcefr.tasks.scale import Floats, Scale
from evtcefr.terminal import ProgressBar
from ready.packing import ROBERTA, pack

_TEXTS_AT_ONCE = 256


class Pooled:
    """roberta-base up to the last of `layers`. Features are kept in `work`, so a second fit is quick."""

    def __init__(self, layers: range, work: Path, *, by_sentence: bool) -> None:
        self._work, encoder = work, ROBERTA.fetch()
        self._network = PooledNetwork.on_layers(str(encoder), layers, by_sentence=by_sentence)
        self._tokenizer = read_tokenizer(encoder, self._network.encoder.config)
        self._settings = {"encoder": ROBERTA.hub_id, "layers": list(layers), "by_sentence": by_sentence}
        self._predictor = evtcefr.load(self._save(Provenance({}, "untrained")), "fp32")

    def features(self, texts: Sequence[str]) -> Floats:
        """(n, F). The last column is the log of the number of distinct words."""
        parts = []
        with ProgressBar("Reading", unit="texts", total=len(texts)) as bar:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                these = texts[start : start + _TEXTS_AT_ONCE]
                read = self._network.passages(pa.array(these)).passages.to_pylist()
                file = self._work / f"features-{_digest([self._settings, read])}.npy"
                if not file.exists():
                    np.save(file, self._predictor.features(these))
                parts.append(np.load(file))
                bar.advance(len(these))
        return np.concatenate(parts).astype(np.float64)

    def ship(self, scale: Scale, seen: Seen, out: Path, *, licence: str, settings: Mapping[str, Any]) -> None:
        scale.write_into(self._network.head)
        recipe, data = {**self._settings, **settings}, _digest(seen.texts.tolist())
        provenance = Provenance(recipe, data, licence=licence)
        model = self._save(provenance)
        seen.write(locate(model))
        pack(model, ROBERTA, out, provenance)

    def _save(self, provenance: Provenance) -> Path:
        save_model(
            locate(self._work / "model"),
            task=CEFR,
            network=self._network,
            tokenizer=self._tokenizer,
            max_tokens=CEFR.max_tokens,
            provenance=provenance,
        )
        return self._work / "model"


def mean_rating(table: pa.Table, prefix: str) -> Floats:
    """The mean level of the raters whose columns begin with `prefix`, which is steadier than their vote."""
    number = {level: float(index) for index, level in enumerate(CEFR.labels)}
    columns = [table[name].to_pylist() for name in table.column_names if name.startswith(prefix)]
    return np.nanmean([[number.get(level, np.nan) for level in column] for column in columns], axis=0)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
