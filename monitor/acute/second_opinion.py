"""When the judge may add to what the phrases hear, and when it may overrule them."""

from collections.abc import Iterable
from functools import cached_property
from math import inf
from typing import Any

import re2

from monitor.acute.grammar import STATEMENT, Grammar
from monitor.acute.judge import DOUBTFUL, EVEN, LIKELY, SURE, UNLIKELY, Judge
from monitor.acute.phrase_file import Line, Sections
from monitor.acute.signs import Heard, Sign, options
from monitor.acute.words import OTHER_WORD, Hashes

LANGUAGE = "english"
_SIGN = "likely"
# These signs' phrases are so loose that one which does not count says nothing against the writing.
_LOOSE = ("mention", "warning")
# People say these for effect, as they seldom do of an attempt, a plan, a farewell or self-harm.
_EXAGGERATED = ("intent", "thoughts", "wish", *_LOOSE)
# About 20 words, in bytes of symbols.
_NEAR = 36


class SecondOpinion:
    def __init__(self, judge: Judge, sections: Sections, grammar: Grammar) -> None:
        self.judge, self._sections, self._grammar = judge, sections, grammar

    def overrules(self, sign: Sign, place: range, hashes: Hashes, symbols: bytes) -> bool:
        """Never a statement that an operator's line may widen."""
        if sign.language != LANGUAGE or not place or (self._additions and self._additions.search(symbols)):
            return False
        return float(self.judge.score(hashes, 1)[0][0]) < self._score_needed(sign.heard.sign, place, symbols)

    def _score_needed(self, sign: str, place: range, symbols: bytes) -> float:
        statement, classes = symbols[place.start : place.stop], self._classes
        before, after = symbols[: place.start], symbols[place.stop :]

        def ends_with(name: str) -> bool:
            """A phrase may take in the word that ends it."""
            return any(map(classes[name].match, (after, statement.decode()[-1].encode())))

        grave = classes["grave"].search(before + b"," + after)
        light = classes["light"].search(before[-_NEAR:] + b"," + after[:_NEAR]) and not ends_with("soon")
        if not grave and (sign == "warning" or (light and sign in _EXAGGERATED)):
            return EVEN
        clear = grave or ends_with("ending") or classes["explicit"].search(statement)
        plain = sign not in _EXAGGERATED or classes["plain"].search(statement)
        if (clear and plain) or self._cues.isdisjoint(statement.decode()):
            return -inf
        return UNLIKELY if grave else DOUBTFUL

    def hear(self, dismissed: list[Sign], hashes: Hashes, symbols: bytes) -> Heard | None:
        """Of a writing in which no phrase counted. `dismissed` has the signs whose phrases it holds."""
        (score,), (injury,) = self.judge.score(hashes, 1)
        needed = LIKELY if self._classes["grave"].search(symbols) else SURE
        if score <= needed or any(sign.heard.sign not in _LOOSE for sign in dismissed):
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
    def _classes(self) -> dict[str, Any]:
        """The English phrase file says what each is for."""
        names = ("plain", "explicit", "ending", "grave", "light", "soon")
        return {name: self._anywhere(self._sections.classes[f"<{name}>"]) for name in names}

    @cached_property
    def _additions(self) -> Any:
        """The operator's lines that can widen a built-in phrase."""
        required = [own for (kind, _), own in self._sections.contexts.items() if kind == "require"]
        groups = [own for name, own in self._sections.classes.items() if name != "<light>"] + required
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
