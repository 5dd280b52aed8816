"""eRisk's ranking measures: are the users at risk at the top of the list?"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Bools, Floats
from monitor.evaluation.trajectories import Trajectories

CHECKPOINTS = (1, 100, 500, 1000)


def ndcg(ranked: Bools, positives: int, depth: int) -> float:
    """NDCG as the lab's scorer has it: rank 1 weighs 1, and rank r weighs 1 / log2(r).

    >>> ndcg(np.array([False, True, False]), positives=1, depth=10)
    1.0
    """
    weights = 1 / np.log2(np.maximum(np.arange(1, depth + 1), 2))
    top = ranked[:depth]
    return float(weights[: len(top)][top].sum() / weights[:positives].sum()) if positives else 0.0


def measure_ranking(riskiest_first: Iterable[str], labels: Mapping[str, bool]) -> dict[str, float]:
    """Users with no label are left out."""
    ranked = np.array([labels[user] for user in riskiest_first if user in labels], bool)
    positives = sum(labels.values())
    return {
        "P@10": int(ranked[:10].sum()) / 10,
        "NDCG@10": ndcg(ranked, positives, 10),
        "NDCG@100": ndcg(ranked, positives, 100),
    }


def by_risk(users: Sequence[str], risks: Floats) -> list[str]:
    """The riskiest first. Files often list one class first, so ties do not keep the users' order."""
    ties = np.array([xxh3_64_intdigest(user.encode()) for user in users], np.uint64)
    return [users[at] for at in np.lexsort((ties, -risks)).tolist()]


def rankings(trajectories: Trajectories, labels: Mapping[str, bool]) -> dict[int, dict[str, float]]:
    """The measures at each of the lab's checkpoints. Chunked editions had none."""
    if trajectories.protocol != "writing":
        return {}
    return {
        k: measure_ranking(by_risk(trajectories.users, trajectories.risk_after(k)), labels)
        for k in CHECKPOINTS
    }
