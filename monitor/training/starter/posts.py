"""The open posts, and what each one's community says about it."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

import orjson

from monitor.errors import MonitorError
from monitor.models.starter.phrases import ADDICTION, DEPRESSION, EATING_DISORDER, SUICIDE

SOURCES = {
    "reddit-mental-health": "The Reddit Mental Health Dataset (Low et al., JMIR 2020), under PDDL 1.0",
    "reddit-2013": "umbrae/reddit-top-2.5-million, under PDDL 1.0",
    "goemotions": "GoEmotions (Demszky et al., ACL 2020), under Apache 2.0",
}

ORDINARY = "ordinary"
NEARBY = "personal troubles"
"""Written in the first person and with feeling, but about no concern. They are the best controls."""
HOBBIES = "diet, drink and drugs"
"""They use the words of a concern, mostly with no distress. They are good controls too."""
MIXED = "other distress"
"""Some of these writers are at risk, so only posts that state no sign are controls, and they count little."""

_COMMUNITIES = {
    SUICIDE: "suicidewatch",
    DEPRESSION: "depression",
    EATING_DISORDER: "edanonymous",
    ADDICTION: "addiction alcoholism stopdrinking leaves",
    NEARBY: "adhd autism healthanxiety divorce breakups relationships mindfulness",
    HOBBIES: "loseit keto xxketo ketogains theketodiet fitness xxfitness nutrition gainit leangains "
    "90daysgoal fitmeals juicing supplements advancedfitness asktrees saplings ents vaporents beertrade "
    "cocktails mead",
    MIXED: "anxiety socialanxiety bpd schizophrenia mentalhealth lonely foreveralone offmychest confession "
    "confessions mmfb 24hoursupport cripplingalcoholism opiates",
}
_KINDS = {name: kind for kind, names in _COMMUNITIES.items() for name in names.split()}
_HELD_OUT_ONE_IN = 5


class Post(NamedTuple):
    source: str
    community: str
    """Empty where the source names none."""
    text: str

    @property
    def kind(self) -> str:
        """A concern, `NEARBY`, `HOBBIES`, `MIXED` or `ORDINARY`."""
        return _KINDS.get(self.community, ORDINARY)

    @property
    def held_out(self) -> bool:
        """True of a fifth of the ordinary communities, whole, and of a fifth of the other posts."""
        unit = self.community if self.community and self.kind == ORDINARY else self.text
        return zlib.crc32(unit.encode()) % _HELD_OUT_ONE_IN == 0


def read_posts(folder: Path) -> list[Post]:
    posts = []
    for source in SOURCES:
        path = folder / f"{source}.jsonl.gz"
        try:
            with gzip.open(path) as lines:
                records = list(map(orjson.loads, lines))
            posts += [Post(source, own.get("community", "").lower(), own["text"]) for own in records]
        except (OSError, EOFError, zlib.error, ValueError, KeyError, AttributeError) as error:
            raise MonitorError(
                f"{path}: {error}. It must be gzipped JSON lines, each with a text and perhaps a community."
            ) from None
    return posts
