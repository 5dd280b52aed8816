"""Three well-known text classifiers as early-risk systems.

A peer learns from whole histories and returns a scorer. For one history the scorer gives a row for each
writing, and a column for each way of reading the evidence so far.
"""

from itertools import product

import numpy as np
from pyss3 import SS3, set_verbosity
from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from monitor.evaluation.measures import measure

MINIMUM_DELAYS = (1, 2, 3, 5, 10, 20, 30)
THRESHOLDS_TRIED = 60
# Thresholds are drawn from the scores of each history's start, where most decisions fall.
START = 60

set_verbosity(0)


def tfidf_logistic(histories, labels):
    words, tfidf = CountVectorizer(token_pattern=r"\w+", min_df=3), TfidfTransformer(sublinear_tf=True)
    classifier = LogisticRegression(C=10, class_weight="balanced", max_iter=500)
    classifier.fit(tfidf.fit_transform(words.fit_transform(map(" ".join, histories))), labels)

    def scorer(texts):
        running = sparse.csr_array(np.tri(len(texts))) @ words.transform(texts)
        return classifier.decision_function(tfidf.transform(running)).reshape(-1, 1)

    return scorer


def naive_bayes(histories, labels):
    bag, classifier = BagOfWords(), MultinomialNB()
    for texts, label in zip(histories, labels.tolist(), strict=True):
        classifier.learn_one(bag.transform_one(" ".join(texts)), label)

    def scorer(texts):
        likelihoods = map(classifier.joint_log_likelihood, map(bag.transform_one, texts))
        total = np.cumsum([own[True] - own[False] for own in likelihoods])
        return np.column_stack([total, total / (1 + np.arange(len(texts)))])

    return scorer


def fitted_ss3(histories, labels, **variant):
    classifier = SS3(s=0.455, l=1, p=1, **variant)
    classifier.fit(
        [" \n".join(texts) for texts in histories], [str(int(own)) for own in labels], leave_pbar=False
    )
    return classifier


def ss3(histories, labels):
    variants = fitted_ss3(histories, labels), fitted_ss3(histories, labels, cv_m="gv", sg_m="vanilla")

    def scorer(texts):
        columns = []
        for classifier in variants:
            sums = np.cumsum([classifier.classify(text, sort=False) for text in texts], axis=0)
            controls, at_risk = (sums[:, classifier.get_category_index(name)] for name in "01")
            columns += [at_risk - controls, (at_risk - controls) / (1 + at_risk + controls)]
        return np.column_stack(columns)

    return scorer


PEERS = {"scikit-learn TF-IDF, logistic": tfidf_logistic, "river naive Bayes": naive_bayes, "pyss3": ss3}


def tuned_delays(peer, histories, labels, unseen):
    """For each measure, the unseen histories' alerts under the rule that was best out of fold."""
    out_of_fold = {}
    for inside, outside in StratifiedKFold(3, shuffle=True, random_state=0).split(histories, labels):
        scorer = peer([histories[user] for user in inside], labels[inside])
        out_of_fold |= {user: scorer(histories[user]) for user in outside}
    paths = [out_of_fold[user] for user in range(len(histories))]

    levels = np.quantile(
        np.vstack([path[:START] for path in paths]), np.linspace(0, 0.995, THRESHOLDS_TRIED), axis=0
    )
    rules = [(column, *rest) for column, own in enumerate(levels.T) for rest in product(own, MINIMUM_DELAYS)]
    figures = measure(labels, np.array([_delays(paths, *rule) for rule in rules]))
    best = {name: figures[name].argmin() for name in ("ERDE@5", "ERDE@50")}
    best["F_latency"] = figures["F_latency"].argmax()
    unseen_paths = list(map(peer(histories, labels), unseen))
    return {name: _delays(unseen_paths, *rules[index]) for name, index in best.items()}


def _delays(paths, column, threshold, minimum):
    passed = (path[minimum - 1 :, column] >= threshold for path in paths)
    return np.array([minimum + own.argmax() if own.any() else 0 for own in passed])
