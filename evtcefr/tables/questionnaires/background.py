"""Questions about who the respondent is, which are not items."""

import re
from collections.abc import Sequence

from evtcefr.tables.questionnaires import phrases

_READ = 600
_PERSON = re.compile(
    r"\b(?:gender|sex|age|how old|born|birth|ethnic\w*|race|racial group|nationality|citizenship|marital"
    r"|married|income|occupation|employment|profession|religio\w+|denomination|major|class standing"
    r"|level of education|education(?:al)? level|highest (?:\w+ )?(?:level|degree)|diplomas?"
    r"|year (?:of study|in school|group)|grade level|(?:first|native|home) language|mother tongue|country"
    r"|region|post ?code|zip|e-?mail|name|date|signature|id|social class|working class|member of an?"
    r"|vote for|consent\w*)\b",
    re.IGNORECASE,
)
_CIRCUMSTANCES = re.compile(
    r"\b(?:school|grade|class(?:es)?|courses?|year|semester|term|degree|program(?:me)?|faculty|department"
    r"|university|college|campus|enrol+ed|student|gpa|credits?|qualifications?|job|employed|work|role"
    r"|position|teach(?:ing)?|live|living|household|home|languages?|speak|children|siblings|brothers"
    r"|parents?|mother|father|disability|hispanic|identify|status)\b",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"(?:(?:your|current|student|participant|home|high|cumulative) ){0,2}(?:school|teacher|instructor|class"
    r"|grade|course|section|year|semester|program(?:me)?(?: of study)?|field of study|degree|faculty"
    r"|department|university|institution|gpa|(?:tele)?phone|address|city|town|initials|code|number"
    r"|job title|position)(?: (?:number|code|no))?",
    re.IGNORECASE,
)
_WHO_ANSWERS = re.compile(
    r"\byears old\b|\ba (?:boy|girl|man|woman) or a\b|\b(?:male\W+(?:or )?female|female\W+(?:or )?male)\b"
    r"|\byour (?:gender|sex|ethnicity)\?|^(?:for )?how (?:long|many years) have you (?:lived|worked|taught"
    r"|studied|been (?:a|working|teaching|studying|learning|living))\b|^years (?:of|in|working|teaching)\b"
    r"|^my (?:age|gender|sex|major|name|first language) is\W*$",
    re.IGNORECASE,
)
_ASKS_WHICH = re.compile(
    r"(?:^|[.?,] )(?:and )?(?:what|which|where|in (?:what|which)|for which|how old|are you currently"
    r"|do you consider|please (?:state|enter|give|specify))\b|\bwhere your\b|\b(?:to|in) which\b",
    re.IGNORECASE,
)
_ASKS_WHETHER = re.compile(
    r"(?:^|, )(?:are you|were you|have you|has|did|is \w+ your|do you (?:currently|have|live|work|own|speak"
    r"|identify|receive|attend)|(?:about |approximately )?how (?:many|long)|when|who|with whom"
    r"|(?:please )?(?:indicate|select|write|list) (?:your|the))\b",
    re.IGNORECASE,
)
_ATTITUDE = re.compile(
    r"\b(?:think|thought|feel\w*|felt|believe|expect\w*|hope|like[sd]?|enjoy\w*|prefer|want|wish|opinion"
    r"|agree|extent|importan\w+|useful\w*|interest\w*|confiden\w+|satisf\w+|worr\w+|anxi\w+|afraid|happy"
    r"|difficult\w*|trouble|effort|good at|reasons?|why|how (?:often|well|much))\b",
    re.IGNORECASE,
)
_ASKS_FOR_COMMENTS = re.compile(
    r"\b(?:any|other|further|additional|final) (?:\w+ )?(?:comments|suggestions|remarks|feedback)\b|\bbe "
    r"(?:interviewed|contacted)\b|\bfollow-up interview|\banything else\b|^comments\b|^other\W*(?:please"
    r"|specify|$)|^if (?:yes|so|no|not|other)\b",
    re.IGNORECASE,
)
_SECTION = re.compile(
    r"demographic|\bbackground\b|\babout (?:you|yourself|me)\W*$|\bconsent\b|\byour details\b|\b(?:personal"
    r"|general|contact|participant|respondent|student|basic) (?:details|information|data|profile)\b",
    re.IGNORECASE,
)
_KINDS_OF_PERSON = re.compile(r"(?:fe)?male|boy|girl|(?:wo)?man|freshman|sophomore", re.IGNORECASE)


def is_background(text: str) -> bool:
    """Whether `text` asks who the respondent is. "Age" does, and "Children my age like me." does not."""
    bare = _bare(text)
    words = len(bare.split())
    if _WHO_ANSWERS.search(bare) or _FIELD.fullmatch(bare.rstrip(":#.")):
        return True
    if phrases.is_about_oneself(bare):
        return False
    if bare.endswith(":") and words <= 3:
        return True
    is_a_label = words <= 4 and not bare.endswith(".") and (words <= 3 or ":" in bare)
    is_a_prompt = bare.endswith(":") and words <= 6
    return bool(_PERSON.search(bare)) and (is_a_label or is_a_prompt or bool(_ASKS_WHICH.search(bare)))


def asks_for_a_fact(text: str) -> bool:
    bare = _bare(text)
    is_a_question = "?" in bare or not phrases.is_about_oneself(bare)
    asks = bool(_ASKS_WHICH.match(bare) or _ASKS_WHETHER.search(bare)) and not bare.endswith(".")
    return is_a_question and asks and not names_an_attitude(bare)


def asks_about_circumstances(text: str) -> bool:
    """Whether `text` asks for a fact of the respondent's school, work or home."""
    return asks_for_a_fact(text) and bool(_CIRCUMSTANCES.search(text[:_READ]) or _PERSON.search(text[:_READ]))


def asks_for_comments(text: str) -> bool:
    bare = _bare(text)
    is_a_claim = phrases.is_about_oneself(bare) or (bare.endswith(".") and "please" not in bare.lower())
    return bool(_ASKS_FOR_COMMENTS.search(bare)) and not is_a_claim


def names_an_attitude(text: str) -> bool:
    return bool(_ATTITUDE.search(text[:_READ]))


def are_kinds_of_person(choices: Sequence[str]) -> bool:
    return sum(bool(_KINDS_OF_PERSON.fullmatch(_bare(choice))) for choice in choices) > 1


def heads_the_background(heading: str) -> bool:
    return bool(_SECTION.search(heading))


def _bare(text: str) -> str:
    return re.sub(r"\([^()]{0,80}\)|_{2,}", "", text[:_READ]).strip(" *")
