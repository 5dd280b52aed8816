"""A trial of the default policy that ERDE does not make: a risk that begins after a long calm."""

import random

import numpy as np

from monitor.corpora.corpus import Corpus
from monitor.evaluation.replay import replay

CALM_WRITINGS = 300


def late_onset(model_file, corpus):
    """For each user at risk, the k of the first alert when a control's writings come before their own.

    It counts from the user's own first writing: 0 is no alert, and -1 an alert before the onset.
    Empty where no control wrote enough.
    """
    histories = corpus.histories()
    calm = [
        own[:CALM_WRITINGS]
        for user, own in histories.items()
        if corpus.labels.get(user) is False and len(own) >= CALM_WRITINGS
    ]
    if not calm:
        return {}
    chance = random.Random(0)
    writings = [
        writing.model_copy(update={"user": user, "id": None})
        for user, history in histories.items()
        if corpus.labels.get(user)
        for writing in chance.choice(calm) + history
    ]
    [run] = replay(model_file, Corpus(writings), [model_file.default_policy])
    return {user: k - CALM_WRITINGS if k > CALM_WRITINGS else -min(k, 1) for user, k in run.delays.items()}


def describe_late_onset(usual, late):
    """Both map users to delays. An alert before the onset is a false one, and counts as a miss."""
    before, after = np.array([usual[user] for user in late]), np.array(list(late.values()))
    both = (before > 0) & (after > 0)
    if not both.any():
        return "no user at risk was alerted in both feeds"
    fair = after >= 0
    return (
        f"recall {(after > 0).mean():.3f} against {(before > 0).mean():.3f} "
        f"({(after > 0).sum() / (before > 0).sum():.0%} kept), median added delay "
        f"{np.median((after - before)[both]):g} writings; without the {(~fair).sum()} alerted before the "
        f"onset, {(after > 0).sum() / (before[fair] > 0).sum():.0%} kept"
    )
