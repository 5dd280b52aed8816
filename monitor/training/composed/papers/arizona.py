"""The University of Arizona's systems at eRisk 2017. Of its paper, only the abstract was consulted."""

from monitor.training.composed import (
    BatchMargin,
    Classifier,
    ComposedRecipe,
    Margin,
    NaiveBayes,
    Recurrent,
    Threshold,
    WordLists,
    word_lists,
)
from monitor.training.composed.papers.options import EARLY, Probability, Size, Updates
from monitor.training.composed.samples import Part


def uarizona(p: Probability = 0.9) -> ComposedRecipe:
    """A depression lexicon and a list of concepts with a linear margin classifier

    Model-written lists stand in for the lexicon and for the concepts of the Unified Medical Language System.
    Ours: the support vector machine is linear, and the threshold is p, or 0.5 at the last chunk.

    Source: Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview", section 2.2.
    """
    return ComposedRecipe(
        (Classifier((_lists("depression", "concepts"),), Margin(), EARLY),), Threshold(p=p, last=0.5)
    )


def uarizona_gru(units: Size = 32, updates: Updates = 100, p: Probability = 0.5) -> ComposedRecipe:
    """A recurrent network on uarizona's lists; needs erisk-monitor[papers]

    The team's: a GRU on the lexicon and the concepts, which alerts as soon as it says positive. Model-written
    lists stand in for both. Ours: one step for each writing, and the network's size and training. An update
    learns from 1,024 writings, so give more updates on a corpus of over 100,000.

    Source: Sadeque, Xu and Bethard (2017), "UArizona at the CLEF eRisk 2017 Pilot Task: Linear and Recurrent
    Models for Early Depression Detection", abstract; and their scripts, at github.com/farigys/clef-erisk.
    """
    return ComposedRecipe(
        (Recurrent((_lists("depression", "concepts"),), "gru", units, updates),), Threshold(p=p)
    )


def uarizona_ensemble(units: Size = 32, updates: Updates = 100, p: Probability = 0.5) -> ComposedRecipe:
    """Margin classifiers and recurrent networks, stacked; needs erisk-monitor[papers]

    The team's: a classifier reads the outputs of other models, and alerts as soon as it says positive. Those
    are GRUs on the lexicon alone and with the concepts, and classifiers from LIBSVM and Weka on the lexicon,
    the concepts and both. Here three linear support vector machines stand in for those six classifiers, and
    the GRUs are as in uarizona-gru. Ours: naive Bayes on top, which learns from out-of-fold outputs.

    Source: Sadeque, Xu and Bethard (2017), "UArizona at the CLEF eRisk 2017 Pilot Task: Linear and Recurrent
    Models for Early Depression Detection", abstract; and their scripts, at github.com/farigys/clef-erisk.
    """
    lexicon, concepts, both = _lists("depression"), _lists("concepts"), _lists("depression", "concepts")
    members: tuple[Part, ...] = (
        *(Classifier((lists,), BatchMargin(), EARLY) for lists in (lexicon, concepts, both)),
        *(Recurrent((lists,), "gru", units, updates) for lists in (lexicon, both)),
    )
    return ComposedRecipe((Classifier(members, NaiveBayes(), EARLY, held_out=True),), Threshold(p=p))


def _lists(*names: str) -> WordLists:
    return WordLists({category: words for name in names for category, words in word_lists(name).items()})
