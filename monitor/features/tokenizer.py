"""Texts to hashed tokens, a batch at a time.

Pronouns, contractions, punctuation, emoji and every script are kept. Links, mentions and e-mail
addresses become placeholders, so that they cannot bring anyone's name into a vocabulary.
"""

import inspect
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from monitor.arrays import Flags, Hashes, Ints, Words
from monitor.compiled import compiled, inlined
from monitor.features import characters as ch
from monitor.messages import Writing

WORD, CAPITALISED, ALL_CAPITALS, PICTURE, NUMBER, PUNCTUATION, LINK, MENTION = range(8)
LAST_CONTENT_KIND = PICTURE

_PLACEHOLDERS = {LINK: "<link>", MENTION: "<mention>"}
_HTTP, _HTTPS, _WWW, _USER_PATH = (
    np.array([ord(character) for character in prefix]) for prefix in ("http://", "https://", "www.", "u/")
)
_APOSTROPHE, _AT, _DOT, _HYPHEN, _UNDERSCORE, _PLUS = map(ord, "'@.-_+")
_CLOSERS = tuple(map(ord, ')]>"'))
_H, _W, _U = map(ord, "hwu")
_EMPTY_HASH = np.uint64(0xCBF29CE484222325)


class Tokens(NamedTuple):
    """The i-th text owns tokens `bounds[i]:bounds[i + 1]`."""

    hashes: Hashes
    kinds: Flags
    spans: Ints
    bounds: Ints
    codes: Words

    def spell(self, token: int) -> str:
        start, end = self.spans[token]
        return _PLACEHOLDERS.get(int(self.kinds[token])) or ch.fold(self.codes[start:end])

    def spell_many(self, tokens: Ints) -> list[str]:
        """As `spell`, but all the text is folded at once, and most tokens are a slice of that."""
        entries = ch.TABLE[self.codes]
        folded = (entries & ch.CODE_MASK).tobytes().decode("utf-32-le", "surrogatepass")
        starts, ends = self.spans[tokens].T
        spellings = [folded[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        invisible = (entries >> ch.CLASS_SHIFT == ch.IGNORED).nonzero()[0]
        has_invisible = invisible.searchsorted(starts) < invisible.searchsorted(ends)
        for at in (has_invisible | np.isin(self.kinds[tokens], list(_PLACEHOLDERS))).nonzero()[0]:
            spellings[at] = self.spell(tokens[at])
        return spellings


def full_text(writing: Writing) -> str:
    return f"{writing.title}\n{writing.text}" if writing.title else writing.text


def full_texts(writings: Sequence[Writing]) -> list[str]:
    return [full_text(own) if own.title else own.text for own in writings]


def tokenize(texts: Sequence[str]) -> Tokens:
    """
    >>> tokens = tokenize(["I can’t sleep!!! 😞 @someone"])
    >>> [tokens.spell(token) for token in range(len(tokens.hashes))]
    ['i', "can't", 'sleep', '!!', '😞', '<mention>']
    """
    codes, text_bounds = ch.code_points(texts)
    return Tokens(*scan(codes, text_bounds, ch.TABLE), codes)


def hash_word(word: str) -> np.uint64:
    """The hash of one word in lower case, without waiting for the scanner to compile."""
    with np.errstate(over="ignore"):
        return reduce(inspect.unwrap(_absorb), map(ord, word), _EMPTY_HASH)


@inlined
def _absorb(digest: np.uint64, entry: int) -> np.uint64:
    mixed = (digest ^ np.uint64(entry & ch.CODE_MASK)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(32))


@compiled
def _has_prefix(codes: Words, table: Words, at: int, end: int, prefix: Ints) -> bool:
    """Whether the text has this prefix here, and goes on after it."""
    if at + len(prefix) >= end or table[codes[at + len(prefix)]] >> ch.CLASS_SHIFT == ch.SPACE:
        return False
    for offset in range(len(prefix)):  # noqa: SIM110
        if table[codes[at + offset]] & ch.CODE_MASK != prefix[offset]:
            return False
    return True


@compiled
def _end_of_name(codes: Words, table: Words, at: int, end: int) -> int:
    """Where a handle or a domain that starts here ends. A dot or an at sign may stand inside it."""
    name_end = at
    while at < end:
        entry = table[codes[at]]
        if ch.LETTER <= entry >> ch.CLASS_SHIFT <= ch.MARK or codes[at] in (_UNDERSCORE, _HYPHEN):
            name_end = at + 1
        elif codes[at] not in (_DOT, _AT) or at > name_end:
            break
        at += 1
    return name_end


@compiled
def _address(codes: Words, table: Words, at: int, end: int) -> tuple[int, int]:
    """The kind and the end of a link or a mention that starts here. With none, the end is `at`."""
    if (
        _has_prefix(codes, table, at, end, _HTTP)
        or _has_prefix(codes, table, at, end, _HTTPS)
        or _has_prefix(codes, table, at, end, _WWW)
    ):
        while (
            at < end
            and table[codes[at]] >> ch.CLASS_SHIFT not in (ch.SPACE, ch.UNSPACED, ch.EMOJI, ch.FLAG)
            and codes[at] not in _CLOSERS
        ):
            at += 1
        return LINK, at
    name = at + (1 if codes[at] == _AT else 2 if _has_prefix(codes, table, at, end, _USER_PATH) else 0)
    name_end = _end_of_name(codes, table, name, end) if name > at else name
    return MENTION, name_end if name_end > name else at


@compiled
def _start_of_mailbox(codes: Words, table: Words, spans: Ints, first: int, token: int) -> int:
    """The first of the tokens that run up to an at sign: in an e-mail address they are a name too."""
    while token > first and spans[token - 1, 1] == spans[token, 0]:
        code = codes[spans[token - 1, 0]]
        if table[code] >> ch.CLASS_SHIFT not in (ch.LETTER, ch.DIGIT) and code not in (
            _DOT,
            _HYPHEN,
            _UNDERSCORE,
            _PLUS,
        ):
            break
        token -= 1
    return token


@compiled
def scan(codes: Words, text_bounds: Ints, table: Words) -> tuple[Hashes, Flags, Ints, Ints]:
    hashes = np.empty(len(codes), np.uint64)
    kinds = np.empty(len(codes), np.uint8)
    spans = np.empty((len(codes), 2), np.int64)
    bounds = np.zeros(len(text_bounds), np.int64)
    count = 0
    for text in range(len(text_bounds) - 1):
        # A position that cannot be negative spares every lookup a check.
        at, end = max(text_bounds[text], 0), text_bounds[text + 1]
        while at < end:
            start = at
            entry = table[codes[at]]
            first, code = entry >> ch.CLASS_SHIFT, entry & ch.CODE_MASK
            at += 1
            if first in (ch.SPACE, ch.IGNORED, ch.MARK):
                continue
            digest = _absorb(_EMPTY_HASH, entry)

            if first in (ch.LETTER, ch.DIGIT):
                letters, capitals = int(first == ch.LETTER), int(entry & ch.CAPITAL > 0)
                kind = CAPITALISED if capitals else WORD
                while at < end:
                    entry = table[codes[at]]
                    following = entry >> ch.CLASS_SHIFT
                    if ch.LETTER <= following <= ch.MARK or (
                        entry & ch.CODE_MASK == _APOSTROPHE
                        and at + 1 < end
                        and table[codes[at + 1]] >> ch.CLASS_SHIFT == ch.LETTER
                    ):
                        digest = _absorb(digest, entry)
                        letters += following == ch.LETTER
                        capitals += entry & ch.CAPITAL > 0
                    elif following != ch.IGNORED:
                        break
                    at += 1
                kind = NUMBER if letters == 0 else ALL_CAPITALS if capitals == letters > 1 else kind
            elif first == ch.UNSPACED:
                kind = WORD
                while at < end and table[codes[at]] >> ch.CLASS_SHIFT == ch.MARK:
                    digest = _absorb(digest, table[codes[at]])
                    at += 1
            elif first == ch.EMOJI:
                kind = PICTURE
                while at < end:
                    entry = table[codes[at]]
                    if entry >> ch.CLASS_SHIFT == ch.EMOJI and codes[at - 1] == ch.ZERO_WIDTH_JOINER:
                        digest = _absorb(digest, entry)
                    elif entry >> ch.CLASS_SHIFT != ch.IGNORED:
                        break
                    at += 1
            else:
                # A flag is a pair of letters, and a run of one symbol reads as two of it.
                kind = PICTURE if first == ch.FLAG else PUNCTUATION
                if at < end and (
                    table[codes[at]] >> ch.CLASS_SHIFT == ch.FLAG
                    if first == ch.FLAG
                    else codes[at] == codes[start]
                ):
                    digest = _absorb(digest, table[codes[at]])
                    at += 1
            spans[count, 0], spans[count, 1] = start, at
            while kind == PUNCTUATION and at < end and codes[at] == codes[start]:
                at += 1

            if code == _AT or (
                code in (_H, _W, _U) and at < end and table[codes[at]] >> ch.CLASS_SHIFT == ch.SYMBOL
            ):
                address, address_end = _address(codes, table, start, end)
                if address_end > start:
                    kind, at, digest = address, max(address_end, 0), _absorb(_EMPTY_HASH, address)
                    if code == _AT and _DOT in codes[start:at]:
                        count = _start_of_mailbox(codes, table, spans, bounds[text], count)
            hashes[count], kinds[count] = digest, kind
            count += 1
        bounds[text + 1] = count
    return hashes[:count], kinds[:count], spans[:count], bounds
