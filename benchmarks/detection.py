"""The default recipe beside three tuned peers, each measure under its own policy, with 95% intervals.

    python -m benchmarks.detection FOLDER...

Each folder holds a `train` and a `test` corpus.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.late_onset import CALM_WRITINGS, describe_late_onset, late_onset
from benchmarks.peers import PEERS, tuned_delays
from monitor.cli.tables import print_table
from monitor.corpora.read import read_corpus
from monitor.evaluation import bootstrap
from monitor.evaluation.measures import false_alert_rate, measure, recall
from monitor.evaluation.replay import replay
from monitor.evaluation.results import EVERYONE, NO_ONE, shown, shown_interval
from monitor.evaluation.runs import aligned
from monitor.features.tokenizer import full_texts
from monitor.training.policies import late_false_alerts
from monitor.training.train import train

OURS = "erisk-monitor"
POLICIES = {"ERDE@5": "erde@5", "ERDE@50": "erde@50", "F_latency": "f-latency"}


def labelled(corpus):
    histories = corpus.histories()
    users = [user for user in corpus.labels if user in histories]
    return (
        users,
        [full_texts(histories[user]) for user in users],
        np.array([corpus.labels[user] for user in users]),
    )


def compare(folder):
    """Prints one corpus's table, and returns our figure over the best peer's for each measure."""
    training, test = read_corpus(folder / "train"), read_corpus(folder / "test")
    users, unseen, labels = labelled(test)
    model_file = train(training)
    runs = {run.name: run for run in replay(model_file, test)}
    systems = {OURS: {name: aligned(runs[policy].delays, users) for name, policy in POLICIES.items()}}
    systems |= {name: tuned_delays(peer, *labelled(training)[1:], unseen) for name, peer in PEERS.items()}
    for name, k in (EVERYONE, 1), (NO_ONE, 0):
        systems[name] = dict.fromkeys(POLICIES, np.full(len(users), k))

    def figure(system, name):
        return float(measure(labels, systems[system][name])[name])

    def cell(system, name):
        interval = bootstrap.intervals(labels, systems[system][name])[name]
        return shown(name, figure(system, name)) + (
            f" ({shown_interval(name, *interval)})" * (system in (OURS, *PEERS))
        )

    best = {
        name: (max if name == "F_latency" else min)(PEERS, key=lambda peer: figure(peer, name))
        for name in POLICIES
    }
    ratios = [figure(OURS, name) / figure(peer, name) for name, peer in best.items()]
    p_values = [
        bootstrap.paired(labels, systems[OURS][name], systems[peer][name])[name].p
        for name, peer in best.items()
    ]
    rows = [[system, *(cell(system, name) for name in POLICIES)] for system in systems]
    summary = ["ours over the best peer's", *map("{:.3f} (p = {:.2f})".format, ratios, p_values)]
    print_table([[folder.name, *POLICIES], *rows, summary])
    describe_budget(model_file, test, runs[model_file.default_policy])
    return ratios


def describe_budget(model_file, test, run):
    users = run.trajectories.users
    labels = np.array([test.labels.get(user, True) for user in users])
    known = np.array([user in test.labels for user in users])
    delays, horizon = aligned(run.delays, users), model_file.manifest.training.horizon
    alerted, caught = false_alert_rate(labels[known], delays[known]), recall(labels[known], delays[known])
    print(f"{run.name}: {alerted:.1%} of controls alerted, recall {caught:.3f}")
    rate = late_false_alerts(run.trajectories, labels, delays, horizon)
    if rate is not None:
        print(f"  past {horizon} writings: {rate:.2f} false alerts per 1,000 writings")
    if late := late_onset(model_file, test):
        print(f"  after {CALM_WRITINGS} writings by a control: {describe_late_onset(run.delays, late)}")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    means = np.mean([compare(folder) for folder in parser.parse_args().folders], axis=0)
    print("Mean ratio:", ", ".join(map("{} {:.3f}".format, POLICIES, means)))


if __name__ == "__main__":
    main()
