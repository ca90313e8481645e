import zipfile

import docx
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from evtcefr.errors import UserError
from evtcefr.storage.locations import locate
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import open_table, read_table
from evtcefr.tables.writing import write_table


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_text(content)
        else:
            pq.write_table(pa.table(content), folder / name)
    return folder


def test_a_text_file_has_an_item_a_line(tmp_path):
    fill(tmp_path, {"items.txt": '\ufeff"One," she said \r\n\r\n  \nNA'})
    assert read_table(tmp_path / "items.txt").to_pydict() == {"text": ['"One," she said', "NA"]}


def test_a_folder_has_an_essay_a_file(tmp_path, caplog):
    hidden = {
        ".DS_Store": "x",
        "~$a.docx": "lock",
        "README.txt": "About",
        "photo.jpg": "x",
        "scan.pdf": "%PDF",
    }
    fill(tmp_path, {"class/b.TXT": "Line one.\r\n\r\nLine two.\n", "empty.txt": "", **hidden})
    document = docx.Document()
    paragraph = document.add_paragraph("I\tgo ")
    for tag, run in [("del", "<w:delText>at</w:delText>"), ("ins", "<w:t>to</w:t>")]:
        paragraph._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}><w:r>{run}</w:r></w:{tag}>"))
    document.add_table(1, 1).cell(0, 0).text = "school."
    document.save(tmp_path / "a.docx")
    table = read_table(tmp_path).to_pydict()
    assert table["file"] == ["a.docx", "class/b.TXT", "empty.txt", "photo.jpg", "scan.pdf"]
    assert table["text"] == ["I\tgo to\nschool.", "Line one.\n\nLine two.", None, None, None]
    assert "photo.jpg is not of a kind that can be read" in caplog.text
    assert "scan.pdf is damaged" in caplog.text


def test_a_word_file_with_entities_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("word/document.xml", '<!DOCTYPE p [<!ENTITY a "aa">]><p><t>&a;</t></p>')
    with pytest.raises(UserError, match="declares XML entities"):
        read_table(tmp_path / "a.docx")


def test_hive_partitions_are_read_as_pyarrow_reads_them(tmp_path):
    table = pa.table({"text": list("abc"), "year": [2023, 2024, 2024], "site": ["a/b", None, "é x"]})
    ds.write_dataset(
        table, tmp_path, format="parquet", partitioning=["year", "site"], partitioning_flavor="hive"
    )
    fill(tmp_path, {"_SUCCESS": "", "_temporary/0/part.parquet": "half"})
    assert read_table(tmp_path) == ds.dataset(tmp_path, partitioning="hive").to_table()


def test_a_partition_value_keeps_its_zeros_and_a_file_needs_no_suffix(tmp_path):
    fill(tmp_path, {"school=007/000000_0": {"text": ["a"]}})
    assert read_table(tmp_path).to_pylist() == [{"text": "a", "school": "007"}]


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [("*.csv", "a"), ("**/*.csv", "abc"), ("w?/*.csv", "b"), ("w*", "bc"), ("w1/[d]*/c.csv", "c")],
)
def test_globs(tmp_path, pattern, texts):
    fill(
        tmp_path, {"a.csv": "text\na", "w1/b.csv": "text\nb", "w1/deep/c.csv": "text\nc", "z.tsv": "text\nz"}
    )
    assert read_table(tmp_path / pattern)["text"].to_pylist() == list(texts)


def test_brackets_in_a_real_name_are_no_pattern(tmp_path):
    fill(tmp_path, {"wave [1]/items [2].csv": "text\na"})
    assert (
        len(read_table(tmp_path / "wave [1]/items [2].csv")) == len(read_table(tmp_path / "wave [1]/*")) == 1
    )


def test_columns_are_merged_by_name_into_the_type_that_holds_all(tmp_path):
    files = {
        "a.parquet": {
            "text": pa.array(["a"]).dictionary_encode(),
            "n": pa.array([1], pa.int32()),
            "x": [None],
        },
        "b.parquet": {"n": [2**40], "text": ["b"], "x": [0.5]},
        "c.csv": "Text,note\nc,new\n",
    }
    expected = pa.table(
        {"text": list("abc"), "n": [1, 2**40, None], "x": [None, 0.5, None], "note": [None, None, "new"]}
    )
    assert read_table(fill(tmp_path, files)) == open_table(tmp_path).read_all() == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a.parquet": {"id": [1]}, "b.parquet": {"id": ["x"]}},
            '"id" is int64 in .*a.parquet but string in .*b.p',
        ),
        (
            {"a.parquet": {"id": [2**60 + 1]}, "b.parquet": {"id": [0.5]}},
            "a.parquet has values that do not fit",
        ),
        ({"a.parquet": {"id": [1]}, "b.parquet": "PAR1 cut short"}, "Cannot read .*b.parquet"),
        ({"a.xlsx": "not a workbook"}, "Cannot read .*a.xlsx"),
        ({"a.xlsx": ""}, "a.xlsx is empty"),
        ({"a.doc": "old"}, "Found no file to read .* It holds a.doc"),
        (
            {"a.txt": "An essay.", "marks.csv": "file,mark\n"},
            r"both essays \(a.txt\) and tables \(marks.csv\)",
        ),
        ({}, "Found no file to read"),
    ],
)
def test_files_that_cannot_be_read_together_are_named(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read_table(fill(tmp_path, files))


def test_a_wrong_path_kind_or_sheet_is_named(tmp_path):
    fill(tmp_path, {"a.rds": "x", "a.csv": "text\na"})
    for name, sheet, message in [
        ("b.csv", None, "There is no file or folder"),
        ("a.rds", None, "not of a kind that can be read"),
        ("a.csv", "1", "not a workbook"),
    ]:
        with pytest.raises(UserError, match=message):
            read_table(Input(locate(tmp_path / name), sheet=sheet))


def test_every_format_is_written_to_and_read_from_s3(s3_bucket):
    folder = locate(s3_bucket.uri) / "formats"
    for suffix in ("csv", "jsonl", "parquet", "tsv", "xlsx"):
        write_table(pa.table({"text": [suffix]}), folder / "wave=1" / f"a.{suffix}")
    assert read_table(str(folder)).to_pydict() == {
        "text": ["csv", "jsonl", "parquet", "tsv", "xlsx"],
        "wave": [1] * 5,
    }
    assert read_table(f"{folder}/*/*.tsv")["text"].to_pylist() == ["tsv"]


def test_an_s3_key_is_taken_as_it_is_typed(s3_bucket):
    names = ["100% é.csv", "a #1.csv", "a%20b+c.csv"]
    for name in names:
        file = f"{s3_bucket.uri}/my essays/{name}"
        write_table(pa.table({"text": [name]}), file)
        assert str(locate(file)) == file
    assert [file.name for file in locate(f"{s3_bucket.uri}/my essays/").children()] == names
    pattern = f"{s3_bucket.uri}/my?essays/[a]*.csv?region=us-east-1"
    assert read_table(pattern)["text"].to_pylist() == names[1:]
