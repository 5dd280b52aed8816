"""The programs behind the manual's figures."""
