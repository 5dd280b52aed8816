"""What each character is to the tokenizer."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import regex

from monitor.arrays import Ints, Words
from monitor.compiled import compiled

SPACE, LETTER, DIGIT, MARK, UNSPACED, EMOJI, FLAG, SYMBOL, IGNORED = range(1, 10)
ZERO_WIDTH_JOINER = 0x200D

# An entry of the table is the folded code point, whether the character was a capital, and its class.
CODE_MASK = (1 << 21) - 1
CAPITAL = 1 << 21
CLASS_SHIFT = 24

_CLASSES = [
    (SPACE, regex.compile(r"[\s\p{Cc}\u200b]")),
    (IGNORED, regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Emoji_Modifier}\u20e3]")),
    (MARK, regex.compile(r"\p{M}")),
    (DIGIT, regex.compile(r"\p{N}")),
    (FLAG, regex.compile(r"\p{Regional_Indicator}")),
    (EMOJI, regex.compile(r"\p{Extended_Pictographic}")),
    # Scripts that put no spaces between words: single characters and their pairs stand in for words.
    (UNSPACED, regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}\u30fc]")),
    (LETTER, regex.compile(r"\p{L}")),
]
_SAME_AS = {"’": "'", "‘": "'", "ʼ": "'", "`": "'", "“": '"', "”": '"', "İ": "i"}
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")
_PILE_OF_ACCENTS = regex.compile(r"(\p{Grapheme_Extend}{30})\p{Grapheme_Extend}+")
_TOO_SHORT_FOR_A_PILE = 1000
_unescape = lru_cache(1024)(html.unescape)


def _entry(code: int) -> int:
    character = chr(code)
    plain = _SAME_AS.get(character, character)
    folded = next((form for form in (plain.casefold(), plain.lower()) if len(form) == 1), plain)
    kind = next((kind for kind, pattern in _CLASSES if pattern.match(plain)), SYMBOL)
    return ord(folded) | CAPITAL * character.isupper() | kind << CLASS_SHIFT


# Filled as characters are met: all of Unicode would take seconds.
TABLE = np.zeros(0x110000, np.uint32)
TABLE[:128] = [_entry(code) for code in range(128)]


def code_points(texts: Sequence[str]) -> tuple[Words, Ints]:
    """The normalised texts end to end, and the bounds of each. `TABLE` then covers them all."""
    # A call for each text would cost as much as the rest.
    ready = [text if text.isascii() and "&" not in text else normalise(text) for text in texts]
    return _covered("".join(ready)), np.fromiter(chain([0], map(len, ready)), np.int64).cumsum()


def code_points_of(text: str) -> Words:
    return _covered(normalise(text))


def _covered(text: str) -> Words:
    codes = as_codes(text)
    if not (text.isascii() or _covers(TABLE, codes)):
        for code in set(codes[TABLE[codes] == 0].tolist()):
            TABLE[code] = _entry(code)
    return codes


def fold(codes: Words) -> str:
    """A token as the tokenizer reads it: in lower case, and without its invisible characters."""
    entries = TABLE[codes].tolist()
    keeps_joiners = entries[0] >> CLASS_SHIFT == EMOJI
    return "".join(
        chr(entry & CODE_MASK)
        for entry in entries
        if entry >> CLASS_SHIFT != IGNORED or (keeps_joiners and entry & CODE_MASK == ZERO_WIDTH_JOINER)
    ).rstrip(chr(ZERO_WIDTH_JOINER))


def normalise(text: str) -> str:
    if "&" in text and ";" in text:
        text = _ENTITY.sub(lambda entity: _unescape(entity[0]), text)
    if text.isascii():
        return text
    if len(text) > _TOO_SHORT_FOR_A_PILE:
        # NFKC sorts a letter's accents in quadratic time.
        text = _PILE_OF_ACCENTS.sub(r"\1", text)
    # NFKC would turn an acute accent typed for an apostrophe into a space and a mark.
    return unicodedata.normalize("NFKC", text.replace("´", "'"))


def as_codes(text: str) -> Words:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


@compiled
def _covers(table: Words, codes: Words) -> bool:
    missing = 0
    for code in codes:
        missing += table[code] == 0
    return missing == 0
