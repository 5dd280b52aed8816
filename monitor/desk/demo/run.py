"""Serves the invented community, with a desk beside it."""

import threading
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from pydantic import SecretStr

from monitor.desk import accounts
from monitor.desk.demo.community import Community
from monitor.desk.demo.history import COLLEAGUES, invent_history
from monitor.desk.passwords import new_password
from monitor.desk.running import beside
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.records import to_record
from monitor.service.run import run_worker
from monitor.service.settings import Settings
from monitor.service.store.store import open_store
from monitor.service.threads import in_thread

LOGIN = "demo"
SECONDS_BETWEEN_WRITINGS = 2


def run_demo(folder: Path, seed: int, port: int, stop: threading.Event) -> None:
    """Until `stop` is set. It prints where the desk is, and how to log in."""
    community, model_file, password = Community(seed), ModelFile.starter(), new_password()
    feed = folder / "feed" / "writings.jsonl"
    feed.parent.mkdir(parents=True)
    settings = Settings(
        input=str(feed.parent),
        store=SecretStr(str(folder / "monitor.db")),
        audit_share=0.06,
        desk_port=port,
        desk_protocol=Path(__file__).with_name("protocol.md"),
    )

    def serve(follow: bool) -> None:
        run_worker(settings.model_copy(update={"follow": follow}), model_file, stop, lambda _: nullcontext())

    def append(writings: Iterable[Writing]) -> None:
        with feed.open("ab") as file:
            file.writelines(to_record(writing) + b"\n" for writing in writings)

    def keep_writing() -> None:
        live = community.live()
        while not stop.wait(SECONDS_BETWEEN_WRITINGS):
            append([next(live)])

    append(community.past())
    serve(follow=False)
    if stop.is_set():
        return
    with open_store(settings.store.get_secret_value()) as store:
        for name in (LOGIN, *COLLEAGUES):
            accounts.add_reviewer(store, name, password, admin=name == LOGIN)
        invent_history(store, community)
    with beside(settings) as url:
        print(f"The desk:  {url}\nName:      {LOGIN}\nPassword:  {password}\n")
        print(
            f"To be a second reviewer, log in as {COLLEAGUES[1]} in a private window, with the same password."
        )
        print("New cases arrive as you watch. Ctrl-C stops it.", flush=True)
        writer = in_thread(keep_writing, "feed")
        try:
            serve(follow=True)
        finally:
            stop.set()
            writer.result()
