"""Time every command on an invented input and on a tenth of it, and print the manual's table. Linux only."""

import argparse
import logging

from benchmarks.scaling import corpora, feeds, network, stores
from benchmarks.scaling.measuring import measure
from monitor.garbage import collect_rarely

JOBS = corpora.JOBS | feeds.JOBS | stores.JOBS | network.JOBS
# For each row, a job and one of its works, or else the slowest of them.
TABLE = {
    "`train`, 36,000 writings": ("usual", "train"),
    "`replay --report`, the same": ("usual", "report"),
    "`calibrate`, 100,000 writings": ("feed", "calibrate"),
    "`serve`, the same": ("feed", "serve"),
    "The same under `capacity@1000`": ("feed", "capacity"),
    "`serve`, 30,000 writings, 10,000 alerts": ("forum", "serve"),
    "Reading 20,000 records, slowest platform": ("platforms", None),
    "`collect bluesky`, 20,000 posts": ("collectors", "bluesky"),
    "`collect mastodon`, 20,000 posts": ("collectors", "mastodon"),
    "`collect http`, 1,000 requests": ("collectors", "http"),
    "2,000 webhooks": ("webhooks", "send"),
    "100 desk pages, among 100,000 cases": ("store", "desk"),
    "`alerts`, 500,000 alerts": ("store", "alerts"),
    "`expire`, 900,000 users": ("store", "expire"),
    "`learn`, 1,000 verdicts": ("learning", "learn"),
    "`lab`, 5 runs, 25,000 writings": ("lab", "five runs"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    logging.disable(logging.INFO)
    collect_rarely()  # As the `monitor` command does.
    seconds = {}
    for job in parser.parse_args().only:
        print(f"\n{job:32}{'CPU s':>14}  growth{'MiB':>14}")
        for work, tenth, whole in measure(JOBS[job]):
            seconds[job, work] = pair = whole.seconds, tenth.seconds
            seconds[job, None] = max(pair, seconds.get((job, None), pair))
            times = f"{tenth.seconds:7.2f}{whole.seconds:7.2f}{whole.seconds / tenth.seconds:8.1f}"
            print(f"{work:32}{times}{tenth.mebibytes:7.0f}{whole.mebibytes:7.0f}", flush=True)
    print("\n| Work | CPU seconds | With a tenth of the input |\n|---|--:|--:|")
    for title, row in TABLE.items():
        if row in seconds:
            print("| {} | {:.1f} | {:.2f} |".format(title, *seconds[row]))


if __name__ == "__main__":
    main()
