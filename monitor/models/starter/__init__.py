"""The model that needs no labels."""
