"""`monitor calibrate`, and the forecast that it shares with an unlabelled `replay`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.corpus_options import Fields, PlatformName, open_corpus, print_notes
from monitor.cli.options import AsJson, TrustCode
from monitor.cli.terminal import note, progress_bars
from monitor.cli.train import check_destination
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.arrays import Floats
    from monitor.evaluation.trajectories import Trajectories

commands = typer.Typer()

DEFAULT_SHARE = 0.05


@commands.command()
def calibrate(
    feed: Annotated[
        Path,
        typer.Argument(metavar="FEED", help="A file or folder of your usual traffic. It needs no labels."),
    ],
    model: Annotated[Path, typer.Option("--model", metavar="MODEL", help="A model file, or starter.")],
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model file to write.")],
    share: Annotated[
        float | None,
        typer.Option(metavar="A", help=f"The share of users to alert. [default: {DEFAULT_SHARE}]"),
    ] = None,
    cases_a_day: Annotated[
        float | None, typer.Option(metavar="N", help="The new cases a day to aim at, in place of --share.")
    ] = None,
    fields: Fields = None,
    platform: PlatformName = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Set a model's thresholds on unlabelled traffic, and print the alerts to expect."""
    if share is not None and cases_a_day is not None:
        raise MonitorError("--share and --cases-a-day each set the threshold. Give one of them.")
    if share is not None and not 1e-4 <= share < 1:
        raise MonitorError(f"--share {share:g}: give a share from 0.0001 to under 1, such as 0.05 for 5%.")
    if cases_a_day is not None and not cases_a_day > 0:
        raise MonitorError(f"--cases-a-day {cases_a_day:g}: give a number above 0.")
    check_destination(out)

    from monitor.evaluation.tracing import trace
    from monitor.model_file import ModelFile
    from monitor.training.traffic import calibrated, share_for

    before, reader = ModelFile.load(model, trust_code=trust_code), open_corpus(feed, None, fields, platform)
    with progress_bars() as progress:
        paths = trace(before.model, reader, progress=progress, timed=True)
    print_notes(reader)
    after = calibrated(
        before, paths, share_for(paths, cases_a_day) if cases_a_day else share or DEFAULT_SHARE
    )
    after.save(out)
    note(f"Wrote {out}: model {after.version}, whose default policy is {after.default_policy}.")
    for line in after.cautions():
        note(line)
    thresholds = {
        f"{own.default_policy}{when}": paths.thresholds(own.policy())
        for own, when in ((after, ""), (before, ", before"))
    }
    print_forecast(paths, thresholds, as_json)


def print_forecast(
    paths: "Trajectories",
    thresholds: "Mapping[str, Floats]",
    as_json: bool,
    more_json: Mapping[str, Any] = {},
) -> None:
    """A row for each policy, whose thresholds on these trajectories are given by its name."""
    from monitor.cli.tables import print_json, print_table
    from monitor.corpora.entries import counted
    from monitor.evaluation.forecast import FEW_CASES, NO_DAYS, feed_days, forecast

    rows = {name: forecast(paths, own) for name, own in thresholds.items()}
    users, writings, days = len(paths.users), int(paths.counts.sum()), feed_days(paths)
    if days is None:
        cause = NO_DAYS if paths.protocol == "writing" else "chunks have no times"
        note(f"There is no forecast per day: {cause}.")
    if (cases := next(iter(rows.values())).cases) < FEW_CASES:
        note(f"This forecast rests on {counted(cases, 'case')}, so it is rough. A larger feed would help.")
    if as_json:
        by_name = {name: row._asdict() for name, row in rows.items()}
        print_json({"users": users, "writings": writings, "days": days, "forecast": by_name, **more_json})
        return
    span = f", over {days:,.1f} days" if days else ""
    print(f"Alerts to expect, going by {counted(writings, 'writing')} of {counted(users, 'user')}{span}.")
    print("Each opens a new case. `worsened` and `acute` alerts come on top of these.\n")
    lines = [["", "alerts", "of users", "per 1,000 writings", "per day", "per day at the end"]]
    for name, (cases, share, *rates) in rows.items():
        lines.append([name, f"{cases:,}", f"{share:.1%}", *map(_rate, rates)])
    print_table([line if days else line[:-2] for line in lines])


def _rate(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"
