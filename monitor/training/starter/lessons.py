"""What the starter is trained on: posts, crops of them, and model-written hard cases."""

import math
import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from monitor.models.starter.phrases import CONCERNS, DEPRESSION, SELF_HARM, SIGNS, SUICIDE
from monitor.models.starter.signs import find_signs
from monitor.training.starter.posts import HOBBIES, MIXED, NEARBY, ORDINARY, Post

_CROP_WORDS = ((6, 20), (20, 60))
# A post opens with its title, which is the nearest thing in it to a short writing.
_SHARE_OF_OPENINGS = 0.4
_WEIGHTS = {SUICIDE: 4.0, NEARBY: 3.0, HOBBIES: 3.0, ORDINARY: 0.6}
_HARD_CASE_WEIGHT = 12.0


class Lesson(NamedTuple):
    text: str
    concern: str | None
    weight: float


def from_posts(posts: Sequence[Post]) -> Iterator[Lesson]:
    """Each post and two crops of it. Every class is cropped alike, so that length tells nothing."""
    chance = random.Random(0)
    for post in posts:
        if post.kind == MIXED:
            continue
        texts, words = [post.text], post.text.split()
        for shortest, longest in _CROP_WORDS:
            if (spare := len(words) - (length := chance.randrange(shortest, longest))) > 0:
                start = 0 if chance.random() < _SHARE_OF_OPENINGS else chance.randint(0, spare)
                texts.append(" ".join(words[start : start + length]))
        yield from (Lesson(text, _concern(post.kind, text), _WEIGHTS.get(post.kind, 1.0)) for text in texts)


def hard_cases() -> Iterator[Lesson]:
    cases = tomllib.loads(Path(__file__).with_name("hard_cases.toml").read_text("utf-8"))
    for concern, lines in [*cases["risk"].items(), *((None, own) for own in cases["none"].values())]:
        for line in lines.splitlines():
            texts = list(map("".join, product(*(part.split("|") for part in re.split("[{}]", line)))))
            yield from (Lesson(text, concern, _HARD_CASE_WEIGHT / math.sqrt(len(texts))) for text in texts)


def _concern(kind: str, text: str) -> str | None:
    """No community here is about self-harm, so its examples are the texts that state it and not suicide."""
    if kind in (SUICIDE, DEPRESSION):
        stated = {SIGNS[sign].concern for sign in find_signs(text)}
        if SELF_HARM in stated and SUICIDE not in stated:
            return SELF_HARM
    return kind if kind in CONCERNS else None
