"""Fill a store with invented cases, and time what reviewers and operators ask of it.

    python -m benchmarks.cases STORE [--cases 100000] [--alerts-each 5] [--others 800000]

It ends by expiring every user, so the store must be new. To try the desk on a large store, give --fill-only.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time

from sqlalchemy import text

from monitor import review
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.service.store import alerts, models, schema
from monitor.service.store.store import Store, open_store
from monitor.service.store.watch_clock import DAY

AT_ONCE = 500
POSTS = (
    "I was diagnosed with depression and I feel hopeless.",
    "I cannot sleep, and my therapist raised my antidepressants.",
    "Lonely and worthless again, crying all night.",
    "Everything feels empty and I have no energy for my friends.",
    "My anxiety is worse and I hate myself.",
)
CONCERNS = {"depression": 90, "eating-disorder": 9, "addiction": 0.02}


def fill(store: Store, cases: int, alerts_each: int = 1, others: int = 0, open_share: float = 1) -> None:
    """Users `user-0` and up get a case each, over the last 30 days. The `others` after them get none."""
    model_file, draws = ModelFile.starter(), random.Random(0)
    number = models.register(store, model_file, reset_evidence=False)
    posts = [
        Writing(user="u", id=f"w{at}", text=post, url=f"https://forum.example/{at}")
        for at, post in enumerate(POSTS)
    ]
    step = model_file.engine(None).step({}, posts)
    state, (*_, template) = step.states["u"], step.alerts.values()
    for start in range(0, cases + others, AT_ONCE):
        now = time.time() - 30 * DAY * (1 - start / max(cases, 1)) if start < cases else time.time()
        rows, raised = [], []
        for at in range(start, min(start + AT_ONCE, cases + others)):
            user, risk = f"user-{at}", draws.uniform(template.threshold, 1)
            key, own = store.key(user), state._replace(risk=risk, case=state.case if at < cases else None)
            rows.append((key, at, now, 0.0, number, own.pack()))
            changes = {
                "user": user,
                "risk": risk,
                "concern": draws.choices(*zip(*CONCERNS.items(), strict=True))[0],
            }
            changes |= {"reason": "acute", "concern": "suicide"} if draws.random() < 0.02 else {}
            for each in range(alerts_each if at < cases else 0):
                raised.append(
                    (key, now, template.model_copy(update=changes | {"id": f"{at:024x}{each:08x}"}))
                )
        with store.writing() as transaction:
            columns = ("user_key", "revision", "last_seen", "last_watched", "model", "state")
            transaction.insert(schema.users, columns, rows)
            alerts.add(transaction, raised, now)
    with store.writing() as transaction:
        # Case ids are hashes, so those past some id are a random share.
        closed = schema.cases.update().where(schema.cases.c.id >= f"{int(open_share * 0xFFFFFF):06x}g")
        decided = {"status": "closed", "verdict": "no-risk", "reviewer": "ana", "acute": 0}
        waits = dict.fromkeys(("waiting_since", "unseen_since", "acute_unseen_since"))
        transaction.execute(closed.values(looked_at=schema.cases.c.opened_at + 600, **decided, **waits))
        if store.database.shared:
            # As autovacuum would have, in a store that grew over weeks.
            transaction.execute(text("ANALYZE"))


def time_calls(store: Store) -> None:
    by, first = review.Actor("ben", "desk"), review.queue(store, limit=500)
    ids = iter([case.id for case in first.cases])

    def decide() -> None:
        page = review.open_case(store, next(ids), by)
        review.give_verdict(store, page.id, by, "risk", page.revision)

    calls = {
        "queue": lambda: review.queue(store),
        "queue, later page": lambda: review.queue(store, after=first.next),
        "queue, common concern": lambda: review.queue(store, concern="depression"),
        "queue, rare concern": lambda: review.queue(store, concern="addiction"),
        "queue, unclaimed": lambda: review.queue(store, unclaimed=True),
        "queue, one reviewer's": lambda: review.queue(store, reviewer="ana"),
        "closed": lambda: review.queue(store, status="closed"),
        "closed, one reviewer's": lambda: review.queue(store, status="closed", reviewer="ana"),
        "any status, common concern": lambda: review.queue(store, status=None, concern="depression"),
        "any status, one reviewer's": lambda: review.queue(store, status=None, reviewer="ana"),
        "find a user": lambda: review.queue(store, status=None, user="user-7"),
        "find a user's open case": lambda: review.queue(store, user="user-7"),
        "concerns": lambda: review.concerns(store),
        "open a case": lambda: review.open_case(store, next(ids), by),
        "open a case and give a verdict": decide,
        "log of looks": lambda: review.looks(store),
        "overview": lambda: review.overview(store),
    }
    for name, call in calls.items():
        times = []
        for _ in range(21):
            started = time.perf_counter(), time.process_time()
            call()
            times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
        clock, cpu = (1000 * statistics.median(own) for own in zip(*times, strict=True))
        print(f"{name:32}{clock:7.1f} ms, of which this process's CPU {cpu:.1f}", flush=True)


def time_command(url: str, *arguments: str) -> None:
    command = [sys.executable, "-m", "monitor", *arguments, "--store", url]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"monitor {arguments[0]} failed.")
    print(f"monitor {' '.join(arguments):30}{used.ru_utime + used.ru_stime:6.1f} CPU s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--alerts-each", type=int, default=1)
    parser.add_argument("--others", type=int, default=0, help="users with no case")
    parser.add_argument("--open-share", type=float, default=1, help="the rest of the cases are closed")
    parser.add_argument("--fill-only", action="store_true")
    given = parser.parse_args()
    with open_store(given.store, as_worker=True) as store:
        with store.reading() as transaction:
            if transaction.execute(schema.users.select().limit(1)).first():
                sys.exit("That store has users. Give a new one.")
        fill(store, given.cases, given.alerts_each, given.others, given.open_share)
        if given.fill_only:
            return
        time_calls(store)
    for arguments in ["alerts"], ["alerts", "--json"], ["expire", "--days", "1e-9", "--unseen"]:
        time_command(given.store, *arguments)


if __name__ == "__main__":
    main()
