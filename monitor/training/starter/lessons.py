"""What the starter is trained on: posts, crops of them, and model-written hard cases."""

import math
import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from monitor.models.starter.phrases import CONCERNS, DEPRESSION, EATING_DISORDER, SELF_HARM, SIGNS, SUICIDE
from monitor.models.starter.signs import find_signs
from monitor.training.starter.posts import HOBBIES, MIXED, NEARBY, ORDINARY, Post

_CROP_WORDS = ((6, 20), (20, 60))
# A post opens with its title, which is the nearest thing in it to a short writing.
_SHARE_OF_OPENINGS = 0.4
_WEIGHTS = {SUICIDE: 4.0, NEARBY: 3.0, HOBBIES: 3.0, ORDINARY: 1.5, MIXED: 0.5}
_HARD_CASE_WEIGHT = 20.0

_SUBJECTS = (SUICIDE, SELF_HARM, EATING_DISORDER)
_NAMES_SUBJECT = re.compile(
    r"suicid|(?:kill|hang|harm|cut|starv)\w* (?:my|him|her|your|them)sel|self.?(?:harm|injur|mutilat)|overdos"
    r"|anorexi|bulimi|eating disorder|(?:end|tak)\w* (?:my|his|her|their|your) (?:own )?life"
    r"|(?:want to|wanna) die"
)
# A text that names the subject is a surer example than one that only comes from its community.
_NAMED_WEIGHT, _SUBJECT_WEIGHTS = 3.0, {ORDINARY: 0.6, DEPRESSION: 0.3}


class Lesson(NamedTuple):
    text: str
    concern: str | None
    weight: float
    """In teaching the concerns."""
    on_subject: bool
    """Whether it is about suicide, self-harm or eating disorders, of the writer or of anyone."""
    subject_weight: float


def from_posts(posts: Sequence[Post]) -> Iterator[Lesson]:
    """Each post and two crops of it. Every class is cropped alike, so that length tells nothing."""
    chance = random.Random(0)
    for post in posts:
        kind, texts, words = post.kind, [post.text], post.text.split()
        weight = 0.0 if kind == MIXED and find_signs(post.text) else _WEIGHTS.get(kind, 1.0)
        for shortest, longest in _CROP_WORDS:
            if (spare := len(words) - (length := chance.randrange(shortest, longest))) > 0:
                start = 0 if chance.random() < _SHARE_OF_OPENINGS else chance.randint(0, spare)
                texts.append(" ".join(words[start : start + length]))
        for text in texts:
            named = bool(_NAMES_SUBJECT.search(text.lower()))
            subject = named or kind in _SUBJECTS, _NAMED_WEIGHT if named else _SUBJECT_WEIGHTS.get(kind, 1.0)
            yield Lesson(text, _concern(kind, text), weight, *subject)


def hard_cases() -> Iterator[Lesson]:
    tables = tomllib.loads(Path(__file__).with_name("hard_cases.toml").read_text("utf-8"))
    groups = [(table, *group) for table, own in tables.items() for group in own.items()]
    for table, group, lines in groups:
        for line in lines.splitlines():
            texts = list(map("".join, product(*(part.split("|") for part in re.split("[{}]", line)))))
            concern, weight = group if table == "risk" else None, _HARD_CASE_WEIGHT / math.sqrt(len(texts))
            for text in texts:
                on_subject = group in _SUBJECTS or (group != "jokes" and _NAMES_SUBJECT.search(text.lower()))
                yield Lesson(text, concern, weight * (table != "subject"), bool(on_subject), weight)


def _concern(kind: str, text: str) -> str | None:
    """No community here is about self-harm, so its examples are the texts that state it and not suicide."""
    if kind in (SUICIDE, DEPRESSION):
        stated = {SIGNS[sign].concern for sign in find_signs(text)}
        if SELF_HARM in stated and SUICIDE not in stated:
            return SELF_HARM
    return kind if kind in CONCERNS else None
