"""Short passages to learn from: model-written posts, and pieces of real ones."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from monitor.acute import Screen
from monitor.acute.phrase_file import Sections
from monitor.messages import Writing
from monitor.models.starter.phrases import SUICIDE
from monitor.training.starter.posts import HOBBIES, ORDINARY, Post

# Many of these writers are in danger, so what the phrases miss there may be a crisis all the same.
_DISTRESS = {"depression", "bpd", "mentalhealth", "lonely", "mmfb", "edanonymous"}
_SENTENCE_END = re.compile(r"(?<=[.!?\n])\s+")
_MOST_SENTENCES = 4
_PIECE_WORDS = 32


class Passage(NamedTuple):
    text: str
    crisis: bool
    voice: str = ""
    """Of a model-written post."""
    post: int = -1
    """The number of the real post that it is from."""
    unsure: bool = False
    """Whether it may be a crisis, though it is not labelled so."""


def written_passages() -> Iterator[Passage]:
    for path in sorted(Path(__file__).with_name("posts").glob("*.txt")):
        _, crises, look_alikes = re.split(r"\[crisis\]\n|\[look-alike\]\n", path.read_text(encoding="utf-8"))
        yield from (Passage(text, True, path.stem) for text in crises.splitlines())
        yield from (Passage(text, False, path.stem) for text in look_alikes.splitlines())


def real_passages(posts: list[Post]) -> Iterator[Passage]:
    """What the phrases hear is a crisis, but in ordinary communities it is left out, as it may be a joke."""
    chance = random.Random(0)
    phrases = Screen(Sections.read(None), judge=None)
    for number, post in enumerate(posts):
        texts = list(_cut(post.text, chance))
        heard = phrases.hear([Writing(user="writer", text=text) for text in texts])
        for position, text in enumerate(texts):
            if position in heard:
                if post.kind not in (ORDINARY, HOBBIES):
                    yield Passage(text, True, post=number)
            elif post.kind != SUICIDE:
                yield Passage(text, False, post=number, unsure=post.community in _DISTRESS)


def pieces(text: str) -> Iterator[str]:
    """Whole sentences, 30 to 40 words at a time, which is about the length of a writing in a feed."""
    held: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        held.append(sentence)
        if len((piece := " ".join(held)).split()) >= _PIECE_WORDS:
            yield piece
            held = []
    if any(held):
        yield " ".join(held)


def _cut(text: str, chance: random.Random) -> Iterator[str]:
    """Into a few sentences each, so that length does not tell real posts from written ones."""
    sentences, start = _SENTENCE_END.split(text), 0
    while start < len(sentences):
        end = start + chance.randint(1, _MOST_SENTENCES)
        yield " ".join(sentences[start:end])
        start = end
