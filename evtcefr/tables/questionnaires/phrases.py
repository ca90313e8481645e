"""What a piece of a questionnaire is, as far as its words tell. Each rule reads only a text's beginning."""

import re

from evtcefr.tables.content import words_in

_READ = 600
REVERSE_MARK = (
    r"(?:[(\[]\s?(?:r|rc|rs|rev\.?|reversed?(?:[ -](?:coded|scored|keyed|worded|item))?|[-−–])\s?[)\]]"
    r"|®|(?<!\ba)\*)"  # Word turns a typed (R) into ®, and A* is a grade
)
"""Stored hashes of training texts depend on this, so it must not change."""
_MARKER = re.compile(
    r"[\s_]{0,30}(?:(?P<number>\(\d{1,3}\)|(?:Q\d{1,3}(?:\.\d{1,2})?|\d{1,2}\.\d{1,2})(?= {1,9}[A-Z])"
    r"|(?:[Ii]tem ?|[A-Z][A-Za-z]{0,5}[_-]?)?\d{1,3}(?:\.\d{1,2})?[a-z]?"
    r"(?:[.):](?!\d)|(?=\t)|(?= +_{2})|(?= {1,9}(?:I|My|The|This|It|When|How|What|In|If)\b)))"
    r"|(?P<letter>\(?[a-z]\)|[a-z]\.(?=\s)|[A-Z]\))|(?P<bullet>[•·▪◦●○□☐❑\uf000-\uf8ff]|[-–o](?=\s)))[\s_]*"
)
_BLANK = re.compile(r"_{2,}|\.{5,}|…{2,}|[□☐❑○◯\uf000-\uf8ff]")
_ENDING = re.compile(
    rf"\s?(?:(?P<reversed>(?i:{REVERSE_MARK})|(?<=[.?!] )R)"
    rf"|[(\[](?P<tag>[A-Z]{{1,4}})(?P<also>[-, ]{{1,2}}R)?[)\]])\.?$"
)
_BEGINNING = re.compile(rf"(?i:{REVERSE_MARK})\s*")
_OPTION = re.compile(r"\(?[-–−+]?\d{1,3}%?\)?|[A-HJ-Z]|[A-Z]{2,3}|[a-go]|N/A|\W{1,3}|_+")
_YES_OR_NO = re.compile(r"(?:yes|no|true|false)!?|[tfyn]|[□☐❑○◯\uf000-\uf8ff]", re.IGNORECASE)
_ANCHOR_WORDS = frozenset(
    """a about agree agreement all almost always am and applicable applies apply at bit certain characteristic
    completely confident day days deal definitely describe describes difficult disagree do does don't each
    entirely ever every exactly extent extremely fairly false few frequently generally great half hardly
    important in is know less like likely little lot me mildly moderately more most mostly much my nearly
    neither neutral never no none nor not occasionally of often once opinion or partially partly quite rarely
    rather really seldom several slightly some sometimes somewhat strongly sure than the time times to totally
    true uncertain undecided unlikely unsure untrue usually very week well yes""".split()  # noqa: SIM905
)
_ABOUT_ONESELF = re.compile(r"\b(?:I|[Mm]y|[Mm]yself|me)\b")
_INSTRUCTION = re.compile(
    r"^(?:instructions?|directions?)\b|\b(?:please|circle|tick|indicate|mark|select|choose|check|rate"
    r"|fill in|answer|respond|read|use|using|shade|cross)\b[^.?]{0,80}\b(?:statements?|items?|each"
    r"|following|below|scale|number|box(?:es)?|circles?|bubbles?|apply|answers?|responses?|questions?"
    r"|options?)\b|right or wrong|thank you|\b(?:following|below|these|next) (?:\w+ ){0,3}(?:statements"
    r"|items|questions)\b",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"^(?:instructions?|directions?|circle|tick|indicate|mark|rate|read each|answer (?:all|each|every))\b"
    r"|\bplease\b|right or wrong|thank you|\b(?:following|these) (?:\w+ ){0,3}(?:statements|items"
    r"|questions)\b",
    re.IGNORECASE,
)
_SCORING = re.compile(
    r"\b(?:scor(?:e[sd]?|ing)|sub-?scales?|(?:sub)?totals?|reverse[d-]?|cronbach|items? #?\d|sum of"
    r"|copyright)\b|©| = ",
    re.IGNORECASE,
)
_CITATION = re.compile(
    r"\b[A-Z][a-z]+,? (?:[A-Z]\. ?){1,3}[,&(]|\bet al\b|\bdoi\b|https?://|www\.|\bpp\. ?\d|\bJournal of\b"
    r"|\b(?:19|20)\d\d[;,)] ?\.? ?\d+ ?[(:]"
)
_APPENDIX = re.compile(
    r"(?:references?|bibliography|citations?|(?:how to )?scor(?:e|ing)|abstracts?|interpretation|notes?"
    r"|source|acknowledge?ments?|description|psychometric)\b",
    re.IGNORECASE,
)
_ABOUT_THE_STUDY = re.compile(
    r"\b(?:this|the|our) (?:research )?(?:survey|questionnaire)\b|\b(?:this|our) (?:research|study)\b"
    r"|\bresearchers?\b|\byour (?:answers|responses|participation|data|identity)\b|\banonym|\bconfidential"
    r"|\bvoluntary\b",
    re.IGNORECASE,
)
_CONSENT = re.compile(
    r"\b(?:agree|consent|wish) to (?:take part|participate)\b(?! in (?:class|lesson|group))|\bI "
    r"(?:do not )?consent\b|\b(?:can|may|free to|right to) withdraw\b|\bparticipation\b.{0,30}\bvoluntary\b"
    r"|\bread\b.{0,50}\b(?:information (?:sheet|above)|above information|consent)\b|\b18 years (?:of age"
    r"|or o)|\bmy (?:data|answers|responses) (?:will|may) be\b",
    re.IGNORECASE,
)
_SURVEY_TOOL = re.compile(
    r"(?:end of block|display this|skip to|page break|go to (?:question|section)|mark only one|\*? ?"
    r"(?:indicates )?required(?: question)?$|this content is neither|powered by|(?:check"
    r"|tick) all that apply\.?$|page \d+ of|continued\b|please (?:turn|continue))",
    re.IGNORECASE,
)


def split_marker(text: str) -> tuple[str | None, str, str]:
    """The kind of marker that `text` begins with ("number", "letter" or "bullet"), that, and the rest."""
    found = _MARKER.match(text)
    if found is None or found.lastgroup is None:
        return None, "", text
    return found.lastgroup, found[found.lastgroup].strip("().:"), text[found.end() :]


def without_marks(text: str) -> tuple[str, bool, str | None]:
    """An item's wording, whether it is marked as reversed, and any code of a subscale, as in "… (FS) (R)"."""
    text = " ".join(_BLANK.sub(" ", text).split())
    tag = None
    is_reversed = bool(beginning := _BEGINNING.match(text))
    text = text[beginning.end() :] if beginning else text
    for _ in range(3):
        if ending := _ENDING.search(text, max(0, len(text) - 24)):
            is_reversed |= bool(ending["reversed"] or ending["also"])
            had_a_stop = text.endswith(".")
            text = text[: ending.start()].rstrip()
            if had_a_stop and not text.endswith((".", "?", "!")):
                text += "."
            tag = tag or ending["tag"]
    return text, is_reversed, tag


def option_runs(words: list[str]) -> list[range]:
    """Where `words` hold boxes to tick or numbers to circle, such as "1 2 3 4 5", "SD D A SA" or "Yes No"."""
    runs = []
    start = 0
    for end in range(len(words) + 1):
        if end < len(words) and (_OPTION.fullmatch(words[end]) or _YES_OR_NO.fullmatch(words[end])):
            continue
        run = words[start:end]
        begins_a_text = end < len(words) and bool(run) and (words[end].islower() or _restarts(run))
        run = run[:-1] if begins_a_text else run
        is_a_pair = len(run) in (2, 4) and all(map(_YES_OR_NO.fullmatch, run)) and not run[0].islower()
        if (
            len(run) > 2 and sum(word.isalpha() and len(word) > 2 for word in run) < len(run) / 2
        ) or is_a_pair:
            runs.append(range(start, start + len(run)))
        start = end + 1
    return runs


def _restarts(run: list[str]) -> bool:
    """Whether the last number belongs to the next item, and not to the scale before it."""
    last = run[-2:]
    return len(last) == 2 and all(map(str.isdecimal, last)) and abs(int(last[1]) - int(last[0])) != 1


def is_anchor(text: str) -> bool:
    """Whether `text` names points of a response scale, as "Strongly agree" does, or has no words at all."""
    words = re.findall(r"[^\W\d_]+(?:['’]t)?", text[:_READ].lower().replace("’", "'"))
    return all(word in _ANCHOR_WORDS or len(word) == 1 for word in words) and "I " not in text[:_READ]


def is_a_reply(text: str) -> bool:
    """Whether `text` answers a question. "Yes, for most trips" does, and "No time for friends" does not."""
    return bool(re.match(r"Yes\b[ ,:]|No(?:[,:]| [-–(]| I\b| (?:but|because|not|never|thanks?)\b)", text))


def is_consent(text: str) -> bool:
    return bool(_CONSENT.search(text[:_READ]))


def is_about_the_study(text: str) -> bool:
    return bool(_ABOUT_THE_STUDY.search(text[:_READ]))


def is_of_a_survey_tool(text: str) -> bool:
    """Whether `text` is what a survey tool prints between questions, such as "Page Break"."""
    return bool(_SURVEY_TOOL.match(text))


def is_about_oneself(text: str) -> bool:
    return bool(_ABOUT_ONESELF.search(text[:_READ]))


def is_instruction(text: str) -> bool:
    return bool(_INSTRUCTION.search(text[:_READ])) and not re.search(r"\bI\b", text[:80])


def is_a_command(text: str) -> bool:
    """Whether `text` is plainly an instruction. "Computers help to answer questions." only looks like one."""
    return bool(_COMMAND.search(text[:_READ])) and is_instruction(text)


def is_a_citation(text: str) -> bool:
    return bool(_CITATION.search(text[:_READ]))


def is_apparatus(text: str) -> bool:
    """Whether `text` is a note on scoring, or a citation."""
    is_scoring = _SCORING.search(text[:_READ]) and not re.search(r"\b(?:I|[Mm]y|you|your)\b", text[:_READ])
    return bool(is_scoring) or is_a_citation(text)


def begins_an_appendix(text: str) -> bool:
    return bool(_APPENDIX.match(text))


def ends_a_sentence(text: str) -> bool:
    return text.rstrip("\"'’”)* ").endswith((".", "?", "!"))


def is_a_statement(text: str) -> bool:
    return 2 < words_in(text) < 60 and (is_about_oneself(text) or ends_a_sentence(text))


def goes_on(text: str) -> bool:
    """Whether `text` is the second half of a sentence."""
    return text[:1].islower() or text.startswith(("…", "..."))
