"""The models of published eRisk systems, composed from features, classifiers and a stopping rule.

This package scores, and `monitor.training.composed` fits. Start at `reader.py`, and then `model.py`.
"""
