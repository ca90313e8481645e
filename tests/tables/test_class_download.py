"""A class's essays as Moodle and Canvas hand them out, with all that students upload."""

import gc
import io
import os
import random
import tempfile
import zipfile

import pytest

import evtcefr
from benchmarks.layouts import save_open_document, save_rows, save_word
from evtcefr.errors import UserError
from evtcefr.notes import taking_notes
from evtcefr.reading import Reading
from evtcefr.storage.locations import locate
from evtcefr.tables import archives
from evtcefr.tables.inputs import Input
from evtcefr.tables.opening import read_table
from evtcefr.tasks import CEFR
from evtcefr.texts.texts import Texts

TOWN = "My town is small, and I like the park behind our school."
TRIP = "We took a slow train to the coast, where it rained all week."


def rows_of(source, unit="text"):
    return read_table(Input(locate(source), unit)).to_pylist()


def zipped(file, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def word(text):
    return save_word(io.BytesIO(), f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>").getvalue()


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
@pytest.mark.parametrize("is_unpacked", [False, True])
def test_moodles_download_gives_each_file_a_row_and_a_student(tmp_path, joint, is_unpacked):
    members = {
        f"Ana Ruiz_11_assignsubmission_file{joint}essay.docx": word(TOWN),
        f"Ana Ruiz_12_assignsubmission_onlinetext{joint}onlinetext.html": f"<html><p>{TRIP}</p></html>",
        f"Bo_Li_13_assignsubmission_file{joint}old.doc": b"\xd0\xcf\x11\xe0",
        f"Zoé Roy_14_assignsubmission_file{joint}sums.csv": "a,b\n1,2\n",
        "__MACOSX/._essay.docx": "",
    }
    source = zipped(tmp_path / "class.zip", members)
    if is_unpacked:
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := tmp_path / "class")
    with taking_notes() as notes:
        rows = rows_of(source)
    assert [(row["student_name"], row["student_id"], row["text"]) for row in rows] == [
        ("Ana Ruiz", "11", TOWN),
        ("Ana Ruiz", "12", TRIP),
        ("Bo_Li", "13", None),
        ("Zoé Roy", "14", None),
    ]
    assert "Save it as .docx" in rows[2]["problem"]
    assert "is a table" in rows[3]["problem"]
    assert len(notes.warnings) == 2


def test_a_student_keeps_one_id_over_moodles_assignments_but_a_namesake_in_another_class_does_not(tmp_path):
    folders = ["1/Ana_1", "1/Bo_2", "2/Ana_3", "2/Bo_4", "2/Cy_5", "other/Ana_6", "other/Di_7", "other/Ed_8"]
    members = {f"{folder}_assignsubmission_file/a.txt": TOWN for folder in folders}
    assert [row["student_id"] for row in rows_of(zipped(tmp_path / "a.zip", members))] == list("12125678")


def test_canvass_download_loses_its_headings_and_late_marks(tmp_path):
    page = f"<html><head><title>Essay 1: Bo Li</title></head><body><h1>Essay 1: Bo Li</h1><div>{TRIP}</div>"
    members = {
        "libo_LATE_702_text.html": page,
        "royzoé_703_link.html": '<a href="elsewhere">Click here to go to the submission</a>',
        "ruizana_701_52001_draft_2_100_final.txt": TOWN,
        "sample answer.txt": TOWN,
    }
    rows = rows_of(zipped(tmp_path / "submissions.zip", members))
    assert [(row["student_name"], row["student_id"], row["text"]) for row in rows] == [
        ("libo", "702", TRIP),
        ("royzoé", "703", None),
        ("ruizana", "701", TOWN),
        ("sample answer", None, TOWN),
    ]


def test_canvass_anonymous_download_keeps_students_apart(tmp_path):
    members = {"LATE_anon_x7Kq2_5001_a.txt": TOWN, "anon_Ab3dE_5002_a.txt": TRIP}
    assert [row["student_id"] for row in rows_of(zipped(tmp_path / "a.zip", members))] == ["x7Kq2", "Ab3dE"]


@pytest.mark.parametrize(
    "names",
    [
        ["ann_2025_101_essay", "bo_2025_102_essay"],
        ["essay_1_101_ann", "essay_2_102_bo"],
        ["ann_1_2025_essay", "bo_2_2025_essay"],
        ["ann_2025_03_01", "bo_2026_03_02"],
    ],
)
def test_peoples_own_file_names_are_not_taken_for_canvass(tmp_path, names):
    rows = rows_of(zipped(tmp_path / "a.zip", {f"{name}.txt": TOWN for name in names}))
    assert list(rows[0]) == ["file", "text", "problem"]


def test_a_download_is_rated_and_labelled_as_it_comes(tmp_path, cefr_model):
    members = {
        "Ana Ruiz_11_assignsubmission_file/a.docx": word(TOWN),
        "Ana Ruiz_12_assignsubmission_file/a.docx": word(TRIP),
        "Bo Li_13_assignsubmission_file/a.docx": "damaged",
        "Bo Li_13_assignsubmission_file/a.pages": "unknown",
    }
    source = zipped(tmp_path / "class.zip", members)
    students = evtcefr.rate(source, model=cefr_model, out=tmp_path / "out").tables["students"]
    assert students["level"].is_valid().to_pylist() == [True, True, False]
    assert "Bo Li" in students["student"][2].as_py()
    assert "a.pages" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    evtcefr.label(source, model=cefr_model, out=tmp_path / "labels.csv")
    assert read_table(tmp_path / "labels.csv")["student_id"].to_pylist() == ["11", "12", "13", "13"]


def test_an_archive_writes_only_into_a_temporary_folder_that_goes_again(tmp_path, monkeypatch):
    scratch = tmp_path / "a/b/scratch"
    scratch.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    names = ["../../../up.txt", f"{tmp_path}/absolute.txt", "..\\..\\up.txt", "é" * 300 + ".txt"]
    source = zipped(tmp_path / "a.zip", {name: f"{TOWN} {len(name)}" for name in names})
    assert {row["text"] for row in rows_of(source)} == {f"{TOWN} {len(name)}" for name in names}
    gc.collect()
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [source]


def test_an_archive_past_a_limit_is_refused_but_a_video_does_not_count(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="more than 200 times"):
        rows_of(zipped(tmp_path / "a.zip", {"a.txt": " " * 40_000_000}))
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 100)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_FILES", 2)
    assert len(rows_of(zipped(tmp_path / "a.zip", {"a.txt": TOWN, "b.mp4": "x" * 1000}))) == 2
    for members in ({"a.txt": "x" * 101}, {"a.txt": "", "b.txt": "", "c.txt": ""}):
        with pytest.raises(UserError, match="the limit is 2 files"):
            rows_of(zipped(tmp_path / "a.zip", members))


def test_a_damaged_member_does_not_stop_the_others(tmp_path):
    source = zipped(tmp_path / "a.zip", {"a.txt": TOWN, "b.txt": TRIP}, zipfile.ZIP_STORED)
    source.write_bytes(source.read_bytes().replace(b"small", b"large"))
    first, second = rows_of(source)
    assert (first["text"], second["text"]) == (None, TRIP)
    assert "a.txt is damaged" in first["problem"]


def test_any_damage_to_an_archive_gives_rows_or_a_refusal(tmp_path):
    members = {"a.docx": word(TOWN), "b.rtf": rf"{{\rtf1 {TRIP}}}", "c.txt": TRIP}
    sound = zipped(tmp_path / "a.zip", members).read_bytes()
    for seed in range(200):
        rng = random.Random(seed)
        content = bytearray(sound)
        content[rng.randrange(len(content))] = rng.randrange(256)
        (tmp_path / "a.zip").write_bytes(content)
        try:
            assert all(row["text"] in (TOWN, TRIP) or row["problem"] for row in rows_of(tmp_path / "a.zip"))
        except UserError as error:
            outcome = str(error)
            assert "a.zip" in outcome, seed


@pytest.mark.parametrize(("name", "encoding"), [("Zoé Müller", "utf-8"), ("Ольга Смирнова", "cp866")])
def test_names_are_decoded_where_the_archive_does_not_say_how(tmp_path, name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    source = zipped(tmp_path / "a.zip", {f"{stand_in}.txt": TOWN})
    source.write_bytes(source.read_bytes().replace(stand_in.encode(), name.encode(encoding)))
    assert rows_of(source)[0]["file"] == f"{name}.txt"


def test_an_archive_of_tables_is_read_as_their_folder(tmp_path):
    source = zipped(tmp_path / "a.zip", {"wave=1/a.csv": "text\na\n", "wave=2/a.csv": "text\nb\n"})
    assert rows_of(source) == [{"text": "a", "wave": 1}, {"text": "b", "wave": 2}]


def test_links_and_odd_names_neither_stop_nor_repeat_anything(tmp_path, cefr_model):
    folder = tmp_path / "class"
    for name in ("class/ann.txt", "class/_late/bo.txt", "elsewhere/cy.txt", "private.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(TOWN)
    links = {
        "self": ".",
        "up": "..",
        "_alias": "_late",
        "more": "../elsewhere",
        "gone.txt": "x",
        "o.txt": "o.txt",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (folder / os.fsdecode(b"Ren\xe9.txt")).write_text(TOWN)
    evtcefr.label(folder, model=cefr_model, out=tmp_path / "out.jsonl")
    assert {row["file"]: row["problem"] for row in rows_of(tmp_path / "out.jsonl")} == {
        "Ren\\xe9.txt": "Ren\\xe9.txt has a name that is not UTF-8. Rename it.",
        "_late/bo.txt": None,
        "ann.txt": None,
        "gone.txt": "gone.txt is a broken link.",
        "more/cy.txt": None,
        "o.txt": "o.txt is a broken link.",
    }


def test_among_tables_a_folder_that_is_set_aside_is_named_and_a_broken_link_refused(tmp_path, caplog):
    (tmp_path / "_late").mkdir()
    for name in ("a.csv", "_late/b.csv", "report.html"):
        (tmp_path / name).write_text("text\na\n")
    assert len(rows_of(tmp_path)) == 1
    assert "begins with _: _late/b.csv" in caplog.text
    assert "beside the tables: report.html" in caplog.text
    (tmp_path / "c.csv").symlink_to("gone")
    with pytest.raises(UserError, match=r"c\.csv is a broken link"):
        rows_of(tmp_path)


def test_a_page_gives_what_a_browser_shows(tmp_path):
    (tmp_path / "a.html").write_text(
        "<html><head><title>T</title><style>p {}</style></head><body><!-- note --><p>I <b>li</b>ke\n"
        "tea&nbsp;&amp; <del>cak</del>cake.</p><ul><li>One</li><li>Two<br>Three</li></ul></body></html>"
    )
    assert rows_of(tmp_path / "a.html")[0]["text"] == "I like tea & cake.\nOne\nTwo\nThree"
    with pytest.raises(UserError, match=r"items cannot be read\. Save it as \.docx"):
        rows_of(tmp_path / "a.html", "item")


def test_an_open_document_gives_its_accepted_text(tmp_path):
    parts = [
        "<t:tracked-changes><t:deletion><t:p>gone</t:p></t:deletion></t:tracked-changes>\n<t:h>Title</t:h>",
        "<t:p>I<t:s/><t:span>go</t:span><o:annotation><t:p>Good!</t:p></o:annotation> home",
        "<t:note><t:p>A footnote</t:p></t:note>.<t:line-break/>Bye</t:p>",
        "<t:list><t:list-item><t:p>One</t:p></t:list-item></t:list>",
    ]
    save_open_document(tmp_path / "a.odt", "".join(parts))
    assert rows_of(tmp_path / "a.odt")[0]["text"] == "Title\nI go home.\nBye\nOne"


def test_rich_text_gives_its_accepted_text(tmp_path):
    link = r'{\field{\*\fldinst{HYPERLINK "https://example.org"}}{\fldrslt{\ul %s}}}'
    (tmp_path / "a.rtf").write_text(
        r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}{\header Ann}Caf\'e9 {\deleted was }{\v x}is "
        + f"{link % 'here'} and {link % 'there'}"
        + r" \u-10179?\u-8704?\par C:\\v\cell b}"
    )
    assert rows_of(tmp_path / "a.rtf")[0]["text"] == "Café is here and there 😀\nC:\\v\nb"


@pytest.mark.parametrize(
    ("part", "content"),
    [
        ("chunk.html", f"<html><body><p>{TRIP}</p><p>Café.</p></body></html>"),
        ("chunk.rtf", rf"{{\rtf1\ansi {TRIP}\par Caf\'e9.}}"),
        ("chunk.txt", f"{TRIP}\nCafé."),
        (
            "chunk.mht",
            'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: '
            "text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p "
            f"class=3Da>{TRIP}</p>Caf=C3=A9.\n--b--\n",
        ),
    ],
)
def test_what_a_word_file_embeds_is_read_in_its_place(tmp_path, part, content):
    around = "<w:p><w:r><w:t>Cover</w:t></w:r></w:p>"
    file = save_word(tmp_path / "a.docx", f'{around}<w:altChunk xmlns:r="r" r:id="c"/>{around}')
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(
            "word/_rels/document.xml.rels", f'<R><Relationship Id="c" Target="/word/{part}"/></R>'
        )
        archive.writestr(f"word/{part}", content)
    assert rows_of(file)[0]["text"] == f"Cover\n{TRIP}\nCafé.\nCover"


def test_html_in_a_cell_is_labelled_as_its_words(tmp_path, cefr_model):
    plain = [f"{TOWN}\n{TRIP}", "I don't like R&D, as a<b.", "I wrote <name> & left."]
    marked = [f'<p dir="ltr">{TOWN}&nbsp;</p><p>{TRIP}</p>', "I don&#39;t like R&amp;D, as a&lt;b.", plain[2]]
    save_rows(tmp_path / "a.csv", [["text"], *([text] for text in plain + marked)])
    evtcefr.label(tmp_path / "a.csv", model=cefr_model, out=tmp_path / "out.parquet")
    table = read_table(tmp_path / "out.parquet")
    assert table["text"].to_pylist() == plain + marked
    assert table["cefr_score"][3:].to_pylist() == table["cefr_score"][:3].to_pylist()
    assert Texts(tmp_path / "a.csv", Reading(), CEFR).as_read() == plain + plain
