"""`monitor demo`: the whole path on an invented feed, with no network or server."""

import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import Seed
from monitor.cli.terminal import progress_bars
from monitor.errors import MonitorError

commands = typer.Typer()

TRAINING_USERS, FEED_USERS, ALERTS_SHOWN = 400, 200, 5


@commands.command()
def demo(
    keep: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Leave the corpora, the model, the store and the report in this new folder.",
        ),
    ] = None,
    seed: Seed = 0,
    desk: Annotated[
        bool, typer.Option("--desk", help="Open the review desk on a live, invented feed, until Ctrl-C.")
    ] = False,
    desk_port: Annotated[
        int,
        typer.Option(
            metavar="PORT",
            min=0,
            max=65535,
            show_default=False,
            help="The desk's port, with --desk. [default: a free one]",
        ),
    ] = 0,
) -> None:
    """Train, serve and replay an invented feed, with no server."""
    if desk_port and not desk:
        raise MonitorError("--desk-port: only the desk has a port. Give --desk too.")
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise MonitorError(f"--keep {keep}: this exists and is not an empty folder. Name a new one.")
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory() as folder:
        if desk:
            _run_desk(Path(folder), seed, desk_port)
        else:
            # Without --keep, the report alone outlasts the run.
            _run(Path(folder), seed, (keep or Path(tempfile.mkdtemp(prefix="monitor-demo-"))) / "report.html")
    if keep:
        print(f"Next, try: monitor alerts --store sqlite:///{keep / 'monitor.db'}")


def _run_desk(folder: Path, seed: int, port: int) -> None:
    from monitor.corpora.invented import INVENTED
    from monitor.desk.demo.run import run_demo
    from monitor.service.startup import stop_on_signals

    print(INVENTED, "Preparing a month of its history...", sep="\n", end="\n\n", flush=True)
    run_demo(folder, seed, port, stop_on_signals())


def _run(folder: Path, seed: int, report: Path) -> None:
    from monitor.cli.tables import print_results, print_table
    from monitor.corpora.invented import INVENTED, invent_corpus
    from monitor.corpora.save import save_corpus
    from monitor.evaluation.replay import replay
    from monitor.evaluation.report.page import write_report
    from monitor.evaluation.results import evaluate
    from monitor.service.run import serve_file
    from monitor.service.store.inspection import stored_alerts
    from monitor.training.train import train

    print(INVENTED, end="\n\n")
    labelled, feed = invent_corpus(TRAINING_USERS, 2 * seed), invent_corpus(FEED_USERS, 2 * seed + 1)
    save_corpus(labelled, folder / "train")
    save_corpus(feed, folder / "feed")
    with progress_bars() as progress:
        model_file = train(labelled, seed=seed, progress=progress)
    model_file.save(folder / "demo.model")
    print(f"Trained on {len(labelled.writings):,} invented writings by {TRAINING_USERS} users.")

    serve_file(model_file, folder / "feed" / "writings.jsonl", folder / "monitor.db")
    alerts = [alert for alert in stored_alerts(folder / "monitor.db") if alert.reason == "threshold"]
    print(
        f"The service read {len(feed.writings):,} writings by {FEED_USERS} other users, and under "
        f"{model_file.default_policy} alerted {len(alerts)} of them. The first:\n"
    )
    rows = [
        [
            alert.user,
            str(alert.k),
            f"{alert.risk:.2f}",
            f"{alert.threshold:.2f}",
            "at risk" if feed.labels[alert.user] else "control",
            ", ".join(entry.term for entry in alert.evidence.terms[:3]),
        ]
        for alert in alerts[:ALERTS_SHOWN]
    ]
    print_table([["user", "k", "risk", "threshold", "label", "weightiest terms"], *rows])

    print("\nThe same invented feed, replayed under each policy:")
    runs = replay(model_file, feed)
    print_results(evaluate(feed.labels, runs))
    write_report(report, feed, runs, "An invented feed")
    print(f"\nThe report: {report}")
