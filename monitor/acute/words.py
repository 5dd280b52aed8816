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
from monitor.compiled import compiled, inlined

Hashes = NDArray[np.uint64]

# The symbols that are no word of a phrase.
BETWEEN_TEXTS, OTHER_WORD = "\n", "w"
_FIRST_SYMBOL = 0x100
MOST_WORDS = 50_000

# The hash of a punctuation mark is its code, and that of a number is its length above _NUMBER.
END, STOP, _COMMA, _QUESTION, _HASH, _STAR, _BANG, _BLANK = map(ord, TEXT_END + ".,?#*! ")
_NUMBER = 0x200000
MIX = np.uint64(0x9E3779B97F4A7C15)
_SLOT_SHIFT = np.uint64(40)
_PLAIN = (1 << KIND_SHIFT) - 1


class Vocabulary:
    """Gives each of `words` its symbols.

    >>> vocabulary = Vocabulary(["can't", "go"])
    >>> a, b, c = (vocabulary.encode(hash_words([own])) for own in ["CANT gooo", "can’t g0", "can go"])
    >>> a == b != c
    True
    """

    def __init__(self, words: Iterable[str]) -> None:
        words = list(words)
        symbols = {END: TEXT_END, _HASH: "", STOP: ".", _COMMA: ",", _QUESTION: "?"}
        hashes = hash_words(words).tolist()
        for own in hashes:
            if own not in symbols:
                symbols[own] = chr(_FIRST_SYMBOL + min(len(symbols), MOST_WORDS))
        self.size = len(symbols)
        self.symbols = dict(
            zip(words, "".join(map(symbols.__getitem__, hashes)).split(TEXT_END)[1:-1], strict=True)
        )
        symbols[END] = f".{BETWEEN_TEXTS}."
        # A symbol is at most three bytes of UTF-8, and the fourth byte holds their count.
        packed = b"".join([own.ljust(3) + bytes([len(own)]) for own in map(str.encode, symbols.values())])
        self._table = hash_table(np.fromiter(symbols, np.uint64), np.frombuffer(packed, "<u4"))

    def encode(self, hashes: Hashes) -> bytes:
        """The words' symbols in UTF-8. Each text stands between full stops, after `BETWEEN_TEXTS`."""
        return _encode(hashes, self._table).tobytes()


def hash_words(texts: Sequence[str]) -> Hashes:
    """The hash of each word and punctuation mark, with `END` before and after each text."""
    hashes, ends = _hash_words(_codes(texts), characters.TABLE)
    if ends != len(texts) + 1:
        # A character was new, or a text held TEXT_END itself.
        texts = [text.replace(TEXT_END, " ") for text in texts]
        characters.learn(codes := _codes(texts))
        hashes, _ = _hash_words(codes, characters.TABLE)
    return hashes


@compiled
def with_masks(hashes: Hashes) -> list[int]:
    """The positions of the texts that hold a hashtag or a masked word."""
    found, text, last = [], -1, -1
    for word in hashes:
        text += word == END
        if word == _HASH and text != last:
            found.append(last := text)
    return found


def _codes(texts: Sequence[str]) -> NDArray[np.uint32]:
    joined = TEXT_END.join(["", *texts, ""])
    return np.array([joined], f"U{len(joined)}").view(np.uint32)


@compiled
def _hash_words(codes: NDArray[np.uint32], table: NDArray[np.uint32]) -> tuple[Hashes, int]:
    """Also counts the ends of texts. It finds none if a character is not yet in the table."""
    hashes = np.empty(2 * len(codes), np.uint64)
    count = length = last = lettered = ends = 0
    word = np.uint64(0)
    after_mask = False
    for code in codes:
        kind, plain = table[code] >> KIND_SHIFT, table[code] & _PLAIN
        if ((kind == LETTER) | (code == _BLANK)) & (not after_mask):
            # Letters and spaces take no branch, since the processor cannot guess where a word ends.
            # The mask is all ones for a letter and 0 for a space. A comparison would compile to a branch.
            mask = (int(kind) - SPACE) >> 1
            hashes[np.uint64(count)] = word if lettered else np.uint64(_NUMBER + length)
            count += -length >> 63 & ~mask & 1
            word = (word if plain == last else (word + np.uint64(plain)) * MIX) & np.uint64(mask)
            last, length, lettered = plain & mask, (length + 1) & mask, mask & 1
            continue
        if kind in (LETTER, DIGIT):
            if after_mask:
                hashes[count], count, after_mask = _HASH, count + 1, False
            word = word if plain == last else (word + np.uint64(plain)) * MIX
            last, length, lettered = plain, length + 1, lettered | (kind == LETTER)
            continue
        if kind == SILENT:
            continue
        after_mask = code == _HASH or (code in (_STAR, _BANG) and (lettered > 0 or after_mask))
        hashes[count] = word if lettered else np.uint64(_NUMBER + length)
        count += length > 0
        word, length, last, lettered = np.uint64(0), 0, 0, 0
        if kind == SPACE:
            continue
        if kind == UNSEEN:
            return hashes[:0], 0
        ends += plain == END
        # An emoji ends a clause, and a question mark a sentence.
        if kind == EMOJI:
            hashes[count], count = _COMMA, count + 1
        hashes[count], count = plain, count + 1
        if kind == PUNCTUATION and plain == _QUESTION:
            hashes[count], count = STOP, count + 1
    return hashes[:count], ends


@inlined
def slot(table: Hashes, word: np.uint64) -> np.uint64:
    """The row that holds the word, or the free one where it belongs."""
    # Unsigned indices spare numba its check for negative ones.
    mask = np.uint64(len(table) - 1)
    row = word * MIX >> _SLOT_SHIFT & mask
    while (table[row, 0] != word) & (table[row, 1] != 0):
        row = (row + np.uint64(1)) & mask
    return row


@compiled
def hash_table(words: Hashes, symbols: NDArray[np.uint32]) -> Hashes:
    table = np.zeros((1 << int(np.log2(len(words)) + 4), 2), np.uint64)
    for index, word in enumerate(words):
        row = slot(table, word)
        table[row, 0], table[row, 1] = word, symbols[index]
    return table


_OTHER = 1 << 24 | ord(OTHER_WORD)


@compiled
def _encode(hashes: Hashes, table: Hashes) -> NDArray[np.uint8]:
    encoded = np.empty(3 * len(hashes), np.uint8)
    size = 0
    for word in hashes:
        symbol = np.int64(table[slot(table, word), 1])
        symbol = symbol if symbol else np.int64(_OTHER)
        for byte in range(3):
            encoded[np.uint64(size + byte)] = symbol >> 8 * byte & 0xFF
        size += int(symbol >> 24)
    return encoded[:size]
