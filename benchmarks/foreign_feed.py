"""What verdicts on alerts alone do for a model that serves a feed unlike its corpus.

python -m benchmarks.foreign_feed AT_RISK ORDINARY

Each folder has a train and a test corpus. The model is trained on AT_RISK/train. Its feed has 300 users of
ORDINARY/train as controls, and 30 users at risk from AT_RISK/test. It is measured on ORDINARY/test and the
other users at risk.
"""

import argparse
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.learning_gap import measure
from monitor.cli.tables import print_table
from monitor.corpora.read import read_corpus
from monitor.learning.replay import Simulation
from monitor.training.train import train


def mixed(ordinary, at_risk, random):
    """The ordinary writings in their order, with each other user's falling at random among them."""
    places, writings = list(range(len(ordinary.writings))), list(ordinary.writings)
    for history in at_risk.histories().values():
        places += sorted(random.uniform(0, len(ordinary.writings), len(history)))
        writings += history
    labels = dict.fromkeys(ordinary.labels, False) | at_risk.labels
    return replace(ordinary, writings=[writings[at] for at in np.argsort(places)], labels=labels)


def while_serving(base, feed):
    simulation = Simulation(base, None, feed.labels, 10, 0, acute="off")
    deque(simulation.play(feed.writings), 0)
    return simulation


def afterwards(base, feed, only_false=None):
    simulation = Simulation(base, None, feed.labels, 0, 0, acute="off")
    alerted = list(dict.fromkeys(alert.user for alert in simulation.score(feed.writings).alerts.values()))
    for user in [user for user in alerted if not feed.labels[user]][:only_false] if only_false else alerted:
        simulation.review(user)
    simulation.publish()
    return simulation


WAYS = {
    "verdicts 10 writings after each alert": while_serving,
    "verdicts once the feed has ended": afterwards,
    "no-risk on up to 100 false alerts": lambda base, feed: afterwards(base, feed, 100),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("at_risk", type=Path)
    parser.add_argument("ordinary", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    base, risky = train(read_corpus(options.at_risk / "train")), read_corpus(options.at_risk / "test")
    ordinary, unseen = (read_corpus(options.ordinary / split) for split in ("train", "test"))
    rows = {name: [] for name in ("no verdicts", *WAYS)}
    for random in map(np.random.default_rng, range(options.draws)):
        at_risk = random.permutation(sorted(filter(risky.labels.get, risky.labels))).tolist()
        controls = random.permutation(sorted(ordinary.labels)).tolist()[:300]
        feed = mixed(ordinary.subset(set(controls)), risky.subset(set(at_risk[:30])), random)
        test = mixed(unseen, risky.subset(set(at_risk[30:])), random)
        rows["no verdicts"].append([0, *measure(base, test)[1:]])
        for name, way in WAYS.items():
            learned = way(base, feed)
            rows[name].append([len(learned.reviews), *measure(learned.serving, test)[1:]])
    lines = [["", "users reviewed", "recall, %", "controls alerted, %"]]
    for name, draws in rows.items():
        lines.append(
            [name, *(f"{own.mean():.1f} ({own.min():.1f} to {own.max():.1f})" for own in np.array(draws).T)]
        )
    print_table(lines)


if __name__ == "__main__":
    main()
