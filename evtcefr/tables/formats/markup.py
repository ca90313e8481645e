"""The wording of a survey's item, without the HTML and the placeholders that its tool puts into it."""

import re

_UNSEEN_TAGS = {"script", "style"}
# Found here and not by the parser, which passes over an end tag without a start, such as the common </br>.
_BLOCK_TAG = re.compile(r"</?(?:br|div|h[1-6]|li|p|td|th|tr)(?=[\s/>])", re.IGNORECASE)
# As in "when a<b I stop". A parser would take the rest of the item for a tag, and drop it.
_OPENS_NO_TAG = re.compile(r"<(?!!--|[!?][^<>]*>|/?[a-zA-Z](?:[^<>\"']|\"[^<\"]*\"|'[^<']*')*+>)")
_GAP = "\N{OBJECT REPLACEMENT CHARACTER}"


class _Words:
    """A target for lxml's parser. A tree would lose the words that are nested too deeply."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._is_unseen = False

    def start(self, tag: str, _: object) -> None:
        self._is_unseen = tag in _UNSEEN_TAGS

    def end(self, _: str) -> None:
        self._is_unseen = False

    def data(self, text: str) -> None:
        if not self._is_unseen:
            self._pieces.append(text)

    def close(self) -> str:
        return "".join(self._pieces)


def strip_html(markup: str) -> str:
    """The words that a browser would show, on one line."""
    if "<" in markup or "&" in markup:
        from lxml import etree

        spaced = _BLOCK_TAG.sub(r" \g<0>", _OPENS_NO_TAG.sub("&lt;", markup))
        parser = etree.HTMLParser(target=_Words(), encoding="utf-8", huge_tree=True)
        markup = etree.fromstring(spaced.encode(errors="replace"), parser)
    return " ".join(markup.split())


def without_placeholders(wording: str, placeholder: re.Pattern[str]) -> str:
    """Where a respondent sees a box or an earlier answer inside a sentence, a reader sees an ellipsis."""
    return " ".join(placeholder.sub(_GAP, wording).strip(f"{_GAP} ").replace(_GAP, "…").split())
