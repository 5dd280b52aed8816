"""What a replay or a comparison gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monitor.arguments import PathLike, as_path
from monitor.corpora.corpus import Corpus
from monitor.corpora.read import CorpusReader
from monitor.errors import MonitorError, file_faults
from monitor.evaluation import tables
from monitor.evaluation.paired_tests import PairedTests, paired_tests
from monitor.evaluation.ranking import rankings
from monitor.evaluation.replay import Replayed
from monitor.evaluation.results import Results
from monitor.evaluation.runs import run_named
from monitor.model_file import ModelFile
from monitor.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(Table):
    """The table of the runs' measures, or with no labels of the alerts to expect, and what lies behind it.

    It and the tables that it gives have `to_pandas`, `to_polars`, `to_csv`, `to_markdown` and `to_latex`.
    """

    title: str
    runs: Sequence[Replayed]
    corpus: Corpus | CorpusReader
    results: Results | None
    """None where the corpus has no labels."""
    learned: ModelFile | None = None
    """From `replay` with `learn`: the last version."""
    rank_by: str = "ERDE@50"
    against: PairedTests | None = None
    """From `compare` with `against`. Otherwise each run is tested against the best."""

    @classmethod
    def of(cls, table: Table, **parts: Any) -> "Result":
        return cls(**vars(table), **parts)

    def by_k(self) -> Table:
        """A row for each run and k, with every measure had the run stopped after k writings of each user."""
        return tables.by_k_table(self._measured(), int(self.runs[0].trajectories.counts.max(initial=1)))

    def trajectories(self) -> Table:
        """A row for each run and writing, or chunk, with the user's risk and the threshold that it met."""
        return tables.trajectories_table(self.runs)

    def acute(self) -> Table:
        """The acute screen's alerts, which count in no measure. `compare` does not run the screen."""
        return tables.acute_table(self.runs[0].trajectories.acute)

    def ranking(self, run: str | None = None) -> Table:
        """The ranking measures of a run's model, by default the first's."""
        if self._measured().protocol != "writing":
            raise MonitorError("Rankings are measured after counts of writings, and not at chunks.")
        return tables.rankings_table(rankings(run_named(run, self.runs).trajectories, self.corpus.labels))

    def paired_tests(self) -> Table:
        """The report's tests between runs, with p-values corrected for the number of pairs."""
        if len(self.runs) < 2:
            raise MonitorError("A paired test needs two runs. Give another policy or recipe.")
        return self._tests.table()

    @file_faults()
    def write_report(self, path: PathLike, title: str | None = None, quotes: bool = True) -> None:
        """Write one HTML page. With `quotes` it holds users' ids and words."""
        from monitor.evaluation.report.page import write_report

        deadlines = self._measured().deadlines
        corpus = self.corpus if isinstance(self.corpus, Corpus) else self.corpus.whole()
        write_report(as_path(path), corpus, self.runs, title or self.title, deadlines, quotes, self._tests)

    def plot(self, name: str = "ERDE@50", run: str | None = None) -> "Figure":
        """A matplotlib figure: a measure by k, or a chart of the report, such as "paired-tests".

        A chart of one run, such as "calibration", is of `run`, or else of the first.
        """
        from monitor.evaluation.report.figures import figure

        return figure(name, self._measured(), self.runs, run, lambda: self._tests)

    @file_faults()
    def save_figures(self, folder: PathLike, format: str = "png") -> list[Path]:
        """Write every chart of the report to a file of its own, as png, svg or pdf."""
        from monitor.evaluation.report.figures import save_figures

        return save_figures(as_path(folder), self._measured(), self.runs, format, self._tests)

    @cached_property
    def _tests(self) -> PairedTests:
        return self.against or paired_tests(self._measured(), self.rank_by)

    def _measured(self) -> Results:
        if self.results is None:
            raise MonitorError("The corpus has no labels, so nothing was measured. Give them as truth.")
        return self.results
