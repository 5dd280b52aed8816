"""Runs on disk: the lab's decisions, chunk and ranking files, and our alerts."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from monitor.arrays import Floats
from monitor.corpora.entries import counted, some_of
from monitor.corpora.files import open_lines
from monitor.corpora.layout import find_counts
from monitor.corpora.user_lists import read_counts, read_user_list, to_whole, user_line
from monitor.errors import MonitorError
from monitor.evaluation.chunks import cut, official_k, short_history_note
from monitor.evaluation.decisions import NO_RISK, RISK, WAIT, read_json_run, to_code
from monitor.evaluation.runs import Decided, Run, aligned
from monitor.evaluation.trajectories import Trajectories
from monitor.messages import SPACES
from monitor.policies.base import CHUNKS

COUNTS_NAME = "writings-per-subject-all-test.txt"

_CHUNK_FILE = re.compile(r"(.+)_(10|[1-9])\.txt", re.IGNORECASE)
_JSON_START = re.compile(r'\[?\s*\{\s*"|\[\s*\]$')
_HEAD_LINES = 5


def read_runs(
    paths: Sequence[Path],
    truth_file: Path,
    truth: Mapping[str, bool],
    counts_file: Path | None,
    notes: list[str],
) -> tuple[list[Run], Path | None]:
    """The runs, and the file of counts that was used. For chunked runs, one is sought if none is given."""
    folders = [path if path.is_dir() else path.parent for path in paths if is_chunked(path)]
    if folders and not counts_file and (counts_file := find_counts(*folders, truth_file.parent)):
        notes.append(f"Counts of writings are from {counts_file}.")
    counts = read_counts(counts_file) if counts_file else None
    runs = [read_run(path, truth, counts, notes) for path in paths]
    if len(by_protocol := {run.protocol: run.name for run in runs}) > 1:
        raise MonitorError(
            f"{by_protocol['chunk']} decides in chunks, and {by_protocol['writing']} after each writing. "
            "Runs under different protocols do not compare: score them apart."
        )
    return runs, counts_file


def read_run(
    path: Path, truth: Mapping[str, bool], counts: Mapping[str, int] | None, notes: list[str]
) -> Run:
    """A decisions file, a run in JSON, or a folder of chunk files. `counts` is for chunked runs."""
    official = {} if counts is None else _official(counts, truth, notes)
    if path.is_dir():
        files = _chunk_files(path)
        if counts is None:
            raise MonitorError(f"{path}: chunk files need each user's count of writings. Give --counts FILE.")
        (delays, decided), complete = _read_chunks(files, official, truth), True
    elif (head := _head(path)) and not _JSON_START.match(head):
        shape = "a user id, a decision (0 or 1) and k"
        lines, complete = read_user_list(path, shape, ["decision", "k"], _to_line), True
        delays = {user: line.delay for user, line in lines.items()}
        decided = {user: _decided_at(line.k, official.get(user)) for user, line in lines.items() if line.k}
    else:
        if not head:
            notes.append(f"{path} is empty, so no user was alerted.")
        delays, complete, counts = read_json_run(path, notes), False, None
        decided = {user: Decided(k) for user, k in delays.items() if k}

    _note_strangers(path, delays, truth, notes)
    if complete and (undecided := [user for user in truth if user not in delays]):
        notes.append(
            f"{path}: {counted(len(undecided), 'user')} with no decision, taken as no alert: "
            f"{some_of(undecided)}."
        )
    if counts is not None and not all(
        k in official.get(user, ()) for user, k in delays.items() if k and user in truth
    ):
        notes.append(
            f"{path}: not every alert's k is a chunk's end, so it is taken as decided after each writing."
        )
        counts = None
    if counts is None:
        return Run(str(path), "writing", delays, dict.fromkeys(truth, 1), decided=decided)
    waited = {user: Decided(ks[-1], CHUNKS) for user, ks in official.items()}
    earliest = {user: ks[0] for user, ks in official.items()}
    return Run(str(path), "chunk", delays, earliest, decided=waited | decided)


def is_chunked(path: Path) -> bool:
    """Whether the name alone shows a run under the chunk protocol."""
    return path.is_dir() or (path.name.endswith("_global.txt") and path.is_file())


def is_ranking(path: Path) -> bool:
    """Whether the lines hold a user id and nothing else."""
    head = "" if path.is_dir() else _head(path)
    return bool(head) and not _JSON_START.match(head) and set(head).isdisjoint(f"{SPACES},;|")


def read_ranking(path: Path, truth: Mapping[str, bool], notes: list[str]) -> list[str]:
    ranking = list(read_user_list(path, "a user id", [], tuple))
    _note_strangers(path, dict.fromkeys(ranking), truth, notes)
    return ranking


def _note_strangers(
    path: Path, users: Mapping[str, object], truth: Mapping[str, bool], notes: list[str]
) -> None:
    strangers = [user for user in users if user not in truth]
    if strangers and len(strangers) == len(users):
        raise MonitorError(
            f"{path}: none of its users ({some_of(strangers[:3])}, ...) has a label. Give this run's truth."
        )
    if strangers:
        notes.append(
            f"{path}: left out {counted(len(strangers), 'user')} with no label: {some_of(strangers)}."
        )


def write_decisions(path: Path, run: Run, trajectories: Trajectories, thresholds: Floats) -> None:
    decided = trajectories.charged[trajectories.decision_rows(thresholds)].tolist()
    write_delays(path, run.delays, dict(zip(trajectories.users, decided, strict=True)))


def write_delays(path: Path, delays: Mapping[str, int], otherwise: Mapping[str, int]) -> None:
    """A user with no alert is a negative, decided at their k in `otherwise`, such as their history's end."""
    rows = ((user, delays.get(user, 0), k) for user, k in sorted(otherwise.items()))
    _write(path, (user_line(user, int(delay > 0), delay or count) for user, delay, count in rows))


def write_submission(folder: Path, run: Run, trajectories: Trajectories, thresholds: Floats) -> None:
    """The ten chunk files and the global file, named after the folder, and the counts that score them."""
    name, rows = folder.resolve().name, trajectories.decision_rows(thresholds).tolist()
    folder.mkdir(exist_ok=True)
    users = sorted(zip(trajectories.users, rows, trajectories.counts.tolist(), strict=True))
    decisions = {user: RISK if run.delays[user] else NO_RISK for user in trajectories.users}
    for chunk in range(1, CHUNKS + 1):
        codes = (
            user_line(user, decisions[user] if row % CHUNKS < chunk else WAIT, separator="\t\t")
            for user, row, _ in users
        )
        _write(folder / f"{name}_{chunk}.txt", codes)
    write_decisions(folder / f"{name}_global.txt", run, trajectories, thresholds)
    _write(folder / COUNTS_NAME, (user_line(user, count, separator="\t\t") for user, _, count in users))


def _official(counts: Mapping[str, int], truth: Mapping[str, bool], notes: list[str]) -> dict[str, list[int]]:
    counts = {user: count for user, count in counts.items() if user in truth and count}
    notes += short_history_note(counts.values())
    return dict(zip(counts, official_k(cut(aligned(counts, counts))).tolist(), strict=True))


def _read_chunks(
    files: list[Path], official: Mapping[str, list[int]], truth: Mapping[str, bool]
) -> tuple[dict[str, int], dict[str, Decided]]:
    delays: dict[str, int] = {}
    decided: dict[str, Decided] = {}
    for chunk, path in enumerate(files):
        codes = read_user_list(path, "a user id and 0 (wait), 1 (risk) or 2 (no risk)", ["decision"], to_code)
        for user, code in codes.items():
            if code != WAIT and user not in delays:
                alerted = code == RISK and user in truth
                if alerted and user not in official:
                    raise MonitorError(f"{path}: {user} has no count of writings. Give this run's --counts.")
                delays[user] = official[user][chunk] if alerted else 0
                if user in official:
                    decided[user] = Decided(official[user][chunk], chunk + 1)
    return delays, decided


def _chunk_files(folder: Path) -> list[Path]:
    runs: dict[str, dict[int, Path]] = {}
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and (found := _CHUNK_FILE.fullmatch(path.name)):
            runs.setdefault(found[1], {})[int(found[2])] = path
    if len(runs) > 1:
        raise MonitorError(f"{folder}: this holds several runs: {some_of(runs)}. Give each its own folder.")
    if not runs:
        raise MonitorError(
            f"{folder}: found no chunk files, such as NAME_1.txt. Give any other run as a file."
        )
    ((name, files),) = runs.items()
    if absent := [f"{name}_{chunk}.txt" for chunk in range(1, CHUNKS + 1) if chunk not in files]:
        raise MonitorError(
            f"{folder}: found no {some_of(absent)}. A run has one file for each of ten chunks."
        )
    return [files[chunk] for chunk in sorted(files)]


@dataclass
class _Line:
    delay: int
    k: int = field(compare=False)
    """No measure needs a negative's k. So two lines may differ in it, and one that is no number is 0."""


def _to_line(decision: str, k: str) -> _Line:
    # Some runs keep the chunk files' code for no risk.
    if to_code(decision) != RISK:
        with suppress(ValueError):
            return _Line(0, to_whole("k", k))
        return _Line(0, 0)
    if not (delay := to_whole("k", k)):
        raise ValueError("an alert at k = 0 comes before any writing; k counts from 1")
    return _Line(delay, delay)


def _decided_at(k: int, official: list[int] | None) -> Decided:
    return Decided(k, min(bisect_left(official, k) + 1, CHUNKS) if official else 0)


def _head(path: Path) -> str:
    """The first few lines that are not empty, joined with nothing between."""
    if path.exists() and not path.is_file():
        raise MonitorError(f"{path}: a pipe cannot be scored. Save the run to a file first.")
    with open_lines(path) as lines:
        return "".join(islice(filter(None, (line.strip(SPACES) for line in lines)), _HEAD_LINES))


def _write(path: Path, lines: Iterable[str]) -> None:
    if not path.exists():
        # It names the users at risk.
        path.touch(0o600)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
