"""Trains the acute screen's judge, and measures the screen on posts that the judge was trained without."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from monitor.acute import Screen
from monitor.acute.judge import BUILT_IN, Judge
from monitor.acute.phrase_file import Sections
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.models.starter.phrases import SUICIDE
from monitor.training.acute.fit import Cues
from monitor.training.acute.passages import Passage, pieces, real_passages, written_passages
from monitor.training.starter.posts import HOBBIES, ORDINARY, Post, read_posts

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


def print_held_out(judge: Judge, posts: list[Post]) -> None:
    screen = Screen(Sections.read(None), judge)
    print("Held out      pieces alerts per 10,000 the judge's own")
    for name, kinds in {"ordinary": (ORDINARY, HOBBIES), "suicide": (SUICIDE,)}.items():
        texts = [
            piece for post in posts if post.held_out and post.kind in kinds for piece in pieces(post.text)
        ]
        heard = screen.hear([Writing(user="writer", text=text) for text in texts]).values()
        rate, likely = 10_000 * len(heard) / max(len(texts), 1), sum(own.sign == "likely" for own in heard)
        print(f"{name:12} {len(texts):7,} {len(heard):6} {rate:10.1f} {likely:15}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m monitor.training.acute", description=__doc__)
    parser.add_argument("posts", type=Path, help="the folder of open posts that trains the starter")
    parser.add_argument("--out", type=Path, default=BUILT_IN, help="by default, the built-in judge's file")
    arguments = parser.parse_args()
    try:
        posts = read_posts(arguments.posts)
    except MonitorError as error:
        sys.exit(str(error))
    written = list(written_passages())
    cues = Cues([*written, *real_passages([post for post in posts if not post.held_out])])
    judge = cues.fit()
    judge.save(arguments.out)
    print_held_out(judge, posts)
    print_left_out(cues, written)


if __name__ == "__main__":
    main()
