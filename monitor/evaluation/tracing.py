"""Scoring a corpus through the engine, to trajectories."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from monitor.collector import collector_paused
from monitor.corpora.corpus import Corpus
from monitor.corpora.read import CorpusReader, MustBeHeldError
from monitor.engine import score
from monitor.evaluation.trajectories import Trajectories, join_scores
from monitor.features.batches import batches, characters
from monitor.messages import Writing
from monitor.models.base import Model
from monitor.policies.base import DecisionProtocol
from monitor.progress import Progress, silent
from monitor.state import UserState

BATCH_WRITINGS = 8192
# Opening a user's state costs as much as several writings, so where many users take turns a batch grows.
WRITINGS_A_USER, MOST_HELD_WRITINGS, MOST_HELD_CHARACTERS = 16, 1 << 16, 1 << 24


def trace(
    model: Model,
    corpus: Corpus | CorpusReader,
    protocol: DecisionProtocol = "writing",
    progress: Progress = silent,
) -> Trajectories:
    """Given a reader, the writings are scored as they come, and held only if they need sorting."""
    if isinstance(corpus, Corpus):
        by_writing = _follow(model, _user_by_user(corpus, progress), histories_are_whole=True)
        return by_writing.under(protocol, corpus)
    with collector_paused():
        with suppress(MustBeHeldError):
            return _follow(model, _as_read(corpus, progress)).under(protocol, corpus)
        return trace(model, corpus.whole(progress), protocol, progress)


def _user_by_user(corpus: Corpus, progress: Progress) -> Iterator[Sequence[Writing]]:
    done = 0
    for batch in batches(list(chain.from_iterable(corpus.histories().values())), BATCH_WRITINGS):
        yield batch
        done += len(batch)
        progress("Scoring writings", done, len(corpus.writings))


def _as_read(reader: CorpusReader, progress: Progress) -> Iterator[Sequence[Writing]]:
    batch: list[Writing] = []
    users: set[str] = set()
    size = 0
    for block in reader.as_they_come(progress):
        batch += block
        users.update([writing.user for writing in block])
        size += characters(block)
        enough = min(max(BATCH_WRITINGS, WRITINGS_A_USER * len(users)), MOST_HELD_WRITINGS)
        if len(batch) >= enough or size >= MOST_HELD_CHARACTERS:
            yield batch
            batch, users, size = [], set(), 0
    if batch:
        yield batch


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
