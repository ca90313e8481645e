"""One code for each row, from several coded sheets."""

from collections.abc import Sequence

import numpy as np

from evtcefr.analysis.audit.sheet import CodedSheet
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.metrics.confusion import Integers
from evtcefr.reports.wording import count
from evtcefr.tasks.labels import MISSING


def agreed_codes(sheets: Sequence[CodedSheet], members: int) -> Integers:
    """Each member's code, or `MISSING`. Where coders differ, a sheet of settled disagreements must decide."""
    settled, codes = (np.full(members, MISSING, np.int64) for _ in range(2))
    for sheet in sorted(sheets, key=lambda each: not each.settles):
        rows, labels = sheet.coded()
        own = settled if sheet.settles else codes
        is_clash = (
            (own[rows] != MISSING) & (own[rows] != labels) & (sheet.settles | (settled[rows] == MISSING))
        )
        if is_clash.any():
            row = np.flatnonzero(sheet.members == rows[is_clash][0])[0] + 1
            raise UserError(
                f"{sheet.name} disagrees with another sheet on {count(int(is_clash.sum()), 'row')}, the "
                f"first its data row {row:,}. `evtcefr audit compare` writes them to a sheet: settle each "
                f"there, and give that as one more {option('coded')}."
            )
        own[rows] = labels
    return np.where(settled == MISSING, codes, settled)
