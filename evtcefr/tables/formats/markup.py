"""The words of a page, a cell or a survey's item, without HTML and the placeholders that tools put in."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_UNSEEN_TAGS = {"script", "style", "title", "template", "xml", "del", "rt"}
# Found here and not by the parser, which passes over an end tag without a start, such as the common </br>.
_BLOCK_TAG = re.compile(
    r"</?(?:article|blockquote|br|caption|d[dt]|div|figcaption|footer|h[1-6r]|header|li|p|pre|section|t[dhr])"
    r"(?=[\s/>])",
    re.IGNORECASE,
)
# What an editor writes and a person does not: "a<b", "<name>" and "R&D" are plain text.
_SIGN_OF_HTML = (
    r"(?i)</(?:a|b|blockquote|body|div|em|font|h[1-6]|i|li|p|pre|span|strong|su[bp]|td|u)>|</?br ?/?>"
    r"|<(?:p|div|img)(?:>| \w+=)|&(?:amp|apos|[lg]t|nbsp|quot|[lr][sd]quo|[mn]dash|hellip|#\d+|#x[\da-f]+);"
)
_BREAK = "\N{PARAGRAPH SEPARATOR}"
# As in "when a<b I stop". A parser would take the rest of the item for a tag, and drop it.
_OPENS_NO_TAG = re.compile(r"<(?!!--|[!?][^<>]*>|/?[a-zA-Z](?:[^<>\"']|\"[^<\"]*\"|'[^<']*')*+>)")
_GAP = "\N{OBJECT REPLACEMENT CHARACTER}"


class _Words:
    """A target for lxml's parser. A tree would lose the words that are nested too deeply."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._unseen = 0

    def start(self, tag: str, _: object) -> None:
        self._unseen += tag in _UNSEEN_TAGS

    def end(self, tag: str) -> None:
        self._unseen -= tag in _UNSEEN_TAGS

    def data(self, text: str) -> None:
        if not self._unseen:
            self._pieces.append(text)

    def close(self) -> str:
        return "".join(self._pieces)


def html_text(markup: str) -> str:
    """The words that a browser would show, a paragraph a line."""
    if "<" in markup or "&" in markup:
        from lxml import etree

        broken = _BLOCK_TAG.sub(rf"{_BREAK}\g<0>", _OPENS_NO_TAG.sub("&lt;", markup))
        parser = etree.HTMLParser(target=_Words(), encoding="utf-8", huge_tree=True)
        markup = etree.fromstring(broken.encode(errors="replace"), parser)
    paragraphs = (" ".join(each.split()) for each in markup.split(_BREAK))
    return "\n".join(filter(None, paragraphs))


def strip_html(markup: str) -> str:
    """Those words on one line."""
    return html_text(markup).replace("\n", " ")


def holds_html(cells: pa.Array | pa.ChunkedArray) -> bool:
    """A binary column is searched as it is, since its bytes have not been checked yet."""
    return bool(pc.any(pc.match_substring_regex(cells.cast(pa.large_binary()), _SIGN_OF_HTML)).as_py())


def without_html(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A column of texts, with the words alone of each cell that an editor wrote as HTML."""
    cells = cells.cast(pa.large_string())
    are_html = pc.match_substring_regex(cells, _SIGN_OF_HTML)
    if not pc.any(are_html).as_py():
        return cells
    pairs = zip(cells.to_pylist(), are_html.to_pylist(), strict=True)
    return pa.array([_cell_text(cell) if is_html else cell for cell, is_html in pairs], pa.large_string())


def _cell_text(cell: str) -> str:
    """Where no tag marks the paragraphs, the line ends do."""
    return html_text(cell if _BLOCK_TAG.search(cell) else cell.replace("\n", _BREAK))


def without_placeholders(wording: str, placeholder: re.Pattern[str]) -> str:
    """Where a respondent sees a box or an earlier answer inside a sentence, a reader sees an ellipsis."""
    return " ".join(placeholder.sub(_GAP, wording).strip(f"{_GAP} ").replace(_GAP, "…").split())
