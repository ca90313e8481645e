"""The items among the variable labels of an SPSS or Stata file. Its rows of answers are never read."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evtcefr.errors import UserError
from evtcefr.notes import warn
from evtcefr.tables.columns import listed
from evtcefr.tables.content import words_in
from evtcefr.tables.inputs import InputFile
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.background import is_background
from evtcefr.tables.questionnaires.finding import Item
from evtcefr.tables.questionnaires.stems import is_an_instruction

_STATA_LABEL_CHARACTERS = 80
_SPSS_LABEL_BYTES = range(253, 257)
"""The limit is 256, or 255 in older files. A last space, or a part of a character, is dropped."""
_CUT_OFF = "Its label may be cut off."
_TECHNICAL = re.compile(
    r"\b(?:the (?:participant|respondent|interviewer)|scores?|index|mean|sum|total|weight|condition|timing"
    r"|recoded?|reverse.scored$|z-?score|standardi[sz]ed|filter|display order|browser|duration|latitude"
    r"|longitude|study is|indicator|exclusion|scales? (?:score|total|mean))\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Yy]ou|[Yy]our)\b")


def labelled_variables(file: InputFile) -> list[Item]:
    about = _dictionary(file)
    stored = {name: label for name, label in about.column_names_to_labels.items() if label}
    if encoding := file.asked.encoding:
        raw = {name: label.encode("latin-1") for name, label in stored.items()}
        # An incremental decoder drops the part of a character at which a label was cut.
        stored = {name: codecs.getincrementaldecoder(encoding)().decode(each) for name, each in raw.items()}
    else:
        is_utf8 = (about.file_encoding or "UTF-8").upper() == "UTF-8"
        raw = {
            name: label.encode("utf-8" if is_utf8 else "latin-1", "replace") for name, label in stored.items()
        }
    items = list(_items({name: " ".join(label.split()) for name, label in stored.items()}, about))
    for item in items:
        name = item.number or ""
        is_full = len(stored[name]) == _STATA_LABEL_CHARACTERS or len(raw[name]) == _STATA_LABEL_CHARACTERS
        if len(raw[name]) in _SPSS_LABEL_BYTES or (is_full and not phrases.ends_a_sentence(item.text)):
            item.doubt = _CUT_OFF
    if cut := [item.number or "" for item in items if item.doubt == _CUT_OFF]:
        warn(
            f"These labels of {file} are as long as SPSS or Stata allows, and may be cut off: {listed(cut)}."
        )
    return items


def _dictionary(file: InputFile) -> Any:
    """Where an encoding is asked for, the labels come as Latin-1, which keeps their bytes."""
    import pyreadstat

    location = file.location
    read = pyreadstat.read_dta if location.suffix == ".dta" else pyreadstat.read_sav
    encoding = "ISO-8859-1" if file.asked.encoding else None
    try:
        with location.fs.open_input_file(location.path) as stream:
            return read(stream, metadataonly=True, encoding=encoding, output_format="dict")[1]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        if "encoding" in str(error):
            raise UnicodeError(error) from error
        raise UserError(f"Cannot read {file}: {error}. Save it again from SPSS or Stata.") from error


def _items(labels: dict[str, str], about: Any) -> Iterator[Item]:
    def battery(name: str) -> tuple[str, int]:
        """Variables that share a name's beginning and their answers, as q5_1 and q5_2 do."""
        return re.sub(r"\d{1,3}[a-z_]{0,3}$", "", name.lower()), len(
            about.variable_value_labels.get(name, ())
        )

    sizes = Counter(map(battery, labels))
    beginnings = {
        name: [label[: dash.start()] for dash in re.finditer(" - ", label)] for name, label in labels.items()
    }
    stems = Counter(each for own in beginnings.values() for each in own)
    for name, label in labels.items():
        stem = max((each for each in beginnings[name] if stems[each] > 1), key=len, default="")
        statement = re.sub(r"^[A-Z]{2,6} (?=\d{1,3}[.)] )", "", label.removeprefix(f"{stem} - "))
        statement = (
            statement.removeprefix(name).lstrip(" :.") if statement.startswith(f"{name} ") else statement
        )
        text, is_reversed, _ = phrases.without_marks(phrases.split_marker(statement)[2])
        is_personal = bool(_PERSONAL.search(text))
        if (
            is_background(text)
            or phrases.is_consent(text)
            or phrases.is_a_reply(text)
            or (_TECHNICAL.search(label) and not is_personal)
        ):
            continue
        is_a_sentence = words_in(text) > 3 and (
            is_personal or phrases.ends_a_sentence(text) or len(text) > 70
        )
        is_in_a_battery = sizes[battery(name)] > 2 and (battery(name)[1] > 1 or words_in(text) > 2 or stem)
        if words_in(text) and (is_a_sentence or is_in_a_battery):
            stem = "" if is_an_instruction(stem, text) else stem
            doubt = None if is_a_sentence or stem else "Its label may lack the stem."
            yield Item(text, name, stem=stem or None, reversed=is_reversed, doubt=doubt)
