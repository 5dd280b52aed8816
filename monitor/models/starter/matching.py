"""Finds phrases in two steps: RE2 says quickly which may be in a text, and `re` then looks for just those."""

import re
import string
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import re2
import regex

from monitor.models.starter.phrases import Sign

_GROUP = r"\((?:[^()]|(?1))*\)"
_LOOKAROUND = regex.compile(rf"(?=\(\?<?[=!])({_GROUP})")
_REPEATED_GROUP = regex.compile(rf"({_GROUP})\*")
_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
# All that may stand inside a phrase without changing it: spaces, apostrophes, and marks of emphasis.
_FILLING = bytes(range(33)) + b"'`*_#"


class Matcher:
    def __init__(self, signs: Sequence[Sign], also: Sequence[str]) -> None:
        """`also` has more patterns that make a text a candidate."""
        weightiest_first = sorted(enumerate(signs), key=lambda each: -each[1].points)
        self._phrases = [(index, phrase) for index, sign in weightiest_first for phrase in sign.phrases]
        self._also = also

    def candidates(self, text: str) -> list[int] | None:
        """The phrases that are in a text if its case, its filling and what surrounds them are ignored."""
        found: list[int] | None = self._set.Match(
            text.encode("ascii", "ignore").translate(_LOWER_CASE, _FILLING)
        )
        return found

    def matches(self, text: str, signs: int) -> Iterator[tuple[int, int, int]]:
        """The sign, start and end of each phrase of the first `signs` signs. No two overlap."""
        found = sorted(
            (match.start(1), rank, match.end())
            for rank in self.candidates(text) or ()
            if rank < len(self._phrases) and self._phrases[rank][0] < signs
            for match in _exact(self._phrases[rank][1]).finditer(text)
        )
        read_to = 0
        for start, rank, end in found:
            if start > read_to:
                read_to = end
                yield self._phrases[rank][0], start, end

    @cached_property
    def _set(self) -> Any:
        patterns = re2.Set.SearchSet()
        for pattern in (*(_loose(phrase) for _, phrase in self._phrases), *self._also):
            patterns.Add(pattern)
        patterns.Compile()
        return patterns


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
