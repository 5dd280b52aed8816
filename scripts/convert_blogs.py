"""Cut a training and a test corpus from the Blog Authorship Corpus.

The data is by Schler, Koppel, Argamon and Pennebaker (2006), and is free for non-commercial research.
Real people wrote it. The label is an age of 33 or more, which is no risk at all.

The manual's figures come from a sample that was cut by these rules, but not by this script, which has been
run only on invented files. Expect other authors in each split, and so figures that differ by chance.
"""

import argparse
import hashlib
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path, PurePosixPath

from monitor.corpora.corpus import Corpus
from monitor.corpora.save import save_corpus
from monitor.messages import Writing

ADULT, OLDER = 18, 33
FEWEST_POSTS, MOST_POSTS, MOST_WORDS = 50, 2000, 40
# Members of a group blog each have all of its posts. Short texts, such as "test", coincide by chance.
MOST_SHARED_TEXTS, FEWEST_WORDS_SHARED = 2, 15
TRAINING_USERS, TEST_USERS = 600, 500

FILE_NAME = re.compile(r"(\d+)\.(?:fe)?male\.(\d+)\..+\.xml")
Post = tuple[datetime, str]


def blog_files(original: Path) -> Iterator[tuple[str, int, bytes]]:
    """Each adult's id, age and file, from the archive or from a folder that it was unpacked in."""
    if original.is_dir():
        files = {path.name: path.read_bytes for path in original.rglob("*.xml")}
    else:
        archive = zipfile.ZipFile(original)
        files = {
            PurePosixPath(name).name: zipfile.Path(archive, name).read_bytes for name in archive.namelist()
        }
    for name, read in files.items():
        if (found := FILE_NAME.fullmatch(name)) and int(found[2]) >= ADULT:
            yield found[1], int(found[2]), read()


def read_posts(content: bytes) -> list[Post]:
    """The earliest dated posts. The files are not well-formed XML, and do not say how they are encoded."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    posts = []
    for entry in text.split("<date>")[1:]:
        date, _, rest = entry.partition("</date>")
        post = rest.partition("<post>")[2].partition("</post>")[0]
        # The corpus has the word urlLink where a link stood.
        words = post.replace("urlLink", " ").split(maxsplit=MOST_WORDS)[:MOST_WORDS]
        if words and (day := read_date(date.strip())):
            posts.append((day, " ".join(words)))
    return sorted(posts, key=lambda post: post[0])[:MOST_POSTS]


@cache
def read_date(date: str) -> datetime | None:
    """None where the date is blank, or names its month in another language than English."""
    with suppress(ValueError):
        return datetime.strptime(date, "%d,%B,%Y").replace(tzinfo=UTC)
    return None


def without_sharers(histories: dict[str, list[Post]]) -> list[str]:
    texts = {
        user: {text for _, text in posts if len(text.split()) >= FEWEST_WORDS_SHARED}
        for user, posts in histories.items()
    }
    authors = Counter(text for own in texts.values() for text in own)
    return [
        user for user, own in texts.items() if sum(authors[text] > 1 for text in own) <= MOST_SHARED_TEXTS
    ]


def convert(original: Path, out: Path) -> None:
    histories, labels = {}, {}
    for blogger, age, content in blog_files(original):
        if len(posts := read_posts(content)) >= FEWEST_POSTS:
            # A hash gives everyone the same split, whatever the files' order.
            user = f"b{hashlib.sha256(blogger.encode()).hexdigest()[:8]}"
            histories[user], labels[user] = posts, age >= OLDER
    users = sorted(without_sharers(histories))
    if len(users) < 2:
        sys.exit(
            f"error: {original}: found under two adults with {FEWEST_POSTS} dated posts, in files named like "
            "123.female.25.Arts.Leo.xml. Give blogs.zip, or the folder that it was unpacked in."
        )
    print(f"{len(users):,} authors qualify.")
    users = users[: TRAINING_USERS + TEST_USERS]
    cut = len(users) * TRAINING_USERS // (TRAINING_USERS + TEST_USERS)
    for name, members in (("train", users[:cut]), ("test", users[cut:])):
        writings = [
            Writing(user=user, id=f"{user}-{k}", time=day, text=text)
            for user in members
            for k, (day, text) in enumerate(histories[user], 1)
        ]
        writings.sort(key=lambda writing: writing.time)
        save_corpus(Corpus(writings, {user: labels[user] for user in members}), out / name)
        older = sum(labels[user] for user in members)
        print(f"{out / name}: {len(members)} users, {older} aged {OLDER} or more, {len(writings):,} writings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original", type=Path, help="blogs.zip, or the folder that it was unpacked in")
    parser.add_argument("out", type=Path, help="the folder that gets train/ and test/")
    arguments = parser.parse_args()
    if any((arguments.out / name).exists() for name in ("train", "test")):
        sys.exit(f"error: {arguments.out}: it has a train or a test already. Name another folder.")
    try:
        convert(arguments.original, arguments.out)
    except zipfile.BadZipFile as error:
        sys.exit(f"error: {arguments.original}: {error}. Give blogs.zip whole, or the folder that it held.")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}.")


if __name__ == "__main__":
    main()
