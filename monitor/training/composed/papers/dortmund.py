"""The systems of FH Dortmund (FHDO) at eRisk 2017. Of its paper, only the abstract was consulted."""

from typing import Annotated, Literal

from pydantic import Field

from monitor.training.composed import (
    READABILITY,
    BagOfTerms,
    BatchLogistic,
    Classifier,
    ComposedRecipe,
    LatentSemantics,
    Logistic,
    ParagraphVectors,
    Recurrent,
    Statistics,
    Threshold,
    TwoThresholds,
    WordLists,
    word_lists,
)
from monitor.training.composed.papers.options import EARLY, Probability, Size, Updates
from monitor.training.composed.samples import Part


def fhdo(p: Probability = 0.7) -> ComposedRecipe:
    """Bag of words joined to readability, pronouns, tenses and phrases

    The team calls the last four its linguistic metadata. Model-written lists stand in for LIWC and for the
    phrases on diagnosis and medication. Ours: the bag enters a logistic regression as one score, and the
    threshold is p, or 0.5 at the last chunk.

    Source: Losada, Crestani and Parapar (2017), "CLEF 2017 eRisk Overview", section 2.2.
    """
    features = (BagOfTerms("words", boolean=True, per_term=True), *_metadata())
    return ComposedRecipe((Classifier(features, Logistic(), EARLY, held_out=True),), Threshold(p=p, last=0.5))


def fhdo_lsa(dimensions: Size = 100, p: Probability = 0.7, no_risk: Probability = 0.3) -> ComposedRecipe:
    """Latent semantic analysis with fhdo's metadata; needs erisk-monitor[papers]

    The paper's: LSA, joined to linguistic metadata. Ours: the size, the TF-IDF weights, a logistic
    regression, and fhdo's thresholds. The factors are learned from at most 20,000 writings and 10,000 words.

    Under the chunk protocol it decides "no risk" once the probability is below no_risk. The lab's overview
    shows that FHDO decided early, by chunk 3 for half the users in one run, but it gives no threshold.

    Source: Trotzek, Koitka and Friedrich (2017), "Linguistic Metadata Augmented Classifiers at the CLEF 2017
    Task for Early Detection of Depression", abstract; and section 2.2 of the lab's overview.
    """
    return _recipe(
        Classifier((LatentSemantics(dimensions), *_metadata()), BatchLogistic(), EARLY), p, no_risk
    )


def fhdo_pv(
    dimensions: Size = 50, epochs: Size = 10, p: Probability = 0.7, no_risk: Probability = 0.3
) -> ComposedRecipe:
    """Paragraph vectors with fhdo's metadata; needs erisk-monitor[papers]

    The paper's: paragraph vectors, joined to linguistic metadata. Ours: a distributed bag of words with a
    hierarchical softmax, which gensim learns from at most 20,000 writings and 10,000 words. A history is the
    mean of its writings' vectors. The classifier and the thresholds are as for fhdo-lsa.

    Source: Trotzek, Koitka and Friedrich (2017), "Linguistic Metadata Augmented Classifiers at the CLEF 2017
    Task for Early Detection of Depression", abstract; and section 2.2 of the lab's overview.
    """
    features = (ParagraphVectors(dimensions, epochs), *_metadata())
    return _recipe(Classifier(features, BatchLogistic(), EARLY), p, no_risk)


def fhdo_lstm(
    vectors: Literal["lsa", "pv"] = "lsa",
    dimensions: Size = 100,
    units: Size = 32,
    updates: Updates = 100,
    l2: Annotated[float, Field(ge=0, le=1)] = 0.03,
    p: Probability = 0.7,
    no_risk: Probability = 0.3,
) -> ComposedRecipe:
    """An LSTM over the writings, with fhdo's metadata; needs erisk-monitor[papers]

    The paper's: an LSTM, joined to linguistic metadata. Ours: its input is each writing's metadata and its
    vector, as in fhdo-lsa or fhdo-pv. Its size and training are ours too, and its thresholds are fhdo-lsa's.
    An update learns from 1,024 writings, so give more updates on a corpus of over 100,000. The defaults
    were chosen with vectors=lsa.

    Source: Trotzek, Koitka and Friedrich (2017), "Linguistic Metadata Augmented Classifiers at the CLEF 2017
    Task for Early Detection of Depression", abstract; and section 2.2 of the lab's overview.
    """
    text = LatentSemantics(dimensions) if vectors == "lsa" else ParagraphVectors(dimensions)
    return _recipe(Recurrent((text, *_metadata()), "lstm", units, updates, l2), p, no_risk)


def _metadata() -> tuple[Part, ...]:
    return Statistics(READABILITY), WordLists(word_lists("grammar") | word_lists("disclosure"))


def _recipe(score: Part, p: float, no_risk: float) -> ComposedRecipe:
    return ComposedRecipe((score,), TwoThresholds(p=p, last=0.5, no_risk=no_risk))
