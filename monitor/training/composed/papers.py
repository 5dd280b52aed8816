"""The systems of eRisk 2017, and SS3. docs/recipes.md says what is each paper's, and what stands in.

A function's parameters are its recipe's options. `monitor recipes` shows the first line of its docstring.
The sources are:

[overview] Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview: Early Risk Prediction on the
    Internet: Experimental Foundations". Its section 2.2 outlines each team's system.
[UNSL] The paper by Universidad Nacional de San Luis on its submission to eRisk 2017. It takes CSA from Li,
    Xiong, Zhang, Liu and Li (2011), and TVT from Errecalde, Villegas, Funez, Garciarena Ucelay and Cagnina.
[pyss3] The library by SS3's authors, https://github.com/sergioburdisso/pyss3. It names the method's paper: "A
    text classification framework for simple and effective early depression detection over social media
    streams", doi:10.1016/j.eswa.2019.05.023.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from monitor.corpora.liwc import read_dictionary
from monitor.training.composed import (
    POSTING,
    READABILITY,
    Average,
    BagOfTerms,
    Classifier,
    ComposedRecipe,
    Concepts,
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
    TellingWords,
    Threshold,
    Tree,
    UnslaRules,
    WhiteList,
    WordLists,
    word_lists,
)
from monitor.training.composed.learners import Learner

Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=0.001, le=1000)]
EarlyChunks = Annotated[int, Field(ge=1, le=9)]
LearnerName = Literal["nb", "rf", "logistic", "svm"]

_LEARNERS: dict[LearnerName, Learner] = {
    "nb": NaiveBayes(),
    "rf": RandomForest(),
    "logistic": Logistic(),
    "svm": Margin(),
}
# Where a paper does not say what its classifier was shown, it sees early parts of histories too.
_EARLY = (1, 3)


def csa(classifier: LearnerName = "nb", p: Probability = 0.8) -> ComposedRecipe:
    """Concise Semantic Analysis with a classifier

    Source: [UNSL].
    """
    return ComposedRecipe((Classifier((Concepts(),), _LEARNERS[classifier]),), Threshold(p=p))


def tvt_nb(f: EarlyChunks = 4, p: Probability = 0.8) -> ComposedRecipe:
    """Temporal Variation of Terms with naive Bayes

    Source: [UNSL].
    """
    return ComposedRecipe((_tvt(f, NaiveBayes()),), Threshold(p=p))


def tvt_rf(f: EarlyChunks = 4, p: Probability = 0.8) -> ComposedRecipe:
    """Temporal Variation of Terms with a random forest

    Source: [UNSL].
    """
    return ComposedRecipe((_tvt(f, RandomForest()),), Threshold(p=p))


def bow(p: Probability = 0.8) -> ComposedRecipe:
    """Boolean bag of words with naive Bayes

    Source: [UNSL].
    """
    return ComposedRecipe((BagOfTerms("words", boolean=True),), Threshold(p=p))


def char3(p: Probability = 0.8) -> ComposedRecipe:
    """Character 3-grams with naive Bayes

    Source: [UNSL].
    """
    return ComposedRecipe((BagOfTerms("char3"),), Threshold(p=p))


def liwc(
    dictionary: Path | None = None, classifier: LearnerName = "nb", p: Probability = 0.8
) -> ComposedRecipe:
    """Categories from your LIWC .dic file, or from a model-written stand-in

    Source: [UNSL].
    """
    categories = (
        read_dictionary(dictionary.expanduser())
        if dictionary
        else word_lists("grammar") | word_lists("general") | word_lists("emotions")
    )
    return ComposedRecipe((Classifier((WordLists(categories),), _LEARNERS[classifier]),), Threshold(p=p))


def unsla(f: EarlyChunks = 4, white_list: Annotated[int, Field(ge=1, le=100)] = 3) -> ComposedRecipe:
    """UNSL's submission: both TVT models, bag of words, a tree and rules by chunk

    Source: [UNSL].
    """
    voters = (
        _tvt(f, NaiveBayes()),
        _tvt(f, RandomForest()),
        BagOfTerms("words", boolean=True),
        Classifier((TellingWords(100),), Tree()),
    )
    return ComposedRecipe(voters, UnslaRules(), signals=(WhiteList(white_list),))


def fhdo(p: Probability = 0.7) -> ComposedRecipe:
    """Bag of words joined to readability, pronouns, tenses and phrases

    Source: [overview], on FH Dortmund.
    """
    features = (
        BagOfTerms("words", boolean=True, per_term=True),
        Statistics(READABILITY),
        WordLists(word_lists("grammar") | word_lists("disclosure")),
    )
    return ComposedRecipe(
        (Classifier(features, Logistic(), _EARLY, held_out=True),), Threshold(p=p, last=0.5)
    )


def uarizona(p: Probability = 0.9) -> ComposedRecipe:
    """A depression lexicon and a list of concepts with a linear margin classifier

    Source: [overview], on the University of Arizona.
    """
    features = (WordLists(word_lists("depression") | word_lists("concepts")),)
    return ComposedRecipe((Classifier(features, Margin(), _EARLY),), Threshold(p=p, last=0.5))


def uqam(p: Probability = 0.9) -> ComposedRecipe:
    """The nearest training users by retrieval, merged with a supervised ensemble

    Source: [overview], on the University of Quebec in Montreal.
    """
    features = (
        BagOfTerms("ngrams", per_term=True),
        WordLists(word_lists("depression") | word_lists("grammar")),
        Statistics(["writings per day"]),
    )
    learners = (Logistic(), Margin(), RandomForest())
    ensemble = Average(tuple(Classifier(features, learner, held_out=True) for learner in learners))
    return ComposedRecipe((Average((Retrieval(), ensemble)),), Threshold(p=p, last=0.5))


def lyr(k: Annotated[int, Field(ge=1, le=1000)] = 25, p: Probability = 0.9) -> ComposedRecipe:
    """Graphs of neighbouring words, their similarity to class prototypes, and k-NN

    Source: [overview], on Universidad Autónoma Metropolitana.
    """
    return ComposedRecipe(
        (Classifier((Graphs(),), Neighbours(k), _EARLY, held_out=True),), Threshold(p=p, last=0.5)
    )


def chepe() -> ComposedRecipe:
    """Naive Bayes on each writing with its hour, then on the sequence of labels

    Source: [overview], on UACH-INAOE.
    """
    return ComposedRecipe((Classifier((PostLabels(),), NaiveBayes(), held_out=True),), LastChunk())


def gpl() -> ComposedRecipe:
    """Emotion and sentiment lexicons with posting statistics

    Source: [overview], on ENSEEIHT.
    """
    features = (WordLists(word_lists("emotions") | word_lists("sentiment")), Statistics(POSTING))
    return ComposedRecipe((Classifier(features, RandomForest(), _EARLY),), LastChunk())


def ss3(smoothness: Positive = 0.455, significance: Positive = 1, sanction: Positive = 1) -> ComposedRecipe:
    """SS3, the best-known later method

    Source: [pyss3], against which the word values are tested.
    """
    return ComposedRecipe((Ss3(smoothness, significance, sanction),), Leads())


def _tvt(f: int, learner: Learner) -> Classifier:
    return Classifier((Concepts(f),), learner, tuple(range(1, f + 1)), prefixes_of_controls=False)
