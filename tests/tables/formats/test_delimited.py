import csv
import gzip
import io
import random

import pytest

from evtcefr.errors import UserError
from evtcefr.tables import limits
from evtcefr.tables.opening import open_table, read_table

ROWS = [
    {"id": "007", "text": 'She said "no"; I left,\nat once.', "range": "1-5"},
    {"id": "NA", "text": "A café’s price: 3 €", "range": None},
    {"id": "None", "text": "  indented", "range": "1.50"},
]


def saved(separator=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    lines = io.StringIO()
    writer = csv.DictWriter(lines, ROWS[0], delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writeheader()
    writer.writerows(ROWS)
    return lines.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="items.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name).to_pylist()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_cells_stay_as_typed_in_any_encoding_and_with_any_separator(read, separator, encoding):
    assert read(saved(separator).encode(encoding)) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        saved(end="\r\n"),
        saved(end="\r", quoting=csv.QUOTE_ALL),
        "Motivation study\n\n" + saved(),
        "Items,,\n,,\n" + saved(),
        "Exported:,2024-01-31\n# Source: a study, in two waves\n" + saved(),
        "Details,,Values\n" + saved(),
        "Maths, physics, and more\n" + saved(";"),
        "sep=;\n" + saved(";"),
        "\n" + saved().replace("\nNA", "\n\n   \n,,\nNA") + ",,\n\n",
        saved(quoting=csv.QUOTE_ALL).replace('"\n', '",\n'),
        saved().replace("id,text,range", "id ,text ,range "),
        "```csv\n" + saved() + "```\n",
    ],
)
def test_layout_changes_nothing(read, content):
    assert read(content) == ROWS


def test_a_space_after_each_separator_is_not_part_of_the_cells(read):
    assert read('"a, b", text\n1, "x, y"\n') == [{"a, b": "1", "text": "x, y"}]


def test_a_title_is_passed_over_when_no_column_has_a_known_name(read):
    assert read("Study 1\nnr,stimulus\n1,I like it.\n") == [{"nr": "1", "stimulus": "I like it."}]


def test_a_value_that_looks_like_a_column_name_is_not_the_header(read):
    rows = read("code,kind,stimulus\na,essay,My town\nb,letter,Dear Sam\n")
    assert [row["kind"] for row in rows] == ["essay", "letter"]


def test_unnamed_and_repeated_columns_are_kept(read, caplog):
    assert read(",text,n,n,\n0,a,1,2,\n") == [{"column_1": "0", "text": "a", "n": "1", "n_2": "2"}]
    assert 'column 4 is now "n_2"' in caplog.text


def test_one_column_keeps_its_commas(read):
    assert read("text\nYes, I do\nNo, never\nWell, maybe; or not\n")[2] == {"text": "Well, maybe; or not"}
    assert read('text\n"Yes, I do"\nNo\n') == [{"text": "Yes, I do"}, {"text": "No"}]


def test_one_column_keeps_the_row_of_a_missing_text_but_not_an_empty_line(read):
    assert read('""\ntext\na\n""\n\nb\n') == [{"text": "a"}, {"text": None}, {"text": "b"}]


@pytest.mark.parametrize("texts", [['"Stop," I said.', '"Go"'], ['"Unclosed', "between", 'closed"']])
def test_quotes_are_text_in_a_tsv_file_that_does_not_quote(read, texts):
    rows = read("text\tlabel\n" + "".join(f"{text}\tA1\n" for text in texts), "corpus.tsv")
    assert rows == [{"text": text, "label": "A1"} for text in texts]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", [0, 1])
def test_the_encoding_is_found_when_it_shows_late_and_the_sample_ends_inside_a_character(
    read, encoding, shift
):
    texts = ["a" * (1_100_000 + shift), "café " * 800_000]
    assert [row["text"] for row in read("\n".join(["text", *texts]).encode(encoding))] == texts


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "\x1b[0m"])
def test_text_that_begins_as_a_binary_format_does_is_still_text(read, name):
    assert read(f"{name},text\n1,café\n") == [{name: "1", "text": "café"}]


def test_control_characters_do_not_make_ascii_a_code_page(read, caplog):
    caplog.set_level("INFO")
    text = f"{ESSAY}\x1b[32mgreen\x1b[0m"
    assert read(f"text\n{text}\n") == [{"text": text}]
    assert not caplog.messages


def test_only_a_guessed_encoding_is_mentioned(read, caplog):
    caplog.set_level("INFO")
    for encoding in ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"):
        read("text\nIt’s 3 € at Jürgen’s café.\n".encode(encoding, "replace"), f"{encoding}.csv")
        read("".encode(encoding), f"empty-{encoding}.txt")
    (message,) = caplog.messages
    assert "cp1252.csv is not UTF-8, and is read as Windows-1252." in message


def test_random_tables_are_read_as_the_standard_library_wrote_them(read):
    rng = random.Random(0)
    pieces = [",", ";", "\t", "|", '"', "\n", "\r\n", " ", "é", "word", "007", "NA", "text", "#"]
    for _ in range(200):
        names = rng.sample(["id", "scale", "Source"], rng.randint(0, 3))
        names.insert(rng.randint(0, len(names)), "text")
        rows = [{name: "x" + "".join(rng.choices(pieces, k=4)) for name in names} for _ in range(3)]
        lines = io.StringIO()
        writer = csv.DictWriter(lines, names, delimiter=rng.choice(",;\t"))
        writer.writeheader()
        writer.writerows(rows)
        assert read(lines.getvalue()) == rows


def test_a_large_file_is_streamed_and_may_be_compressed(tmp_path):
    content = "id,text\n" + "".join(f"{number},row {number}\n" for number in range(20_000))
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(content.encode()))
    sizes = [len(batch) for batch in open_table(tmp_path / "big.csv.gz")]
    assert sum(sizes) == 20_000
    assert max(sizes) == limits.BATCH_ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,fine\n2,one, two\n", "Line 3 .* has 3 cells, but the header names 2"),
        ('id,text\n1,"open\n2,swallowed\n', "begins on line 2 .* quotation mark"),
        ("\n\n", "is empty"),
        (b"PK\x03\x04" + random.Random(0).randbytes(500), "is not text"),
        (b"text\n" + b"a" * 9_000_000 + b"\xe9\n", "mixed or unusual encodings"),
        ("text\n" + "a" * (limits.MAX_RECORD_CHARACTERS + 1), "Line 2 .* longer than the limit"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_safely_is_refused_with_the_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_compressed_file_that_expands_too_far_is_refused(read):
    with pytest.raises(UserError, match="more than 200 times its size"):
        read(gzip.compress(b"text\n" + (b"a" * 999 + b"\n") * 40_000), "bomb.csv.gz")


@pytest.mark.parametrize("ending", ["", ".", "?"])
def test_essays_of_one_long_line_are_not_taken_for_names(read, ending):
    essays = [{"id": f"pupil_{name}", "text": f"{name} goes to school " * 1250 + ending} for name in "abc"]
    assert read("id,text\n" + "".join(f"{row['id']},{row['text']}\n" for row in essays)) == essays


ESSAY = "Last summer I went to the coast with my family and we stayed in a small house by the sea. " * 12


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Ольга Смирнова", "Дмитрий Козлов"]),
        ("cp1253", ["Μαρία Νικολάου", "Ελένη Δημητρίου"]),
        ("cp1256", ["فاطمة حسن", "أحمد خالد"]),
        ("shift_jis", ["鈴木一郎", "たなかみさき"]),
        ("gbk", ["王小明", "张伟", "刘芳"]),
        ("cp949", ["김민수", "이영희"]),
        ("mac_roman", ["Zoé Lefèvre", "Jürgen Weiß", "José García"]),
        ("cp1252", ["Zoé Lefèvre", "Jürgen Weiß", "José García"]),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 30])
def test_a_few_names_among_english_essays_show_the_encoding(read, encoding, names, plain_rows):
    names = ["Ann"] * plain_rows + names
    content = "student,text\n" + "".join(f"{name},{ESSAY}\n" for name in names)
    assert [row["student"] for row in read(content.encode(encoding))] == names


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_stray_byte_in_utf8_is_refused_with_its_line(read, mark, end):
    lines = [b"text", "Zoé doesn’t".encode(), b"I don\x92t", "naïve".encode()]
    with pytest.raises(UserError, match=r"Line 3 of items\.csv is not UTF-8"):
        read(mark + end.join(lines))


@pytest.mark.parametrize("word", ["don’t", "café", "“good”"])
@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
def test_one_word_tells_windows_from_mac(read, word, encoding):
    text = f"{ESSAY}I said {word} to her."
    assert read(f"text\n{text}\n".encode(encoding)) == [{"text": text}]


def test_a_file_that_ends_within_a_row_is_refused(read, caplog):
    caplog.set_level("WARNING", "evtcefr")
    start = "id,text,label\n1,I enjoy it.,A\n"
    with pytest.raises(UserError, match=r"cut short.* line 3"):
        read(f"{start}2,It is usef")
    assert len(read(f"{start}2,It is useful.,B")) == 2
    assert not caplog.messages
    assert len(read(f"{start}2,It is useful.\n")) == 2
    assert len(read(f"{start}2,It is useful.\n3,It is hard.")) == 3


@pytest.mark.parametrize(
    "content",
    [
        '"text","scale","comment"\n"1","I like poems.","a",""\n"2","I need to write.","b",""\n',
        '"scale" "text" "comment"\n"1" "a" "I like poems." ""\n"2" "b" "I need to write." ""\n',
        "scale\ttext\tcomment\n1\ta\tI like poems.\t\n2\tb\tI need to write.\t\n",
        '"id","scale","text"\n"1","a","I like poems.",\n"2","b","I need to write.",\n',
    ],
)
def test_row_names_before_an_empty_last_column_are_told_from_a_trailing_separator(read, content):
    rows = [(row["text"], row["scale"]) for row in read(content)]
    assert rows == [("I like poems.", "a"), ("I need to write.", "b")]
