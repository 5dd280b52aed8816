"""Fitting the models that score each writing by itself."""
