"""How much of the gap between a small and a full training set is closed by learning from verdicts.

python -m benchmarks.learning_gap TRAIN TEST [--users 60] [--draws 5]
"""

import argparse
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from monitor.cli.tables import print_table
from monitor.corpora.corpus import Corpus
from monitor.corpora.read import read_corpus
from monitor.evaluation import measures
from monitor.evaluation.replay import replay
from monitor.evaluation.runs import aligned
from monitor.learning.replay import Simulation
from monitor.model_file import ModelFile
from monitor.training.train import train

AUDIT_SHARES = {
    "verdicts for everyone": 1.0,
    "alerted, and 20% audited": 0.2,
    "alerted, and 5% audited": 0.05,
    "alerted only": 0.0,
}


def draw_users(corpus: Corpus, count: int, seed: int) -> set[str]:
    """At random, with the corpus's share of each class."""
    users = np.random.default_rng(seed).permutation(sorted(corpus.labels)).tolist()
    users.sort(key=corpus.labels.__getitem__)
    return {users[int((at + 0.5) * len(users) / count)] for at in range(count)}


def measure(model_file: ModelFile, test: Corpus) -> list[float]:
    """In percent: ERDE@50 under erde@50, then the recall and the controls alerted under budget@0.05."""
    labels = np.array(list(test.labels.values()))
    runs = replay(model_file, test, ["erde@50", "budget@0.05"])
    by_erde, by_budget = (aligned(run.delays, test.labels) for run in runs)
    alerted = by_budget > 0
    return [
        100 * each
        for each in (measures.erde(labels, by_erde, 50), alerted[labels].mean(), alerted[~labels].mean())
    ]


def one_draw(options: argparse.Namespace, seed: int) -> list[list[float]]:
    """The verdicts given and the measures: for the small model, and then for each audit share."""
    corpus, test = read_corpus(options.train), read_corpus(options.test)
    first = draw_users(corpus, options.users, seed)
    base, rest = train(corpus.subset(first)), corpus.subset(corpus.labels.keys() - first)
    rows = [[0, *measure(base, test)]]
    for share in AUDIT_SHARES.values():
        # Alerts come from the default policy, as they would in service.
        simulation = Simulation(base, None, rest.labels, options.verdict_delay, share, acute="off")
        deque(simulation.play(rest.writings), 0)
        rows.append([len(simulation.reviews), *measure(simulation.serving, test)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--users", type=int, default=60)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--verdict-delay", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    small = f"trained on {options.users}"
    with ProcessPoolExecutor(options.jobs) as pool:
        drawn = list(pool.map(partial(one_draw, options), range(options.draws)))
    rows = dict(zip((small, *AUDIT_SHARES), zip(*drawn, strict=True), strict=True))
    corpus, test = read_corpus(options.train), read_corpus(options.test)
    full = measure(train(corpus), test)
    rows[f"trained on {len(corpus.labels)}"] = [[0, *full]]

    start = np.mean(rows[small], axis=0)[1]
    lines = [["", "verdicts", "ERDE@50", "range", "gap closed", "recall", "controls alerted", "range"]]
    for name, draws in rows.items():
        verdicts, erde, recall, controls = np.array(draws).T
        lines.append(
            [
                name,
                f"{verdicts.mean():.0f}",
                f"{erde.mean():.2f}",
                f"{erde.min():.1f} to {erde.max():.1f}",
                f"{(start - erde.mean()) / (start - full[0]):.0%}",
                f"{recall.mean():.1f}%",
                f"{controls.mean():.1f}%",
                f"{controls.min():.1f} to {controls.max():.1f}",
            ]
        )
    print_table(lines)


if __name__ == "__main__":
    main()
