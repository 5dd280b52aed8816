"""Measurements, and their table."""

from typing import NamedTuple

import numpy as np

from monitor.cli.tables import print_table


class Figure(NamedTuple):
    """CPU seconds for each writing, ours and a peer's. With no peer, seconds on the clock."""

    work: str
    peer: str | None
    ours: float
    theirs: float = 0.0


def print_figures(figures):
    """The median of each work's rounds, and their range."""
    rounds = {}
    for figure in figures:
        rounds.setdefault((figure.work, figure.peer), []).append((figure.ours, figure.theirs))
    lines = [["", "beside", "ours", "theirs", "ratio", "range"]]
    for (work, peer), seconds in rounds.items():
        ours, theirs = np.array(seconds).T
        if peer is None:
            lines.append(
                [work, "", f"{np.median(ours):.2f} s", "", "", f"{ours.min():.2f}-{ours.max():.2f} s"]
            )
        else:
            costs, ratios = (f"{np.median(own) * 1e6:.1f} µs" for own in (ours, theirs)), theirs / ours
            lines.append(
                [work, peer, *costs, f"{np.median(ratios):.2f}", f"{ratios.min():.2f}-{ratios.max():.2f}"]
            )
    print_table(lines)
