"""The text of an RTF file, with all changes accepted, and without what is hidden."""

import re

from striprtf.striprtf import rtf_to_text

# The first choice passes over an escaped backslash, which begins no control word.
_CONTROL_WORD = re.compile(r"\\\\|\\(deleted|v|fldinst|cell|nestcell)1?(?![a-z0-9])")
_PICTURE = re.compile(r"(?<=\s)[0-9a-fA-F]{64}[0-9a-fA-F\r\n]{1000,}")  # striprtf would take it byte by byte
_SWITCHED_OFF = re.compile(r"[^{}]{0,2000}?\\(?:v0|deleted0|plain)")
# striprtf keeps deleted and hidden text, adds a link's address, and ends a cell with "|". \* hides a group.
_INSTEAD = {"deleted": r"\*\b", "v": r"\*\b", "fldinst": r"\*\b", "cell": r"\par", "nestcell": r"\par"}


def rich_text(content: bytes) -> str:
    markup = content.decode("latin-1").strip("\0\r\n\t ")  # RTF is ASCII, and spells all other letters out
    if not (markup.startswith(r"{\rtf") and markup.endswith("}")):
        raise ValueError("it is not a whole RTF document")

    markup = _PICTURE.sub("", markup)

    def instead(found: re.Match[str]) -> str:
        if found[1] in ("v", "deleted") and _SWITCHED_OFF.match(markup, found.end()):
            return found[0]  # the rest of its group is text
        return _INSTEAD.get(found[1], found[0])

    try:
        text: str = rtf_to_text(_CONTROL_WORD.sub(instead, markup), errors="replace")
    except (LookupError, TypeError) as error:
        raise ValueError("its RTF is damaged") from error
    # An emoji is spelled as the two halves of a surrogate pair.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\N{SOFT HYPHEN}", "")
