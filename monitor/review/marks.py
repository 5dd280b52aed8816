"""Finds the weighty terms in a text, and what the acute screen heard there."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import groupby

import numpy as np
import regex

from monitor.acute import Screen
from monitor.features.characters import normalise
from monitor.features.tokenizer import tokenize
from monitor.messages import Writing
from monitor.models.starter.phrases import SIGNS
from monitor.models.starter.signs import find_signs
from monitor.review.shown import Mark, Segment

MOST_MARKED = 40_000
"""A text is marked no further than this many characters, which is Reddit's limit for a post."""

Span = tuple[int, int]

_SENTENCE = re.compile(r"[^\s.!?][^.!?\n]*[.!?]*")
_WORD = re.compile(r"\S+")
_NORMALISED_TOGETHER = regex.compile(r"&#?\w{2,8};|\X")


def segments(text: str, terms: Collection[str], screen: Screen | None) -> list[Segment]:
    """
    >>> for own in segments("So TIRED &amp; I want to die today", ["so tired"], Screen.load(None)):
    ...     print(own.mark, repr(own.text))
    term 'So TIRED'
    None ' &amp; I '
    acute 'want to die'
    None ' today'
    """
    head = text[:MOST_MARKED]
    marks: list[Mark | None] = [None] * len(head)
    for start, end in (*_term_spans(head, terms), *_sign_spans(head, terms)) if terms else ():
        marks[start:end] = ["term"] * (end - start)
    if screen:
        for start, end in _passages(head, lambda part: bool(screen.hear_one(Writing(user="-", text=part)))):
            marks[start:end] = ["acute"] * (end - start)
    found, start = [], 0
    for mark, run in groupby(marks + [None] * (len(text) - len(head))):
        end = start + len(list(run))
        found.append(Segment(text=text[start:end], mark=mark))
        start = end
    return found


def _term_spans(text: str, terms: Collection[str]) -> Iterator[Span]:
    places = np.arange(len(text) + 1)
    # The tokenizer's spans are in the normalised text, and a reviewer reads the text as it was written.
    if normalise(text) != text:
        pieces = _NORMALISED_TOGETHER.findall(text)
        starts = np.cumsum([0, *map(len, pieces)])
        places = starts.repeat([*(len(normalise(piece)) for piece in pieces), 1])
    tokens = tokenize([text])
    words = tokens.spell_many(np.arange(len(tokens.hashes)))
    spans = places.take(tokens.spans, mode="clip").tolist()
    for length in {term.count(" ") + 1 for term in terms}:
        for at in range(len(words) - length + 1):
            if " ".join(words[at : at + length]) in terms:
                yield spans[at][0], spans[at + length - 1][1]


def _sign_spans(text: str, terms: Collection[str]) -> Iterator[Span]:
    """The starter names a sign, such as "low mood", in place of the writer's words."""
    if named := {index for index, sign in enumerate(SIGNS) if sign.name in terms}:
        for sign in named.intersection(find_signs(text)):
            yield from _passages(text, lambda part, sign=sign: sign in find_signs(part))  # type: ignore[misc]


def _passages(text: str, says_it: Callable[[str], bool]) -> Iterator[Span]:
    """The sentences that say it by themselves, or else the whole text, each cut to the words it needs."""
    if says_it(text):
        sentences = [found.span() for found in _SENTENCE.finditer(text) if says_it(found[0])]
        for start, end in sentences or [(0, len(text))]:
            words = [found.span() for found in _WORD.finditer(text, start, end)]
            for step in (1 << power for power in reversed(range(len(words).bit_length()))):
                for cut in slice(step, None), slice(-step):
                    while (fewer := words[cut]) and says_it(text[fewer[0][0] : fewer[-1][1]]):
                        words = fewer
            yield words[0][0], words[-1][1]
