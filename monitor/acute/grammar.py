"""Phrases to regular expressions over the symbols of words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain

from monitor.acute.phrase_file import Line, Sections
from monitor.acute.words import BETWEEN_TEXTS, MOST_WORDS, Vocabulary
from monitor.errors import MonitorError

STATEMENT = "_"
# In characters, with every class spelled out. RE2's time for a word is bounded by the size of the pattern.
LARGEST = 400_000
_DEEPEST = 20

_RESERVED = '<>.,?…{}\\^+="“”'
_TOKEN = re.compile(rf"[^\s()\[\]|*{re.escape(_RESERVED)}]+|<[\w-]+>|\.\.\.|\S")
_SYNTAX = {"(": "(?:", "[": "(?:", ")": ")", "]": ")?", "|": "|", "*": "*"}
_PUNCTUATION = {".": r"\.", ",": ",", "?": r"\?", STATEMENT: STATEMENT}
_OPENER = {")": "(", "]": "["}
_NOT_A_WORD = f"{BETWEEN_TEXTS}.,?"


class Grammar:
    """The words of the sections, and a pattern for any of their lines."""

    def __init__(self, sections: Sections) -> None:
        self._classes = sections.classes
        self._tokens = {line: _TOKEN.findall(line.text.lower()) for line in sections.lines()}
        tokens = dict.fromkeys([token for own in self._tokens.values() for token in own])
        self.words = [token for token in tokens if token[0] not in _RESERVED and token not in _SYNTAX]
        self.vocabulary = Vocabulary(self.words)
        if len(self.words) > MOST_WORDS or self.vocabulary.size > MOST_WORDS:
            raise MonitorError(f"The acute screen has over {MOST_WORDS:,} different words. Use fewer.")
        self._patterns = {word: re.escape(own) for word, own in self.vocabulary.symbols.items() if own}
        breaks = [word for line in self._classes.get("<clause-break>", ()) for word in self._tokens[line]]
        symbols = [own for word in breaks if len(own := self._patterns.get(word, "")) == 1]
        gap = f"[^{_NOT_A_WORD}{''.join(symbols)}]*"
        self._patterns |= _SYNTAX | _PUNCTUATION | {"...": gap, "…": gap, "<word>": f"[^{_NOT_A_WORD}]"}
        self._patterns["<any>"] = f"[^{BETWEEN_TEXTS}]"
        self._choices: dict[Line, list[tuple[str, str]]] = {}
        self._size = 0
        self.pattern(self._tokens)
        for line in chain.from_iterable(sections.contexts.values()):
            if not all(STATEMENT in rest for _, rest in self._choices[line]):
                raise line.fault('put _ where the statement stands in each choice, as in "_ in this game".')

    def pattern(self, lines: Iterable[Line], within: tuple[str, ...] = ()) -> str:
        """Matches any of the lines. `within` names the classes that are being spelled out."""
        # Most phrases begin with one of a few large classes, and each of those need stand only once.
        rests = defaultdict(list)
        for line in lines:
            if line not in self._choices:
                self._choices[line] = self._translate(line, within)
            for beginning, rest in self._choices[line]:
                rests[beginning].append(rest)
        return "|".join([f"{beginning}(?:{'|'.join(own)})" for beginning, own in rests.items()])

    def _translate(self, line: Line, within: tuple[str, ...]) -> list[tuple[str, str]]:
        """Of each choice in the line: the class that it begins with, if any, and the rest."""
        choices = []
        for tokens in _split(self._tokens[line], line):
            parts = [self._patterns.get(token) or self._class(token, line, within) for token in tokens]
            start = tokens[0][0] == "<" and len(tokens) > 1 and tokens[1] != "*"
            choices.append((parts[0] if start else "", "".join(parts[start:])))
            self._size += len(choices[-1][0]) + len(choices[-1][1])
            if self._size > LARGEST:
                raise line.fault(
                    "with their classes spelled out, the phrases grow too large here. Use fewer."
                )
        return choices

    def _class(self, name: str, line: Line, within: tuple[str, ...]) -> str:
        if len(name) == 1 or name[0] != "<":
            raise line.fault(
                f"{name} means nothing here. Write words, (one | another), [optional] or <class>."
            )
        if not self._classes.get(name):
            alike = get_close_matches(name, [own for own, lines in self._classes.items() if lines], 1, 0.8)
            advice = f"Did you mean {alike[0]}?" if alike else f'List its words after "{name}:".'
            raise line.fault(f"there is no class {name}. {advice}")
        if name in within or len(within) > _DEEPEST:
            raise line.fault(
                f"{name} holds itself, or lies over {_DEEPEST} classes deep. Write its words out."
            )
        self._patterns[name] = f"(?:{self.pattern(self._classes[name], (*within, name))})"
        return self._patterns[name]


def _split(tokens: list[str], line: Line) -> list[list[str]]:
    """The line's choices, once its brackets are found sound."""
    choices, opened, start = [], [], 0
    tokens = ["|", *tokens, "|"]
    for place in [place for place, token in enumerate(tokens) if token in _SYNTAX][1:]:
        token, before = tokens[place], tokens[place - 1]
        if token in "([":
            opened.append(token)
        elif token == "*":
            if before[-1] not in ">)":
                raise line.fault("* repeats a <class> or a (choice). Write each form of a word in full.")
        elif before in "|([":
            raise line.fault("a choice is empty. Remove the extra |, or put what is optional in [ ].")
        elif token != "|":
            if not opened or len(opened) > _DEEPEST or opened.pop() != _OPENER[token]:
                raise line.fault(f"the brackets do not pair up, or are over {_DEEPEST} deep. Check each one.")
        elif not opened:
            choices.append(tokens[start + 1 : place])
            start = place
    if opened:
        raise line.fault(f"{opened[-1]} is never closed. Close it on the same line.")
    return choices
