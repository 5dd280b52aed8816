"""Reading a file of phrases into its sections. The format is in docs/acute.md."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from monitor.errors import MonitorError

LANGUAGES = ("english", "spanish", "portuguese", "french", "german")
CONCERNS = ("suicide", "self-harm")
MOST_CHARACTERS = 1 << 20

_BUILT_IN = Path(__file__).with_name("phrases")
_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)")
_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")
_CLASS = re.compile(r"<[\w-]+>")
_USE = (
    'Begin with "use: all" to add to the built-in phrases, "use: none" to replace them, '
    f'or "use:" and any of {", ".join(LANGUAGES)}.'
)


class Line(NamedTuple):
    place: str
    text: str

    def fault(self, cause: str) -> MonitorError:
        return MonitorError(f"{self.place}: {cause}")


class Sections:
    """The lines under each heading. A heading that comes again adds to its section."""

    def __init__(self) -> None:
        self.classes: dict[str, list[Line]] = defaultdict(list)
        self.statements: dict[tuple[str, str], list[Line]] = defaultdict(list)
        """By concern and sign."""
        self.exceptions: dict[tuple[str, tuple[str, ...]], list[Line]] = defaultdict(list)
        """By "ignore" or "keep", and the signs that they are for. No sign means all."""

    @classmethod
    def read(cls, path: Path | None) -> "Sections":
        """An operator's file after the languages that it uses, or with None every language."""
        first, *own = (_lines(path) if path else [Line("", "use: all")]) or [Line(str(path), "")]
        sections = cls()
        for language in _languages(first):
            sections._add(_lines(_BUILT_IN / f"{language}.txt"))
        sections._add(own)
        if not any(sections.statements.values()):
            raise MonitorError(f'{path}: there is no phrase to hear. Add some, or set the screen to "off".')
        signs = {sign for _, sign in sections.statements}
        for (_, named), lines in sections.exceptions.items():
            if lines and (unknown := set(named) - signs):
                raise lines[0].fault(
                    f'no sign is called "{min(unknown)}". Name any of {", ".join(sorted(signs))}.'
                )
        return sections

    def _add(self, lines: list[Line]) -> None:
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
                section.append(Line(line.place, phrase))

    def _section(self, heading: str, line: Line) -> list[Line]:
        if _CLASS.fullmatch(heading):
            return self.classes[heading]
        kind, *names = heading.replace(",", " ").split() or [""]
        if kind in CONCERNS and len(names) == 1 and _NAME.fullmatch(names[0]):
            return self.statements[kind, names[0]]
        if kind in ("ignore", "keep"):
            return self.exceptions[kind, tuple(names)]
        raise line.fault(
            'a colon ends a heading, which is "suicide SIGN:", "self-harm SIGN:", "ignore:", "keep:" '
            'or "<class>:". In a phrase, write a comma for a colon.'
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


def _languages(line: Line) -> list[str]:
    heading, _, rest = line.text.lower().partition(":")
    names = rest.replace(",", " ").split()
    if heading.strip() != "use" or not names:
        raise line.fault(f"the file does not say which built-in phrases it uses. {_USE}")
    if unknown := set(names) - {"all", "none", *LANGUAGES}:
        raise line.fault(f'no built-in language is called "{min(unknown)}". {_USE}')
    chosen = [language for language in LANGUAGES if language in names or "all" in names]
    return ["common", *chosen] if chosen else []
