"""A run's costliest errors, each with the evidence that the engine held at the time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monitor.alerting import explain
from monitor.arrays import Bools, Floats
from monitor.changes import counted, without_writings
from monitor.engine import score
from monitor.evaluation.measures import erde_costs
from monitor.evaluation.replay import Replayed
from monitor.evaluation.runs import aligned
from monitor.evaluation.tracing import BATCH_WRITINGS
from monitor.features.batches import batches
from monitor.messages import WeightyTerm, Writing
from monitor.models.base import Model
from monitor.state import UserState

DEADLINE = 50
MOST_OF_A_KIND = 3
MOST_QUOTES = 2
QUOTE_LENGTH = 240


class Quote(NamedTuple):
    k: int
    text: str


class Case(NamedTuple):
    """A user at the moment of their alert or, with none, of their highest risk."""

    user: str
    cost: float
    k: int
    writings: int
    risk: float
    threshold: float
    terms: list[WeightyTerm]
    quotes: list[Quote]


class Kind(NamedTuple):
    title: str
    caption: str
    total: int
    cases: list[Case]


def costliest_errors(
    run: Replayed, truth: Mapping[str, bool], histories: Mapping[str, list[Writing]]
) -> list[Kind]:
    """Kind by kind, because misses cost so much more than false alerts that one list would show no other."""
    trajectories = run.trajectories
    users, bounds, risk = trajectories.users, trajectories.bounds, trajectories.scores.risk
    at_risk, control = (np.array([truth.get(user) == label for user in users]) for label in (True, False))
    delays = aligned(run.delays, users)
    costs = erde_costs(at_risk, delays, DEADLINE, sum(truth.values()) / len(truth))
    alert_rows = trajectories.alert_rows(run.thresholds)

    def case(index: int) -> Case:
        start, end = bounds[index : index + 2]
        row = alert_rows[index] if delays[index] else start + risk[start:end].argmax()
        k = int(trajectories.scores.k[row])
        terms, quotes = _evidence(run.models[index], histories[users[index]], k)
        writings = int(trajectories.scores.k[end - 1])
        return Case(users[index], costs[index], k, writings, risk[row], run.thresholds[row], terms, quotes)

    def kind(title: str, caption: str, members: Bools, badness: Floats) -> Kind:
        worst = members.nonzero()[0][np.argsort(-badness[members], kind="stable")][:MOST_OF_A_KIND]
        return Kind(title, caption, int(members.sum()), [case(index) for index in worst.tolist()])

    peaks = np.maximum.reduceat(risk, bounds[:-1])
    return [
        kind("Missed", "Lowest peak risk first, shown at that peak.", at_risk & (delays == 0), -peaks),
        kind(
            "Late",
            f"Alerted after {DEADLINE} writings, latest first.",
            at_risk & (delays > DEADLINE),
            delays.astype(float),
        ),
        kind("False alerts", "Highest risk at the alert first.", control & (delays > 0), risk[alert_rows]),
    ]


def _evidence(model: Model, history: list[Writing], k: int) -> tuple[list[WeightyTerm], list[Quote]]:
    """As it stood at the k-th writing, less what has been deleted since."""
    if not k:
        return [], []
    state, places = _scored(model, history)
    places = places[-state.k :]
    deleted = {own.id for own in history if own.action == "delete" and own.id}
    state, _ = _scored(model, history[: places[k - 1] + 1])
    evidence = explain(model, without_writings(state, counted(state, deleted)))
    cited = evidence.writings[:MOST_QUOTES]
    return evidence.terms, [Quote(one.k, _excerpt(history[places[one.k - 1]])) for one in cited]


def _scored(model: Model, history: list[Writing]) -> tuple[UserState, list[int]]:
    """The user's state after these records, and the places of those that counted."""
    states: dict[str, UserState] = {}
    places, done = [], 0
    for batch in batches(history, BATCH_WRITINGS):
        step = score(model, states, batch)
        states |= step.states
        places += [done + position for position in step.positions]
        done += len(batch)
    return states[history[0].user], places


def _excerpt(writing: Writing) -> str:
    text = " ".join(f"{writing.title or ''} {writing.text}".split())
    return text if len(text) <= QUOTE_LENGTH else text[:QUOTE_LENGTH].rstrip() + "…"
