"""`monitor score`: measure anyone's run."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.measure_options import Deadlines, WithIntervals
from monitor.cli.options import AsJson
from monitor.cli.terminal import note
from monitor.errors import MonitorError

commands = typer.Typer()


@commands.command()
def score(
    decisions: Annotated[
        Path,
        typer.Argument(
            metavar="DECISIONS",
            help="Lines of `user 0|1 k`, alerts or decisions in JSON, a folder of ten chunk files, "
            "or a ranking: one user a line, riskiest first.",
        ),
    ],
    truth: Annotated[Path, typer.Option(metavar="FILE", help="Lines of `user 0|1`.")],
    counts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each user's count of writings, for a run made in chunks."),
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="DECISIONS", help="A second run, for a paired comparison.")
    ] = None,
    deadlines: Deadlines = None,
    intervals: WithIntervals = False,
    as_json: AsJson = False,
) -> None:
    """Measure a run's decisions or ranking against the truth."""
    from monitor.cli import tables
    from monitor.corpora.user_lists import read_truth
    from monitor.evaluation.bootstrap import paired
    from monitor.evaluation.results import evaluate, with_usual
    from monitor.evaluation.run_files import is_ranking, read_runs

    labels = read_truth(truth)
    if not labels:
        raise MonitorError(f"{truth}: it holds no labels. Each line is a user id and a label.")
    if is_ranking(decisions):
        if counts or against or deadlines or intervals:
            raise MonitorError(f"{decisions} is a ranking, which takes only --truth and --json.")
        _score_ranking(decisions, labels, as_json)
        return

    notes: list[str] = []
    runs, counts = read_runs([decisions, against] if against else [decisions], truth, labels, counts, notes)
    for line in dict.fromkeys(notes):
        note(line)

    results = evaluate(labels, runs, deadlines or (), intervals)
    ours, theirs = results.rows[:2]
    differences = (
        paired(results.labels, ours.delays, theirs.delays, with_usual(deadlines or ())) if against else {}
    )
    if as_json:
        comparison = {name: difference._asdict() for name, difference in differences.items()}
        tables.print_json(ours.as_json() | ({"against": comparison} if against else {}))
        return
    if not counts:
        note(
            "The trivial rows decide after each writing. If this run was made in chunks, give --counts FILE."
        )
    tables.print_results(results)
    if against:
        print()
        tables.print_differences(ours.name, theirs.name, differences)


def _score_ranking(path: Path, labels: dict[str, bool], as_json: bool) -> None:
    from monitor.cli import tables
    from monitor.evaluation.ranking import measure_ranking
    from monitor.evaluation.run_files import read_ranking

    notes: list[str] = []
    figures = measure_ranking(read_ranking(path, labels, notes), labels)
    for line in notes:
        note(line)
    if as_json:
        tables.print_json(figures)
    else:
        tables.print_rankings({path.name: figures})
