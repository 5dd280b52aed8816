"""What reviewers and operators ask of a large store, and learning from verdicts."""

import time

import httpx

from benchmarks.cases import fill
from benchmarks.scaling.feeds import SERVE, prepare_forum
from benchmarks.scaling.inputs import Shape
from benchmarks.scaling.measuring import Job, command
from monitor import review
from monitor.messages import Verdict
from monitor.service.store.store import open_store
from tests.desk.harness import log_in, running
from tests.desk.scene import desk_on

STORE = "store.db"
PAGES = 100


def prepare_store(tenths):
    with open_store(STORE, as_worker=True) as store:
        fill(store, 10_000 * tenths or PAGES, alerts_each=5, others=80_000 * tenths)


def desk():
    """The client's CPU counts, and logging in does not."""
    with (
        desk_on(STORE) as (store, app),
        running(app) as url,
        httpx.Client(base_url=url, timeout=60) as client,
    ):
        log_in(client, "ana")
        cases, start = review.queue(store, limit=PAGES // 4).cases, time.process_time()
        for case in cases:
            for path in "/", f"/cases/{case.id}", "/?concern=addiction", "/overview":
                client.get(path).raise_for_status()
        return time.process_time() - start


def prepare_verdicts(tenths):
    """On a tenth of the users."""
    prepare_forum(tenths, shape := Shape(1000, 2, 30))
    command(f"{SERVE} {STORE}")()
    with open_store(STORE) as store:
        for user in range(shape.sized(tenths).users // 10):
            review.label_user(store, Verdict(user=f"user{user}", verdict="risk" if user % 2 else "no-risk"))


JOBS = {
    "store": Job(
        prepare_store,
        {
            "desk": desk,
            "alerts": command(f"alerts --store {STORE}"),
            "alerts --json": command(f"alerts --json --store {STORE}"),
            "expire": command(f"expire --days 1e-9 --unseen --store {STORE}"),
        },
    ),
    "learning": Job(prepare_verdicts, {"learn": command(f"learn --store {STORE}")}),
}
