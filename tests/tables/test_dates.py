from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from evtcefr.errors import UserError
from evtcefr.tables.dates import parse_dates

FORMS = (
    *(
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y-%m-%dT23:30:00-05:00",
        "%Y-%m-%d 08:15:00.123",
        "%d/%m/%Y",
        "%m/%d/%Y",
    ),
    *("%d.%m.%Y 14:05", "%m/%d/%Y 2:05 PM", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y at 9:00"),
)


def parsed(cells, order=None):
    return parse_dates(pa.chunked_array([cells]), column="date", order=order).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_every_spelling_gives_the_same_days(form):
    days = [
        date(2020, 1, 1) + timedelta(days=int(each))
        for each in np.random.default_rng(0).integers(2000, size=60)
    ]
    assert parsed([*(day.strftime(form) for day in days), None, " ", "NA"]) == [*days, None, None, None]


def test_typed_dates_words_and_mixed_spellings_are_read():
    day = date(2025, 9, 3)
    assert parsed([day]) == parsed([datetime(2025, 9, 3, 23, tzinfo=UTC)]) == parsed([20250903]) == [day]
    assert parsed(["3rd of Sept. 2025", "2025-09-03", "3/9/2025", "13/9/2025"])[:3] == [day] * 3
    assert parsed(["September 2025", "2025-09"]) == [date(2025, 9, 1)] * 2
    assert parsed(["2010/11", "2010/12"]) == [date(2010, 11, 1), date(2010, 12, 1)]
    assert parsed(["09/03/25"], "mdy") == parsed(["25.09.03"], "ymd") == [day]


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["01/01/2025", "03/04/2025"], None, r"ambiguous: \"03/04/2025\" \(data row 2\)"),
        (["15/03/24"], None, r"15 March 2024 \(dmy\) or 24 March 2015 \(ymd\)"),
        (["13/04/2025", "04/13/2025"], None, "mixes orders"),
        (["13/04/2025"], "mdy", "is not mdy"),
        (["2025-05-01 00:00:00", "20/01/2025"], "dmy", "swaps day and month"),
        (["2025-02-30"], None, "is not a date"),
        (["2009/10", "2010/11", "", "2011-12"], None, "school years"),
        (["2024–2025"], None, "school years"),
        (["45321"], None, "is a number"),
        (["2024.5"], None, "is a number"),
        (["week 3"], None, "is not a date"),
        (["3 April"], None, "is not a date"),
        (["3 April 2025 x"], None, "is not a date"),
    ],
)
def test_dates_that_are_ambiguous_or_none_are_refused_with_the_cause(cells, order, message):
    with pytest.raises(UserError, match=message):
        parsed(cells, order)
