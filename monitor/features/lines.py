"""One search through many texts, which is far quicker than a search in each."""

from collections.abc import Iterator

import re2


class LineFinder:
    """Finds the lines that hold a pattern, which must match no line break. Every line ends in one.

    >>> list(LineFinder("b+").find(b"a\\nbb b\\n\\nab\\n"))
    [1, 3]
    """

    def __init__(self, pattern: str) -> None:
        options = re2.Options()
        options.log_errors, options.max_mem = False, 64 << 20
        # Matching from a fixed start spares RE2 a second, backward search for where the pattern begins.
        self._pattern = re2.compile(f"(?s).*?(?:{pattern})".encode(), options)

    def find(self, lines: bytes) -> Iterator[int]:
        line = start = 0
        while start < len(lines) and (found := self._pattern.match(lines, start)):
            end = lines.index(b"\n", found.end())
            line += lines.count(b"\n", start, end)
            yield line
            line, start = line + 1, end + 1
