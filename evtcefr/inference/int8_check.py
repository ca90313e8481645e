"""How often int8 has changed a label, on a sample of the texts that it was given."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evtcefr.front_end import option
from evtcefr.storage.manifests import ModelSummary

LEAST_AGREEMENT = 0.99

# A text costs several times more in fp32, so the sample is a small share and then ends.
_FIRST_TEXTS, _THEN_ONE_IN, _MOST_TEXTS = 32, 16, 400


@dataclass
class Int8Check:
    checked: int = 0
    """Texts that were also labelled in fp32."""
    changed: int = 0
    """Those of them whose two labels differ."""
    offered: int = 0

    def sample(self, count: int) -> NDArray[np.int64]:
        """Which of the next `count` texts to check."""
        self.offered += count
        due = min(_FIRST_TEXTS + self.offered // _THEN_ONE_IN, _MOST_TEXTS) - self.checked
        return np.random.default_rng(self.offered).choice(count, min(max(due, 0), count), replace=False)

    def add(self, checked: int, changed: int) -> None:
        self.checked += checked
        self.changed += changed

    @property
    def caution(self) -> str | None:
        if self.checked - self.changed >= LEAST_AGREEMENT * self.checked:
            return None
        return (
            f"int8 changed the label of {self.changed:,} of {self.checked:,} sampled texts, which is more "
            f"than {1 - LEAST_AGREEMENT:.0%}. For this model and such texts, use "
            f"{option('precision', 'auto')}."
        )

    def noted_in(self, summary: ModelSummary) -> ModelSummary:
        """A model's summary with any caution added to its notice, which every report and reply shows."""
        return replace(summary, notice=" ".join(filter(None, [summary.notice, self.caution])) or None)
