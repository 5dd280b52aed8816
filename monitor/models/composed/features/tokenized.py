"""A batch of writings, tokenized once for all the features that read it."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.features.batches import Batch
from monitor.features.tokenizer import LAST_CONTENT_KIND, full_texts, tokenize

BLOCK_WRITINGS = 4096

Result = TypeVar("Result")


class TokenizedBatch:
    """The i-th user wrote `writings[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, batch: Batch) -> None:
        self.writings, self.bounds = batch
        self.tokens = tokenize(full_texts(self.writings))
        self._cache: dict[Hashable, Any] = {}

    def cached(self, compute: Callable[["TokenizedBatch"], Result]) -> Result:
        """`compute(batch)`, computed once."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return cast(Result, self._cache[compute])

    def apart(self) -> "TokenizedBatch":
        """The same writings, as if each were by another user. The two batches share their cache."""
        batch = copy(self)
        batch.bounds = np.arange(len(self.writings) + 1)
        return batch

    @cached_property
    def is_word(self) -> Bools:
        """For each token. Emoji count as words; numbers, punctuation, links and mentions do not."""
        return self.tokens.kinds <= LAST_CONTENT_KIND

    @cached_property
    def owners(self) -> Ints:
        """Each token's writing."""
        return np.repeat(np.arange(len(self.writings)), np.diff(self.tokens.bounds))

    @cached_property
    def spellings(self) -> tuple[list[str], Ints]:
        """The distinct tokens, and each token's place among them: work on strings is done once for each."""
        distinct, which = np.unique(self.tokens.hashes, return_inverse=True)
        example = np.empty(len(distinct), np.int64)
        example[which] = np.arange(len(which))
        return self.tokens.spell_many(example), which

    def per_writing(self, per_token: Bools | Ints) -> Floats:
        return np.bincount(self.owners, per_token, len(self.writings)).astype(np.float64)
