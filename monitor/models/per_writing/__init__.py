"""Models that score each writing by itself, and pool a user's scores into a few numbers."""
