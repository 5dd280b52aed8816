"""A sign's statements in one language, and the contexts in which they count."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import re2

from monitor.acute.grammar import STATEMENT, Grammar
from monitor.acute.phrase_file import CONTEXTS, Line, Sections

# At least 30 words on each side of a statement, in bytes of symbols.
_REACH = 90
# A writing with more statements of one sign is heard whatever surrounds them, which keeps the time linear.
_MOST_IGNORED = 50
_PUNCTUATION = b".,?"


@dataclass(frozen=True)
class Heard:
    concern: str
    """`suicide` or `self-harm`."""
    sign: str
    """The kind of statement, such as `intent`. It is never the writer's words."""


@dataclass
class Sign:
    heard: Heard
    language: str | None
    grammar: Grammar
    statements: list[Line]
    contexts: dict[str, list[Line]]
    """The lines under "require", "ignore" and "keep"."""

    def find(self, symbols: bytes, ignored: list[range]) -> bytes | None:
        """The first statement that counts, or None. It is empty if it counts whatever the judge says.

        Adds the places of ignored statements to `ignored`, so that no later sign hears a part of one.
        """
        statement, require, ignore, keep = self._patterns
        end = 0
        for _ in range(_MOST_IGNORED):
            if not (found := statement.search(symbols, end)):
                return None
            # Punctuation that a phrase begins or ends with belongs to the context.
            start = found.end() - len(found[0].lstrip(_PUNCTUATION))
            end = found.start() + len(found[0].rstrip(_PUNCTUATION))
            context = (
                symbols[max(0, start - _REACH) : start] + STATEMENT.encode() + symbols[end : end + _REACH]
            )
            if any(start in place and end - 1 in place for place in ignored):
                continue
            if require and not require.search(context):
                continue
            if keep and keep.search(context):
                return b""
            if not (ignore and ignore.search(context)):
                return bytes(found[0])
            ignored.append(range(start, end))
        return b""

    @cached_property
    def _patterns(self) -> list[Any]:
        """Compiled when a writing first needs them."""
        groups = [self.statements, *(self.contexts[kind] for kind in CONTEXTS)]
        return [re2.compile(self.grammar.pattern(own).encode(), options()) if own else None for own in groups]


def signs(sections: Sections, grammar: Grammar) -> Iterator[Sign]:
    """Most urgent first."""
    for (concern, name), lines in sections.statements.items():
        for language in dict.fromkeys(line.language for line in lines):
            statements = [line for line in lines if line.language == language]
            contexts = sections.contexts_of(name, language)
            yield Sign(Heard(concern, name), language, grammar, statements, contexts)


def options() -> Any:
    chosen = re2.Options()
    chosen.longest_match, chosen.log_errors, chosen.max_mem = True, False, 64 << 20
    return chosen
