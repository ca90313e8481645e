"""The wording of a survey's item, without the HTML and the placeholders that its tool puts into it."""

import re
from html.parser import HTMLParser

_BLOCK_TAGS = {"br", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "td", "th", "tr"}
_UNSEEN_TAGS = {"script", "style"}
# The parser looks for the end of these anew at each one, which takes quadratic time.
_NEVER_CLOSED = re.compile(r"<(?!!--|[!?][^<>]*>|/?[a-zA-Z](?:[^<>\"']|\"[^<\"]*\"|'[^<']*')*+>)|<(?=!\[)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|<!\[(?:end)?if[^<>]*>", re.DOTALL)
_GAP = "\N{OBJECT REPLACEMENT CHARACTER}"


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_unseen = False

    def handle_starttag(self, tag: str, _: object) -> None:
        self.handle_endtag(tag)
        self._is_unseen = tag in _UNSEEN_TAGS

    def handle_endtag(self, tag: str) -> None:
        self._is_unseen = False
        self.pieces.append(" " * (tag in _BLOCK_TAGS))

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._is_unseen else data)


def strip_html(markup: str) -> str:
    """The words that a browser would show, on one line."""
    if "<" in markup or "&" in markup:
        words = _Words()
        words.feed(_NEVER_CLOSED.sub("&lt;", _COMMENT.sub("", markup)))
        words.close()
        markup = "".join(words.pieces)
    return " ".join(markup.split())


def without_placeholders(wording: str, placeholder: re.Pattern[str]) -> str:
    """Where a respondent sees a box or an earlier answer inside a sentence, a reader sees an ellipsis."""
    return " ".join(placeholder.sub(_GAP, wording).strip(f"{_GAP} ").replace(_GAP, "…").split())
