"""The invented users, and what they write."""

import itertools
import random
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from monitor.corpora.invented import invent_small_talk
from monitor.messages import Answer, Writing

PAST_DAYS, PAST_CASES, BYSTANDERS = 30, 90, 100
WAITING_MINUTES = (4, 11, 26, 9, 95, 48, 17, 190)
"""How long ago each of the users who still await a reviewer last wrote."""
SMALL_TALK_BETWEEN_POSTS = 7

_MOODS = ("quiet", "amber", "north", "paper", "late", "mossy", "small", "velvet", "rainy", "copper", "slow")
_THINGS = ("heron", "lantern", "fern", "kettle", "otter", "comet", "willow", "pebble", "finch", "harbour")


class Story(NamedTuple):
    verdict: Answer
    note: str
    posts: list[str]


class Member(NamedTuple):
    """A user who has lived a story."""

    name: str
    story: Story
    last_wrote: datetime


class Community:
    def __init__(self, seed: int) -> None:
        self.chance = chance = random.Random(seed)
        stories = tomllib.loads(Path(__file__).with_name("stories.toml").read_text("utf-8"))["story"]
        self._stories = [Story(**story) for story in stories]
        names = [
            f"{mood}_{thing}{number}" for mood in _MOODS for thing in _THINGS for number in range(10, 99)
        ]
        self._names = itertools.cycle(chance.sample(names, len(names)))
        self._numbers = itertools.count(1000)
        now = datetime.now(UTC)
        self.waiting = [
            Member(next(self._names), story, now - timedelta(minutes=minutes))
            for story, minutes in zip(self._stories, WAITING_MINUTES, strict=False)
        ]
        self.reviewed = [
            Member(next(self._names), chance.choice(self._stories), now - timedelta(days=days))
            for days in (chance.uniform(0.3, PAST_DAYS - 1) for _ in range(PAST_CASES))
        ]
        self._bystanders = [next(self._names) for _ in range(BYSTANDERS)]

    def past(self) -> list[Writing]:
        """In time order."""
        bystanders = [Member(name, Story("no-risk", "", []), datetime.now(UTC)) for name in self._bystanders]
        members = self.waiting + self.reviewed + bystanders
        timed = sorted(entry for member in members for entry in self._history(member))
        return [self._writing(name, text, time) for time, name, text in timed]

    def live(self) -> Iterator[Writing]:
        """Small talk without end, with one story after another running through it."""
        returning = [member.name for member in self.reviewed if member.story.verdict == "no-risk"]
        for turn, story in enumerate(itertools.cycle(reversed(self._stories))):
            name = returning.pop() if returning and turn % 2 else self.chance.choice(self._bystanders)
            for post in story.posts:
                yield self._writing(name, post, datetime.now(UTC))
                for other in self.chance.sample(self._bystanders, SMALL_TALK_BETWEEN_POSTS):
                    yield self._writing(other, invent_small_talk(self.chance), datetime.now(UTC))

    def _history(self, member: Member) -> Iterator[tuple[datetime, str, str]]:
        """From the last writing backwards."""
        time = member.last_wrote
        for post in reversed(member.story.posts):
            yield time, member.name, post
            time -= timedelta(minutes=self.chance.uniform(8, 25))
        for _ in range(self.chance.randint(6, 16)):
            time -= timedelta(hours=self.chance.uniform(2, 30))
            yield time, member.name, invent_small_talk(self.chance)

    def _writing(self, name: str, text: str, time: datetime) -> Writing:
        number = next(self._numbers)
        return Writing(
            user=name, id=str(number), text=text, time=time, url=f"https://forum.example/p/{number}"
        )
