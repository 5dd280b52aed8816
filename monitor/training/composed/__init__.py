"""The parts from which the papers' recipes are composed, and yours can be. docs/recipes.md shows how."""

from monitor.models.composed.features.statistics import POSTING, READABILITY
from monitor.models.composed.stopping_rules import LastChunk, Leads, Threshold, TwoThresholds, UnslaRules
from monitor.training.composed.bags import BagOfTerms, PostLabels, Ss3
from monitor.training.composed.batch_learners import BatchLogistic, BatchMargin, WordForest
from monitor.training.composed.classifier import Average, Classifier
from monitor.training.composed.concepts import Concepts
from monitor.training.composed.fixed import Statistics, WordLists
from monitor.training.composed.learners import Logistic, Margin, NaiveBayes, Neighbours, RandomForest, Tree
from monitor.training.composed.lexicons import word_lists
from monitor.training.composed.recipe import ComposedRecipe
from monitor.training.composed.recurrent import Recurrent
from monitor.training.composed.samples import Sample
from monitor.training.composed.selection import TellingWords, WhiteList
from monitor.training.composed.similarity import Graphs, Retrieval
from monitor.training.composed.vectors import LatentSemantics, ParagraphVectors

__all__ = [
    "POSTING",
    "READABILITY",
    "Average",
    "BagOfTerms",
    "BatchLogistic",
    "BatchMargin",
    "Classifier",
    "ComposedRecipe",
    "Concepts",
    "Graphs",
    "LastChunk",
    "LatentSemantics",
    "Leads",
    "Logistic",
    "Margin",
    "NaiveBayes",
    "Neighbours",
    "ParagraphVectors",
    "PostLabels",
    "RandomForest",
    "Recurrent",
    "Retrieval",
    "Sample",
    "Ss3",
    "Statistics",
    "TellingWords",
    "Threshold",
    "Tree",
    "TwoThresholds",
    "UnslaRules",
    "WhiteList",
    "WordForest",
    "WordLists",
    "word_lists",
]
