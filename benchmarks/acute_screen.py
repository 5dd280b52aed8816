"""What the acute screen hears: its share of labelled posts by kind, and its alerts and cost on corpora.

python -m benchmarks.acute_screen POSTS.tsv CORPUS...

POSTS.tsv has the columns kind, should_alert and text.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from time import process_time

from monitor.acute import Screen
from monitor.cli.tables import print_table
from monitor.corpora.read import read_corpus
from monitor.messages import Writing


def print_posts(screen, path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    heard = screen.hear([Writing(user="writer", text=row["text"]) for row in rows])
    by_kind, in_all = defaultdict(list), defaultdict(list)
    for position, row in enumerate(rows):
        by_kind[row["kind"], row["should_alert"]].append(position in heard)
        in_all["all", row["should_alert"]].append(position in heard)
    lines = [["kind", "should alert", "posts", "heard", "share"]]
    for key, own in (by_kind | in_all).items():
        lines.append([*key, str(len(own)), str(sum(own)), f"{sum(own) / len(own):.0%}"])
    print_table(lines)


def print_corpora(screen, paths):
    lines = [["corpus", "writings", "alerts", "per 10,000", "CPU µs each, first pass", "second pass"]]
    for path in paths:
        writings, costs = read_corpus(path).writings, []
        for _ in range(2):
            start = process_time()
            alerts = len(screen.hear(writings))
            costs.append(f"{(process_time() - start) / len(writings) * 1e6:.1f}")
        rate = f"{10_000 * alerts / len(writings):.2f}"
        lines.append([str(Path(*path.parts[-2:])), f"{len(writings):,}", str(alerts), rate, *costs])
    print_table(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("corpora", type=Path, nargs="*")
    parser.add_argument("--phrases", help="a file of phrases, in place of the built-in ones")
    arguments = parser.parse_args()
    screen = Screen.load(arguments.phrases)
    print_posts(screen, arguments.posts)
    if arguments.corpora:
        print()
        print_corpora(screen, arguments.corpora)


if __name__ == "__main__":
    main()
