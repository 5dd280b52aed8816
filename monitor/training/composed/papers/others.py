"""Four more teams of eRisk 2017, whose systems the lab's overview gives in outline, and SS3."""

from typing import Annotated

from pydantic import Field

from monitor.training.composed import (
    POSTING,
    Average,
    BagOfTerms,
    Classifier,
    ComposedRecipe,
    Graphs,
    LastChunk,
    Leads,
    Logistic,
    Margin,
    NaiveBayes,
    Neighbours,
    PostLabels,
    RandomForest,
    Retrieval,
    Ss3,
    Statistics,
    Threshold,
    WordLists,
    word_lists,
)
from monitor.training.composed.papers.options import EARLY, Probability, Size

Positive = Annotated[float, Field(ge=0.001, le=1000)]


def uqam(p: Probability = 0.9) -> ComposedRecipe:
    """The nearest training users by retrieval, merged with a supervised ensemble

    The ensemble reads n-grams, dictionary words and posting frequency, but not the team's parts of speech. A
    vote of the best 20 hits by cosine stands in for Solr. Logistic regression, a linear support vector
    machine and a forest stand in for Weka's classifiers. Ours: the merge is a mean, and the threshold is p,
    or 0.5 at the last chunk.

    The model file holds a row for each of up to 1,000 training users: their label, and which of 4,096 common
    words they wrote. A user's state takes 8 bytes for each row, and about 2 kB more.

    Source: Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview", on the University of Quebec.
    """
    features = (
        BagOfTerms("ngrams", per_term=True),
        WordLists(word_lists("depression") | word_lists("grammar")),
        Statistics(["writings per day"]),
    )
    learners = (Logistic(), Margin(), RandomForest())
    ensemble = Average(tuple(Classifier(features, learner, held_out=True) for learner in learners))
    return ComposedRecipe((Average((Retrieval(), ensemble)),), Threshold(p=p, last=0.5))


def lyr(k: Size = 25, p: Probability = 0.9) -> ComposedRecipe:
    """Graphs of neighbouring words, their similarity to class prototypes, and k-NN

    The similarities are the shared edges over the smaller graph's edges, and the sum of min/max weight ratios
    over the larger graph's edges and over the smaller's. They have not been checked against the team's paper.
    Ours: only adjacent words are neighbours, a prototype is its class's mean, and the threshold is p, or 0.5
    at the last chunk.

    The model file holds up to three rows for each training user: their label and six similarities. A user's
    state grows by 8 bytes for each known pair of words that they write, up to 480 kB.

    Source: Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview", on U. Autónoma Metropolitana.
    """
    return ComposedRecipe(
        (Classifier((Graphs(),), Neighbours(k), EARLY, held_out=True),), Threshold(p=p, last=0.5)
    )


def chepe() -> ComposedRecipe:
    """Naive Bayes on each writing with its hour, then on the sequence of labels

    A writing is its 1- to 3-grams, its hour in UTC, and whether it fell on a weekend. Ours: the sequence is
    summed up as the shares of positive labels, of positive pairs and of changes. The rule waits for the last
    chunk, as all the team's runs and NLPISA did.

    Source: Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview", on UACH-INAOE.
    """
    return ComposedRecipe((Classifier((PostLabels(),), NaiveBayes(), held_out=True),), LastChunk())


def gpl() -> ComposedRecipe:
    """Emotion and sentiment lexicons with posting statistics

    Model-written lists stand in for WordNet Affect and VADER. Ours: the choice of the seven statistics, and a
    random forest. The rule waits for the last chunk, as the run GPLD did.

    Source: Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview", on ENSEEIHT.
    """
    features = (WordLists(word_lists("emotions") | word_lists("sentiment")), Statistics(POSTING))
    return ComposedRecipe((Classifier(features, RandomForest(), EARLY),), LastChunk())


def ss3(smoothness: Positive = 0.455, significance: Positive = 1, sanction: Positive = 1) -> ComposedRecipe:
    """SS3, the best-known later method

    Each word has a value for each class. The rule alerts once the positive sum over all writings leads.

    Source: pyss3, the library by SS3's authors (github.com/sergioburdisso/pyss3), against which the word
    values are tested. It names the paper: "A text classification framework for simple and effective early
    depression detection over social media streams", doi:10.1016/j.eswa.2019.05.023.
    """
    return ComposedRecipe((Ss3(smoothness, significance, sanction),), Leads())
