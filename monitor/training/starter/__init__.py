"""Training the starter on openly licensed posts. See docs/starter.md."""
