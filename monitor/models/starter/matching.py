"""Finds phrases in two steps: RE2 says quickly which may be in which texts, and `re` looks for just those."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import re2
import regex

from monitor.arrays import Flags, Ints, Words
from monitor.compiled import compiled
from monitor.features.characters import as_codes
from monitor.features.lines import LineFinder
from monitor.models.starter.phrases import Sign

_GROUP = r"\((?:[^()]|(?1))*\)"
_LOOKAROUND = regex.compile(rf"(?=\(\?<?[=!])({_GROUP})")
_REPEATED_GROUP = regex.compile(rf"({_GROUP})\*")
# All that may stand inside a phrase without changing it: spaces, apostrophes, and marks of emphasis.
_FILLING = bytes(range(33)) + b"'`*_#"
# The first characters in lower case, with 0 for filling. The last stands for all that are not ASCII.
_SQUEEZED = np.array([code * (code not in _FILLING) for code in bytes(range(128)).lower()] + [0], np.uint8)
_LINE_BREAK = ord("\n")


class Matcher:
    def __init__(self, signs: Sequence[Sign], also: Sequence[str]) -> None:
        """`also` has more patterns that make a text a candidate."""
        weightiest_first = sorted(enumerate(signs), key=lambda each: -each[1].points)
        self._phrases = [(index, phrase) for index, sign in weightiest_first for phrase in sign.phrases]
        self._loose = [*(_loose(phrase) for _, phrase in self._phrases), *also]

    def candidates(self, codes: Words, bounds: Ints) -> Iterator[int]:
        """The texts that hold a phrase if its case, its filling and what surrounds it are ignored."""
        return self._finder.find(_squeeze(codes, bounds, _SQUEEZED).tobytes())

    def matches(self, text: str, signs: int) -> Iterator[tuple[int, int, int]]:
        """The sign, start and end of each phrase of the first `signs` signs. No two overlap."""
        squeezed = _squeeze(as_codes(text), np.array([0, len(text)]), _SQUEEZED).tobytes()
        found = sorted(
            (match.start(1), rank, match.end())
            for rank in self._set.Match(squeezed) or ()
            if rank < len(self._phrases) and self._phrases[rank][0] < signs
            for match in _exact(self._phrases[rank][1]).finditer(text)
        )
        read_to = 0
        for start, rank, end in found:
            if start > read_to:
                read_to = end
                yield self._phrases[rank][0], start, end

    @cached_property
    def _finder(self) -> LineFinder:
        return LineFinder("|".join(self._loose))

    @cached_property
    def _set(self) -> Any:
        patterns = re2.Set.SearchSet()
        for pattern in self._loose:
            patterns.Add(pattern)
        patterns.Compile()
        return patterns


@compiled
def _squeeze(codes: Words, bounds: Ints, table: Flags) -> Flags:
    """A line for each text, in lower case and without its filling."""
    lines, size = np.empty(len(codes) + len(bounds), np.uint8), 0
    for text in range(len(bounds) - 1):
        for code in codes[bounds[text] : bounds[text + 1]]:
            lines[np.uint64(size)] = kept = table[min(code, np.uint32(len(table) - 1))]
            size += kept > 0
        lines[size], size = _LINE_BREAK, size + 1
    return lines[:size]


def _loose(phrase: str) -> str:
    """
    >>> _loose("hate (?:myself|my life)(?! for)")
    'hate(?:myself|mylife)'
    """
    return _LOOKAROUND.sub("", phrase).replace(" ?", "").replace(" ", "")


@cache
def _exact(phrase: str) -> re.Pattern[str]:
    """A repeated group keeps all that it took, since two in a row would be tried in quadratic time."""
    # The shorter `*+` matches wrongly in Python before 3.11.5.
    atomic = _REPEATED_GROUP.sub(r"(?>\g<0>)", phrase)
    return re.compile(rf"\W({atomic})\b")
