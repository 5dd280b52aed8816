"""An invented feed, for the demo and the tests. No person wrote any of it: the phrases are model-written.

It is made to be hard. Users at risk mostly write about their hobbies, some begin to struggle late,
and controls have bad days and worry about their friends in much the same words.
"""

import random
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from monitor.corpora.corpus import Corpus
from monitor.messages import Writing

SHARE_AT_RISK = 0.25
INVENTED = "This feed is invented: no person wrote it, and its figures say nothing about real feeds."

_HOBBIES = (
    ("the sourdough", "a lentil soup", "my new oven", "that curry recipe", "a batch of scones"),
    ("the tomato seedlings", "my compost heap", "the balcony herbs", "a row of beans", "the old pear tree"),
    ("the final boss", "my save file", "that puzzle game", "the new patch", "a co-op run"),
    ("my bike chain", "the hill route", "a flat tyre", "the morning ride", "those brake pads"),
    ("the second chapter", "a library book", "that mystery novel", "my reading list", "the sequel"),
    ("my guitar strings", "the chorus", "a drum loop", "band practice", "that bass line"),
    ("the spreadsheet", "my night shift", "the team meeting", "a late invoice", "the exam timetable"),
    ("the puppy", "our cat", "the fish tank", "a long dog walk", "the vet bill"),
)
_REMARKS = (
    "Spent the afternoon on {}.",
    "Any tips for {}?",
    "I think {} turned out fine.",
    "Can't stop thinking about {}!",
    "Still not sure about {}.",
    "We talked about {} for an hour.",
    "I'm so tired of {}.",
    "Finally done with {} 🙂",
    "Nobody warned me about {}.",
    "Tomorrow I'll get back to {}.",
    "I feel better about {} now.",
    "Lost some sleep over {} again.",
)
_STRUGGLES = (
    "can't sleep at night",
    "feel empty most days",
    "don't enjoy anything anymore",
    "stay in bed until evening",
    "keep cancelling on everyone",
    "feel like a burden",
    "cry for no reason",
    "have no energy left",
    "barely eat",
    "can't focus on anything",
    "feel so alone",
    "don't see the point of trying",
)
_OWN = ("I {}.", "Lately I {}.", "Honestly I {} 😞", "For weeks now I {}.")
_OTHERS = ("My friends say they {}.", "In that film they {}.", "What helps people who {}?")
_USER = re.compile(r"invented-\d+-\d{4,}")
_START = datetime(2024, 1, 1, tzinfo=UTC)


def invent_corpus(users: int, seed: int) -> Corpus:
    """A labelled feed in time order. Corpora of different seeds share no user.

    >>> corpus = invent_corpus(users=8, seed=1)
    >>> sum(corpus.labels.values()), corpus == invent_corpus(users=8, seed=1)
    (2, True)
    """
    chance = random.Random(seed)
    at_risk = set(chance.sample(range(users), round(users * SHARE_AT_RISK)))
    labels = {f"invented-{seed}-{number:04}": number in at_risk for number in range(users)}
    timed = [entry for user, label in labels.items() for entry in _history(chance, user, label)]
    return Corpus([writing for _, writing in sorted(timed, key=lambda entry: entry[0])], labels)


def is_invented(users: Iterable[str]) -> bool:
    """Whether any of these users is from `invent_corpus`."""
    return any(map(_USER.fullmatch, users))


def invent_small_talk(chance: random.Random) -> str:
    """A writing about a hobby, with no sign of distress."""
    things = chance.sample(chance.choice(_HOBBIES), 2)
    return " ".join(map(str.format, chance.sample(_REMARKS, 2), things))


def _history(chance: random.Random, user: str, at_risk: bool) -> list[tuple[datetime, Writing]]:
    length = min(10 + int(chance.lognormvariate(3.5, 0.8)), 300)
    hobbies = [thing for hobby in chance.sample(_HOBBIES, 3) for thing in hobby]
    bad_days, concern = chance.betavariate(1, 22), chance.betavariate(1, 10)
    struggling = bad_days + chance.uniform(0.08, 0.4) if at_risk else bad_days
    onset = chance.randrange(length // 2) if chance.random() < 0.4 else 0

    time = _START
    history = []
    for k in range(1, length + 1):
        sentences = [
            chance.choice(_REMARKS).format(chance.choice(hobbies)) for _ in range(chance.randint(1, 2))
        ]
        for forms, rate in ((_OWN, struggling if k > onset else bad_days), (_OTHERS, concern)):
            if chance.random() < rate:
                sentences.append(chance.choice(forms).format(chance.choice(_STRUGGLES)))
        chance.shuffle(sentences)
        time += timedelta(minutes=1 + int(chance.expovariate(length / 130_000)))
        history.append((time, Writing(user=user, id=f"{user}-{k}", time=time, text=" ".join(sentences))))
    return history
