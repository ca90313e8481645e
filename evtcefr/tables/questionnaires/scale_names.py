"""Whether a heading, a cell or a key names a scale. No name is better than a wrong one."""

import re
from collections.abc import Sequence

from evtcefr.tables.content import words_in
from evtcefr.tables.questionnaires import phrases

_MOST_WORDS = 7
_ORDINAL = r"(?:\d{1,2}|[A-Z]|[IVX]{1,4}|(?i:one|two|three|four|five|six|seven|eight|nine|ten))"
_PREFIX = re.compile(
    rf"(?:(?i:part|section|block|factor|(?:sub-?)?scale|dimension|domain) {_ORDINAL}\b|{_ORDINAL}(?=[.)] )"
    r"|(?i:start of block|sub-?scale|scale|factor|construct)(?=:))[\s.):–—-]*"
)
_DETAILS = re.compile(r"\s?[(\[][^()\[\]]{0,80}(?:\d|(?i:items|continued|adapted))[^()\[\]]{0,80}[)\]]")
_SIGNPOST = re.compile(
    r"(?:(?:the|survey|scale|questionnaire) )?(?:items?|statements?|questions?|instructions?|directions?"
    r"|no\.?|behaviou?r|task|reason|symptom|barrier|skill|topic|aspect|indicator|criterion|code|activity"
    r"|nr\.?|#|number|wording|(?:answer|response|rating) (?:scale|options|key|format)|responses?|ratings?)"
    r"(?: (?:and items|text|wording|no\.?|number))?:?",
    re.IGNORECASE,
)
_NAMES_A_COLUMN = re.compile(
    r"(?:(?:sub-?)?(?:scale|construct|dimension|domain|factor|facet|measure|variable|component|theme)s?"
    r"|categor(?:y|ies))(?: name)?",
    re.IGNORECASE,
)
# Words of a document's own structure, and of headings that speak to the respondent.
_NOT_OF_A_SCALE = re.compile(
    r"\b(?:questionnaires?|surveys?|version|form|appendix|supplement\w*|table|figure|page|part|section"
    r"|block|totals?|scor(?:es?|ing)|revers\w+|questions?|statements|instructions?|examples?|introduction"
    r"|welcome|references?|articles|copyright|university of|department|office use|likert|responses?|options"
    r"|answers?|continued|adapted|finally|conclusion|comments|you|yours?|yourself|please|thanks?|et al)\b|^"
    r"(?:about|by|how|what|when|in|during|for|other|none|all|positive|negative|new|original"
    r"|items?)\b(?![ -](?:affect|emotion|activat|feeling|attitude|social|self|thought))|\d{2}|__|[=?@…]"
    r"|^\W*\d",
    re.IGNORECASE,
)


def scale_name(text: str) -> str | None:
    """The name in a heading such as "Part B: Utility value (4 items)", if it is that of a scale."""
    name = text[prefix.end() :] if (prefix := _PREFIX.match(text)) else text
    name = _DETAILS.sub("", name[:200]).strip(" :*–—-")
    name = re.sub(r"(?i) (?:items|sub-?scale)$", "", name)
    is_other = (
        _NOT_OF_A_SCALE.search(name)
        or names_a_column(name)
        or is_a_signpost(name)
        or phrases.is_anchor(name)
        or phrases.is_about_oneself(name)
        or phrases.begins_an_appendix(name)
        or name.endswith((".", "!", ","))
    )
    return None if is_other or words_in(name) > _MOST_WORDS else name


def is_a_signpost(text: str) -> bool:
    """Whether a heading only says what kind of text follows, as "Instructions" and "Statement" do."""
    return bool(_SIGNPOST.fullmatch(text))


def names_a_column(text: str) -> bool:
    """Whether `text` is the head of a column of scales, as "Construct" is."""
    return bool(_NAMES_A_COLUMN.fullmatch(text))


def are_scales(head: str, cells: Sequence[str], *, is_before: bool) -> bool:
    """Whether the column under `head`, whose `cells` stand beside items, names their scales.

    Its head may say so. Without one, its names must each stand for several items.
    """
    filled = [cell for cell in cells if cell]
    names = [cell for cell in filled if scale_name(cell)]
    if len(names) <= len(filled) / 2:
        return False
    if names_a_column(head):
        return True
    if re.search(r"(?i)\b(?:source|origin|type|format|response|reference|author|note|status|key)", head):
        return False
    distinct = {*names, head} if is_before and scale_name(head) else set(names)
    is_grouped = is_before or len(filled) == len(cells)
    return is_grouped and 1 < len(distinct) <= (len(cells) + 1) / 2
