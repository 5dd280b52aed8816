"""Tokens to hashed terms: each token, each pair of neighbours, and a few marks of style."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Flags, Hashes, Ints
from monitor.compiled import compiled, inlined
from monitor.features import tokenizer
from monitor.features.tokenizer import Tokens, full_texts, hash_word, tokenize
from monitor.messages import Writing

# Stored evidence and model files hold these hashes: whatever changes one must change this name.
FEATURE_SPACE = "terms-1"

_LENGTH_CLASSES = 12
_STYLES = (
    "<capitalised>",
    "<all capitals>",
    "<lower-case start>",
    "<lower-case i>",
    *(f"<about {2**power} tokens>" for power in range(_LENGTH_CLASSES)),
)
_CAPITALISED, _ALL_CAPITALS, _LOWER_CASE_START, _LOWER_CASE_I, _FIRST_LENGTH = range(5)
_I = hash_word("i")


class Terms(NamedTuple):
    """The i-th writing owns terms `bounds[i]:bounds[i + 1]`."""

    hashes: Hashes
    sources: Ints
    """Twice the index of the term's first token, plus one for a pair. A style's is `-1 - style`."""
    bounds: Ints
    tokens: Tokens

    def describe(self, term: int) -> tuple[str, bool]:
        """A term's spelling, and whether it holds a word or an emoji rather than mere form."""
        source = int(self.sources[term])
        if source < 0:
            return _STYLES[-1 - source], False
        first, is_pair = divmod(source, 2)
        own = range(first, first + 1 + is_pair)
        has_content = any(self.tokens.kinds[token] <= tokenizer.LAST_CONTENT_KIND for token in own)
        return " ".join(map(self.tokens.spell, own)), has_content


def extract_terms(writings: Sequence[Writing]) -> Terms:
    """
    >>> terms = extract_terms([Writing(user="u1", text="so tired")])
    >>> [terms.describe(term)[0] for term in range(len(terms.hashes))]
    ['<about 2 tokens>', '<lower-case start>', 'so', 'tired', 'so tired']
    """
    tokens = tokenize(full_texts(writings))
    return Terms(*combine(tokens.hashes, tokens.kinds, tokens.bounds), tokens)


@inlined
def join(left: Any, right: Any) -> Any:
    """The hash of two neighbours, for one pair or for arrays of them."""
    mixed = (left * np.uint64(0xD6E8FEB86659FD93) + right) * np.uint64(0xCA5A826395121157)
    return mixed ^ (mixed >> np.uint64(32))


@inlined
def _style(style: int) -> tuple[np.uint64, int]:
    return join(np.uint64(1), np.uint64(style)), -1 - style


@compiled
def combine(tokens: Hashes, kinds: Flags, token_bounds: Ints) -> tuple[Hashes, Ints, Ints]:
    hashes = np.empty(3 * len(tokens) + len(token_bounds), np.uint64)
    sources = np.empty(len(hashes), np.int64)
    bounds = np.zeros(len(token_bounds), np.int64)
    count = 0
    for writing in range(len(token_bounds) - 1):
        start, end = token_bounds[writing], token_bounds[writing + 1]
        if end > start:
            length_class = min(int(np.log2(end - start) + 0.5), _LENGTH_CLASSES - 1)
            hashes[count], sources[count] = _style(_FIRST_LENGTH + length_class)
            count += 1
        for token in range(start, end):
            kind = kinds[token]
            if kind in (tokenizer.CAPITALISED, tokenizer.ALL_CAPITALS):
                hashes[count], sources[count] = _style(
                    _CAPITALISED if kind == tokenizer.CAPITALISED else _ALL_CAPITALS
                )
                count += 1
            elif kind == tokenizer.WORD and (token == start or tokens[token] == _I):
                hashes[count], sources[count] = _style(
                    _LOWER_CASE_I if tokens[token] == _I else _LOWER_CASE_START
                )
                count += 1
            hashes[count], sources[count] = tokens[token], 2 * token
            count += 1
            if token > start:
                hashes[count], sources[count] = join(tokens[token - 1], tokens[token]), 2 * token - 1
                count += 1
        bounds[writing + 1] = count
    return hashes[:count], sources[:count], bounds
