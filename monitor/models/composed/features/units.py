"""The kinds of term: words, word n-grams and character 3-grams. Model files hold these names and hashes."""

import inspect
from collections.abc import Callable
from datetime import UTC
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Hashes, Ints
from monitor.features.terms import join
from monitor.models.composed.features.tokenized import TokenizedBatch

Unit = Literal["words", "pairs", "ngrams", "timed-ngrams", "char3"]

# A longer run of letters is no word, and would only make work.
_LONGEST_WORD = 60


class TermSequence(NamedTuple):
    """The i-th writing owns terms `bounds[i]:bounds[i + 1]`. One that is not text is spelled `<so>`."""

    hashes: Hashes
    bounds: Ints
    spell: Callable[[int], str]

    def describe(self, term: int) -> tuple[str, bool]:
        """A term's spelling, and whether it is text."""
        spelling = self.spell(term)
        return spelling, not spelling.startswith("<")


def terms_of(batch: TokenizedBatch, unit: Unit) -> TermSequence:
    """
    >>> from monitor.messages import Writing
    >>> from monitor.features.batches import Batch
    >>> writing = Writing(user="u1", text="So, so sad", time="2024-01-06T03:00")
    >>> batch = TokenizedBatch(Batch([writing], np.array([0, 1])))
    >>> for unit in ("pairs", "char3", "timed-ngrams"):
    ...     terms = terms_of(batch, unit)
    ...     print([terms.spell(at) for at in range(len(terms.hashes))])
    ['so so', 'so sad']
    ['_so', 'so_', '_so', 'so_', '_sa', 'sad', 'ad_']
    ['<hour 3>', '<weekend>', 'so', 'so so', 'so so sad', 'so', 'so sad', 'sad']
    """
    return batch.cached(_EXTRACTORS[unit])


def _word_ngrams(batch: TokenizedBatch, shortest: int, longest: int) -> TermSequence:
    """No n-gram reaches past the end of its writing."""
    tokens, words = batch.tokens, batch.is_word.nonzero()[0]
    singles, bounds = tokens.hashes[words], words.searchsorted(tokens.bounds)
    runs = [singles]
    for ahead in range(1, longest):
        runs.append(inspect.unwrap(join)(runs[-1], np.roll(singles, -ahead)))
    lengths = np.arange(shortest, longest + 1)
    words_left = np.repeat(bounds[1:], np.diff(bounds)) - np.arange(len(words))
    whole = np.flatnonzero(lengths <= words_left[:, None])

    def spell(term: int) -> str:
        first, length = divmod(int(whole[term]), len(lengths))
        return " ".join(map(tokens.spell, words[first : first + shortest + length]))

    hashes = np.column_stack(runs[shortest - 1 :]).ravel()[whole]
    return TermSequence(hashes, whole.searchsorted(bounds * len(lengths)), spell)


def _timed_ngrams(batch: TokenizedBatch) -> TermSequence:
    """Before each writing's n-grams, its hour in UTC and whether that fell on a weekend."""
    ngrams = terms_of(batch, "ngrams")
    starts, marks = [], []
    for writing, start, end in zip(batch.writings, ngrams.bounds, ngrams.bounds[1:], strict=False):
        if writing.time and end > start:
            time = writing.time.astimezone(UTC)
            starts += [start, start]
            marks += [f"<hour {time.hour}>", "<weekend>" if time.weekday() >= 5 else "<weekday>"]
    before = np.array(starts, np.int64)
    places = before + np.arange(len(before))

    def spell(term: int) -> str:
        earlier = int(places.searchsorted(term))
        is_mark = earlier < len(places) and places[earlier] == term
        return marks[earlier] if is_mark else ngrams.spell(term - earlier)

    hashes = np.insert(ngrams.hashes, before, np.array([_hash(mark) for mark in marks], np.uint64))
    return TermSequence(hashes, ngrams.bounds + before.searchsorted(ngrams.bounds), spell)


def _character_trigrams(batch: TokenizedBatch) -> TermSequence:
    spellings, which = batch.spellings
    by_spelling = [_trigram_hashes(spelling[:_LONGEST_WORD]) for spelling in spellings]
    sizes = np.array([len(hashes) // 8 for hashes in by_spelling], np.int64)
    own_sizes = sizes[which] * batch.is_word
    starts = np.concatenate([[0], own_sizes.cumsum()])
    shifts = (sizes.cumsum() - sizes)[which] - starts[:-1]
    sources = np.arange(starts[-1]) + np.repeat(shifts, own_sizes)

    def spell(term: int) -> str:
        token = starts.searchsorted(term, "right") - 1
        return _trigrams(spellings[which[token]][:_LONGEST_WORD])[int(term - starts[token])]

    return TermSequence(
        np.frombuffer(b"".join(by_spelling), np.uint64)[sources], starts[batch.tokens.bounds], spell
    )


def _trigrams(word: str) -> list[str]:
    padded = f"_{word}_"
    return [padded[start : start + 3] for start in range(len(word))]


@lru_cache(1 << 16)
def _trigram_hashes(word: str) -> bytes:
    return np.array([_hash(trigram) for trigram in _trigrams(word)], np.uint64).tobytes()


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "surrogatepass"))


_EXTRACTORS: dict[Unit, Callable[[TokenizedBatch], TermSequence]] = {
    "words": lambda batch: _word_ngrams(batch, 1, 1),
    "pairs": lambda batch: _word_ngrams(batch, 2, 2),
    "ngrams": lambda batch: _word_ngrams(batch, 1, 3),
    "timed-ngrams": _timed_ngrams,
    "char3": _character_trigrams,
}
