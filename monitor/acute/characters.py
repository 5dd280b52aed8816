"""What each character is to the screen, and the plain character that it stands for."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

UNSEEN, LETTER, DIGIT, SPACE, SILENT, PUNCTUATION, EMOJI, IDEOGRAPH = range(8)
KIND_SHIFT = 24
TEXT_END = "\0"

_STANDS_FOR = {
    **dict.fromkeys("'’‘`´ʼ′", (SILENT, " ")),
    **dict.fromkeys(".!\n\r…。¡¿\u2028\u2029", (PUNCTUATION, ".")),
    **dict.fromkeys(",;:()—–、", (PUNCTUATION, ",")),
    **{digit: (DIGIT, letter) for digit, letter in zip("0123456789", "oizeasgtbg", strict=True)},
    "@": (LETTER, "a"),
    "$": (LETTER, "s"),
    "€": (LETTER, "e"),
    "ß": (LETTER, "s"),
    "?": (PUNCTUATION, "?"),
    TEXT_END: (PUNCTUATION, TEXT_END),
}
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")

# Filled as characters turn up, since all of Unicode would take seconds.
TABLE: NDArray[np.uint32] = np.zeros(0x110000, np.uint32)


def learn(codes: NDArray[np.uint32]) -> None:
    """Enter these characters in `TABLE`."""
    for code in set(codes[TABLE[codes] == UNSEEN].tolist()):
        kind, plain = _classify(chr(code))
        TABLE[code] = kind << KIND_SHIFT | ord(plain)


def _classify(character: str) -> tuple[int, str]:
    plain = "".join(part for part in unicodedata.normalize("NFKD", character) if not _is_accent(part))
    category = unicodedata.category(character)
    if known := _STANDS_FOR.get(character) or _STANDS_FOR.get(plain):
        return known
    if not plain or category in ("Cf", "Sk") or unicodedata.name(character, "").startswith("VARIATION"):
        return SILENT, " "
    if category[0] not in "LMN":
        return (EMOJI, character) if category == "So" else (SPACE, " ")
    if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return IDEOGRAPH, character
    return LETTER, (plain if len(plain) == 1 else character).casefold()[0]


def _is_accent(character: str) -> bool:
    return "\u0300" <= character <= "\u036f"


# The hashing loop takes the space as known.
learn(np.arange(128, dtype=np.uint32))
