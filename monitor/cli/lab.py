"""`monitor lab` and `monitor lab-server`: enter the eRisk lab, and rehearse for it."""

import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.corpus_options import CorpusPath, Fields, PlatformName, TruthPath, open_corpus
from monitor.cli.measure_options import Deadlines, Format, check_format
from monitor.cli.options import AsJson, Host, Port, TrustCode
from monitor.cli.outputs import check_outputs
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError
from monitor.lab import MOST_RUNS, TOKEN_VARIABLE, Task

if TYPE_CHECKING:
    from monitor.lab.rehearsal import Rehearsal

commands = typer.Typer()

# A client that was killed in the last round can still hear that the task has ended.
LINGERING_SECONDS = 5


@commands.command()
def lab(
    url: Annotated[str, typer.Argument(metavar="URL", help="The server's address, up to /getwritings.")],
    runs: Annotated[
        list[str],
        typer.Option(
            "--run",
            metavar="MODEL:POLICY",
            help="Once for each run that the server expects, up to five. The first is run 0. "
            "With no policy, the model's own is used.",
        ),
    ],
    store: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="Save the writings here, as a corpus in JSON Lines. A restart goes on from FILE.state.",
        ),
    ] = Path("lab.jsonl"),
    task: Annotated[
        Task | None, typer.Option(help="What to ask the server for. [default: whichever it has]")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, max=86400, help="How long a reply may take.")
    ] = 600,
    patience: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="How long to keep trying in one outage.")
    ] = 6 * 3600,
    anyway: Annotated[
        bool,
        typer.Option(
            "--anyway", help="Go on although the runs have changed, or the store lacks some rounds."
        ),
    ] = False,
    trust_code: TrustCode = False,
) -> None:
    """Enter runs on the eRisk lab's live server, with the token in MONITOR_LAB_TOKEN.

    After a kill or an outage, the same command goes on where it stopped.
    """
    from monitor.collectors.credentials import read_address, read_secret
    from monitor.lab.client import Client
    from monitor.lab.connection import Connection
    from monitor.lab.runs import load_runs
    from monitor.lab.store import open_store
    from monitor.service.startup import start_logging

    if len(runs) > MOST_RUNS:
        raise MonitorError(
            f"The lab takes at most {MOST_RUNS} runs, and {len(runs)} were given. Leave some out."
        )
    if not (token := read_secret(TOKEN_VARIABLE, None)):
        raise MonitorError(f"{TOKEN_VARIABLE} is not set. Set it to the token that the lab gave your team.")
    base = read_address(url, "URL", ("https", "http"))
    entered, cautions = load_runs(runs, trust_code)
    for line in cautions:
        note(line)
    start_logging()
    with open_store(store) as kept, closing(Connection(base, token, timeout)) as connection:
        Client(connection, kept, entered, task, patience, anyway).run()


@commands.command("lab-server")
def lab_server(
    corpus_path: CorpusPath,
    runs: Annotated[
        int, typer.Option(metavar="N", min=1, max=MOST_RUNS, help="How many runs must post in each round.")
    ] = MOST_RUNS,
    host: Host = "127.0.0.1",
    port: Port = 8090,
    decisions: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write each run's `user 0|1 k` lines there, for `monitor score`."
        ),
    ] = None,
    truth: TruthPath = None,
    fields: Fields = None,
    platform: PlatformName = None,
    deadlines: Deadlines = None,
    form: Format = "text",
    as_json: AsJson = False,
) -> None:
    """Imitate the eRisk lab's server with a corpus, and measure the runs when the last round is over.

    It serves both writings and discussions. If MONITOR_LAB_TOKEN is set, it takes no other token.
    """
    from monitor.collectors.credentials import is_loopback, read_secret
    from monitor.collectors.listening import listen
    from monitor.lab.rehearsal import Rehearsal
    from monitor.lab.server import lab_app
    from monitor.research.reading import read
    from monitor.service.startup import start_logging, stop_on_signals

    check_format(form, as_json)
    check_outputs([], decisions, corpus_path, inputs=[truth])
    token = read_secret(TOKEN_VARIABLE, None)
    if not token and not is_loopback(host):
        raise MonitorError(f"--host {host} would give the corpus to anyone who asks. Set {TOKEN_VARIABLE}.")
    with progress_bars() as progress:
        corpus = read(open_corpus(corpus_path, truth, fields, platform), progress=progress, note=note)
    rehearsal = Rehearsal(corpus, runs)
    if not corpus.labels:
        note(f"{corpus_path}: found no labels, so the runs will not be measured. --truth FILE gives labels.")
    note(
        f"Users: {len(rehearsal.histories):,}. Rounds: {rehearsal.rounds:,}. Runs expected (--runs): {runs}."
    )
    stop = stop_on_signals()
    start_logging()

    def stop_soon() -> None:
        timer = threading.Timer(LINGERING_SECONDS, stop.set)
        timer.daemon = True
        timer.start()

    listen(lab_app(rehearsal, token, stop_soon), host, port, stop)
    if not rehearsal.has_ended:
        note(
            f"Stopped in round {rehearsal.number} of {rehearsal.rounds}. The decisions are those made so far."
        )
    if decisions:
        _write_decisions(decisions, rehearsal)
    if corpus.labels:
        _print_measures(rehearsal, corpus.labels, deadlines or [], form, as_json)


def _write_decisions(folder: Path, rehearsal: "Rehearsal") -> None:
    from monitor.evaluation.run_files import write_delays

    folder.mkdir(exist_ok=True)
    counts = {user: len(history) for user, history in rehearsal.histories.items()}
    for number, delays in enumerate(rehearsal.delays):
        write_delays(folder / f"run{number}.txt", delays, counts)
    note(f"Wrote each run's decisions to {folder}.")


def _print_measures(
    rehearsal: "Rehearsal", labels: dict[str, bool], deadlines: list[int], form: Format, as_json: bool
) -> None:
    from monitor.cli import tables
    from monitor.evaluation.results import evaluate
    from monitor.evaluation.tables import rankings_table

    runs = rehearsal.runs()
    results = evaluate(labels, runs, deadlines)
    by_run = {run.name: by_k for run, by_k in zip(runs, rehearsal.rankings, strict=True)}
    if as_json:
        tables.print_json(results.as_json() | {"ranking": by_run})
        return
    rankings = {f"{run} at k = {k}": own for run, by_k in by_run.items() for k, own in by_k.items()}
    tables.print_tables([results.table(), *([rankings_table(rankings, "run")] if rankings else [])], form)
