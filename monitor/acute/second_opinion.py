"""When the judge may add to what the phrases hear, and when it may overrule them."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import re2

from monitor.acute.grammar import STATEMENT, Grammar
from monitor.acute.judge import LIKELY, UNLIKELY, Judge
from monitor.acute.phrase_file import Line, Sections
from monitor.acute.signs import Heard, Sign, options
from monitor.acute.words import OTHER_WORD, Hashes

LANGUAGE = "english"
_SIGN = "likely"
# These signs' phrases are so loose that one which does not count says nothing against the writing.
_LOOSE = ("mention", "warning")
# An attempt, a plan, a farewell and self-harm are never overruled.
_DOUBTED = ("intent", "thoughts", "wish", *_LOOSE)


class SecondOpinion:
    def __init__(self, judge: Judge, sections: Sections, grammar: Grammar) -> None:
        self.judge, self._sections, self._grammar = judge, sections, grammar

    def overrules(self, sign: Sign, statement: bytes, hashes: Hashes, symbols: bytes) -> bool:
        """Never a plain statement, one with no cue to read, or one that an operator's line may widen."""
        return (
            sign.language == LANGUAGE
            and sign.heard.sign in _DOUBTED
            and not self._cues.isdisjoint(statement.decode())
            and not self._plain.search(statement)
            and self.judge.score(hashes, 1)[0][0] < UNLIKELY
            and not (self._additions and self._additions.search(symbols))
        )

    def hear(self, dismissed: list[Sign], hashes: Hashes, symbols: bytes) -> Heard | None:
        """Of a writing in which no phrase counted. `dismissed` has the signs whose phrases it holds."""
        (score,), (injury,) = self.judge.score(hashes, 1)
        if score <= LIKELY or any(sign.heard.sign not in _LOOSE for sign in dismissed):
            return None
        require, ignore, keep = self._contexts
        if require and not require.search(symbols):
            return None
        if ignore and ignore.search(symbols) and not (keep and keep.search(symbols)):
            return None
        return Heard("self-harm" if injury else "suicide", _SIGN)

    @cached_property
    def _cues(self) -> set[str]:
        return set(self._grammar.vocabulary.encode(self.judge.cues).decode()) - {OTHER_WORD}

    @cached_property
    def _plain(self) -> Any:
        return self._anywhere(self._sections.classes["<plain>"])

    @cached_property
    def _additions(self) -> Any:
        """The operator's lines that can widen a built-in phrase."""
        required = [own for (kind, _), own in self._sections.contexts.items() if kind == "require"]
        groups = (*self._sections.classes.values(), *required)
        return self._anywhere(line for lines in groups for line in lines if not line.built_in)

    @cached_property
    def _contexts(self) -> list[Any]:
        """The operator's, and the built-in ones that name the judge's sign."""
        named = self._sections.contexts.get(("ignore", (_SIGN,)), [])
        return [
            self._anywhere(line for line in lines if not line.built_in or line in named)
            for lines in self._sections.contexts_of(_SIGN).values()
        ]

    def _anywhere(self, lines: Iterable[Line]) -> Any:
        """Matches any of the lines, with any words for the statement."""
        pattern = self._grammar.pattern(lines)
        return re2.compile(pattern.replace(STATEMENT, ".*").encode(), options()) if pattern else None
