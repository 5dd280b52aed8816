"""Time and memory of every command, on invented inputs of one size and of a tenth of it."""
