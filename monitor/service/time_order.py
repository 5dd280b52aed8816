"""Files that `capacity@N` cannot follow, because their writings are far from time order."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from monitor.capacity.clock import TICK_WRITINGS, FeedClock
from monitor.corpora.files import line_blocks, open_bytes
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import RecordParser

LEAST_SHARE, SLACK_DAYS = 0.8, 2


def check_time_order(name: str, files: Iterable[Path], parser: RecordParser) -> None:
    """Days that the clock misses are days' worth of cases that never open, and a line counts only once."""
    times = [time for file in files for time in _times(file, parser)]
    as_given, in_order = _days(times), _days(sorted(times))
    if as_given < LEAST_SHARE * in_order - SLACK_DAYS:
        raise MonitorError(
            f"{name}: its writings are far from time order, so capacity@N would open cases for only "
            f"{as_given:,.0f} of its {in_order:,.0f} days. Nothing was counted. Sort it by time, "
            "oldest first, or give it to `monitor replay`."
        )


def _times(path: Path, parser: RecordParser) -> Iterator[float]:
    # Damage is reported when serving gets there.
    with suppress(MonitorError), open_bytes(path) as file:
        for lines in line_blocks(file):
            for taken in parser.take_plain(lines):
                for own in parser.read_raw(taken) if isinstance(taken, bytes) else [taken]:
                    if isinstance(own, Writing) and own.time:
                        yield own.time.timestamp()


def _days(times: Sequence[float]) -> float:
    clock, days = FeedClock(), 0.0
    for at in range(0, len(times), TICK_WRITINGS):
        clock.times += times[at : at + TICK_WRITINGS]
        days += clock.tick(arrival=0.0)
    return days
