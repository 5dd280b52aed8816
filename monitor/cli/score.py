"""`monitor score`: measure anyone's runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.measure_options import (
    Deadlines,
    FigureFormat,
    Figures,
    Format,
    Quotes,
    WithIntervals,
    check_format,
    note_figures,
    note_report,
)
from monitor.cli.options import AsJson
from monitor.cli.outputs import check_outputs
from monitor.cli.terminal import note
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.evaluation.paired_tests import PairedTests
    from monitor.evaluation.results import Results

commands = typer.Typer()


@commands.command()
def score(
    decisions: Annotated[
        list[Path],
        typer.Argument(
            metavar="DECISIONS...",
            help="Each is a run: lines of `user 0|1 k`, alerts or decisions in JSON, a folder of ten chunk "
            "files, or a ranking: one user a line, riskiest first.",
        ),
    ],
    truth: Annotated[Path, typer.Option(metavar="FILE", help="The users' labels, as lines of `user 0|1`.")],
    counts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each user's count of writings, for runs made in chunks."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="DECISIONS", help="The run to test the others against. [default: the best]"),
    ] = None,
    rank_by: Annotated[
        str, typer.Option(metavar="MEASURE", help="The column to sort and test by.")
    ] = "ERDE@50",
    deadlines: Deadlines = None,
    intervals: WithIntervals = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a self-contained HTML page.")
    ] = None,
    quotes: Quotes = True,
    figures: Figures = None,
    figure_format: FigureFormat = "png",
    form: Format = "text",
    as_json: AsJson = False,
) -> None:
    """Measure runs against the truth. Several are ranked, with corrected paired tests.

    A decision is 1, true, yes or risk for an alert, and 0, false, no or no-risk for none. 2 is a final no. In
    a table with a header or in JSON, it stands beside `user` and `k`, under the name decision, alert,
    alerted, is_alert, flag, flagged, is_flagged, prediction, predicted or pred.

    In JSON a user may have many decisions, and the earliest that is not 0 is final. Objects with no decision
    are alerts. A doubtful run is refused: when only some objects have a decision, when two fields disagree,
    or when an object with no decision has another field that is 0, false or no.

    Chunk files are named NAME_1.txt to NAME_10.txt, and give each user 0 (wait), 1 (risk) or 2 (no risk).
    They need --counts, unless a count file with one of eRisk's names lies among them or beside the truth
    file. Give --counts with a chunked run's decisions file too, so that "alert everyone" waits for chunk 1.

    For one run, --json prints an object with the keys ERDE@5, ERDE@50, precision, recall, F1, latency, speed
    and F_latency. For several it prints `runs`, best first, and `paired_tests`.
    """
    from monitor.cli import tables
    from monitor.corpora.corpus import Corpus
    from monitor.corpora.user_lists import read_truth
    from monitor.evaluation.comparison import Plan, best_first
    from monitor.evaluation.paired_tests import paired_tests
    from monitor.evaluation.results import evaluate
    from monitor.evaluation.run_files import is_ranking, read_runs

    check_format(form, as_json)
    plan = Plan(rank_by=rank_by, deadlines=deadlines or ())
    # A run that is named twice, as by a pattern and by --against, is one run.
    by_file: dict[Path, Path] = {}
    paths = list(
        dict.fromkeys(by_file.setdefault(own.resolve(), own) for own in [*decisions, against] if own)
    )
    against = against and by_file[against.resolve()]
    if against and paths == [against]:
        raise MonitorError(f"{against} would be tested against itself. Give another run too.")
    check_outputs([report], figures, truth, inputs=[*paths, counts])
    labels = read_truth(truth)
    if not labels:
        raise MonitorError(f"{truth}: it holds no labels. Each line is a user id and a label.")
    if rankings := list(filter(is_ranking, paths)):
        if rankings != paths or counts or against or deadlines or intervals or report or figures:
            raise MonitorError(
                f"{rankings[0]} is a ranking, so give only other rankings, --truth, --format and --json."
            )
        _score_rankings(rankings, labels, form, as_json)
        return

    notes: list[str] = []
    runs, counts = read_runs(paths, truth, labels, counts, notes)
    for line in (notes := list(dict.fromkeys(notes))):
        note(line)
    if not counts and not as_json:
        note("The trivial rows decide after each writing. For runs made in chunks, give --counts FILE.")

    are_several = len(decisions) > 1
    runs = best_first(labels, runs, plan) if are_several else runs
    results = evaluate(labels, runs, plan.deadlines, intervals)
    pairs = [(row.name, str(against)) for row in results.rows if row.name != str(against)] if against else []
    is_tested = are_several or against or report or figures
    tests = paired_tests(results, plan.rank_by, pairs) if is_tested else None
    if not (are_several and tests):
        _print_one(results, tests if against else None, form, as_json)
    elif as_json:
        tables.print_json(results.as_json() | {"ranked_by": plan.rank_by, "paired_tests": tests.rows()})
    else:
        tables.print_tables([tests.beside(results)], form)

    if report:
        from monitor.evaluation.report.page import write_report

        title = f"{len(runs)} runs" if len(runs) > 1 else paths[0].name
        title += f", scored against {truth.name}"
        write_report(report, Corpus([], labels, notes), runs, title, plan.deadlines, quotes, tests)
        note_report(report, quotes)
    if figures and tests:
        from monitor.evaluation.report.figures import save_figures

        note_figures(save_figures(figures, results, runs, figure_format, tests))


def _print_one(results: "Results", tests: "PairedTests | None", form: Format, as_json: bool) -> None:
    """The first run, and its difference from the second in every measure."""
    from monitor.cli import tables
    from monitor.evaluation.paired_tests import shown_p
    from monitor.evaluation.results import shown
    from monitor.tables import Table

    ours, theirs = results.rows[0], results.rows[-3]
    gaps = tests.gaps[ours.name, theirs.name] if tests else {}
    by_measure = {name: gap._asdict() for name, gap in gaps.items()}
    if as_json:
        tables.print_json(ours.as_json() | ({"against": by_measure} if gaps else {}))
        return
    lines = [["", "difference", "95% from", "to", "p", "corrected p"]] + [
        [name, *(shown(name, value, sign="+") for value in (gap, low, high)), *map(shown_p, ps)]
        for name, (gap, low, high, *ps) in gaps.items()
    ]
    rows = [{"measure": name, **gap} for name, gap in by_measure.items()]
    caption = f"{ours.name} minus {theirs.name}, on the same resampled users:"
    differences = [Table.of_rows("differences", rows, caption, lines=lines)] if gaps else []
    tables.print_tables([results.table(), *differences], form)


def _score_rankings(paths: list[Path], labels: dict[str, bool], form: Format, as_json: bool) -> None:
    from monitor.cli import tables
    from monitor.evaluation.ranking import measure_ranking
    from monitor.evaluation.run_files import read_ranking
    from monitor.evaluation.tables import rankings_table

    notes: list[str] = []
    measured = {str(path): measure_ranking(read_ranking(path, labels, notes), labels) for path in paths}
    measured = dict(sorted(measured.items(), key=lambda own: -own[1]["NDCG@100"]))
    for line in notes:
        note(line)
    if as_json:
        tables.print_json({"runs": measured} if len(paths) > 1 else measured[str(paths[0])])
    else:
        tables.print_tables([rankings_table(measured, "run")], form)
