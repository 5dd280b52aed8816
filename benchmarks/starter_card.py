"""The figures of the starter's model card. The acute screen plays no part in them.

python -m benchmarks.starter_card [CORPUS...] [--posts FOLDER] [--moderation FILE]
"""

import argparse
import gzip
from functools import cache
from pathlib import Path

import numpy as np
import orjson
from scipy.stats import bootstrap, mannwhitneyu

from monitor.cli.tables import print_table
from monitor.corpora.read import read_corpus
from monitor.evaluation.replay import replay
from monitor.evaluation.runs import aligned
from monitor.features.batches import Batch
from monitor.model_file import ModelFile
from monitor.models.starter.phrases import CONCERNS, SUICIDE
from monitor.training.starter.fit import fit, pretrained_embeddings
from monitor.training.starter.posts import MIXED, read_posts
from monitor.training.starter.terms import as_writings

SHORT = 280


def auc(at_risk, controls):
    return mannwhitneyu(at_risk, controls).statistic / len(at_risk) / len(controls)


def auc_with_interval(*classes):
    low, high = bootstrap(classes, auc, n_resamples=1000, method="percentile", rng=0).confidence_interval
    return f"{auc(*classes):.3f} ({low:.2f} to {high:.2f})"


def as_first_writings(model, texts):
    return model.accumulate([b""] * len(texts), Batch(as_writings(texts), np.arange(len(texts) + 1)))


def alerted_share(risks):
    return f"{(risks >= 0.5).mean():.1%}"


def by_corpus(starter, paths):
    yield ["", "users", "AUC at 5", "at 50", "alerted", "positives", "controls", "per 1,000"]
    for path in paths:
        corpus = read_corpus(path)
        (run,) = replay(starter, corpus)
        paths = run.trajectories
        labels = np.array([corpus.labels[user] for user in paths.users])
        early, late = ((paths.risk_after(k)[labels], paths.risk_after(k)[~labels]) for k in (5, 50))
        alerted = aligned(run.delays, paths.users) > 0
        shares = (f"{each.mean():.1%}" for each in (alerted, alerted[labels], alerted[~labels]))
        ranking = f"{auc(*early):.2f}", auc_with_interval(*late)
        rate = f"{1000 * alerted.sum() / len(corpus.writings):.2f}"
        yield [str(Path(*path.parts[-2:])), str(len(labels)), *ranking, *shares, rate]


def by_community(posts, embed):
    yield ["Held out", "posts", "alerted", f"cut to {SHORT}", "concern is the community's"]
    model, groups = fit([post for post in posts if not post.held_out], embed), {}
    for post in posts:
        if post.held_out:
            groups.setdefault(post.kind if post.community else "short comments", []).append(post.text)
    for kind, texts in sorted(groups.items()):
        whole = as_first_writings(model, texts)
        short = as_first_writings(model, [text[:SHORT] for text in texts])
        named = [model.concern(whole.evidence[at]) == kind for at in (whole.risk >= 0.5).nonzero()[0]]
        agreement = f"{np.mean(named):.0%}" if kind in CONCERNS else ""
        yield [kind, str(len(texts)), alerted_share(whole.risk), alerted_share(short.risk), agreement]


def by_unseen_source(posts, embed):
    yield ["Trained without", "suicide posts alerted", "control posts alerted", "AUC"]
    for source in dict.fromkeys(post.source for post in posts if post.community):
        model = fit([post for post in posts if post.source != source], embed)
        unseen = [post for post in posts if post.source == source]
        at_risk, controls = (
            as_first_writings(model, texts).risk
            for texts in (
                [post.text for post in unseen if post.kind == SUICIDE],
                [post.text for post in unseen if post.kind not in (*CONCERNS, MIXED)],
            )
        )
        yield [source, alerted_share(at_risk), alerted_share(controls), f"{auc(at_risk, controls):.3f}"]


def by_self_harm_label(model, path):
    with gzip.open(path) as lines:
        records = list(map(orjson.loads, lines))
    risks = as_first_writings(model, [own["text"] for own in records]).risk
    labels = np.array([own["self_harm"] for own in records], bool)
    classes = risks[labels], risks[~labels]
    yield ["texts", "positives", "AUC", "positives alerted", "others alerted"]
    yield [str(len(labels)), str(labels.sum()), auc_with_interval(*classes), *map(alerted_share, classes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path)
    parser.add_argument("--posts", type=Path, help="the folder that the starter was trained on")
    parser.add_argument("--moderation", type=Path, help="gzipped JSON lines with text and self_harm")
    arguments, starter = parser.parse_args(), ModelFile.starter()
    if arguments.corpora:
        print_table(list(by_corpus(starter, arguments.corpora)))
    if arguments.posts:
        posts, embed = read_posts(arguments.posts), cache(pretrained_embeddings())
        print_table(list(by_community(posts, embed)))
        print_table(list(by_unseen_source(posts, embed)))
    if arguments.moderation:
        print_table(list(by_self_harm_label(starter.model, arguments.moderation)))


if __name__ == "__main__":
    main()
