"""Finds the signs that a writer states of themselves, and not of others, in denial or in quotation."""

import re

from monitor.features.characters import normalise
from monitor.models.starter.matching import Matcher
from monitor.models.starter.phrases import FIRST_SIGNS, SIGNS, Sign


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SELF = _words("i im ive id ill me myself")
_OWN = _SELF | {"my"}
_OTHERS = _words(
    "he she they you we it hes shes theyre theyve youre youve its who someone anyone people is has are does "
    "friend friends mom mum mother dad father sister brother wife husband son daughter partner "
    "boyfriend girlfriend"
)
_SUBJECTS = _SELF | _OTHERS
_DENIALS = _words("not never no dont didnt wasnt havent hadnt wont wouldnt isnt aint nor without")
_SUPPOSING = _words("if unless whether pretend pretending imagine")
_JOINS = _words("and but or , then")
# All that may stand between a subject and its phrase. Any other word may be someone or something else.
_BRIDGES = _words(
    "am was have had been being be having get got gotten getting become became feel feeling felt like keep "
    "kept started do so very really just still also always often now again already even ever quite pretty "
    "too such kind kinda of a bit little more extremely severely deeply seriously completely totally utterly "
    "incredibly constantly honestly actually literally recently currently finally officially lately "
    "sometimes basically simply truly damn both first once longer"
)

_LOOK_AROUND = 160
# Patterns that run over whole texts start with a character and look back after it: `re` skips to those.
# The face >.< starts no quotation, and nor do the inches of 5'4".
_QUOTED_LINE = re.compile(r"^[ \t]*>(?![. ]?<|:).*", re.MULTILINE)
_QUOTED = re.compile(r'"(?<!\d")[^"\n]{0,400}"')
_AGE = r"(?:\d\d ?[mf]?|[mf] ?\d\d)[)\]]"
# An age tag, as in "I (24F) was", an oath, and the "never" of "never been so low", which denies nothing.
_ASIDES = re.compile(
    rf"\({_AGE}|\[{_AGE}|fuck(?<!\wfuck)ing?\b|never(?<!\wnever)(?= (?:been|felt) (?:so|more)\b)"
)
_LISTED = re.compile(r"(?:, \w+)*,? n?or ")
_QUESTION = re.compile(r"(?: or \w+)?\?")
_GENERALITY = re.compile(r"(?: \w+)? (?:is|isnt|does|doesnt)\b(?![^.!?\n]*\b(?:me|my|i)\b)")
_DIARY_OPENINGS = _words("cant feel feeling dont diagnosed relapsed purged")
_ALL_BUT_LONE_SPACES = re.compile(r"[^\S\n](?:[^\S\n]+|(?<! ))")
_SENTENCE_END = re.compile(r"[.!?;:\n]")
_TOKEN = re.compile(r"\w+|,")
_PLAIN = {"“": '"', "”": '"', "*": " ", "_": " "} | dict.fromkeys("'’‘ʼ`", "")
# People also say these in exasperation, so they count in part.
_HYPERBOLE = re.compile(r"\b(?:die|dead|kill|kms|off|end it all|take my life|be here|slit)\b")
_HYPERBOLE_MENTION = 0.5
_LAUGHTER = re.compile(r"\b(?:lol|lmf?ao|(?:ha){2,}|jk|just kidding)\b|[😂🤣]")
_LONG_AGO = re.compile(r"\b(?:years ago|in (?:19|20)\d\d|as a (?:teen|teenager|kid|child))\b")
_WELL_NOW = re.compile(
    r"\b(?:im|am|been|feel|doing|is|i|have|fully) (?:(?:so|much|really|now|doing) ){0,2}"
    r"(?:well|better|happy|happier|great|good|recovered|sober)\b(?! (?:off|at|but)\b)"
)
# An aside can split a phrase, so a text that has one is always read closely.
MATCHER = Matcher(SIGNS, also=(r"fuckin|[(\[][mf]?\d\d[mf]?[)\]]",))


def find_signs(text: str, first_edition: bool = False) -> dict[int, float]:
    """How much of a mention the text gives each sign that it states, by the sign's index in `SIGNS`.

    `first_edition` reads as model files with only `FIRST_SIGNS` expect: a hashtag is no word, and every
    statement counts in full.

    >>> [SIGNS[sign].name for sign in find_signs("I’ve been so #depressed. My sister can't sleep.")]
    ['low mood']
    >>> find_signs("I am not depressed.")
    {}
    """
    found: dict[int, float] = {}
    plain = _own_words(text, hashtags_are_words=not first_edition)
    for sign, start, end in MATCHER.matches(plain, len(FIRST_SIGNS if first_edition else SIGNS)):
        before = _SENTENCE_END.split(plain[max(start - _LOOK_AROUND, 0) : start])[-1]
        phrase, after = plain[start:end], plain[end : end + _LOOK_AROUND]
        if _said_of_self(_TOKEN.findall(before), phrase.split(), after):
            mention = 1.0 if first_edition else _mention(SIGNS[sign], before, phrase, after)
            if mention > found.get(sign, 0):
                found[sign] = mention
    return found


def _own_words(text: str, hashtags_are_words: bool) -> str:
    """In lower case, after a space, and without quotations, asides, apostrophes or marks of emphasis."""
    plain = normalise(text)
    for mark, replacement in _PLAIN.items():
        plain = plain.replace(mark, replacement)
    if hashtags_are_words:
        plain = plain.replace("#", " ")
    if ">" in plain:
        plain = _QUOTED_LINE.sub(".", plain)
    return _ALL_BUT_LONE_SPACES.sub(" ", " " + _ASIDES.sub(" ", _QUOTED.sub(".", plain.lower())))


def _mention(sign: Sign, before: str, phrase: str, after: str) -> float:
    """Nothing for "I want to die lol", or for "Years ago I was suicidal. Now I am happy"."""
    sentence = f"{before} {_SENTENCE_END.split(after, maxsplit=1)[0]}"
    if _LONG_AGO.search(sentence) and _WELL_NOW.search(after):
        return 0.0
    if sign.doubtful or _HYPERBOLE.search(phrase):
        return 0.0 if _LAUGHTER.search(sentence) else _HYPERBOLE_MENTION
    return 1.0


def _said_of_self(before: list[str], phrase: list[str], after: str) -> bool:
    """Walks back from the phrase to its subject."""
    names_self = not _OWN.isdisjoint(phrase)
    for at in reversed(range(len(before))):
        word = before[at]
        if word in _DENIALS:
            return False
        if word in _SELF:
            return not _doubted(before[max(at - 3, 0) : at])
        if word in _JOINS:
            # In "I miss my dad and want to die", the word before "and" is no subject.
            clause = before[: max(at - 1, 0) if word == "and" else at]
            subject = next((each for each in reversed(clause) if each in _SUBJECTS), None)
            listed = word == "or" or (word == "," and len(phrase) == 1 and _LISTED.match(after))
            denied_too = listed and not _DENIALS.isdisjoint(before[:at])
            return not denied_too and (names_self or subject in _SELF)
        if word not in _BRIDGES:
            return names_self
    # A diary leaves the subject out: "Can't sleep again." So do a headline and an advertisement.
    impersonal = _QUESTION.match(after) or (before in (["being"], ["having"]) and _GENERALITY.match(after))
    return names_self or (not impersonal and (bool(before) or phrase[0] in _DIARY_OPENINGS))


def _doubted(before_subject: list[str]) -> bool:
    """As in "if I", "I don't think I" and "it's not that I"."""
    if not before_subject:
        return False
    last = before_subject[-1]
    reported = last in ("think", "that", "like", "say", "said", "saying", "mean", "believe")
    return last in _SUPPOSING or (reported and not _DENIALS.isdisjoint(before_subject))
