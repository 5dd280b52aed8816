"""Adds a batch to its users' trails, and thins those that have grown long. It runs for every writing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise, repeat

import numpy as np

from monitor.arrays import Flags, Ints, Words
from monitor.compiled import compiled
from monitor.messages import DELETIONS, Writing
from monitor.service.parsing import Parsed
from monitor.service.store.trails import ENTRY, INDEX_BITS, LATEST_WRITINGS, PLACE, POINT, short_digests
from monitor.state import UserState
from monitor.steps import Step

MOST_BYTES = 1024
STRETCHES = 40
"""Thinning cuts a user's history into at most so many equal stretches, and keeps the peak of each."""

_POINT_WORDS, _ENTRY_WORDS = POINT.itemsize // 4, ENTRY.itemsize // 4
_RISK_BITS = 0xFFFF


def warm_up() -> None:
    """Compile now, and not while a batch holds locks."""
    thinned({"": bytes(MOST_BYTES + 1)}, {"": UserState()})


def places_of(batch: Sequence[Parsed], feed: int) -> np.ndarray:
    """A `PLACE` for each of the batch's writings."""
    places, start = np.zeros(sum(len(own.offsets) for own in batch), PLACE), 0
    places["feed"] = feed
    for own in batch:
        these, start = places[start : start + len(own.offsets)], start + len(own.offsets)
        records, offsets = own.record_range, np.asarray(own.offsets, np.int64)
        numbers = _numbers_in_records(own) if (offsets[1:] == offsets[:-1]).any() else 0
        if records.line_starts is not None and records.digests is not None:
            lines = (
                slice(None) if own.offsets is records.offsets else np.searchsorted(records.offsets, offsets)
            )
            these["digest"], offsets = short_digests(records.digests[lines]), records.line_starts[lines]
        these["partition"], these["address"] = own.partition, offsets << INDEX_BITS | numbers
    return places


def _numbers_in_records(parsed: Parsed) -> Ints:
    """Deletions are left out, since whether a parser gives one can depend on what it has read before."""
    counts, numbers = Counter[int](), []
    for offset, writing in zip(parsed.offsets, parsed.writings, strict=True):
        numbers.append(counts[offset])
        counts[offset] += writing.action not in DELETIONS
    return np.minimum(numbers, (1 << INDEX_BITS) - 1)


def extended(
    before: Mapping[str, bytes], step: Step, writings: Sequence[Writing], places: np.ndarray
) -> dict[str, bytes]:
    """The trail of each user in `step.states`, in that order, with all of the step's rows."""
    entries = np.empty(len(step.positions), ENTRY)
    points = entries["point"]
    points["k"], points["risk"] = step.scores.k, step.scores.risk
    points["threshold"], entries["place"] = step.thresholds.clip(0, 1), places.take(step.positions)
    added, ends = entries.tobytes(), (step.bounds * ENTRY.itemsize).tolist()
    earlier = map(before.get, step.states, repeat(b""))
    trails = {
        user: trail + added[start:end]
        for user, trail, start, end in zip(step.states, earlier, ends, ends[1:], strict=False)
    }
    for user in step.accounts_deleted(writings):
        # Their k has started again.
        trails[user] = trails[user][len(trails[user]) - step.states[user].k * ENTRY.itemsize :]
    return trails


def thinned(trails: dict[str, bytes], states: Mapping[str, UserState]) -> list[bytes]:
    """The same trails in the same order, none longer than `MOST_BYTES`."""
    if long := {user: trail for user, trail in trails.items() if len(trail) > MOST_BYTES}:
        cited: list[int] = []
        for user in long:
            state = states[user]
            cited += [own[1] for own in state.cited]
            if state.acute and state.acute.latest:
                cited.append(state.acute.latest.k)
            cited.append(0)
        bounds = np.fromiter(chain([0], map(len, long.values())), np.int64).cumsum()
        words, ends = _thin(np.frombuffer(b"".join(long.values()), np.uint8), bounds, np.array(cited))
        packed = words.tobytes()
        trails = trails | dict(zip(long, [packed[a:b] for a, b in pairwise(ends.tolist())], strict=True))
    return list(trails.values())


@compiled
def _thin(trails: Flags, bounds: Ints, cited: Ints) -> tuple[Words, Ints]:
    """`cited` has the k of each trail's cited writings, and then a 0. Bounds are in bytes."""
    most = _POINT_WORDS * (1 + STRETCHES) + _ENTRY_WORDS * LATEST_WRITINGS
    out = np.empty(most * len(bounds) + _ENTRY_WORDS * len(cited), np.uint32)
    ends, size, cited_end = np.zeros(len(bounds), np.int64), 0, -1
    for user in range(len(bounds) - 1):
        cited_start = cited_end = cited_end + 1
        while cited[cited_end]:
            cited_end += 1
        ends[user + 1] = 4 * size
        # A damaged trail is dropped.
        if (bounds[user + 1] - bounds[user]) % 4:
            continue
        words = trails[bounds[user] : bounds[user + 1]].view(np.uint32)
        first_entry = 0 if words[0] else _POINT_WORDS * (1 + np.int64(words[1]))
        latest = len(words) - LATEST_WRITINGS * _ENTRY_WORDS
        if first_entry > latest or (len(words) - first_entry) % _ENTRY_WORDS:
            continue

        # A stretch's length is a power of two, so that each later one joins whole earlier ones.
        shift = 0
        while words[latest] >> shift >= STRETCHES:
            shift += 1
        header, size, stretch = size, size + _POINT_WORDS, -1
        at = _POINT_WORDS if first_entry else 0
        while at < latest:
            k, risks = words[at], words[at + 1]
            at += _POINT_WORDS if at < first_entry else _ENTRY_WORDS
            if stretch < k >> shift < STRETCHES:
                stretch, size = k >> shift, size + _POINT_WORDS
            # Positive floats sort as their bits do.
            elif k >> shift != stretch or risks & _RISK_BITS < out[size - 1] & _RISK_BITS:
                continue
            out[size - 2], out[size - 1] = k, risks
        out[header], out[header + 1] = 0, (size - header) // _POINT_WORDS - 1

        room = cited_end - cited_start
        for at in range(first_entry, len(words), _ENTRY_WORDS):
            is_cited = False
            for other in range(cited_start, cited_end):
                is_cited |= cited[other] == words[at]
            if at >= latest or (is_cited and (room := room - 1) >= 0):
                for word in range(_ENTRY_WORDS):
                    out[size + word] = words[at + word]
                size += _ENTRY_WORDS
        ends[user + 1] = 4 * size
    return out[:size], ends
