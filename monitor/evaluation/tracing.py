"""Scoring a corpus through the engine, to trajectories."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from monitor.acute import Screen
from monitor.changes import redacted
from monitor.corpora.corpus import Corpus
from monitor.corpora.read import CorpusReader, MustBeHeldError
from monitor.engine import NO_POLICY, Engine
from monitor.evaluation.trajectories import Trajectories
from monitor.features.batches import batches, characters
from monitor.garbage import gc_paused
from monitor.messages import Alert, Writing, unix_times
from monitor.models.base import Model
from monitor.policies.base import DecisionProtocol, join_scores
from monitor.progress import Progress, silent
from monitor.state import UserState
from monitor.steps import Step

BATCH_WRITINGS = 8192
# Opening a user's state costs as much as several writings, so where many users take turns a batch grows.
WRITINGS_A_USER, MOST_HELD_WRITINGS, MOST_HELD_CHARACTERS = 16, 1 << 16, 1 << 24


def trace(
    model: Model,
    corpus: Corpus | CorpusReader,
    protocol: DecisionProtocol = "writing",
    progress: Progress = silent,
    screen: Screen | None = None,
    timed: bool = False,
) -> Trajectories:
    """Given a reader, the writings are scored as they come, and held only if they need sorting.

    With `timed` the scores have the writings' times, which costs a little.
    """
    engine = Engine(model, NO_POLICY, "", screen=screen)
    if isinstance(corpus, Corpus):
        by_writing = _follow(engine, _user_by_user(corpus, progress), timed, histories_are_whole=True)
        return by_writing.under(protocol, corpus)
    with gc_paused():
        with suppress(MustBeHeldError):
            return _follow(engine, _as_read(corpus, progress), timed).under(protocol, corpus)
        return trace(model, corpus.whole(progress), protocol, progress, screen, timed)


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
    engine: Engine, feed: Iterable[Sequence[Writing]], timed: bool, histories_are_whole: bool = False
) -> Trajectories:
    states: dict[str, UserState] = {}
    numbers: dict[str, int] = {}
    counts: dict[str, int] = {}
    acute: dict[str, list[Alert]] = {}
    parts, owners = [], []
    for batch in feed:
        step = engine.step(states, batch)
        states |= step.states
        if histories_are_whole:
            # Only the last user has writings still to come.
            states = {user: states[user] for user in states.keys() & {batch[-1].user}}
        own = np.array([numbers.setdefault(user, len(numbers)) for user in step.states], np.int64)
        counts |= {user: state.k for user, state in step.states.items()}
        times = np.array(unix_times(batch))[step.positions] if timed else None
        parts.append(step.scores._replace(time=times))
        owners.append(own.repeat(np.diff(step.bounds)))
        _keep_acute(acute, step, batch)
    if not parts:
        # Every record was ignored, as reposts are.
        return Trajectories.gathered([], np.empty(0, np.int64), engine.step({}, []).scores)
    everyone = Trajectories.gathered(list(numbers), np.concatenate(owners), join_scores(parts))
    return replace(since_deletion(everyone, counts), acute=list(chain.from_iterable(acute.values())))


def _keep_acute(acute: dict[str, list[Alert]], step: Step, batch: Sequence[Writing]) -> None:
    for user in step.accounts_deleted(batch):
        acute.pop(user, None)
    for user, ids in step.writings_deleted(batch).items():
        if user in acute:
            acute[user] = [redacted(alert, ids) for alert in acute[user]]
    # Replay's engine has no policy, so every alert is acute.
    for _, alert in step.standing(batch):
        acute.setdefault(alert.user, []).append(alert)


def since_deletion(everyone: Trajectories, counts: dict[str, int]) -> Trajectories:
    """Each user's last rows, as many as their count. That is fewer than all if they deleted their account."""
    kept = np.array(list(counts.values()), np.int64)
    if kept.all() and kept.sum() == everyone.bounds[-1]:
        return everyone
    bounds = np.concatenate([[0], kept.cumsum()])
    scores = everyone.scores.take(np.arange(bounds[-1]) + (everyone.bounds - bounds)[1:].repeat(kept))
    return Trajectories("writing", list(compress(counts, kept)), np.unique(bounds), scores, scores.k)
