"""LIWC's `.dic` files: numbered categories between two lines of `%`, then each entry with its numbers."""

import re
from collections.abc import Iterator
from pathlib import Path

from monitor.corpora.files import open_lines
from monitor.errors import MonitorError

# LIWC 2015 has 73 categories in under 200 kB.
MOST_CHARACTERS = 20_000_000
MOST_CATEGORIES = 1000

# LIWC 2007 makes some numbers depend on a neighbouring word: `(02 134)125/464` and `<of>131/125`.
_CONDITION = re.compile(r"(?<=\s)(?:\([\d ]+\)|<\w+>)\d+(?:/(\d+))?")
# LIWC 2015 does it in the entry: `(i) like*`.
_CONDITIONAL_ENTRY = re.compile(r"\(\w[\w ]*\)")


def read_dictionary(path: Path) -> dict[str, list[str]]:
    """Each category's entries. Conditions on a neighbouring word are taken as not met."""
    names: dict[int, str] = {}
    entries: dict[str, list[str]] = {}
    section = 0
    for number, line in _filled_lines(path):
        place = f"{path}, line {number}"
        if line == "%" and section < 2:
            section += 1
        elif section == 1:
            category, name = _category(line, place)
            if category in names or name in entries:
                raise MonitorError(f"{place}: a second category with this number or name. Keep one.")
            names[category], entries[name] = name, []
        elif section == 2:
            entry, categories = _entry(line, place)
            if unknown := categories - names.keys():
                raise MonitorError(
                    f"{place}: category {min(unknown)} is not listed between the % lines. Add it."
                )
            for category in () if _CONDITIONAL_ENTRY.search(entry) else categories:
                entries[names[category]].append(entry)
    if not any(entries.values()):
        raise MonitorError(
            f"{path}: found no entry. A .dic file has a line of %, categories, % again, then words."
        )
    if len(entries) > MOST_CATEGORIES:
        raise MonitorError(f"{path}: over {MOST_CATEGORIES:,} categories. Keep fewer.")
    return {name: own for name, own in entries.items() if own}


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    size = 0
    with open_lines(path) as lines:
        for number, line in enumerate(lines, 1):
            if (size := size + len(line)) > MOST_CHARACTERS:
                raise MonitorError(f"{path}: over {MOST_CHARACTERS:,} characters. Name a LIWC .dic file.")
            if not line.isspace():
                yield number, line.strip()


def _category(line: str, place: str) -> tuple[int, str]:
    found = re.fullmatch(r"(\d{1,9})\s+(\S.*)", line)
    if not found:
        raise MonitorError(
            f"{place}: a category is a number and a name. End the categories with a line of %."
        )
    return int(found[1]), " ".join(found[2].split())


def _entry(line: str, place: str) -> tuple[str, set[int]]:
    line = _CONDITION.sub(lambda found: found[1] or "", line)
    # A phrase may end in a number, so a tab, where there is one, is what ends the entry.
    entry, tab, rest = line.partition("\t")
    fields = rest.split()
    if not tab:
        words = line.split()
        while len(words) > 1 and words[-1].isdecimal():
            fields.append(words.pop())
        entry = " ".join(words)
    if not fields or not all(field.isdecimal() and len(field) < 10 for field in fields):
        raise MonitorError(f"{place}: an entry is a word, a tab, and the numbers of its categories.")
    return entry.strip(), set(map(int, fields))
