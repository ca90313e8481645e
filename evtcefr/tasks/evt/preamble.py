"""The directions in front of an item, however long they are and however they are worded.

`instructions.py` knows the usual short ones word by word, for every model. This rule goes by cues, and keeps
whatever asks the respondent something. A model's config turns it on, as released results are fixed.
"""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtcefr.encoders.tokens import Divided

_MAY_END_A_SENTENCE = r"[.?!:)\]][\"'’”)]?\s|\n"
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\.\.)(?:[.?!:]|[)\]](?=\s+[A-Z]))[\"'’”)\]]?\s+(?![^()]{0,200}\)\s)|\n\s*"
)
_ASIDE = re.compile(r"[\"“][^\"“”]{1,80}[\"”]|(?<!\w)['\u2018][^'’]{1,80}['’](?!\w)|\([^()]{1,300}\)")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")
_AN_INTERVIEWER = re.compile(
    r"\bI(?:'ll| will| am going to|'m going to| would like to) (?:now )?(?:read|ask) (?:you|out)"
)
_THE_FORM = re.compile(
    r"\b(?:statements?|sentences?|items?|questions?|questionnaire|survey|form|sheet|section|scale|answer\w*"
    r"|respon[ds]\w*|options?|box(?:es)?|circles?|bubbles?|buttons?|slider|cross|numbers?|rows?|columns?|lines?"
    r"|page|list\w*|following|below|ratings?|(?:dis)?agree(?:ment)?|anonymous(?:ly)?|confidential(?:ly)?|blank"
    r"|honest(?:ly)?|instructions?|directions?|please|kindly|tick|mark|select|choose|click|indicate|fill|thanks?"
    r"|repl(?:y|ies)|enter|underline|skip|booklet|aloud|asterisk|we mean|we are interested"
    r"|think (?:back|about)|keep in mind|consider|leave out|include|card|part|block|describe yourself"
    r"|best (?:describes|fits|matches)|not apply"
    r"|right or wrong|not at all|time limit|your name|not a test)\b|\w ?= ?\w"
)
_YOU_OR_WE = re.compile(r"\b(?:your?|yourself|we)\b")
_ASKS = re.compile(
    r"\b(?:(?<!according to )how|extent|rate|rank|describe|compared?)\b|(?<!is )\bwhy\b|\?"
    r"|^(?:what|which|who|where) (?:do|does|did|is|are|of|would)\b"
    r"|\b(?:indicate|say|show|state|decide|mark|tick|us|know) (?:whether|when)\b"
)
_ASKS_FOR_AGREEMENT = re.compile(
    r"\b(?:(?:dis)?agree(?:ment)?|true|describes? (?:you|your)|appl(?:y|ies) to|like you|characteristic"
    r"|typical of|accurate(?:ly)?|(?:each|every|the|these|following) (?:statement|sentence)s?)\b"
)
_ASKS_FOR_A_CONSTRUCT = re.compile(
    r"\bhow (?:\w+ ){0,2}(?:confident|sure|certain|able|capable|good|important|useful|helpful|valuable"
    r"|relevant|interest\w+|enjoyable|stress\w+|worried|anxious|difficult|easy|hard|often)\b"
    r"|\b(?:confidence|ability|enjoy(?:ment)?|importance|usefulness|stress|reasons?|you (?:can|could) do)\b"
    r"|^why\b|(?:\.\.\.|…|\b(?:is|are|because|that|to):)\s*$"
)
_AFTER_AN_ITEM = re.compile(
    r"\W*(?:please|thank you|(?:tick|circle|mark|select|choose) one|strongly|\d+ ?=)", re.I
)
_LONGEST, _FEWEST_CUES = 3000, 2


def without_preamble(text: str) -> str:
    """From "Tick one box for each statement. There is no time limit. Maths is fun.", the last sentence."""
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(text.rstrip(), 0, _LONGEST))]
    sentences = [text[start:end] for start, end in pairwise(ends)]
    candidates = {place: each for place, each in enumerate(sentences, start=1) if not _is_an_item(each)}
    cues = {place: found for place, each in candidates.items() if (found := _cues(each))}
    if not cues:
        return text
    addressed = [place for place, each in candidates.items() if _speaks_to_the_respondent(each)]
    if len(set().union(*cues.values())) + bool(addressed) < _FEWEST_CUES:
        return text
    last = max([*cues, *addressed])
    rest = text[ends[last] :]
    own_words = _ASIDE.sub("", rest)
    if not any(map(str.isalpha, own_words)) or _AFTER_AN_ITEM.match(own_words):
        return text  # the item comes first
    return "".join([*filter(_says_what_is_asked, sentences[:last]), rest])


def without_preambles(texts: pa.Array) -> Divided:
    """Most items are one sentence, and never reach Python."""
    may_have_one = pc.match_substring_regex(texts, _MAY_END_A_SENTENCE)
    if may_have_one.true_count:
        changed = pa.array(map(without_preamble, texts.filter(may_have_one).to_pylist()), texts.type)
        texts = pc.replace_with_mask(texts, may_have_one, changed)
    return Divided(texts, np.arange(len(texts)), None)


def _cues(sentence: str) -> set[str]:
    return set(_THE_FORM.findall(sentence.lower()))


def _is_an_item(sentence: str) -> bool:
    """An interviewer's "I will read you some statements" is none."""
    words = _ASIDE.sub("", sentence)
    return bool(_FIRST_PERSON.search(words)) and not _AN_INTERVIEWER.search(words)


def _speaks_to_the_respondent(sentence: str) -> bool:
    """In a whole sentence, which leads into no item and sets no scene for one."""
    words = sentence.lower().rstrip(" \n\"'’”)]")
    is_whole = words.endswith((".", "!")) and not words.endswith("..")
    sets_a_scene = words.startswith(("imagine", "suppose"))
    return is_whole and not sets_a_scene and bool(_YOU_OR_WE.search(words))


def _says_what_is_asked(sentence: str) -> bool:
    words = _ASIDE.sub("", sentence).lower()
    if _is_an_item(sentence) or _ASKS_FOR_A_CONSTRUCT.search(words):
        return True
    return bool(_ASKS.search(words)) and not _ASKS_FOR_AGREEMENT.search(words)
