"""The built-in word lists. They are model-written, in English, and no clinician has checked them."""

import tomllib
from importlib.resources import files


def word_lists(name: str) -> dict[str, list[str]]:
    """The categories of one table in word_lists.toml.

    >>> word_lists("grammar")["first person singular"][:3]
    ['i', 'me', 'my']
    """
    lists = tomllib.loads(files(__package__).joinpath("word_lists.toml").read_text(encoding="utf-8"))
    return {
        category: [entry.strip() for entry in entries.split(",")] for category, entries in lists[name].items()
    }
