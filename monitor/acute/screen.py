"""Finding statements in writings: one quick pass over a batch, then a close reading of what it finds."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import re2

from monitor.acute.grammar import Grammar
from monitor.acute.judge import Judge
from monitor.acute.phrase_file import Line, Sections
from monitor.acute.second_opinion import LANGUAGE, SecondOpinion
from monitor.acute.signs import Heard, Sign, options, signs
from monitor.acute.spelling import Speller, without_quotations
from monitor.acute.words import OTHER_WORD, Hashes, hash_words, with_masks
from monitor.arguments import as_path
from monitor.features.characters import normalise
from monitor.features.lines import LineFinder
from monitor.features.tokenizer import full_texts
from monitor.messages import Writing

# A block's characters fit in the processor's cache.
_BLOCK = 128
_NOTHING_SAID = f".{OTHER_WORD},{OTHER_WORD}?..\n".encode()


class Screen:
    """Hears a writer's own statement of suicidal intent, a plan, a farewell, an attempt or self-harm.

    >>> screen = Screen.load(None)
    >>> screen.hear_one(Writing(user="u1", text="I don't want to be alive anymore"))
    Heard(concern='suicide', sign='wish')
    >>> screen.hear([Writing(user="u1", text="I'm not suicidal, just tired")])
    {}
    """

    def __init__(self, sections: Sections, judge: Judge | None) -> None:
        self._grammar = grammar = Grammar(sections)
        self._signs = list(signs(sections, grammar))
        english = any(sign.language == LANGUAGE for sign in self._signs)
        self._opinion = SecondOpinion(judge, sections, grammar) if judge and english else None
        statements = [line for sign in self._signs for line in sign.statements]
        self._first_pass = LineFinder(grammar.pattern(statements))
        if list(self._first_pass.find(_NOTHING_SAID)):
            line = next(filter(self._matches_anything, statements))
            raise line.fault("this would match any writing. Give each choice a word that is not optional.")

    def __getstate__(self) -> dict[str, Any]:
        """What is built at first use cannot be pickled, and is built again."""
        return {name: own for name, own in vars(self).items() if name not in ("_speller", "_each_sign")}

    @classmethod
    def load(cls, setting: str | None) -> "Screen | None":
        """The built-in phrases for None, no screen for "off", or else the phrases in that file.

        The judge goes with the built-in English phrases, and is off without them.
        """
        if setting == "off":
            return None
        return cls(Sections.read(None if setting is None else as_path(setting, "acute")), Judge.load())

    def hear(self, writings: Sequence[Writing]) -> dict[int, Heard]:
        """What was heard, by the position of its writing."""
        heard = {}
        for start in range(0, len(writings), _BLOCK):
            texts = full_texts(writings[start : start + _BLOCK])
            # Many feeds leave HTML entities in, as in "don&#39;t".
            texts = [normalise(text) if "&" in text else text for text in texts]
            hashes = hash_words(texts)
            masked = {at: self._speller.respell(texts[at]) for at in with_masks(hashes)}
            if any(text != texts[at] for at, text in masked.items()):
                texts = [masked.get(at, text) for at, text in enumerate(texts)]
                hashes = hash_words(texts)
            likely = self._opinion.judge.likely(hashes, len(texts)) if self._opinion else []
            for index in sorted({*self._candidates(hashes), *likely}):
                if found := self._read(texts[index], index in likely):
                    heard[start + index] = found
        return heard

    def hear_one(self, writing: Writing) -> Heard | None:
        return self.hear([writing]).get(0)

    def _candidates(self, hashes: Hashes) -> list[int]:
        """The texts that hold a phrase."""
        # The first line comes before any text, and what follows the last is no line.
        lines = self._grammar.vocabulary.encode(hashes)[:-1]
        return [line - 1 for line in self._first_pass.find(lines)]

    def _read(self, text: str, likely: bool) -> Heard | None:
        hashes, symbols = self._encode(text)
        matching: list[Sign] = [self._signs[index] for index in sorted(self._each_sign.Match(symbols) or ())]
        if (own_words := without_quotations(text)) != text:
            hashes, symbols = self._encode(own_words)
        opinion = self._opinion
        ignored: list[range] = []
        for sign in matching:
            statement = sign.find(symbols, ignored)
            if statement is None:
                continue
            if not (opinion and opinion.overrules(sign, statement, hashes, symbols)):
                return sign.heard
        return opinion.hear(matching, hashes, symbols) if opinion and likely else None

    def _encode(self, text: str) -> tuple[Hashes, bytes]:
        hashes = hash_words([text])
        return hashes, self._grammar.vocabulary.encode(hashes)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._grammar.words)

    @cached_property
    def _each_sign(self) -> Any:
        patterns = re2.Set.SearchSet(options())
        for sign in self._signs:
            patterns.Add(self._grammar.pattern(sign.statements))
        patterns.Compile()
        return patterns

    def _matches_anything(self, line: Line) -> bool:
        return bool(re2.search(self._grammar.pattern([line]).encode(), _NOTHING_SAID, options()))
