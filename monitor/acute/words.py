"""Texts as strings of symbols, one for each word, so that a phrase is a small regular expression.

Words are told apart by a hash that leaves out case, accents, apostrophes and repeated letters.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.acute import characters
from monitor.acute.characters import (
    DIGIT,
    EMOJI,
    KIND_SHIFT,
    LETTER,
    PUNCTUATION,
    SILENT,
    SPACE,
    TEXT_END,
    UNSEEN,
)
from monitor.compiled import compiled

Hashes = NDArray[np.uint64]

# The symbols that are no word of a phrase. MASKED stands at a hashtag or a masked word.
BETWEEN_TEXTS, MASKED, OTHER_WORD = "\n", "#", "w"
_FIRST_SYMBOL = 0x100
MOST_WORDS = 50_000

# The hash of a punctuation mark is its code, and that of a number is its length above _NUMBER.
_END, _STOP, _COMMA, _QUESTION, _HASH, _STAR, _BANG = map(ord, TEXT_END + ".,?#*!")
_NUMBER = 0x200000
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SLOT_SHIFT = np.uint64(40)
_PLAIN = (1 << KIND_SHIFT) - 1


class Vocabulary:
    """Gives each of `words` its symbols.

    >>> vocabulary = Vocabulary(["can't", "go"])
    >>> vocabulary.encode(["CANT gooo"]) == vocabulary.encode(["can’t g0"]) != vocabulary.encode(["can go"])
    True
    """

    def __init__(self, words: Iterable[str]) -> None:
        words = list(words)
        symbols = {_END: TEXT_END, _HASH: "", _STOP: ".", _COMMA: ",", _QUESTION: "?"}
        characters.learn("".join(words) + TEXT_END)
        hashes = _hash_words(_codes(words), characters.TABLE).tolist()
        for own in hashes:
            if own not in symbols:
                symbols[own] = chr(_FIRST_SYMBOL + min(len(symbols), MOST_WORDS))
        self.size = len(symbols)
        self.symbols = dict(
            zip(words, "".join(map(symbols.__getitem__, hashes)).split(TEXT_END)[1:-1], strict=True)
        )
        symbols |= {_END: f".{BETWEEN_TEXTS}.", _HASH: MASKED}
        # A symbol is at most three bytes of UTF-8, and the fourth byte holds their count.
        packed = b"".join([own.ljust(3) + bytes([len(own)]) for own in map(str.encode, symbols.values())])
        self._table = _hash_table(np.fromiter(symbols, np.uint64), np.frombuffer(packed, "<u4"))

    def encode(self, texts: Sequence[str]) -> bytes:
        """The texts' symbols in UTF-8. Each text stands between full stops, after `BETWEEN_TEXTS`."""
        encoded, ends = _encode(_codes(texts), characters.TABLE, self._table)
        if ends != len(texts) + 1:
            # A character was new, or a text held TEXT_END itself.
            texts = [text.replace(TEXT_END, " ") for text in texts]
            characters.learn("".join(texts) + " ")
            encoded, _ = _encode(_codes(texts), characters.TABLE, self._table)
        return encoded.tobytes()


def _codes(texts: Sequence[str]) -> NDArray[np.uint32]:
    joined = TEXT_END.join(["", *texts, ""])
    return np.array([joined], f"U{len(joined)}").view(np.uint32)


@compiled
def _hash_words(codes: NDArray[np.uint32], table: NDArray[np.uint32]) -> Hashes:
    """Of each word and punctuation mark, or of none if a character is not yet in the table."""
    hashes = np.empty(2 * len(codes), np.uint64)
    count = length = last = 0
    word = np.uint64(0)
    lettered = after_mask = False
    for code in codes:
        kind, plain = table[code] >> KIND_SHIFT, table[code] & _PLAIN
        if kind in (LETTER, DIGIT):
            if after_mask:
                hashes[count], count, after_mask = _HASH, count + 1, False
            word = word if plain == last else (word + np.uint64(plain)) * _MIX
            last, length, lettered = plain, length + 1, lettered or kind == LETTER
            continue
        if kind == SILENT:
            continue
        after_mask = code == _HASH or (code in (_STAR, _BANG) and (lettered or after_mask))
        hashes[count] = word if lettered else np.uint64(_NUMBER + length)
        count += length > 0
        word, length, last, lettered = np.uint64(0), 0, 0, False
        if kind == SPACE:
            continue
        if kind == UNSEEN:
            return hashes[:0]
        # An emoji ends a clause, and a question mark a sentence.
        if kind == EMOJI:
            hashes[count], count = _COMMA, count + 1
        hashes[count], count = plain, count + 1
        if kind == PUNCTUATION and plain == _QUESTION:
            hashes[count], count = _STOP, count + 1
    return hashes[:count]


@compiled
def _slot(table: Hashes, word: np.uint64) -> int:
    """The row that holds the word, or the free one where it belongs."""
    mask = len(table) - 1
    slot = np.int64(word * _MIX >> _SLOT_SHIFT) & mask
    while table[slot, 0] != word and table[slot, 1]:
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@compiled
def _hash_table(words: Hashes, symbols: NDArray[np.uint32]) -> Hashes:
    table = np.zeros((1 << int(np.log2(len(words)) + 3), 2), np.uint64)
    for index, word in enumerate(words):
        slot = _slot(table, word)
        table[slot, 0], table[slot, 1] = word, symbols[index]
    return table


_OTHER = 1 << 24 | ord(OTHER_WORD)


@compiled
def _encode(
    codes: NDArray[np.uint32], kinds: NDArray[np.uint32], table: Hashes
) -> tuple[NDArray[np.uint8], int]:
    hashes = _hash_words(codes, kinds)
    encoded = np.empty(3 * len(hashes), np.uint8)
    size = ends = 0
    for word in hashes:
        symbol = np.int64(table[_slot(table, word), 1])
        symbol = symbol if symbol else np.int64(_OTHER)
        for byte in range(3):
            encoded[size + byte] = symbol >> 8 * byte & 0xFF
        size += int(symbol >> 24)
        ends += word == _END
    return encoded[:size], ends
