"""The speed benchmark: this project and its peers, side by side in one run."""
