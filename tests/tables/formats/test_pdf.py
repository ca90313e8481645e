"""A PDF gives the words that a reader sees, or names what was not read. Texts are model-written."""

import random
import textwrap
import zlib

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from evtcefr.errors import UserError
from evtcefr.notes import taking_notes
from evtcefr.storage.locations import locate
from evtcefr.tables.formats.pdf_essay import pdf_text

ESSAY = (
    "Our village holds a small fair in the middle of autumn. All the families bring apples, and the children "
    "sell little bottles of juice. Last year it rained, so we moved the tables into the school hall. I still "
    "remember the smell of wet coats and coffee. This year my sister will look after the money, and I will "
    "carry the boxes. We hope that the weather will be better, and that more people will come."
)
TASK = "Write about an event in the place where you live."


def write(canvas, text=ESSAY, left=72, top=500, width=80):
    for index, line in enumerate(textwrap.wrap(text, width)):
        canvas.drawString(left, top - 15 * index, line)


@pytest.fixture
def canvas(tmp_path):
    return Canvas(str(tmp_path / "essay.pdf"))


@pytest.fixture
def read(canvas, tmp_path):
    def saved_text():
        canvas.save()
        return pdf_text(locate(tmp_path / "essay.pdf"))

    return saved_text


def by_hand(folder, content, *, font=b"", page=b"", stream=b"", packings=1):
    """For what reportlab will not write. `stream` is object 5."""
    for _ in range(packings):
        content = zlib.compress(content)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R%b/Resources<</XObject<</X 5 0 R>>"
        b"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica%b>>>>>>>>" % (page, font),
        b"<</Length %d/Filter[%b]>>stream\n%b\nendstream"
        % (len(content), b"/FlateDecode" * packings, content),
        b"<</Subtype/Form/BBox[0 0 9 9]/Length %d>>stream\n%b\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, 1))
    (folder / "a.pdf").write_bytes(b"%%PDF-1.4\n%btrailer\n<</Root 1 0 R>>\n%%%%EOF" % body)
    return locate(folder / "a.pdf")


def shown(text):
    return b"BT /F 11 Tf 72 600 Td (%b) Tj ET" % text


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("page_degrees", [0, 90])
def test_a_turned_page_is_read_upright(canvas, read, degrees, page_degrees):
    canvas.setPageRotation(page_degrees)
    canvas.drawString(300, 15, "1")
    canvas.translate(300, 300)
    canvas.rotate(degrees)
    write(canvas, left=-220, top=50)
    assert read() == ESSAY


@pytest.mark.parametrize(("degrees", "size", "grey"), [(45, 70, 0), (-30, 12, 0.8), (0, 70, 0), (0, 70, 0.8)])
def test_a_watermark_is_left_out_and_a_large_title_is_not(canvas, read, degrees, size, grey):
    write(canvas)
    canvas.setFont("Helvetica", 40)
    canvas.drawString(72, 600, "The fair")
    canvas.setFont("Helvetica", size)
    canvas.setFillGray(grey)
    canvas.translate(150, 450)
    canvas.rotate(degrees)
    canvas.drawString(0, 0, "DRAFT COPY")
    with taking_notes() as notes:
        assert read() == f"The fair\n{ESSAY}"
    assert "watermark" in notes.guesses[0]


def test_text_drawn_several_times_is_read_once_with_its_double_letters(canvas, read):
    for shift in (0, 0.3, 0.6):
        write(canvas, left=72 + shift, top=500 + shift)
    assert read() == ESSAY


@pytest.mark.parametrize("seed", range(12))
def test_columns_are_read_one_after_another_in_whatever_order_they_were_drawn(canvas, read, seed):
    chance = random.Random(seed)
    columns = chance.choice([1, 2, 3])
    lines = textwrap.wrap(ESSAY, 72 // columns)
    height = -(-len(lines) // columns)
    drop = chance.choice([0, 4, 7])
    for index in chance.sample(range(len(lines)), len(lines)):
        column, row = divmod(index, height)
        canvas.drawString(50 + column * 510 / columns, 500 - 15 * row - drop * column, lines[index])
    canvas.drawString(100, 540, TASK)
    assert read().split() == f"{TASK} {ESSAY}".split()


def test_a_form_gives_what_was_typed_into_its_answer_box(canvas, read):
    write(canvas, TASK)
    canvas.acroForm.textfield(name="name", value="Ana Ruiz", y=600)
    canvas.acroForm.textfield(name="essay", value=ESSAY, y=300, height=20, fieldFlags="multiline", maxlen=999)
    assert read() == ESSAY


def test_a_name_in_a_field_does_not_replace_a_printed_essay(canvas, read):
    write(canvas)
    canvas.acroForm.textfield(name="name", value="Ana Ruiz", y=600)
    assert read() == ESSAY


@pytest.mark.parametrize(
    ("printed", "typed", "cause"), [(TASK, "", "answer box is empty"), (ESSAY * 4, TASK, "either may be")]
)
def test_a_form_without_a_clear_essay_is_refused(canvas, read, printed, typed, cause):
    write(canvas, printed)
    canvas.acroForm.textfield(name="essay", value=typed, fieldFlags="multiline")
    with pytest.raises(UserError, match=cause):
        read()


@pytest.mark.parametrize(("printed", "added"), [(TASK, ESSAY), (ESSAY, TASK)])
def test_a_text_box_is_the_essay_only_if_it_is_longer_than_the_print(tmp_path, printed, added):
    box = b"/Annots[<</Subtype/FreeText/Rect[0 0 99 99]/Contents(%b)>>]" % added.encode()
    assert pdf_text(by_hand(tmp_path, shown(printed.encode()), page=box)) == ESSAY


def test_a_scanned_page_and_a_turned_line_are_named_and_a_blank_page_is_not(canvas, read):
    write(canvas)
    canvas.rotate(90)
    canvas.drawString(100, -30, TASK)
    canvas.showPage()
    canvas.showPage()
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 590, 840)
    with taking_notes() as notes:
        assert read() == ESSAY
    assert "Could not read page 3 of essay.pdf" in notes.warnings[0]
    assert "turned text on page 1 " in notes.warnings[1]


@pytest.mark.parametrize(
    ("name", "target", "text"),
    [
        (b"fi", b"0000", "a fine"),
        (b"f_i", b"FFFD", "a fine"),
        (b"g7", b"019F", "a tine"),
        (b"g7", b"0000", "a \ufffdne"),
    ],
)
def test_a_ligature_is_restored_or_else_marked_and_named(tmp_path, name, target, text):
    font = b"/Encoding<</Differences[1/%b]>>/ToUnicode 5 0 R" % name
    mapping = b"begincmap 1 beginbfchar <01> <%b> endbfchar endcmap" % target
    with taking_notes() as notes:
        assert pdf_text(by_hand(tmp_path, shown(b"a \\001ne"), font=font, stream=mapping)) == text
    assert bool(notes.warnings) == ("\ufffd" in text)


@pytest.mark.parametrize(
    ("content", "times", "limit"),
    [
        (shown(b"word " * 1000), 500, "Page 1 of a.pdf has more than 50,000 characters"),
        (b"q Q ", 3 << 20, "Page 1 of a.pdf has more than 8 MiB"),
        (b"/X Do ", 100, "Page 1 of a.pdf has more than 8 MiB"),
        (b" ", 65 << 20, "unpacks to more than the limit of 64 MiB"),
    ],
    ids=["characters", "drawings", "repeated drawing", "packed twice"],
)
def test_a_small_file_with_a_huge_page_is_refused(tmp_path, content, times, limit):
    with pytest.raises(UserError, match=limit):
        pdf_text(by_hand(tmp_path, content * times, stream=b" " * 100_000, packings=2))
