"""A table's lines for people, in each markup. The first column is set left, and the others right."""

import html
import re
from collections.abc import Callable, Sequence

Lines = Sequence[Sequence[str]]
"""The header, and then the rows."""

# An underscore inside a word, as in F_latency, is no emphasis.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the end of a row, these would be read as that command's options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def printable(text: str) -> str:
    r"""Users' text with its control characters spelled out, so that it cannot drive the terminal.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def text(lines: Lines, caption: str = "") -> str:
    """Columns are never wrapped or cut, so a piped table keeps every digit."""
    rows = ["  ".join(row).rstrip() for row in _padded(lines, str)]
    return "\n".join([*map(printable, caption.splitlines()), *[""] * bool(caption), *rows, ""])


def markdown(lines: Lines, caption: str = "") -> str:
    header, *rows = _padded(lines, _escape_markdown, narrowest=3)
    first, *others = ("-" * (len(name) - 1) for name in header)
    rule = [f":{first}", *(f"{dashes}:" for dashes in others)]
    above = [_escape_markdown(printable(line)) for line in caption.splitlines()] + [""] * bool(caption)
    return "\n".join([*above, *(f"| {' | '.join(row)} |" for row in (header, rule, *rows)), ""])


def latex(lines: Lines, caption: str = "") -> str:
    """A bare `tabular`, so that the paper chooses the float and its caption. Ours is left as a comment."""
    header, *rows = (" & ".join(row) + r" \\" for row in _padded(lines, _escape_latex))
    comments = [f"% {printable(line)}" for line in (*caption.splitlines(), r"Needs \usepackage{booktabs}.")]
    begin = rf"\begin{{tabular}}{{l{'r' * (len(lines[0]) - 1)}}}"
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*comments, begin, *body, r"\end{tabular}", ""])


def notebook_html(lines: Lines, caption: str = "") -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ["left", *["right"] * (len(cells) - 1)]
        marked = (
            f'<{tag} style="text-align: {side}; white-space: pre">{html.escape(printable(cell))}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(marked)}</tr>"

    header, *rows = lines
    body = "".join(row("td", cells) for cells in rows)
    table = f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>"
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs(caption.splitlines())}{table}</div>'


def paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p>{html.escape(printable(line))}</p>" for line in lines)


def _padded(lines: Lines, escape: Callable[[str], str], narrowest: int = 0) -> list[list[str]]:
    cells = [[escape(printable(cell)) for cell in line] for line in lines]
    first, *widths = (max(narrowest, *map(len, column)) for column in zip(*cells, strict=True))
    return [[name.ljust(first), *map(str.rjust, values, widths)] for name, *values in cells]


def _escape_markdown(cell: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", cell)


def _escape_latex(cell: str) -> str:
    r"""
    >>> print(_escape_latex("-1.5% of a_b--c"))
    $-$1.5\% of a\_b-{}-c
    """
    without_ligatures = re.sub(r"([-',])(?=\1)", r"\1{}", cell.translate(_LATEX))
    return re.sub(r"^-(?=\d)", "$-$", without_ligatures)
