import re

import pandas as pd
import pytest

from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tasks.codebook.book import Entry
from evtcefr.tasks.codebook.order import obvious_order
from evtcefr.texts.codebook.book_file import read_entries
from evtcefr.texts.codebook.labels import arranged

ENTRIES = [
    Entry("Time", "It takes hours.", ("It is slow.", "It eats my week.")),
    Entry("Worry", "It upsets me.", ("I fret about it.",)),
]


def read(tmp_path, content):
    (tmp_path / "book.csv").write_text(content, encoding="utf-8")
    return read_entries(Input(locate(tmp_path / "book.csv")))[0]


@pytest.mark.parametrize(
    "content",
    [
        "label,definition,example\nTime,It takes hours.,It is slow.\nWorry,It upsets me.,I fret about it.\n"
        "Time,It takes hours.,It eats my week.\nTime,,it is slow.\n",
        "Label;Definition;Examples\nTime;It takes hours.;It is slow.\n;;It eats my week.\n;;\n"
        "Worry;It upsets me.;I fret about it.\n",
        "label,definition,example\nTime,It takes hours.,NA\n time ,NA,It is slow.\nTime,NA,It eats my week.\n"
        "Worry,It upsets me.,I fret about it.\n",
        "Code,Description,Example 1,Example 2\nTime,It takes hours.,It is slow.,It eats my week.\n"
        "Worry,It upsets me.,I fret about it.,\n",
        'label,definition,example\nTime,"It takes\nhours.","It is slow.\nIt eats\nmy week."\n'
        "Worry,It upsets me.,I fret about it.\n",
        "label,definition,example\n<b>Time</b>&nbsp;,<p>It takes hours.</p>,It is slow.\n"
        "Time,,It eats my week.\nWorry,It upsets me.,I fret about it.\n",
    ],
    ids=["repeated", "label once", "from R", "wide", "lines in a cell", "from an editor"],
)
def test_a_codebook_is_read_as_people_lay_it_out(tmp_path, content):
    assert read(tmp_path, content) == ENTRIES


def test_a_workbooks_numbers_are_labels_and_examples_may_be_absent(tmp_path):
    table = pd.DataFrame({"label": [1, 2.0, None], "definition": ["Is it on time?", "Is it on worry?", None]})
    table.to_excel(tmp_path / "book.xlsx", index=False)
    entries, _ = read_entries(Input(locate(tmp_path / "book.xlsx")))
    assert entries == [Entry("1", "Is it on time?"), Entry("2", "Is it on worry?")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("thing,example\na,It is slow.\n", "needs the column label"),
        ("label,definition\nM,Mastery.\nm,Money.\n", '"M" and "m" have different definitions'),
        ("label,definition\nTime,Hours.\n,Worry.\n", "data row 2 has a definition and no label"),
        ("label,example\n,It is slow.\nTime,It drags on.\n", "data row 1 has an example and no label"),
        ("label,example\nTime,It is slow.\nWorry,it is slow.\n", 'of "Worry" is an example of "Time" too'),
        ("label,example\n" + "Time,It is slow.\n" * 2001, "use `evtcefr train codebook`"),
    ],
    ids=range(6),
)
def test_an_ambiguous_codebook_is_refused(tmp_path, content, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("high low mid", "low mid high"),
        ("High Very_low Medium None", "None Very_low Medium High"),
        ("10 2 -1 2.5", "-1 2 2.5 10"),
        ("Level_10 Level_9 Level_1", "Level_1 Level_9 Level_10"),
        ("positive negative neutral", "negative neutral positive"),
        ("low high", None),
        ("low mid medium", None),
        ("low high cost", None),
    ],
)
def test_an_order_is_seen_only_where_all_labels_are_steps(labels, expected):
    assert obvious_order(labels.split()) == (expected and expected.split())


@pytest.mark.parametrize(
    ("labels", "has_other", "order", "expected", "ordered"),
    [
        ("b Other a", True, "auto", "b a Other", False),
        ("b Other a", False, "auto", "b Other a", False),
        ("3 1 2", True, "auto", "1 2 3 OTHER", True),
        ("3 1 2", False, "none", "3 1 2", False),
        ("cold hot warm", False, "Cold, warm, hot", "cold warm hot", True),
        ("1 2 3", False, [3, 2, 1], "3 2 1", True),
    ],
)
def test_other_goes_last_and_an_order_can_be_stated_or_denied(labels, has_other, order, expected, ordered):
    book = arranged("My book", list(map(Entry, labels.split())), has_other=has_other, order=order, to_deny="")
    assert (book.name, book.labels, book.ordered) == ("my_book", tuple(expected.split()), ordered)


@pytest.mark.parametrize(
    ("name", "order", "cause"),
    [("a", "x,y", "each of these labels once"), ("EVT", None, "built-in"), ("a/b", None, "awkward")],
)
def test_a_wrong_name_or_order_is_refused(name, order, cause):
    with pytest.raises(UserError, match=cause):
        arranged(name, list(map(Entry, "xyz")), has_other=False, order=order, to_deny="")
