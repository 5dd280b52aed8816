"""Reading a file of phrases into its sections. The format is in docs/acute.md."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from monitor.errors import MonitorError

LANGUAGES = ("english", "spanish", "portuguese", "french", "german")
CONCERNS = ("suicide", "self-harm")
CONTEXTS = ("require", "ignore", "keep")
MOST_CHARACTERS = 1 << 20

_BUILT_IN = Path(__file__).with_name("phrases")
_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)")
_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")
_PLACEHOLDER = re.compile(r"\b_\b")
_WILDCARD = re.compile(r"\.\.\.|…|<word>|<any>", re.IGNORECASE)
_CLASS = re.compile(r"<[\w-]+>")
_USE = (
    'Begin with "use: all" to add to the built-in phrases, "use: none" to replace them, '
    f'or "use:" and any of {", ".join(LANGUAGES)}.'
)


class Line(NamedTuple):
    place: str
    text: str
    language: str | None = None
    """Of a line in a built-in language. The rest hold for every language."""
    built_in: bool = False

    def fault(self, cause: str) -> MonitorError:
        return MonitorError(f"{self.place}: {cause}")


class Sections:
    """The lines under each heading. A heading that comes again adds to its section."""

    def __init__(self) -> None:
        self.classes: dict[str, list[Line]] = defaultdict(list)
        self.statements: dict[tuple[str, str], list[Line]] = defaultdict(list)
        """By concern and sign."""
        self.contexts: dict[tuple[str, tuple[str, ...]], list[Line]] = defaultdict(list)
        """By their kind, and the signs that they are for. No sign means all."""

    @classmethod
    def read(cls, path: Path | None) -> "Sections":
        """An operator's file after the languages that it uses, or with None every language."""
        first, *own = (_lines(path) if path else [Line("", "use: all")]) or [Line(str(path), "")]
        sections = cls()
        for language in _languages(first):
            sections._add(_lines(_BUILT_IN / f"{language or 'common'}.txt"), language, built_in=True)
        sections._add(own)
        if not any(sections.statements.values()):
            raise MonitorError(f'{path}: there is no phrase to hear. Add some, or set the screen to "off".')
        sections._check()
        return sections

    def lines(self) -> list[Line]:
        groups = (*self.classes.values(), *self.statements.values(), *self.contexts.values())
        return [line for lines in groups for line in lines]

    def contexts_of(self, sign: str, language: str | None = None) -> dict[str, list[Line]]:
        """By kind. A language's contexts hold for it alone, since "no" denies only in some."""
        contexts: dict[str, list[Line]] = {kind: [] for kind in CONTEXTS}
        for (kind, names), lines in self.contexts.items():
            if not names or sign in names:
                contexts[kind] += [
                    line for line in lines if not language or line.language in (None, language)
                ]
        return contexts

    def _add(self, lines: list[Line], language: str | None = None, built_in: bool = False) -> None:
        section = None
        for line in lines:
            heading, colon, phrase = line.text.rpartition(":")
            if colon:
                section = self._section(heading.strip().lower(), line)
            if section is None:
                raise line.fault(
                    'a phrase comes before any heading. Put one above it, such as "suicide intent:".'
                )
            if phrase := phrase.strip():
                section.append(Line(line.place, phrase, language, built_in))

    def _check(self) -> None:
        signs = {sign for _, sign in self.statements}
        for lines in (*self.statements.values(), *self.classes.values()):
            for line in lines:
                # Every writing is searched for statements, and each wildcard multiplies the search's states.
                if not line.language and (
                    found := _PLACEHOLDER.search(line.text) or _WILDCARD.search(line.text)
                ):
                    raise line.fault(f'{found[0]} may stand only under "require:", "ignore:" or "keep:".')
        for (_, named), lines in self.contexts.items():
            for line in lines:
                if unknown := set(named) - signs:
                    raise line.fault(f'no sign is called "{min(unknown)}". Use {", ".join(sorted(signs))}.')

    def _section(self, heading: str, line: Line) -> list[Line]:
        if _CLASS.fullmatch(heading):
            return self.classes[heading]
        kind, *names = heading.replace(",", " ").split() or [""]
        if kind in CONCERNS and len(names) == 1 and _NAME.fullmatch(names[0]):
            return self.statements[kind, names[0]]
        if kind in CONTEXTS:
            return self.contexts[kind, tuple(names)]
        raise line.fault(
            'a colon ends a heading, which is "suicide SIGN:", "self-harm SIGN:", "require:", '
            '"ignore:", "keep:" or "<class>:". In a phrase, write a comma for a colon.'
        )


def _lines(path: Path) -> list[Line]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise MonitorError(
            f'{path}: {error.strerror}. Give the acute screen a file of phrases, or "off".'
        ) from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise MonitorError(f"{path}: the text is not UTF-8. Save it as UTF-8.")
    if len(text) > MOST_CHARACTERS:
        raise MonitorError(
            f"{path}: over {MOST_CHARACTERS:,} characters. Check that this is a file of phrases."
        )
    bare = ((_COMMENT.sub("", line) if "#" in line else line).strip() for line in text.split("\n"))
    name = str(path)
    return [Line(f"{name}, line {number}", line) for number, line in enumerate(bare, 1) if line]


def _languages(line: Line) -> list[str | None]:
    heading, _, rest = line.text.lower().partition(":")
    names = rest.replace(",", " ").split()
    if heading.strip() != "use" or not names:
        raise line.fault(f"the file does not say which built-in phrases it uses. {_USE}")
    if unknown := set(names) - {"all", "none", *LANGUAGES}:
        raise line.fault(f'no built-in language is called "{min(unknown)}". {_USE}')
    chosen = [language for language in LANGUAGES if language in names or "all" in names]
    return [None, *chosen] if chosen else []
