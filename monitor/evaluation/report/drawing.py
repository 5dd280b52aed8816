"""How a chart looks, in the report and as a figure of its own."""

import io
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from monitor.evaluation.results import Results

MOST_RUNS_COLOURED = 6
LONGEST_LABEL = 30
INK, SOFT, GREY, FAINT, RISK, CONTROL = "#1c2430", "#566171", "#7b8594", "#cdd3dc", "#c2410c", "#2563a8"
DASHED, DOTTED = (4, 1.5), (1, 1.2)
# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    # Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    # A run's name may hold dollar signs.
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": SOFT,
    "axes.edgecolor": "#c5cbd4",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
# In inches.
_ROW_HEIGHT, _CHARACTER_WIDTH = 0.21, 0.078


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    width: float = 1.9


class StyledFigure(Figure):
    """It keeps its style when it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    draw: Callable[[Axes], None]
    rows: Sequence[str] = ()
    """The labels of a chart that has a row for each run. The first row is at y = 0, on top."""
    legend: Sequence[tuple[str, Pen]] = ()
    """The report shows it once for several charts."""

    def svg(self) -> Markup:
        """For the report, with no title. Safe as markup, because matplotlib escapes the runs' names."""
        # A fixed frame, because fitting one to the labels would double the time.
        width, height = (5.2, 0.55 + _ROW_HEIGHT * max(len(self.rows), 4)) if self.rows else (4, 2.7)
        left = 0.2 + _CHARACTER_WIDTH * max(map(len, self.rows)) if self.rows else 0.66
        with matplotlib.rc_context(_STYLE):
            figure = StyledFigure(figsize=(width, height))
            self._fill(
                figure.add_axes((left / width, 0.44 / height, 0.965 - left / width, 1 - 0.52 / height))
            )
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer := io.StringIO(), format="svg", transparent=True, metadata=metadata)
        document = buffer.getvalue()
        return Markup(document[document.index("<svg") :])

    def figure(self) -> Figure:
        """With its title, caption and legend, so that it can stand alone."""
        width = (
            5 + _CHARACTER_WIDTH * max(map(len, [*self.rows, *dict(self.legend), ""])) + bool(self.legend) / 2
        )
        height = 1.3 + _ROW_HEIGHT * max(len(self.rows), 4) if self.rows else 3.6
        caption = textwrap.fill(self.caption, 72)
        with matplotlib.rc_context(_STYLE):
            axes = (figure := StyledFigure(figsize=(width, height), layout="constrained")).add_subplot()
            self._fill(axes)
            axes.set_title(self.title, loc="left", fontweight="bold", pad=22 + 11 * caption.count("\n"))
            axes.annotate(caption, (0, 1), (0, 7), "axes fraction", "offset points", color=SOFT, fontsize=8.5)
            if self.legend:
                lines = [draw_line(axes, [], [], pen) for _, pen in self.legend]
                axes.legend(
                    lines, [label for label, _ in self.legend], loc="upper left", bbox_to_anchor=(1.01, 1)
                )
        return figure

    def _fill(self, axes: Axes) -> None:
        self.draw(axes)
        if self.rows:
            axes.set_yticks(range(len(self.rows)), self.rows, color=INK)
            axes.set_ylim(len(self.rows) - 0.4, -0.6)
            axes.spines["left"].set_visible(False)


def pens(results: Results) -> list[Pen]:
    """One for each row of the results. More colours than these could not be told apart."""
    runs = range(len(results.rows) - 2)
    own = [Pen(_COLOURS[run]) if run < MOST_RUNS_COLOURED else Pen(FAINT, width=0.9) for run in runs]
    return [*own, Pen(GREY, DASHED, 1.2), Pen(GREY, DOTTED, 1.2)]


def short_names(results: Results) -> dict[str, str]:
    """Each row's name, less any folder in which all the runs' files lie."""
    runs = [row.name for row in results.rows[:-2]]
    folders = (f"{folder}{os.sep}" for folder in PurePath(runs[0]).parents)
    prefix = next((own for own in folders if all(name.startswith(own) for name in runs)), "")
    return {row.name: row.name.removeprefix(prefix) for row in results.rows}


def label(name: str) -> str:
    r"""A name that fits beside a chart.

    >>> label("a\x1bb"), label("a recipe with a long name, and erde@50")
    ('a?b', 'a recipe with …me, and erde@50')
    """
    name, half = "".join(own if own.isprintable() else "?" for own in name), LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def draw_line(axes: Axes, x: Any, y: Any, pen: Pen) -> Any:
    return axes.plot(x, y, color=pen.colour, dashes=pen.dashes, linewidth=pen.width)[0]


def percent(share: float, _: object = None) -> str:
    return f"{round(100 * share, 6):g}%"


def log_x(axes: Axes, last: int) -> None:
    marks: Sequence[int] = (1, 2, 5) if last <= 200 else (1, 3) if last <= 3000 else (1,)
    ticks = [tick for power in range(len(str(last))) for mark in marks if (tick := mark * 10**power) <= last]
    axes.set(xscale="log", xlim=(1, last))
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_locator(NullLocator())
