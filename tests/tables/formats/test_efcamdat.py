import pytest

from evtcefr.errors import UserError
from evtcefr.tables.opening import open_table, read_table


def writing(text, level=4):
    return (
        f'<writing id="9" level="{level}" unit="2">\n<learner id="077" nationality="br"/>\n'
        '<topic id="26">Pets &amp; me</topic>\n<date>2012-03-04 10:00:00.0</date>\n<grade>90</grade>\n'
        f"<text>\n  {text}\n</text>\n</writing>\n"
    )


def change(own, correct):
    tag = f"<tag><symbol>AG</symbol><correct>{correct}</correct></tag>"
    return f"<change><selection>{own}</selection>{tag}</change>"


def export(path, *writings):
    head = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<selection id="a1"><meta><date>now</date></meta><writings>'
    )
    path.write_text(head + "".join(writings) + "</writings></selection>")
    return path


def test_a_writing_gives_its_learner_prompt_date_and_own_words(tmp_path):
    file = export(tmp_path / "export.xml", writing(f"I {change('has', 'have')} {change('', 'a')} dog."))
    assert read_table(file).to_pylist() == [
        {
            "writing_id": "9",
            "learner_id": "077",
            "nationality": "br",
            "topic_id": "26",
            "topic": "Pets & me",
            "date": "2012-03-04 10:00:00.0",
            "grade": "90",
            "level": "4",
            "unit": "2",
            "cefr": "A2",
            "text": "I has dog.",
        }
    ]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Hi,<br>it is<br/>me</br>&lt;br/&gt;Bye", "Hi,\nit is\nme\n\nBye"),
        ("A <code>stray tag and <code>a pair</code>.", "A stray tag and a pair."),
        ("I <3 R&D, caf&#233;s & <my name> &notes", "I <3 R&D, cafés & <my name> &notes"),
        (change("go<br>", "went<br>") + "home", "go\nhome"),
        ("<change><selection>a</selection><tag><symbol>D</symbol><correct/></tag></change> b", "a b"),
        ("<![CDATA[a &amp; b]]>", "a &amp; b"),
    ],
)
def test_stray_markup_loses_no_word(tmp_path, markup, text):
    file = export(tmp_path / "export.xml", writing(markup), writing("Next."))
    assert read_table(file)["text"].to_pylist() == [text, "Next."]


def test_levels_map_to_cefr(tmp_path):
    file = export(tmp_path / "export.xml", *(writing("Hi.", level) for level in range(1, 17)))
    assert " ".join(read_table(file)["cefr"].to_pylist()) == "A1 A1 A1 A2 A2 A2 B1 B1 B1 B2 B2 B2 C1 C1 C1 C2"


def test_an_export_is_streamed_and_a_cut_is_noticed(tmp_path):
    file = export(tmp_path / "export.xml", *(writing(f"Text {number}.") for number in range(10_000)))
    assert read_table(file)["text"].to_pylist() == [f"Text {number}." for number in range(10_000)]
    file.write_text(file.read_text()[:-100])
    stream = open_table(file)
    assert stream.read_next_batch()["text"][0].as_py() == "Text 0."
    with pytest.raises(UserError, match="cut short"):
        stream.read_all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><writings>&c;</writings>',
            "declares XML entities",
        ),
        ("<TEI><p>An essay</p></TEI>", "not an EFCAMDAT export"),
        (f"<writings>{writing('Hi.', 17)}</writings>", "Writing 9 .* no level from 1 to 16"),
    ],
)
def test_other_xml_is_refused(tmp_path, content, message):
    (tmp_path / "export.xml").write_text(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / "export.xml")
