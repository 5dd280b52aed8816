"""Every user's risk after every writing, scored through the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.corpora.corpus import Corpus
from monitor.engine import score
from monitor.evaluation.chunks import at_chunk_ends, chunk_ends, official_k
from monitor.features.batches import batches
from monitor.models.base import Model
from monitor.policies.base import CHUNKS, DecisionProtocol, Scores, passes
from monitor.progress import Progress, silent
from monitor.state import UserState

BATCH_WRITINGS = 4096


@dataclass(frozen=True)
class Trajectories:
    """A row for each moment at which a decision may fall. User i owns rows `bounds[i]:bounds[i + 1]`."""

    protocol: DecisionProtocol
    users: list[str]
    bounds: Ints
    scores: Scores
    charged: Ints
    """The delay that an alert at each row is charged: k, or under the chunk protocol the official k."""

    @property
    def counts(self) -> Ints:
        """Each user's writings."""
        return self.scores.k[self.bounds[1:] - 1]

    def alert_rows(self, thresholds: Floats) -> Ints:
        """The row of each user's first alert, and -1 where there is none."""
        passing = passes(self.scores.informative, self.scores.risk, thresholds)
        due = np.append(passing.nonzero()[0], self.bounds[-1])
        first = due[due.searchsorted(self.bounds[:-1])]
        return np.where(first < self.bounds[1:], first, -1)

    def delays(self, thresholds: Floats) -> Ints:
        rows = self.alert_rows(thresholds)
        return np.where(rows >= 0, self.charged[rows], 0)

    def in_chunks(self, ends: Ints) -> "Trajectories":
        """From the writing protocol to the chunk protocol. `ends` has a row for each user."""
        scores = at_chunk_ends(self.scores, self.bounds, ends)
        bounds = np.arange(len(self.users) + 1) * CHUNKS
        return Trajectories("chunk", self.users, bounds, scores, official_k(ends).ravel())

    def earliest(self) -> Ints:
        """Each user's smallest possible delay."""
        return np.maximum(self.charged[self.bounds[:-1]], 1)

    def risk_after(self, rows: int) -> Floats:
        """Each user's risk after so many writings or chunks, or at the end of a shorter history."""
        return self.scores.risk.take(np.minimum(self.bounds[:-1] + rows, self.bounds[1:]) - 1)


def trace(
    model: Model, corpus: Corpus, protocol: DecisionProtocol = "writing", progress: Progress = silent
) -> Trajectories:
    histories = corpus.histories()
    counts = dict.fromkeys(histories, 0)
    parts = []
    states: dict[str, UserState] = {}
    done = 0
    for batch in batches(list(chain.from_iterable(histories.values())), BATCH_WRITINGS):
        scored = score(model, states, batch)
        parts.append(scored.scores)
        counts.update((user, state.k) for user, state in scored.states.items())
        # Batches go user by user, so only the last user's state is needed again.
        last = batch[-1].user
        states = {last: scored.states.get(last) or states[last]}
        done += len(batch)
        progress("Scoring writings", done, len(corpus.writings))

    users, scores = list(histories), join_scores(parts)
    bounds = np.cumsum([0, *counts.values()])
    by_writing = Trajectories("writing", users, bounds, scores, scores.k)
    if protocol == "writing":
        return by_writing
    return by_writing.in_chunks(chunk_ends(corpus, users, by_writing.counts))


def join_scores(parts: Sequence[Scores]) -> Scores:
    chunks = [part.chunk for part in parts if part.chunk is not None]
    signals = [part.signals for part in parts if part.signals is not None]
    return Scores(
        np.concatenate([part.k for part in parts]),
        np.concatenate([part.risk for part in parts]),
        np.concatenate([part.informative for part in parts]),
        np.concatenate(chunks) if chunks else None,
        np.concatenate(signals) if signals else None,
    )
