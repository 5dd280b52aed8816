"""How well `capacity@N` holds its number, and with MODEL and FEED how well `calibrate` holds its share."""

import argparse

import numpy as np

from benchmarks.simulated_feeds import Shape, opened, weekly_errors
from monitor.corpora.read import CorpusReader
from monitor.evaluation.tracing import trace
from monitor.model_file import ModelFile
from monitor.training.traffic import calibrated

SEEDS = range(10)
# The controller's settings were chosen on other seeds, and on other sizes of each disturbance.
FEEDS = {
    "Volume doubles": (Shape(), 20, 1),
    "And most users write once": (Shape(history=1.2), 50, 1),
    "And the same busy users stay": (Shape(2000, history=100, stay_days=91), 8, 1),
    "And weekends have half the writings": (Shape(weekend=0.5), 20, 1),
    "And one day has five times the writings": (Shape(burst=5), 20, 1),
    "And two days are lost (that week aside)": (Shape(outage_days=2), 20, 1),
    "And all scores jump by 1.5 standard deviations": (Shape(shift=1.5), 20, 1),
    "And times have no hours": (Shape(whole_days=True), 20, 1),
    "A small community": (Shape(100, history=8), 3, 1),
    "A backlog of 12 partitions, read one after another": (Shape(), 20, 12),
    "The same for the small community": (Shape(100, history=8), 3, 12),
}


def print_capacity() -> None:
    print("| Feed | N | Weeks within 20% | Worst week |\n|---|---:|---:|---:|")
    for name, (shape, cases_a_day, partitions) in FEEDS.items():
        feeds = (shape.feed(seed) for seed in SEEDS)
        errors = np.array(
            [weekly_errors(own.times[opened(own, cases_a_day, partitions)], cases_a_day) for own in feeds]
        )
        errors = np.delete(errors, 5, axis=1) if shape.outage_days else errors
        worst = errors.flat[abs(errors).argmax()]
        print(f"| {name} | {cases_a_day} | {(abs(errors) <= 0.2).sum()} of {errors.size} | {worst:+.0%} |")


def print_calibration(model: str, feed: str, splits: int = 20) -> None:
    model_file, corpus, shares = ModelFile.load(model), CorpusReader(feed).whole(), []
    users = np.array(list(corpus.histories()))
    for seed in range(splits):
        halves = np.array_split(np.random.default_rng(seed).permutation(users), 2)
        known, unseen = (trace(model_file.model, corpus.subset(set(half))) for half in halves)
        policy = calibrated(model_file, known, 0.05).policy()
        shares.append((unseen.delays(unseen.thresholds(policy)) > 0).mean())
    print(f"Calibrated on half of {len(users):,} users, the share alerted of the other half:")
    print(f"a mean of {np.mean(shares):.1%}, from", *(f"{share:.1%}" for share in sorted(shares)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibrate", nargs=2, metavar=("MODEL", "FEED"))
    if given := parser.parse_args().calibrate:
        print_calibration(*given)
    else:
        print_capacity()
