"""The figures of the starter's model card, for any labelled corpora.

python -m benchmarks.starter_card CORPUS...
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap, mannwhitneyu

from monitor.cli.tables import print_table
from monitor.corpora.read import read_corpus
from monitor.evaluation.replay import replay
from monitor.evaluation.runs import aligned
from monitor.model_file import ModelFile


def auc(at_risk, controls):
    return mannwhitneyu(at_risk, controls).statistic / len(at_risk) / len(controls)


def main() -> None:
    lines = [
        ["", "users", "AUC at 5", "at 50", "95% interval", "alerted", "positives", "controls", "per 1,000"]
    ]
    for path in map(Path, sys.argv[1:]):
        corpus = read_corpus(path)
        (run,) = replay(ModelFile.starter(), corpus)
        paths = run.trajectories
        labels = np.array([corpus.labels[user] for user in paths.users])
        early, late = ((paths.risk_after(k)[labels], paths.risk_after(k)[~labels]) for k in (5, 50))
        low, high = bootstrap(late, auc, n_resamples=1000, method="percentile", rng=0).confidence_interval
        alerted = aligned(run.delays, paths.users) > 0
        shares = (f"{each.mean():.1%}" for each in (alerted, alerted[labels], alerted[~labels]))
        ranking = (f"{auc(*early):.2f}", f"{auc(*late):.2f}", f"{low:.2f} to {high:.2f}")
        rate = f"{1000 * alerted.sum() / len(corpus.writings):.2f}"
        lines.append([str(Path(*path.parts[-2:])), str(len(labels)), *ranking, *shares, rate])
    print_table(lines)


if __name__ == "__main__":
    main()
