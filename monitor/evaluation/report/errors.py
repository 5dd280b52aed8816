"""A run's costliest errors, each with the evidence that the engine held at the time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.engine import explain, score
from monitor.evaluation.measures import erde_costs
from monitor.evaluation.replay import Replayed
from monitor.evaluation.runs import aligned
from monitor.evaluation.tracing import BATCH_WRITINGS
from monitor.features.batches import batches
from monitor.messages import WeightyTerm, Writing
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
        history, k = histories[users[index]], int(trajectories.scores.k[row])
        terms, quotes = _evidence(run, index, history[:k])
        return Case(
            users[index], costs[index], k, len(history), risk[row], run.thresholds[row], terms, quotes
        )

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


def _evidence(run: Replayed, index: int, so_far: list[Writing]) -> tuple[list[WeightyTerm], list[Quote]]:
    if not so_far:
        return [], []
    model = run.models[index]
    states: dict[str, UserState] = {}
    counted: list[Writing] = []
    for batch in batches(so_far, BATCH_WRITINGS):
        scored = score(model, states, batch)
        states |= scored.states
        counted += [batch[position] for position in scored.positions]
    evidence = explain(model, states[so_far[0].user])
    cited = evidence.writings[:MOST_QUOTES]
    return evidence.terms, [Quote(one.k, _excerpt(counted[one.k - 1])) for one in cited]


def _excerpt(writing: Writing) -> str:
    text = " ".join(f"{writing.title or ''} {writing.text}".split())
    return text if len(text) <= QUOTE_LENGTH else text[:QUOTE_LENGTH].rstrip() + "…"
