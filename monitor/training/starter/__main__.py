"""Trains the starter, and replaces the weights that the package ships.

python -m monitor.training.starter FOLDER_OF_POSTS

It needs erisk-monitor[encoder].
"""

import argparse
import sys
from pathlib import Path

import orjson

from monitor.errors import MonitorError
from monitor.models import archive
from monitor.models.starter.model import WEIGHTS
from monitor.training.starter.fit import fit, pretrained_embeddings
from monitor.training.starter.posts import SOURCES, read_posts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(SOURCES)}, each as .jsonl.gz")
    try:
        posts = read_posts(parser.parse_args().folder)
        embed = pretrained_embeddings()
    except MonitorError as error:
        sys.exit(f"error: {error}")
    parts = fit(posts, embed).to_parts()
    del parts["points"], parts["phrases"]
    WEIGHTS.write_bytes(archive.pack(orjson.dumps({"trained_on": list(SOURCES.values())}), parts))
    print(f"Wrote {WEIGHTS}, with {len(parts['hashes']):,} terms.")


if __name__ == "__main__":
    main()
