"""Every user's risk after every writing, scored through the engine."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.collector import collector_paused
from monitor.corpora.corpus import Corpus, Outline
from monitor.corpora.read import CorpusReader, UnorderedError
from monitor.engine import score
from monitor.evaluation.chunks import at_chunk_ends, chunk_ends, official_k
from monitor.features.batches import batches, regrouped
from monitor.messages import Writing
from monitor.models.base import Model
from monitor.policies.base import CHUNKS, DecisionProtocol, Scores, passes
from monitor.progress import Progress, silent
from monitor.state import UserState

BATCH_WRITINGS = 8192


@dataclass(frozen=True)
class Trajectories:
    """A row for each moment at which a decision may fall. User i owns rows `bounds[i]:bounds[i + 1]`."""

    protocol: DecisionProtocol
    users: list[str]
    bounds: Ints
    scores: Scores
    charged: Ints
    """The delay that an alert at each row is charged: k, or under the chunk protocol the official k."""

    @classmethod
    def gathered(cls, users: list[str], owners: Ints, scores: Scores) -> "Trajectories":
        """From rows in feed order, of which the i-th is that of `users[owners[i]]`."""
        order = np.argsort(owners, kind="stable")
        scores = Scores(*(None if column is None else column[order] for column in scores))  # type: ignore[arg-type]
        bounds = owners[order].searchsorted(np.arange(len(users) + 1))
        return cls("writing", users, bounds, scores, scores.k)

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

    def under(self, protocol: DecisionProtocol, corpus: Outline) -> "Trajectories":
        """From the writing protocol to either."""
        return self if protocol == "writing" else self.in_chunks(chunk_ends(corpus, self.users, self.counts))

    def earliest(self) -> Ints:
        """Each user's smallest possible delay."""
        return np.maximum(self.charged[self.bounds[:-1]], 1)

    def risk_after(self, rows: int) -> Floats:
        """Each user's risk after so many writings or chunks, or at the end of a shorter history."""
        return self.scores.risk.take(np.minimum(self.bounds[:-1] + rows, self.bounds[1:]) - 1)


def trace(
    model: Model,
    corpus: Corpus | CorpusReader,
    protocol: DecisionProtocol = "writing",
    progress: Progress = silent,
) -> Trajectories:
    """Given a reader, the writings are scored as they come and none is held, unless they need sorting."""
    if isinstance(corpus, Corpus):
        return _follow(model, _user_by_user(corpus, progress), histories_are_whole=True).under(
            protocol, corpus
        )
    with collector_paused():
        with suppress(UnorderedError):
            return _follow(model, regrouped(corpus.as_they_come(), BATCH_WRITINGS)).under(protocol, corpus)
        return trace(model, corpus.whole(), protocol, progress)


def _user_by_user(corpus: Corpus, progress: Progress) -> Iterator[Sequence[Writing]]:
    done = 0
    for batch in batches(list(chain.from_iterable(corpus.histories().values())), BATCH_WRITINGS):
        yield batch
        done += len(batch)
        progress("Scoring writings", done, len(corpus.writings))


def _follow(
    model: Model, feed: Iterable[Sequence[Writing]], histories_are_whole: bool = False
) -> Trajectories:
    states: dict[str, UserState] = {}
    numbers: dict[str, int] = {}
    parts, owners = [], []
    for batch in feed:
        scored = score(model, states, batch)
        states |= scored.states
        if histories_are_whole:
            # Only the last user has writings still to come.
            states = {batch[-1].user: states[batch[-1].user]}
        own = np.array([numbers.setdefault(user, len(numbers)) for user in scored.states], np.int64)
        parts.append(scored.scores)
        owners.append(own.repeat(np.diff(scored.bounds)))
    return Trajectories.gathered(list(numbers), np.concatenate(owners), join_scores(parts))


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
