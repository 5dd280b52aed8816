"""What Universidad Nacional de San Luis (UNSL) submitted to eRisk 2017, and what else it tried."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from monitor.corpora.liwc import read_dictionary
from monitor.training.composed import (
    BagOfTerms,
    Classifier,
    ComposedRecipe,
    Concepts,
    Logistic,
    Margin,
    NaiveBayes,
    RandomForest,
    TellingWords,
    Threshold,
    Tree,
    UnslaRules,
    WhiteList,
    WordForest,
    WordLists,
    word_lists,
)
from monitor.training.composed.learners import Learner
from monitor.training.composed.papers.options import EARLY, Probability, Size

EarlyChunks = Annotated[int, Field(ge=1, le=9)]
LearnerName = Literal["nb", "rf", "logistic", "svm"]

_LEARNERS: dict[LearnerName, Learner] = {
    "nb": NaiveBayes(),
    "rf": RandomForest(),
    "logistic": Logistic(),
    "svm": Margin(),
}


def csa(classifier: LearnerName = "nb", p: Probability = 0.8) -> ComposedRecipe:
    """Concise Semantic Analysis with a classifier

    There are two concepts: the controls' histories and those at risk. A term's weight in a concept is the sum
    of log2(1 + tf / length) over the concept's documents. Each concept's weights are scaled to sum to 1, and
    then each term's. A history is the mean of its known words' rows. This formula has not been checked
    against the paper that defines it. Ours: the classifier (nb, rf, logistic or svm), and TVT's threshold.

    Source: UNSL's paper on its eRisk 2017 submission, which takes CSA from Li, Xiong, Zhang, Liu and Li
    (2011).
    """
    return ComposedRecipe((Classifier((Concepts(),), _LEARNERS[classifier]),), Threshold(p=p))


def tvt_nb(f: EarlyChunks = 4, p: Probability = 0.8) -> ComposedRecipe:
    """Temporal Variation of Terms with naive Bayes

    TVT is csa with f more concepts: the first 1, 2, ... f chunks of the users at risk. Those prefixes are
    also positive training rows. These details have not been checked against the paper that defines TVT. The
    threshold of 0.8 is the paper's. The classifier is river's Gaussian naive Bayes, which puts a floor under
    each density, so a value far from both classes counts for neither.

    Source: UNSL's paper on its eRisk 2017 submission, which takes TVT from Errecalde, Villegas, Funez,
    Garciarena Ucelay and Cagnina.
    """
    return ComposedRecipe((_tvt(f, NaiveBayes()),), Threshold(p=p))


def tvt_rf(f: EarlyChunks = 4, p: Probability = 0.8) -> ComposedRecipe:
    """Temporal Variation of Terms with a random forest

    As tvt-nb. The vote of 50 Hoeffding trees stands in for the paper's batch forest.

    Source: UNSL's paper on its eRisk 2017 submission.
    """
    return ComposedRecipe((_tvt(f, RandomForest()),), Threshold(p=p))


def bow(p: Probability = 0.8) -> ComposedRecipe:
    """Boolean bag of words with naive Bayes

    Ours: the multinomial form with equal priors, and TVT's threshold.

    Source: UNSL's paper on its eRisk 2017 submission.
    """
    return ComposedRecipe((BagOfTerms("words", boolean=True),), Threshold(p=p))


def bow_rf(trees: Size = 100, p: Probability = 0.5) -> ComposedRecipe:
    """Boolean bag of words with a random forest; needs erisk-monitor[papers]

    The paper names the pair, and gives no settings. Ours: scikit-learn's forest with the classes weighted
    equally, shown each history whole and up to chunks 1 and 3. The threshold was chosen on training users,
    none of whom reached TVT's 0.8.

    Source: UNSL's paper on its eRisk 2017 submission.
    """
    return ComposedRecipe((WordForest(trees, EARLY),), Threshold(p=p))


def char3(p: Probability = 0.8) -> ComposedRecipe:
    """Character 3-grams with naive Bayes

    The 3-grams lie within words. Ours: multinomial naive Bayes on their counts, and TVT's threshold.

    Source: UNSL's paper on its eRisk 2017 submission.
    """
    return ComposedRecipe((BagOfTerms("char3"),), Threshold(p=p))


def liwc(
    dictionary: Path | None = None, classifier: LearnerName = "nb", p: Probability = 0.8
) -> ComposedRecipe:
    """Categories from your LIWC .dic file, or from a model-written stand-in

    With no dictionary, 44 model-written categories stand in. The classifiers and the threshold are as for
    csa. The model file holds your dictionary's entries, so the dictionary's licence covers the file.

    A .dic file is UTF-8: a line of %, numbered categories, % again, and then entries with their numbers. A
    whole word beats a stem such as cry*. Unlike in LIWC, a phrase counts beside its words, and a condition on
    a neighbouring word is taken as not met. The reader has met only invented files.

    Source: UNSL's paper on its eRisk 2017 submission.
    """
    categories = (
        read_dictionary(dictionary.expanduser())
        if dictionary
        else word_lists("grammar") | word_lists("general") | word_lists("emotions")
    )
    return ComposedRecipe((Classifier((WordLists(categories),), _LEARNERS[classifier]),), Threshold(p=p))


def unsla(f: EarlyChunks = 4, white_list: Annotated[int, Field(ge=1, le=100)] = 3) -> ComposedRecipe:
    """UNSL's submission: both TVT models, bag of words, a tree and rules by chunk

    The tree reads the 100 words of highest information gain. The paper's rules alert in
      chunk 1 if both TVT models give p = 1 and the user has written every word of a white list,
      chunk 2 if both TVT models and the tree say positive,
      chunks 3 and 7 to 10 if two or more classifiers give p >= 0.9,
      chunk 4 if bag of words and TVT both give p >= 0.7, or the tree says positive,
      chunks 5 and 6 as in chunk 4, with p >= 0.8.

    An unpruned Hoeffding tree of depth 6 stands in for J48. Mostly capitalised words are dropped, for the
    names that UNSL removed by hand. Where the paper is silent we chose: p = 1 means 1.000 to three decimals,
    chunks 4 to 6 use TVT with naive Bayes, and all four classifiers vote. The white list is the words that
    point most to risk in chunk 1 of your corpus. On UNSL's data it held "depression" and "diagnosed".

    Source: UNSL's paper on its eRisk 2017 submission.
    """
    voters = (
        _tvt(f, NaiveBayes()),
        _tvt(f, RandomForest()),
        BagOfTerms("words", boolean=True),
        Classifier((TellingWords(100),), Tree()),
    )
    return ComposedRecipe(voters, UnslaRules(), signals=(WhiteList(white_list),))


def _tvt(f: int, learner: Learner) -> Classifier:
    return Classifier((Concepts(f),), learner, tuple(range(1, f + 1)), prefixes_of_controls=False)
