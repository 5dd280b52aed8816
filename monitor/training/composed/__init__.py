"""The parts from which the papers' recipes are composed, and yours can be. docs/recipes.md shows how."""

from monitor.models.composed.features.statistics import POSTING, READABILITY
from monitor.models.composed.stopping_rules import LastChunk, Leads, Threshold, UnslaRules
from monitor.training.composed.bags import BagOfTerms, PostLabels, Ss3
from monitor.training.composed.classifier import Average, Classifier
from monitor.training.composed.concepts import Concepts
from monitor.training.composed.fixed import Statistics, WordLists
from monitor.training.composed.learners import Logistic, Margin, NaiveBayes, Neighbours, RandomForest, Tree
from monitor.training.composed.lexicons import word_lists
from monitor.training.composed.recipe import ComposedRecipe
from monitor.training.composed.samples import Sample
from monitor.training.composed.selection import TellingWords, WhiteList
from monitor.training.composed.similarity import Graphs, Retrieval

__all__ = [
    "POSTING",
    "READABILITY",
    "Average",
    "BagOfTerms",
    "Classifier",
    "ComposedRecipe",
    "Concepts",
    "Graphs",
    "LastChunk",
    "Leads",
    "Logistic",
    "Margin",
    "NaiveBayes",
    "Neighbours",
    "PostLabels",
    "RandomForest",
    "Retrieval",
    "Sample",
    "Ss3",
    "Statistics",
    "TellingWords",
    "Threshold",
    "Tree",
    "UnslaRules",
    "WhiteList",
    "WordLists",
    "word_lists",
]
