"""What a questionnaire puts around an item: its number, code or bullet, and the mark of a reversed one."""

import re

from evtcefr.tables.questionnaires.phrases import REVERSE_MARK

_NUMBER = r"(?:(?:item|question)\s?|[a-z]{1,5}_?)?\d{1,3}(?:[._]\d{1,2})?[a-z]?"
_PRONOUN = r"(?:i|my|the|this|it|when|how|what|if|because|we|our)\b"
# A word that begins a sentence, and so shows that what stands before it is not the sentence's subject.
_OPENER = (
    r"(?:(?:i|my|we|our)\b|(?-i:(?:The|This|These|That|There|It|You|Your|He|She|They|A|An|Am|Is|Are|Do|Does"
    r"|Did|Have|Can|When|While|How|What|Which|Why|If|Because|Even|Although|In|On|At|For|To|With|After|Before"
    r"|During|Compared|Most|Many|Some|All|No|[A-Z][a-z]+ing)\b))"
)
_CODE = r"[a-z][a-z_.-]{0,15}\d\w{0,15}(?:[.#-]\d\w{0,7}){0,2}"
# No word is spelt like ST29Q01, mot_3 or Q12. CS101 and B12 may be words, so what follows them decides.
_SURELY_A_CODE = r"(?:[a-z]{2,8}\d{2,4}[a-z]{1,2}\d\w{0,8}|[a-z][a-z\d]{0,15}_\w{1,24}|q\d[\w.]{0,8})"
# A letter that abbreviates a name, as in E. coli or C. S. Lewis.
_INITIAL = (
    rf"(?:[a-z]\.\s+(?:[a-z]\.|(?:coli|elegans|difficile|pylori)\b)|(?-i:[A-Z]\.\s+(?=[a-z]))(?!{_PRONOUN}))"
)
_BEFORE = re.compile(
    rf"""(?:
        {REVERSE_MARK}
        | [(\[](?:{_NUMBER}|{_CODE}|{_SURELY_A_CODE}|[a-z])[)\]]
        | {_SURELY_A_CODE}[.):]?(?=\s)
        | {_NUMBER}(?:[.):](?!\d)|\ [-–](?=\ [^\d]))
        | {_CODE}(?:[):](?=\s)|(?=\t)|(?:\.|\ [-–])?(?=\s{{1,3}}{_OPENER}))
        | (?-i:[A-Za-z]{{3,12}}\d{{1,2}}[A-Za-z]?(?=\s{{1,3}}[A-Z][a-z]))
        | [a-z]\)|(?!{_INITIAL})[a-h]\.(?=\s)
        | (?:item\ )?\d{{1,3}}(?=\t|\s{{1,3}}{_PRONOUN})
        | [•·▪]|[-–](?=\s)
    )\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER = re.compile(rf"(?:\s*{REVERSE_MARK})+([.?!]?)$", re.IGNORECASE)
_LONGEST_MARK = 48


def end_of_marking(text: str, start: int) -> int:
    """Where the number, code or bullet at `start` ends; `start` itself if there is none."""
    found = _BEFORE.match(text, start)
    return found.end() if found else start


def without_reverse_mark(item: str) -> str:
    if after := _AFTER.search(item, max(0, len(item) - _LONGEST_MARK)):
        item = item[: after.start()]
        item += "" if item.endswith((".", "?", "!")) else after[1]
    return item


_BEFORE_IN_VERSION_1 = re.compile(
    rf"""(?:(?:
        {REVERSE_MARK}
        | [(\[](?:{_NUMBER}|[a-z])[)\]]
        | {_NUMBER}(?:[.):](?!\d)|\ [-–](?=\ [^\d]))
        | [a-z]\)|[a-h]\.(?=\s)
        | (?:q|item\ )?\d{{1,3}}(?=\t|\s{{1,3}}{_PRONOUN})
        | [•·▪]|[-–](?=\s)
    )\s*){{0,3}}""",
    re.IGNORECASE | re.VERBOSE,
)


def without_markings_of_version_1(item: str) -> str:
    """The wording from which release 0.1.0 made its runs and its hashes. This must never change."""
    wording = without_reverse_mark(_BEFORE_IN_VERSION_1.sub("", item.strip(), count=1))
    return wording if any(map(str.isalpha, wording)) else item
