"""Where a corpus's labels come from, and how well they match its users."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from monitor.corpora.entries import MOST_NAMED, counted, some_of
from monitor.corpora.layout import Layout, has_texts
from monitor.corpora.user_lists import read_truth, to_label
from monitor.errors import MonitorError

_GIVE_TRUTH = "Give the users' labels with --truth FILE."
_MOST_SILENT_SHARE = 0.05


class OwnLabels:
    """Labels from a column or a class folder. Their faults count only if no truth file takes their place."""

    def __init__(self) -> None:
        self.labels: dict[str, bool] = {}
        self.fault: str | None = None

    def add(self, user: str, value: Any, path: Path, unit: str, place: int) -> None:
        try:
            label = to_label(value)
            if self.labels.setdefault(user, label) != label:
                raise ValueError(f"{user} has both labels, but a label is a user's and not a writing's")
        except ValueError as error:
            self.fault = self.fault or f"{path}, {unit} {place}: {error}. {_GIVE_TRUTH}"


def refuse_mixed_splits(layout: Layout) -> None:
    """A model trained on a folder that holds both splits would be tested on its own training users."""
    if layout.mixes_splits():
        raise MonitorError(
            f"{layout.root}: this holds a training split and another. Give one of them, "
            "or pool them on purpose with --truth FILE."
        )


def choose_labels(
    layout: Layout, given: dict[str, bool] | None, own: OwnLabels, users: Collection[str], notes: list[str]
) -> dict[str, bool]:
    """The labels given, else those of a truth file nearby, else the corpus's own."""
    labels = _nearby_truth(layout, users, notes) if given is None else given
    if given is not None and given.keys().isdisjoint(users):
        raise MonitorError(
            f"The truth file names no user of the corpus: it has {some_of(list(given)[:3]) or 'no one'}, "
            f"and the corpus has {some_of(list(users)[:3])}. Give this corpus's truth file."
        )
    if not labels:
        if own.fault:
            raise MonitorError(own.fault)
        labels = own.labels
    elif differing := [user for user, label in own.labels.items() if labels.get(user, label) != label]:
        notes.append(f"The truth file overrides the corpus's own label for {some_of(differing)}.")
    if labels:
        if silent := [user for user in labels if user not in users]:
            notes.append(f"{counted(len(silent), 'user')} with a label but no writings: {some_of(silent)}.")
        # So many are another split's users, who would all be measured as missed or as rightly left alone.
        if len(silent) > max(MOST_NAMED, _MOST_SILENT_SHARE * len(labels)):
            labels = {user: label for user, label in labels.items() if user in users}
            notes.append("The labels cover more than this corpus, so those users are left out.")
        if unlabelled := [user for user in users if user not in labels]:
            notes.append(
                f"{counted(len(unlabelled), 'user')} with writings but no label: {some_of(unlabelled)}."
            )
    return labels


def _nearby_truth(layout: Layout, users: Collection[str], notes: list[str]) -> dict[str, bool]:
    """Several truth files may lie together, so those count that name a user of this corpus."""
    labels: dict[str, bool] = {}
    for path in layout.truth_files:
        try:
            truth = read_truth(path)
        except MonitorError as error:
            raise MonitorError(f"{error} If it is no truth file, rename it.") from None
        if has_texts(path):
            notes.append(f"Read only the labels of {path}. If its texts are writings, rename it.")
        if truth.keys().isdisjoint(users):
            continue
        if any(labels.setdefault(user, label) != label for user, label in truth.items()):
            names = some_of([other.name for other in layout.truth_files])
            raise MonitorError(
                f"{path.parent}: the truth files {names} disagree. Choose one with --truth FILE."
            )
    if layout.truth_files and not labels:
        notes.append(f"Skipped {some_of(layout.truth_files)}: no user of this corpus is named there.")
    return labels
