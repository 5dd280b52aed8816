"""The default model: a linear score over each user's fading counts of terms."""
