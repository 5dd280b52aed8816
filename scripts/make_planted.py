"""Assemble invented users from open Reddit posts, and plant posts from r/anxiety among those at risk.

This makes a corpus of the same kind as the manual's `planted`. It does not rebuild the measured sample.
Real people wrote the posts, and the starter was trained on them, so do not measure it on this corpus.
"""

import argparse
import random
import sys
import zlib
from collections import defaultdict
from pathlib import Path

from monitor.corpora.corpus import Corpus
from monitor.corpora.save import save_corpus
from monitor.errors import MonitorError, file_faults
from monitor.messages import Writing
from monitor.training.starter.posts import ORDINARY, Post, read_posts

USERS, AT_RISK, HOME_COMMUNITIES, FEWEST_WORDS, MOST_WORDS = 800, 115, 4, 10, 60
# Controls get as many planted posts, on other troubles, so that a change of subject gives nothing away.
DECOYS = ("divorce", "personalfinance", "legaladvice", "teaching", "mindfulness")


def assemble(posts: list[Post], split: str) -> Corpus:
    words: dict[str, list[list[str]]] = defaultdict(list)
    for post in posts:
        words[post.community].append(post.text.split())
    homes = sorted({post.community for post in posts if post.kind == ORDINARY} - {"", *DECOYS})
    if len(homes) < HOME_COMMUNITIES or not words.keys() >= {"anxiety", *DECOYS}:
        raise MonitorError(f"Too few posts from anxiety, {', '.join(DECOYS)} or ordinary communities.")
    chance, writings = random.Random(split), []
    positives = chance.sample(range(USERS), AT_RISK)
    labels = {f"{split}{n}": n in positives for n in range(USERS)}
    for user, at_risk in labels.items():
        # 10 to 120 writings, with a median of 37.
        length = min(max(round(37 * chance.lognormvariate(0, 0.6)), 10), 120)
        communities = chance.choices(chance.sample(homes, HOME_COMMUNITIES), k=length)
        planted = "anxiety" if at_risk else chance.choice(DECOYS)
        for k in chance.sample(range(length), max(1, round(length * chance.uniform(0.03, 0.2)))):
            communities[k] = planted
        for k, community in enumerate(communities, 1):
            source, size = chance.choice(words[community]), chance.randint(FEWEST_WORDS, MOST_WORDS)
            start = chance.randint(0, max(0, len(source) - size))
            writings.append(Writing(user=user, id=f"{user}-{k}", text=" ".join(source[start : start + size])))
    return Corpus(writings, labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path, help="the folder of open posts that docs/starter.md describes")
    parser.add_argument("out", type=Path, help="a new folder, which gets train/ and test/")
    arguments = parser.parse_args()
    try:
        with file_faults():
            posts = [post for post in read_posts(arguments.posts) if len(post.text.split()) >= FEWEST_WORDS]
            # A hash of its text keeps each post, and any copy of it, in one split.
            splits = {
                split: assemble([post for post in posts if zlib.crc32(post.text.encode()) % 2 == half], split)
                for half, split in enumerate(("train", "test"))
            }
            arguments.out.mkdir(parents=True)
            for split, corpus in splits.items():
                print(f"{save_corpus(corpus, arguments.out / split)}: {len(corpus.writings):,} writings")
    except MonitorError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
