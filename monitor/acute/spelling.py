"""Preparing a text for a close reading: quotations out, hashtags and masked words spelled in full."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

_LONGEST_WORD = 40
# Bounded, so that a text of opening marks that never close takes linear time.
_QUOTATION = re.compile(
    r"""(?<!\w)(?: ["“„«»] [^"“”„«»\n]{1,400} ["”“»«]
                 | ['‘] (?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,200} ['’] )(?!\w)
      | ^[ ]{0,3}(?:>|&gt;)(?![._:<]).*""",
    re.MULTILINE | re.VERBOSE,
)
_HASHTAG = re.compile(r"#(?<![\w&]#)\w+")
_MASKED = re.compile(r"(?<!\w)\w++(?:[*!#]++\w++)+")
_INNER_MASK = re.compile(r"[*!#](?<=\w.)[*!#]*\w")
_MASK = re.compile(r"[*!#\d]")


def without_quotations(text: str) -> str:
    """One or two words in quotation marks stay, since those are the writer's own.

    >>> without_quotations('She wrote "I want to go" and I feel "fine"')
    'She wrote . quotation . and I feel "fine"'
    """
    return _QUOTATION.sub(lambda found: ". quotation ." if len(found[0].split()) > 2 else found[0], text)


class Speller:
    """Spells hashtags and masked words with the given words, where it can.

    >>> Speller(["i", "want", "to", "sleep"]).respell("#IWantTo sl**p, #monday")
    ' i want to sleep, #monday'
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._words = dict.fromkeys(map(_bare, words))
        self._beginnings = {word[:end] for word in self._words for end in range(1, len(word) + 1)}
        self._by_shape = defaultdict(list)
        for word in self._words:
            self._by_shape[word[:1], len(word)].append(word)
        # A feed repeats its hashtags.
        self._spelled = lru_cache(maxsize=4096)(self._spell)

    def respell(self, text: str) -> str:
        if _INNER_MASK.search(text):
            text = _MASKED.sub(self._respell_word, text)
        return _HASHTAG.sub(self._respell_word, text)

    def _respell_word(self, found: re.Match[str]) -> str:
        return (len(found[0]) <= _LONGEST_WORD and self._spelled(found[0])) or found[0]

    def _spell(self, written: str) -> str | None:
        word = _bare(written)
        return self._split(word[1:].replace("_", "")) if word[0] == "#" else self._unmask(word)

    def _unmask(self, masked: str) -> str | None:
        """The first word that fits."""
        shown = [(place, letter) for place, letter in enumerate(masked) if not _MASK.match(letter)]
        alike = self._by_shape.get((masked[0], len(masked)), ())
        return next((word for word in alike if all(word[place] == letter for place, letter in shown)), None)

    def _split(self, tag: str) -> str | None:
        """The fewest words that spell the tag."""
        best = {0: ""}
        for start in range(len(tag)):
            end = start + 1
            while start in best and end <= len(tag) and (part := tag[start:end]) in self._beginnings:
                if part in self._words and (
                    end not in best or best[start].count(" ") + 1 < best[end].count(" ")
                ):
                    best[end] = f"{best[start]} {part}"
                end += 1
        return best.get(len(tag))


def _bare(word: str) -> str:
    """In lower case, without accents and apostrophes."""
    if word.isascii():
        return word.lower().replace("'", "")
    parts = unicodedata.normalize("NFKD", word.casefold())
    return "".join(part for part in parts if part not in "'’" and not unicodedata.combining(part))
