"""Time this project beside its peers. It needs the `peers` extra, and a machine with nothing else to do."""

import argparse
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

from benchmarks.speed import library, service
from benchmarks.speed.figures import print_figures
from benchmarks.speed.rig import Rig

PARTS = {
    part.__name__: part
    for part in (
        service.serve,
        service.bluesky,
        service.steady,
        service.latency,
        library.replay,
        library.plugged,
        library.python,
        library.start,
    )
}

parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument("corpus", type=Path, nargs="?", help="a labelled corpus (default: an invented one)")
parser.add_argument("--model", type=Path, help="default: trained on the corpus")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()

with ExitStack() as stack:
    rig = Rig(stack, arguments.corpus, arguments.model)
    rounds = (islice(PARTS[name](rig), arguments.rounds) for name in arguments.only)
    print_figures([figure for figures in chain.from_iterable(rounds) for figure in figures])
