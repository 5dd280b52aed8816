"""The features that composed recipes share: words, n-grams, word lists and posting statistics."""
