"""Puts the report together."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.arguments import PathLike, as_list, as_path, require
from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import INVENTED, is_invented
from monitor.evaluation import results as table
from monitor.evaluation.paired_tests import LEVEL, PairedTests, paired_tests, shown_p
from monitor.evaluation.ranking import rankings
from monitor.evaluation.replay import Replayed, remarks
from monitor.evaluation.report.across_runs import decision_charts, difficulty_charts, paired_chart
from monitor.evaluation.report.curves import runs_right
from monitor.evaluation.report.drawing import pens, short_names
from monitor.evaluation.report.earliness import earliness_charts
from monitor.evaluation.report.errors import DEADLINE, costliest_errors
from monitor.evaluation.report.one_run import follows_a_rule, run_charts
from monitor.evaluation.runs import Run

MOST_HARD_USERS = 5
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write_report(
    path: PathLike,
    corpus: Corpus,
    runs: Sequence[Run],
    title: str,
    deadlines: Sequence[int] = (),
    quotes: bool = True,
    tests: PairedTests | None = None,
) -> None:
    """Write one HTML page on these runs over this corpus. Without `quotes` it holds no user's id or words.

    For runs from files, a corpus with only labels will do. By default each run is tested against the best.
    """
    path, runs = as_path(path), _told_apart(as_list(runs, Run, "runs", "what replay gave"))
    require(corpus, Corpus, "corpus", "what monitor.read gave")
    results = table.evaluate(corpus.labels, runs, deadlines, intervals=True)
    tests = tests or paired_tests(results)
    histories, replayed = corpus.histories(), [run for run in runs if isinstance(run, Replayed)]
    notes = [INVENTED] * is_invented(corpus.labels) + (corpus.notes if quotes else [])
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        title=title,
        table=table,
        results=results,
        writings=len(corpus.writings),
        notes=notes + (remarks(corpus, replayed) if replayed else []),
        best=_best(results),
        names=short_names(results),
        pens=dict(zip((row.name for row in results.rows), pens(results), strict=True)),
        tests=tests,
        level=LEVEL,
        shown_p=shown_p,
        paired=paired_chart(results, tests),
        earliness=earliness_charts(results),
        decisions=decision_charts(results, runs),
        difficulty=difficulty_charts(results),
        hardest=_hardest(results),
        details=[
            {
                "name": run.name,
                "follows_a_rule": follows_a_rule(run),
                "charts": run_charts(run, corpus.labels),
                "errors": costliest_errors(run, corpus.labels, histories),
                "rankings": rankings(run.trajectories, corpus.labels),
            }
            for run in replayed
        ],
        deadline=DEADLINE,
        quotes=quotes,
    )
    page = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", page)
    if quotes and (path.is_file() or not path.exists()):
        # Whoever may not read the corpus may not read quotes from it either.
        path.touch(0o600)
        path.chmod(0o600)
    path.write_text(page, encoding="utf-8", errors="replace")


def _told_apart(runs: Sequence[Run]) -> list[Run]:
    """Tests and charts find a run by its name, which two models under one policy share."""
    names = [run.name for run in runs]
    return [
        replace(run, name=f"{run.name} ({number})") if names.count(run.name) > 1 else run
        for number, run in enumerate(runs, 1)
    ]


def _best(results: table.Results) -> dict[str, float]:
    """The best figure in each column that weighs both kinds of error."""
    return {
        name: min(results.rows, key=lambda row: row.badness(name)).figures[name]
        for name in results.rows[0].figures
        if name.startswith(("ERDE", "F"))
    }


def _hardest(results: table.Results) -> list[tuple[str, bool, int]]:
    """Of each class, the users on whom fewest runs were right, each with the label and that count."""
    right, runs = runs_right(results), len(results.rows) - 2
    order = np.argsort(right, kind="stable")
    return [
        (results.users[user], label, int(right[user]))
        for label in (True, False)
        for user in order[(results.labels[order] == label) & (right[order] < runs)][:MOST_HARD_USERS]
    ]
