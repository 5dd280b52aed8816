"""Readability and posting statistics, which do not depend on the topic. Model files hold these names."""

import re
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.features import tokenizer
from monitor.models.composed.features.tokenized import TokenizedBatch

READABILITY = {
    "words per sentence": ("words", "sentences"),
    "syllables per word": ("syllables", "words"),
    "letters per word": ("letters", "words"),
    "long words": ("long words", "words"),
}
POSTING = {
    "words per writing": ("words", "writings"),
    "sentences per writing": ("sentences", "writings"),
    "questions": ("questions", "sentences"),
    "exclamations": ("exclamations", "sentences"),
    "links": ("links", "writings"),
    "writings with a title": ("titled", "writings"),
    "writings per day": ("timed", "days"),
}
RATIOS = READABILITY | POSTING

SUMMED = (
    *("words", "syllables", "letters", "long words", "questions", "exclamations", "links"),
    *("sentences", "writings", "titled", "timed"),
)
# Two more columns, of which a history keeps the largest: days since the calendar's start, and to its end.
EXTREMES = 2

_FIRST_DAY, _CALENDAR_DAYS = datetime.min.replace(tzinfo=UTC), date.max.toordinal()
_VOWELS = re.compile(r"[aiouy][aeiouy]*|e[aeiouy]+|e(?!$)")


def measure(batch: TokenizedBatch) -> Floats:
    """A row for each writing. One without a word counts for nothing."""
    spellings, which = batch.spellings
    is_word = batch.is_word
    syllables = np.array([max(len(_VOWELS.findall(word)), 1) for word in spellings], np.int64)[which]
    letters = np.array([len(word) for word in spellings], np.int64)[which]
    initials = np.array([word[:1] for word in spellings], "U1")[which]
    last = np.diff(batch.owners, append=-1) != 0
    ends_sentence = np.isin(initials, list(".!?。")) | last
    # "?!" ends one sentence.
    ends_sentence[:-1] &= last[:-1] | ~np.isin(initials[1:], list(".!?。"))
    by_token: list[Any] = [
        *(is_word, syllables * is_word, letters * is_word, (syllables >= 3) & is_word),
        *(initials == "?", initials == "!", batch.tokens.kinds == tokenizer.LINK, ends_sentence),
    ]
    by_writing = np.zeros((len(batch.writings), 3 + EXTREMES))
    for row, writing in enumerate(batch.writings):
        by_writing[row, :2] = 1, bool(writing.title)
        if writing.time:
            day = (writing.time - _FIRST_DAY).days
            by_writing[row, 2:] = 1, day, _CALENDAR_DAYS - day
    measures = np.column_stack([*map(batch.per_writing, by_token), by_writing])
    return np.asarray(measures * (measures[:, :1] > 0))


def ratios(totals: Floats, names: tuple[str, ...]) -> Floats:
    """From histories' totals of `measure`, a column for each of these `RATIOS`."""
    columns = dict(zip(SUMMED, totals.T, strict=False))
    columns["days"] = totals[:, -2] + totals[:, -1] - _CALENDAR_DAYS + 1
    pairs = [RATIOS[name] for name in names]
    return np.column_stack([columns[above] / np.maximum(columns[below], 1) for above, below in pairs])
