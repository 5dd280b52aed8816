"""Trains the acute screen's judge, and measures the screen on voices that the judge was trained without."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from monitor.acute import Screen
from monitor.acute.judge import BUILT_IN
from monitor.acute.phrase_file import Sections
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.training.acute.fit import Cues
from monitor.training.acute.passages import Passage, real_passages, written_passages
from monitor.training.starter.posts import read_posts

_FOLDS = 4
# These were written in view of the phrases or of the screen's errors, so they measure nothing.
_SEEN_VOICES = {"mixed", "direct", "journal"}


def print_left_out(cues: Cues, written: list[Passage]) -> None:
    sections = Sections.read(None)
    voices = sorted({own.voice for own in written} - _SEEN_VOICES)
    counts: Counter[tuple[str, bool, str]] = Counter()
    for fold in range(_FOLDS):
        left_out = [own for own in written if own.voice in voices[fold::_FOLDS]]
        writings = [Writing(user="writer", text=own.text) for own in left_out]
        for column, positions in {
            "posts": range(len(writings)),
            "phrases": Screen(sections, None).hear(writings),
            "screen": Screen(sections, cues.fit(without=voices[fold::_FOLDS])).hear(writings),
        }.items():
            found = [left_out[position] for position in positions]
            counts.update((voice, own.crisis, column) for own in found for voice in (own.voice, "all"))
    for crisis in (True, False):
        print(f"{'Crises' if crisis else 'Look-alikes':12} posts phrases with the judge")
        for voice in (*voices, "all"):
            posts, phrases, screen = (counts[voice, crisis, own] for own in ("posts", "phrases", "screen"))
            print(f"{voice:12} {posts:5} {phrases / posts:7.0%} {screen / posts:14.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m monitor.training.acute", description=__doc__)
    parser.add_argument("posts", type=Path, help="the folder of open posts that trains the starter")
    parser.add_argument("--out", type=Path, default=BUILT_IN, help="by default, the built-in judge's file")
    arguments = parser.parse_args()
    try:
        posts = [post for post in read_posts(arguments.posts) if not post.held_out]
    except MonitorError as error:
        sys.exit(str(error))
    written = list(written_passages())
    cues = Cues([*written, *real_passages(posts)])
    cues.fit().save(arguments.out)
    print_left_out(cues, written)


if __name__ == "__main__":
    main()
