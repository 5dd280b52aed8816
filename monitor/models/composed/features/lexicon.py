"""Counting the words and phrases of named categories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from monitor.arrays import Floats
from monitor.features.tokenizer import tokenize
from monitor.models.composed.features.tokenized import TokenizedBatch

Categories = Mapping[str, Sequence[str]]
"""Each category's entries: words or phrases. A word that ends in `*` stands for all that start so."""


@dataclass
class _Node:
    """The entries that start with the same words."""

    categories: set[int] = field(default_factory=set)
    following: dict[str, "_Node"] = field(default_factory=dict)


class Lexicon:
    """As in LIWC, a whole word beats a stem, and a long stem a short one. A phrase counts beside its words.

    >>> from monitor.messages import Writing
    >>> from monitor.features.batches import Batch
    >>> lexicon = Lexicon({"sad": ["cry*", "let down"], "shiny": ["crystal*"]})
    >>> writing = Writing(user="u1", text="Let down, crying. Crystals!")
    >>> lexicon(TokenizedBatch(Batch([writing], np.array([0, 1]))))
    array([[2., 1.]])
    """

    def __init__(self, categories: Categories) -> None:
        self._width = len(categories)
        self._root = _Node()
        self._longest = 0
        for category, entries in enumerate(categories.values()):
            tokens = tokenize(entries)
            for start, end in pairwise(tokens.bounds.tolist()):
                node = self._root
                for word in " ".join(map(tokens.spell, range(start, end))).replace(" *", "*").split():
                    node = node.following.setdefault(word, _Node())
                    self._longest = max(self._longest, len(word))
                node.categories.add(category)

    def __call__(self, batch: TokenizedBatch) -> Floats:
        """A row of counts for each writing."""
        spellings, which = batch.spellings
        matches = [self._matches(self._root, spelling) for spelling in spellings]
        member = np.zeros((len(spellings), self._width), np.bool_)
        for row, nodes in enumerate(matches):
            if nodes:
                member[row, list(next((node.categories for node in nodes if node.categories), ()))] = True
        listed = np.asarray(member.any(axis=1))[which].nonzero()[0]
        rows, categories = member[which[listed]].nonzero()
        cells = batch.owners[listed[rows]] * self._width + categories
        counts = np.bincount(cells, minlength=len(batch.writings) * self._width).reshape(-1, self._width)

        opens_phrase = np.array([any(node.following for node in nodes) for nodes in matches], np.bool_)
        for token in opens_phrase[which].nonzero()[0].tolist():
            writing, nodes = batch.owners[token], matches[which[token]]
            for ahead in range(token + 1, batch.tokens.bounds[writing + 1]):
                word = spellings[which[ahead]]
                nodes = [found for node in nodes for found in self._matches(node, word)]
                if not nodes:
                    break
                for category in set().union(*(node.categories for node in nodes)):
                    counts[writing, category] += 1
        return counts.astype(np.float64)

    def _matches(self, node: _Node, word: str) -> list[_Node]:
        """The closest first."""
        if not node.following:
            return []
        patterns = [word, *(word[:size] + "*" for size in range(min(len(word), self._longest), 0, -1))]
        return [node.following[pattern] for pattern in patterns if pattern in node.following]
