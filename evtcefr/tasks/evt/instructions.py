"""Sentences that say how to answer, and nothing of what is asked: "How much do you agree with these?"

The rule errs towards keeping. A stem that names a construct ("How confident are you…") or that the item
completes ("Maths is…") is never taken for an instruction.
"""

import re

_SENTENCE = re.compile(
    r"([^.?!:\n…]{1,300}?(?:\([^()]{1,200}\)[^.?!:\n…]{0,100}?)?)(?:[.?!:]\)?(?:\s+|$)|\s[-–]\s|\n\s*|$)"
)
_WORD = re.compile(r"[a-z]+")
_ABOUT_STATEMENTS = re.compile(r"\b(?:(?:dis)?agree(?:ment)?|statements?|sentences|right or wrong)\b")
_ABOUT_ANSWERING = re.compile(
    r"\b(?:true|describes?|appl(?:y|ies)|characteristic|typical|accurate(?:ly)?"
    r"|(?:is|are|sounds?|much) like you"
    r"|each (?:row|line|item|question)|one (?:box|answer|response|option)|(?:following|next|these) (?:items"
    r"|questions)|scale|honestly|(?:rate|answer|respond to) the following|your (?:opinion|views?|answers?))\b"
)
MAY_INSTRUCT = f"{_ABOUT_STATEMENTS.pattern}|{_ABOUT_ANSWERING.pattern}"
"""A text in lower case that does not match this has no instruction."""
_NAMES_A_CONSTRUCT = re.compile(
    r"\b(?:i|my|confiden[tc]e?|sure|certain|able|abilit\w+|can|good at|expect\w*|interest\w*|enjoy\w*|fun"
    r"|useful\w*|helpful|valu\w+|importan\w+|matters?|often|stress\w*|worr\w+|anxious|difficult\w*|easy|hard"
    r"|effort|reasons?|why|agree that|true that)\b|\b(?:is|are|because)$"
)
_TOPIC = re.compile(
    r"^(?:(?:now|please|when|while|you) ){0,3}(?:think(?:ing)?|with|regarding|considering|keeping|in|as|for)"
    r"\b[^,]{1,70},|\b(?:about|regarding|concerning|relat\w+ to|(?:in|of|for|on|with|during) (?:your|this))"
    r"(?: [\w'’-]+){1,7}$"
)
_ONLY_A_TOPIC = re.compile(r"(?:(?:now|please),? )*think (?:about|of|back)\b[^,]*")
_VOCABULARY = frozenset(
    """a about above accurate accurately agree agreement all an and answer answers any applies apply
    appropriate are as ask at be below best box by carefully characteristic check choose circle click closely
    closest column comes completely corresponds decide degree describe describes disagree disagreement do does
    each every extent false far feel find fits following follows for from give given honest honestly how if in
    indicate instructions is it item items just let level like line list listed mark matches means most much
    neither next no nor not number of on one only opinion option or own per personally pick please point
    provided put question questions rate rating read reflects represents respond response responses right row
    say scale see select sentence sentences several show some somewhat sound sounds statement statements
    strongly tell that the them then there these they things think this tick to totally true typical untrue us
    use using very view views we well what where whether which will with would wrong you your yourself
    """.split()  # noqa: SIM905
)
_MOST_UNKNOWN_SHARE = 0.25


def end_of_instruction(text: str, start: int) -> int:
    """Where the instruction that begins at `start` ends; `start` itself if there is none.

    A sentence that only sets the topic ("Think about your maths class.") counts if an instruction follows.
    """
    sentence = _SENTENCE.match(text, start)
    if sentence and _ONLY_A_TOPIC.fullmatch(sentence[1].lower()):
        sentence = _SENTENCE.match(text, sentence.end())
    return sentence.end() if sentence and _is_instruction(sentence[1].lower()) else start


def _is_instruction(sentence: str) -> bool:
    """Where a sentence speaks of agreeing or of statements, a few of its words may be unknown."""
    is_about_statements = _ABOUT_STATEMENTS.search(sentence)
    if not (is_about_statements or _ABOUT_ANSWERING.search(sentence)) or _NAMES_A_CONSTRUCT.search(sentence):
        return False
    words = _WORD.findall(_TOPIC.sub("", sentence))
    unknown = sum(word not in _VOCABULARY for word in words)
    return len(words) > 1 and unknown <= (_MOST_UNKNOWN_SHARE * len(words) if is_about_statements else 0)
