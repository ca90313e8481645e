"""The guesses about a file's layout, and the options that override them."""

import pandas as pd
import pytest

from benchmarks.layouts import save_rows, save_word
from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table

FIRST, SECOND = "Chemistry is worth my time", "I give up a lot for chemistry"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        if isinstance(content, list):
            save_rows(file, content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(Input(locate(tmp_path / name.split("/")[0]), **options)).to_pylist()

    return read


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
class TestHeader:
    @pytest.mark.parametrize("place", range(3))
    @pytest.mark.parametrize("word", ["essay", "Answer"])
    def test_a_value_like_a_column_name_is_no_header(self, read, name, place, word):
        rows = [["We swam in the lake", "story"], ["Dear Ann I am well", "letter"]]
        rows.insert(place, ["School should start later", word])
        assert [list(row.values()) for row in read(name, [["work", "kind"], *rows])] == rows

    def test_a_given_row_is_numbered_as_a_spreadsheet_shows_it(self, read, name):
        rows = [["id", "text", "note"], [], ["nr", "stimulus", "scale"], ["a", FIRST, "b"]]
        assert read(name, rows, header_row=3) == [{"nr": "a", "stimulus": FIRST, "scale": "b"}]
        with pytest.raises(UserError, match=r"Row 2 of .* is empty"):
            read(name, rows, header_row=2)

    def test_row_0_keeps_the_first_row_as_data(self, read, name):
        assert read(name, [[FIRST], [SECOND]], header_row=0) == [{"column_1": FIRST}, {"column_1": SECOND}]

    def test_a_first_row_like_the_others_is_data(self, read, name):
        rows = read(name, [["i1", FIRST], ["i2", SECOND]])
        assert [row["column_2"] for row in rows] == [FIRST, SECOND]

    def test_the_row_with_the_named_text_column_is_the_header(self, read, name):
        rows = [["School", "North", "Spring"], ["nr", "stimulus", "scale"], ["a", FIRST, "b"]]
        assert read(name, rows, text_column="Stimulus") == [{"nr": "a", "stimulus": FIRST, "scale": "b"}]


@pytest.mark.parametrize(
    "content",
    [
        f"text\tlabel\n{FIRST}\tAV\n{SECOND}\tCO\n",
        f"text,label\n{FIRST},AV\n{SECOND},CO\n",
        f'"text" "label"\n"1" "{FIRST}" "AV"\n"2" "{SECOND}" "CO"\n',
        f'"text","label"\n"1","{FIRST}","AV"\n"2","{SECOND}","CO"\n',
        f"text\tlabel\n1\t{FIRST}\tAV\n2\t{SECOND}\tCO\n",
    ],
)
def test_a_table_in_a_txt_file_is_a_table_with_or_without_row_names(read, content):
    assert [(row["text"], row["label"]) for row in read("a.txt", content)] == [(FIRST, "AV"), (SECOND, "CO")]
    assert len(read("a.txt", content, input_format="lines")) == 3


def test_one_column_from_r_loses_its_row_names_and_backslashes(read):
    assert read("a.tsv", '"text"\n"1"\t"I said \\"no\\""\n')[0]["text"] == 'I said "no"'


def test_an_unquoted_comma_in_every_row_is_not_taken_for_row_names(read):
    with pytest.raises(UserError, match=r"has 3 cells.*row names"):
        read("a.csv", "id,text\n1,Yes, I do\n2,No, never\n")


def test_a_numbered_list_and_indented_lines_stay_lines(read):
    assert read("a.txt", f"1.\t{FIRST}\nb)\t{SECOND}\n") == [
        {"text": f"1.\t{FIRST}"},
        {"text": f"b)\t{SECOND}"},
    ]
    assert read("b.txt", f"\t{FIRST}\n\t{SECOND}\n") == [{"text": FIRST}, {"text": SECOND}]


def test_a_table_among_essays_is_refused_until_the_format_is_named(read):
    content = f"{FIRST}\t3\t4\n{SECOND}\t2\t2\n"
    with pytest.raises(UserError, match="looks like a table"):
        read("corpus/a.txt", content)
    assert [row["column_1"] for row in read("corpus/a.txt", content, input_format="tsv")] == [FIRST, SECOND]


@pytest.mark.parametrize(
    "essay",
    [
        FIRST,
        "Dear Ann,\n\nI am well.\nYours",
        f"My town\n{FIRST} {SECOND}\n{SECOND}\n{FIRST}",
        "\n\n".join([FIRST] * 15),
        "\n".join(["a line of an essay that its editor broke at"] * 40),
    ],
)
def test_a_lone_txt_file_is_one_essay(read, essay):
    assert read("a.txt", essay, unit="text") == [{"file": "a.txt", "text": essay}]
    lines = [{"text": line} for line in essay.splitlines() if line]
    assert read("a.txt", essay, unit="text", input_format="lines") == lines
    assert read("a.txt", essay, unit="item") == lines


def test_a_long_list_of_sentences_is_a_text_a_line_and_a_short_one_is_in_doubt(read):
    assert len(read("a.txt", "I like my town.\n" * 100, unit="text")) == 100
    with pytest.raises(UserError, match="may be one text, or a list"):
        read("a.txt", "I like my town.\n" * 20, unit="text")


@pytest.mark.parametrize(("encoding", "text"), [("cp1250", "Dvořák"), ("mac_roman", "it’s"), ("UTF8", "ř")])
@pytest.mark.parametrize(("name", "form"), [("a.csv", "text\n{}"), ("a.txt", "{}"), ("a.json", '["{}"]')])
def test_an_encoding_is_passed_on(read, name, form, encoding, text):
    assert read(name, form.format(text).encode(encoding), encoding=encoding) == [{"text": text}]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {"encoding": "klingon"}, "no encoding"),
        ("a.csv", {"encoding": "hex"}, "no encoding"),
        ("a.csv", {"encoding": "ascii"}, "is not ascii"),
        ("a.csv", {"input_format": "sav2"}, "no input format"),
        ("a.csv", {"header_row": -1}, "0 for none"),
        ("a.jsonl", {"header_row": 1}, "Leave `header_row` out"),
        ("a.parquet", {"encoding": "cp1250"}, "Leave `encoding` out"),
        ("a.dat", {}, "add `input_format`"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(read, name, options, message):
    with pytest.raises(UserError, match=message):
        read(name, "text\ncafé\n", **options)


@pytest.mark.parametrize("command", ["label", "evaluate", "coverage"])
def test_commands_take_the_options(cli, evt_model, tmp_path, command):
    rows = [["text", "label", "n"], ["wording", "label", "n"], ["Dvořák is fun", "IV", 1], [SECOND, "CO", 2]]
    save_rows(tmp_path / "a.dat", rows, encoding="cp1250")
    out = tmp_path / ("out.csv" if command == "label" else "out")
    options = ["--header-row", 2, "--encoding", "cp1250", "--input-format", "csv"]
    assert cli(command, tmp_path / "a.dat", "--model", evt_model, "--out", out, *options).status == 0
    written = {"label": out, "evaluate": out / "predictions.csv", "coverage": out / "labels.parquet"}[command]
    frame = pd.read_csv(written) if written.suffix == ".csv" else pd.read_parquet(written)
    assert list(frame["wording"]) == ["Dvořák is fun", SECOND]


def test_word_gives_only_what_the_writer_wrote_and_sees(tmp_path):
    def run(text, settings=""):
        return f"<w:r><w:rPr>{settings}</w:rPr><w:t>{text}</w:t></w:r>"

    def box(content, settings=""):
        return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"

    styles = (
        '<w:style w:styleId="Note"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Aside"><w:basedOn w:val="Note"/></w:style>'
    )
    first = [
        run("We "),
        run("hidden ", "<w:vanish/>"),
        run("by style ", '<w:rStyle w:val="Aside"/>'),
        box(run("Click here"), "<w:showingPlcHdr/>"),
        box(run("like ")),
        f"<w:r><w:ruby><w:rt>{run('yama')}</w:rt><w:rubyBase>{run('hills')}</w:rubyBase></w:ruby></w:r>",
    ]
    second = ['<w:pPr><w:pStyle w:val="Note"/></w:pPr>', run("note"), run("Yes.", '<w:vanish w:val="0"/>')]
    file = save_word(
        tmp_path / "a.docx", "".join(f"<w:p>{''.join(each)}</w:p>" for each in (first, second)), styles
    )
    assert read_table(file)["text"].to_pylist() == ["We like hills\nYes."]
