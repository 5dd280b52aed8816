"""Fits the starter's logistic regressions. Settings were chosen on held-out posts and on training splits."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from monitor.arrays import Bools, Floats, Singles
from monitor.features.vocabulary import Vocabulary
from monitor.models.calibration import STAGES, Calibration
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.model import LinearModel
from monitor.models.linear.tally import Tallier
from monitor.models.per_writing.sentence_encoder import SentenceEncoder
from monitor.models.starter.evidence import FADE, POINTS_TO_ALERT
from monitor.models.starter.model import StarterModel
from monitor.models.starter.phrases import (
    ADDICTION,
    CONCERNS,
    DEPRESSION,
    EATING_DISORDER,
    SELF_HARM,
    SIGNS,
    SUICIDE,
)
from monitor.models.starter.scorer import SUBJECT, Scorer, features
from monitor.odds import probability
from monitor.training.starter.lessons import from_posts, hard_cases
from monitor.training.starter.posts import Post
from monitor.training.starter.terms import as_writings, bare, choose_terms

# Concerns that share most of their words are told from the controls together, and then from each other.
# Each group's number is added to its scores: ordinary writers often talk of food and drink.
_GROUPS = {(SUICIDE, SELF_HARM, DEPRESSION): 0.45, (EATING_DISORDER,): -0.3, (ADDICTION,): -2.0}
_WITHIN_GROUP = 0.2
_PENALTY, _STEPS = 2.0, 150
_CONTRAST_POWER, _CONTRAST_FLOOR, _CONTRAST_SMOOTHING = 1.2, 0.1, 3e-6
_MATURITY = 50.0
# How many directions of the words' embeddings are kept, and how freely each may take weight.
_DIRECTIONS, _MEANING_SCALE = 128, 2.0

Embed = Callable[[str], Floats]


def pretrained_embeddings() -> Embed:
    """Of all-MiniLM-L6-v2 (Sentence Transformers, Apache 2.0), which the Hugging Face Hub gives."""
    return SentenceEncoder.pinned("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", tokens=64).load()


def fit(posts: Sequence[Post], embed: Embed) -> StarterModel:
    vocabulary, roles, counts = choose_terms(posts)
    texts, *labels = zip(*from_posts(posts), *hard_cases(), strict=True)
    concern, weight, on_subject, subject_weight = map(np.array, labels)
    # "don't" and "dont" share one weight.
    spellings, shared = np.unique(list(map(bare, vocabulary.spellings)), return_inverse=True)
    values, terms, bounds = features(*vocabulary.encode(as_writings(texts)), roles)
    rows = csr_array((values, shared[terms], bounds), shape=(len(texts), len(spellings)))

    columns = {}
    for group, offset in _GROUPS.items():
        members = np.isin(concern, group)
        with_controls = members | (~np.isin(concern, CONCERNS) & (weight > 0))
        together = _regress(rows[with_controls], members[with_controls], weight[with_controls])
        together[-1] += offset
        for name in group:
            columns[name] = together.copy()
            if len(group) > 1:
                apart = _regress(rows[members], concern[members] == name, np.ones(members.sum()))
                columns[name] += _WITHIN_GROUP * apart
    # Embeddings help with the subject alone. For the concerns, they made sad but ordinary writing alert.
    meanings = _meanings(spellings.tolist(), rows.sum(axis=0) > 0, embed)
    subject = _regress(rows, on_subject, subject_weight, meanings)
    fitted = np.column_stack([*(columns[name] for name in CONCERNS), subject])
    # Rounded as a model file holds them.
    scorer = Scorer(roles, fitted[shared].astype(np.float16).astype(np.float32), fitted[-1].round(3))
    words = _untaught_words(vocabulary, counts / len(posts), scorer)
    return StarterModel(np.array([sign.points for sign in SIGNS]), words, scorer)


def _meanings(spellings: list[str], read: Bools, embed: Embed) -> Singles:
    """A row for each term: the main directions of a word's embedding, or zeros if it is a pair or unread."""
    words = [at for at, spelling in enumerate(spellings) if read[at] and " " not in spelling]
    vectors = np.array([embed(spellings[at]) for at in words])
    vectors -= vectors.mean(axis=0)
    directions = np.linalg.eigh(vectors.T @ vectors)[1][:, -_DIRECTIONS:]
    meanings = np.zeros((len(spellings), directions.shape[1]), np.float32)
    meanings[words] = _MEANING_SCALE * vectors @ directions
    return meanings


def _regress(rows: csr_array, labels: Bools, weights: Floats, meanings: Singles | None = None) -> Floats:
    """Each column's weight, then the intercept. Terms that both classes use alike are held nearest to 0.

    A term's weight is its own part plus one from its `meanings`, so a rare word learns from those like it.
    """
    used = [rows.sign().T @ (weights * side) for side in (labels, ~labels)]
    contrast = np.abs(np.subtract(*(np.log(own / own.sum() + _CONTRAST_SMOOTHING) for own in used)))
    scales = ((contrast + _CONTRAST_FLOOR) ** _CONTRAST_POWER).astype(np.float32)
    terms = len(scales)
    shared = np.empty((terms, 0), np.float32) if meanings is None else meanings

    def term_weights(point: Floats) -> Singles:
        slopes = point[:-1].astype(np.float32)
        return np.asarray(scales * (slopes[:terms] + shared @ slopes[terms:]))

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        slopes, scores = point[:-1], rows @ term_weights(point) + point[-1]
        loss = weights @ np.logaddexp(0, np.where(labels, -scores, scores)) + _PENALTY / 2 * slopes @ slopes
        errors = weights * (probability(scores) - labels)
        by_term = rows.T @ errors.astype(np.float32) * scales
        return loss, np.append(np.append(by_term, by_term @ shared) + _PENALTY * slopes, errors.sum())

    start = np.zeros(terms + shared.shape[1] + 1)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    return np.append(term_weights(best), best[-1])


def _untaught_words(vocabulary: Vocabulary, share_of_posts: Floats, scorer: Scorer) -> LinearModel:
    """The part that verdicts teach. Its tally favours rare terms, and those that an alert will cite."""
    rarity = np.sqrt(1 - np.log(share_of_posts))
    scales = (
        rarity
        * (1 + np.clip(scorer.weights[:, :SUBJECT].max(axis=1) / 4, 0, 1))
        * np.where(vocabulary.has_content, 1, 0.3)
    )
    weights = np.zeros((len(vocabulary), VIEWS), np.float32)
    constant = np.tile([*np.zeros(VIEWS), -POINTS_TO_ALERT], (STAGES, 1))
    return LinearModel(
        Tallier(vocabulary, scales.round(1).astype(np.float32), weights, np.zeros(VIEWS), FADE),
        Calibration(constant, _MATURITY, -POINTS_TO_ALERT),
    )
