"""The items among the variable labels of an SPSS or Stata file. Its rows of answers are never read."""

import io
import re
from collections import Counter
from collections.abc import Iterator

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location
from evtcefr.tables.content import words_in
from evtcefr.tables.limits import MAX_WORKBOOK_BYTES, read_whole
from evtcefr.tables.questionnaires import phrases
from evtcefr.tables.questionnaires.finding import Item

_STATA_LABEL_LIMIT = 80
_TECHNICAL = re.compile(
    r"\b(?:the (?:participant|respondent|interviewer)|scores?|index|mean|sum|total|weight|condition|timing"
    r"|recoded?|reverse.scored$|z-?score|standardi[sz]ed|filter|display order|browser|duration|latitude"
    r"|longitude|study is|indicator|exclusion|scales? (?:score|total|mean))\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Yy]ou|[Yy]our)\b")


def labelled_variables(file: Location) -> Iterator[Item]:
    import pyreadstat

    read = pyreadstat.read_dta if file.suffix == ".dta" else pyreadstat.read_sav
    try:
        _, about = read(
            io.BytesIO(read_whole(file, MAX_WORKBOOK_BYTES)), metadataonly=True, output_format="dict"
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise UserError(f"Cannot read {file.name}: {error}. Save it again from SPSS or Stata.") from error
    labels = {name: " ".join(label.split()) for name, label in about.column_names_to_labels.items() if label}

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
            phrases.is_background(text)
            or phrases.is_a_reply(text)
            or (_TECHNICAL.search(label) and not is_personal)
        ):
            continue
        is_a_sentence = words_in(text) > 3 and (
            is_personal or phrases.ends_a_sentence(text) or len(text) > 70
        )
        is_in_a_battery = sizes[battery(name)] > 2 and (battery(name)[1] > 1 or words_in(text) > 2 or stem)
        if words_in(text) and (is_a_sentence or is_in_a_battery):
            is_cut = len(label) in (_STATA_LABEL_LIMIT, 255, 256) and not phrases.ends_a_sentence(text)
            doubt = None if is_a_sentence or stem else "Its label may lack the stem."
            yield Item(
                text,
                name,
                None,
                stem or None,
                is_reversed,
                doubt="Its label may be cut off." if is_cut else doubt,
            )
