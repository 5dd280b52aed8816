"""Puts the report together."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import INVENTED, is_invented
from monitor.evaluation import results as table
from monitor.evaluation.ranking import rankings
from monitor.evaluation.replay import Replayed, remarks
from monitor.evaluation.report.charts import follows_a_rule, overview_charts, pens, run_charts
from monitor.evaluation.report.errors import DEADLINE, costliest_errors

_HIGHER_IS_BETTER = ("F1", "F_latency")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write_report(
    path: Path,
    corpus: Corpus,
    runs: Sequence[Replayed],
    title: str,
    deadlines: Sequence[int] = (),
    quotes: bool = True,
) -> None:
    """Write one HTML page on these runs over this corpus. Without `quotes` it holds no user's id or words."""
    results = table.evaluate(corpus.labels, runs, deadlines, intervals=True)
    histories = corpus.histories()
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
        notes=[INVENTED] * is_invented(histories) + (corpus.notes if quotes else []) + remarks(corpus, runs),
        best=_best(results),
        pens=pens(results),
        overview=overview_charts(results),
        details=[
            {
                "name": run.name,
                "follows_a_rule": follows_a_rule(run),
                "charts": run_charts(run, corpus.labels),
                "errors": costliest_errors(run, corpus.labels, histories),
                "rankings": rankings(run.trajectories, corpus.labels),
            }
            for run in runs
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


def _best(results: table.Results) -> dict[str, float]:
    """The best figure in each column that weighs both kinds of error."""
    return {
        name: (max if name in _HIGHER_IS_BETTER else min)(row.figures[name] for row in results.rows)
        for name in results.rows[0].figures
        if name in _HIGHER_IS_BETTER or name.startswith("ERDE")
    }
