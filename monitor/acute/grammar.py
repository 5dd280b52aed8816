"""Phrases to regular expressions over the symbols of words."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from monitor.acute.phrase_file import Line, Sections
from monitor.acute.words import BETWEEN_TEXTS, MOST_WORDS, Vocabulary
from monitor.errors import MonitorError

STATEMENT = "_"
LONGEST_PATTERN = 400_000
_DEEPEST = 20

_TOKEN = re.compile(r"<[\w-]+>|\.\.\.|[^\s()\[\]|*<>.,?…{}\\^+=\"“”]+|\S")
_SYNTAX = {"(": "(?:", "[": "(?:", ")": ")", "]": ")?", "|": "|", "*": "*", STATEMENT: STATEMENT}
_PUNCTUATION = {".": r"\.", ",": ",", "?": r"\?"}
_OPENER = {")": "(", "]": "["}
_NOT_A_WORD = f"{BETWEEN_TEXTS}.,?"


class Grammar:
    """The words of the sections, and a pattern for any of their lines."""

    def __init__(self, sections: Sections) -> None:
        self._classes = sections.classes
        groups = (*sections.statements.values(), *sections.classes.values(), *sections.exceptions.values())
        self._tokens = {line: _TOKEN.findall(line.text) for lines in groups for line in lines}
        tokens = dict.fromkeys(token for own in self._tokens.values() for token in own)
        self.words = [
            token for token in tokens if token[0] not in '<>.,?…{}\\^+="“”' and token not in _SYNTAX
        ]
        self.vocabulary = Vocabulary(self.words)
        if self.vocabulary.size > MOST_WORDS:
            raise MonitorError(f"The acute screen has over {MOST_WORDS:,} different words. Use fewer.")
        symbols = self.vocabulary.symbols
        breaks = [
            symbols.get(word, "")
            for line in self._classes.get("<clause-break>", ())
            for word in self._tokens[line]
        ]
        gap = f"(?:[^{_NOT_A_WORD}{''.join(own for own in breaks if len(own) == 1)}]*)"
        self._patterns = {word: re.escape(own) for word, own in symbols.items() if own}
        self._patterns |= _SYNTAX | _PUNCTUATION | {"...": gap, "…": gap, "<word>": f"[^{_NOT_A_WORD}]"}
        self._size = 0
        for name, lines in self._classes.items():
            if lines:
                self._expand(name, lines[0], ())

    def pattern(self, lines: Iterable[Line], within: tuple[str, ...] = ()) -> str:
        """Matches any of the lines. `within` names the classes that are being expanded."""
        return "|".join([self._line(line, within) for line in lines])

    def _line(self, line: Line, within: tuple[str, ...]) -> str:
        tokens = self._tokens[line]
        _check_syntax(tokens, line)
        parts = [self._patterns.get(token) or self._expand(token, line, within) for token in tokens]
        self._size += sum(map(len, parts))
        if self._size > LONGEST_PATTERN:
            raise line.fault("with their classes spelled out, the phrases grow too large here. Use fewer.")
        return "".join(parts)

    def _expand(self, name: str, line: Line, within: tuple[str, ...]) -> str:
        if name in self._patterns:
            return self._patterns[name]
        if len(name) == 1 or name[0] != "<":
            raise line.fault(
                f"{name} means nothing here. Write words, (one | another), [optional] or <class>."
            )
        if not self._classes.get(name.lower()):
            alike = get_close_matches(name, [own for own, lines in self._classes.items() if lines], 1)
            advice = f"Did you mean {alike[0]}?" if alike else f'List its words after "{name}:".'
            raise line.fault(f"there is no class {name}. {advice}")
        if name in within or len(within) > _DEEPEST:
            raise line.fault(
                f"{name} holds itself, or lies over {_DEEPEST} classes deep. Write its words out."
            )
        self._patterns[name] = f"(?:{self.pattern(self._classes[name.lower()], (*within, name))})"
        return self._patterns[name]


def _check_syntax(tokens: list[str], line: Line) -> None:
    opened, before = [], "|"
    for token in (*tokens, "|"):
        if token in _SYNTAX:
            if token in "|)]" and before in "|([":
                raise line.fault("a choice is empty. Remove the extra |, or put what is optional in [ ].")
            if token == "*" and before[-1] not in ">)":
                raise line.fault("* repeats a <class> or a (choice). Write each form of a word in full.")
            if token in "([":
                opened.append(token)
            if len(opened) > _DEEPEST or (
                token in _OPENER and (not opened or opened.pop() != _OPENER[token])
            ):
                raise line.fault(
                    f"the brackets do not pair up, or are over {_DEEPEST} deep. Check each ( and [."
                )
        before = token
    if opened:
        raise line.fault(f"{opened[-1]} is never closed. Close it on the same line.")
