"""What a printed questionnaire puts around an item: its number or bullet, and the mark of a reversed one."""

import re

_REVERSED = (
    r"(?:[(\[]\s?(?:r|rc|rs|rev\.?|reversed?(?:[ -](?:coded|scored|keyed|worded|item))?|[-−–])\s?[)\]]"
    r"|®|(?<!\ba)\*)"  # Word turns a typed (R) into ®, and A* is a grade
)
_NUMBER = r"(?:(?:item|question)\s?|[a-z]{1,5}_?)?\d{1,3}(?:[._]\d{1,2})?[a-z]?"
_BEFORE = re.compile(
    rf"""(?:(?:
        {_REVERSED}
        | [(\[](?:{_NUMBER}|[a-z])[)\]]
        | {_NUMBER}(?:[.):](?!\d)|\ [-–](?=\ [^\d]))
        | [a-z]\)|[a-h]\.(?=\s)
        | (?:q|item\ )?\d{{1,3}}(?=\t|\s{{1,3}}(?:i|my|the|this|it|when|how|what|if|because|we|our)\b)
        | [•·▪]|[-–](?=\s)
    )\s*){{1,3}}""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER = re.compile(rf"(?:\s*{_REVERSED})+([.?!]?)$", re.IGNORECASE)
_LONGEST_MARK = 48


def without_markings(item: str) -> str:
    """The wording alone of an item such as "3. I dislike maths. (R)". Markings alone stay as they are."""
    wording = item.strip()
    if before := _BEFORE.match(wording):
        wording = wording[before.end() :]
    if after := _AFTER.search(wording, max(0, len(wording) - _LONGEST_MARK)):
        wording = wording[: after.start()]
        wording += "" if wording.endswith((".", "?", "!")) else after[1]
    return wording if any(map(str.isalpha, wording)) else item
