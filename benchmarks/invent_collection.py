"""Write an invented collection with the size and the layout of eRisk 2017, to measure time and memory.

Its words are made of random syllables. Scores on it say nothing about real writings.
"""

import argparse
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

# Users, users at risk and writings, as published for 2017.
SPLITS = {"train": (486, 83, 295_000), "test": (401, 52, 236_000)}
FEWEST_WRITINGS, MOST_WRITINGS = 10, 2000
VOCABULARY = 150_000
MEAN_WORDS = 25
TELLING_WORDS = np.arange(300, 6000, 20)
SYLLABLES = [first + second for first in "bdfghklmnprstvz" for second in "aeiou"]
WRITING = """<WRITING>
\t<TITLE> {title} </TITLE>
\t<DATE> {time:%Y-%m-%d %H:%M:%S} </DATE>
\t<INFO> reddit post </INFO>
\t<TEXT> {text} </TEXT>
</WRITING>
"""


def spell(number: int) -> str:
    rest, last = divmod(number, len(SYLLABLES))
    return (spell(rest - 1) if rest else "") + SYLLABLES[last]


def history_lengths(generator: np.random.Generator, users: int, writings: int) -> np.ndarray:
    """Skewed like real ones, within the collection's limits, and adding up exactly."""
    lengths = np.full(users, FEWEST_WRITINGS)
    appetite = generator.lognormal(0, 1.3, users)
    while missing := writings - lengths.sum():
        room = appetite * (lengths < MOST_WRITINGS)
        lengths = np.minimum(lengths + generator.multinomial(missing, room / room.sum()), MOST_WRITINGS)
    return lengths


def history(generator: np.random.Generator, words: np.ndarray, length: int, at_risk: bool) -> list[str]:
    """Words follow Zipf's law. Everyone uses the telling ones, and users at risk tend to use more."""
    sizes = generator.lognormal(np.log(MEAN_WORDS) - 0.6, 1.1, length).round().astype(int)
    ranks = (VOCABULARY ** generator.random(sizes.sum())).astype(int) - 1
    telling = generator.random(len(ranks)) < generator.gamma(2, 0.015 if at_risk else 0.002)
    ranks[telling] = generator.choice(TELLING_WORDS, telling.sum())
    time = datetime(2014, 1, 1, tzinfo=UTC)
    writings = []
    for own in np.split(words[ranks], sizes.cumsum()[:-1]):
        time += timedelta(seconds=int(generator.integers(60, 100_000)))
        title = 8 if generator.random() < 0.2 else 0
        writings.append(WRITING.format(title=" ".join(own[:title]), time=time, text=" ".join(own[title:])))
    return writings


def write_split(root: Path, split: str, scale: float, generator: np.random.Generator) -> None:
    users, at_risk, writings = (round(figure * scale) for figure in SPLITS[split])
    words = np.array([spell(number) for number in range(VOCABULARY)], object)
    lengths = history_lengths(generator, users, writings)
    labels = generator.permutation(users) < at_risk
    names = [f"{split}_subject{number}" for number in range(users)]
    for user, length, label in zip(names, lengths, labels, strict=True):
        group = f"{'positive' if label else 'negative'}_examples_anonymous_chunks" if split == "train" else ""
        for chunk, part in enumerate(
            np.array_split(np.array(history(generator, words, length, label), object), 10), 1
        ):
            folder = root / group / f"chunk_{chunk}"
            folder.mkdir(parents=True, exist_ok=True)
            content = f"<INDIVIDUAL>\n<ID>{user}</ID>\n{''.join(reversed(part))}</INDIVIDUAL>\n"
            (folder / f"{user}_{chunk}.xml").write_text(content)
    truth = "risk_golden_truth.txt" if split == "train" else "test_golden_truth.txt"
    (root / truth).write_text(
        "".join(f"{user} {label:d}\n" for user, label in zip(names, labels.tolist(), strict=True))
    )
    counts = "".join(f"{user}\t\t{length}\n" for user, length in zip(names, lengths, strict=True))
    (root / f"writings-per-subject-all-{split}.txt").write_text(counts)
    print(f"{root}: {users} invented users, {at_risk} at risk, {writings:,} writings, {10 * users:,} files")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, which gets train/ and test/")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the users and the writings")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.out.exists() and any(arguments.out.iterdir()):
        parser.error(f"{arguments.out} is not empty")
    if not arguments.scale >= 0.01:
        parser.error("--scale is at least 0.01")
    generator = np.random.default_rng(arguments.seed)
    for split in SPLITS:
        write_split(arguments.out / split, split, arguments.scale, generator)


if __name__ == "__main__":
    main()
