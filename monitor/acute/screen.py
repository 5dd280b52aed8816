"""Finding statements in writings: one quick pass over a batch, then a close reading of what it finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import re2

from monitor.acute.grammar import STATEMENT, Grammar
from monitor.acute.phrase_file import Line, Sections
from monitor.acute.spelling import Speller, without_quotations
from monitor.acute.words import BETWEEN_TEXTS, MASKED, OTHER_WORD
from monitor.messages import Writing

_BLOCK = 256
# Some 30 words on each side of a statement, in bytes of symbols.
_CONTEXT = 60
# A writing with more statements of one sign is heard whatever surrounds them, which keeps the time linear.
_MOST_IGNORED = 50
_BETWEEN, _MASKED, _STATEMENT = BETWEEN_TEXTS.encode(), MASKED.encode(), STATEMENT.encode()


@dataclass(frozen=True)
class Heard:
    concern: str
    """`suicide` or `self-harm`."""
    sign: str
    """The kind of statement, such as `intent`. It is never the writer's words."""


class Screen:
    """Hears a writer's own statement of suicidal intent, a plan, a farewell, an attempt or self-harm.

    >>> screen = Screen.load(None)
    >>> screen.hear_one(Writing(user="u1", text="I don't want to be alive anymore"))
    Heard(concern='suicide', sign='wish')
    >>> screen.hear([Writing(user="u1", text="I'm not suicidal, just tired")])
    {}
    """

    def __init__(self, sections: Sections) -> None:
        self._grammar = grammar = Grammar(sections)
        self._vocabulary = grammar.vocabulary
        exceptions = {key: self._exception(lines) for key, lines in sections.exceptions.items() if lines}
        self._signs = []
        for (concern, sign), lines in sections.statements.items():
            own = [
                (kind, pattern) for (kind, signs), pattern in exceptions.items() if not signs or sign in signs
            ]
            ignore, keep = (
                "|".join(each for kind, each in own if kind == wanted) for wanted in ("ignore", "keep")
            )
            if lines:
                self._signs.append(_Sign(Heard(concern, sign), grammar.pattern(lines), ignore, keep))
        # Matching from a fixed start spares RE2 a second, backward search for where the statement begins.
        anything = "|".join([MASKED, *(sign.statement for sign in self._signs)])
        self._first_pass = _compile(f"(?s).*?(?:{anything})", longest=False)
        self._check_statements([line for lines in sections.statements.values() for line in lines])

    @classmethod
    def load(cls, setting: str | None) -> "Screen | None":
        """The built-in phrases for None, no screen for "off", or else the phrases in that file."""
        return None if setting == "off" else cls(Sections.read(None if setting is None else Path(setting)))

    def hear(self, writings: Sequence[Writing]) -> dict[int, Heard]:
        """What was heard, by the position of its writing."""
        heard = {}
        for start in range(0, len(writings), _BLOCK):
            block = writings[start : start + _BLOCK]
            texts = [f"{each.title}\n{each.text}" if each.title else each.text for each in block]
            for index in self._candidates(texts):
                if found := self._read(texts[index]):
                    heard[start + index] = found
        return heard

    def hear_one(self, writing: Writing) -> Heard | None:
        return self.hear([writing]).get(0)

    def _candidates(self, texts: list[str]) -> Iterator[int]:
        symbols = self._vocabulary.encode(texts)
        index, position = -1, 0
        while found := self._first_pass.match(symbols, position):
            after = symbols.index(_BETWEEN, found.end())
            index += symbols.count(_BETWEEN, position, after)
            position = after
            yield index

    def _read(self, text: str) -> Heard | None:
        text = self._speller.respell(without_quotations(text))
        symbols = self._vocabulary.encode([text]).replace(_MASKED, b"")
        if not self._first_pass.match(symbols):
            return None
        return next((sign.heard for sign in self._signs if sign.is_in(symbols)), None)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._grammar.words)

    def _exception(self, lines: list[Line]) -> str:
        patterns = [self._grammar.pattern([line]) for line in lines]
        for line, pattern in zip(lines, patterns, strict=True):
            if STATEMENT not in pattern:
                raise line.fault(
                    'an exception needs _ where the statement stands, as in "_ ... in this game".'
                )
        return "|".join(patterns)

    def _check_statements(self, lines: list[Line]) -> None:
        nothing = f".{OTHER_WORD},{OTHER_WORD}?..".encode()
        for line in lines:
            if STATEMENT in line.text.split():
                raise line.fault(
                    '_ has a meaning only under "ignore:" and "keep:". Move the line, or remove the _.'
                )
        if self._first_pass.match(nothing):
            line = next(line for line in lines if _compile(self._grammar.pattern([line])).search(nothing))
            raise line.fault("this would match any writing. Give each choice a word that is not optional.")


@dataclass
class _Sign:
    """Its patterns are compiled when a writing first needs them."""

    heard: Heard
    statement: str
    ignore: str
    keep: str

    @cached_property
    def _compiled(self) -> list[Any]:
        return [
            _compile(pattern) if pattern else None for pattern in (self.statement, self.ignore, self.keep)
        ]

    def is_in(self, symbols: bytes) -> bool:
        statement, ignore, keep = self._compiled
        position = 0
        for _ in range(_MOST_IGNORED):
            if not (found := statement.search(symbols, position)):
                return False
            # Punctuation that a phrase begins or ends with belongs to the context.
            start, position = (
                found.end() - len(found[0].lstrip(b".,?")),
                found.start() + len(found[0].rstrip(b".,?")),
            )
            context = (
                symbols[max(0, start - _CONTEXT) : start]
                + _STATEMENT
                + symbols[position : position + _CONTEXT]
            )
            if not (ignore and ignore.search(context)) or (keep and keep.search(context)):
                return True
        return True


def _compile(pattern: str, longest: bool = True) -> Any:
    options = re2.Options()
    options.longest_match, options.log_errors, options.max_mem = longest, False, 64 << 20
    return re2.compile(pattern.encode(), options)
