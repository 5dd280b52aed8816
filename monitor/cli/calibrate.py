"""`monitor calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.corpus_options import Fields, PlatformName, open_corpus
from monitor.cli.measure_options import Format, check_format
from monitor.cli.options import AsJson, TrustCode
from monitor.cli.terminal import note, progress_bars
from monitor.cli.train import check_destination
from monitor.errors import MonitorError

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
    form: Format = "text",
    as_json: AsJson = False,
) -> None:
    """Set a model's thresholds on unlabelled traffic, and print the alerts to expect.

    It finds the highest risk that each user reached, and sets budget@A on those peaks. A share A needs a feed
    of 1/A - 1 users or more, and holds for histories as long as the feed's. The other policies stay as they
    were, and the new file learns from verdicts if the old one did.

    The rate over the last quarter of the feed's time is the best guide to next week, since every user is new
    at a feed's start. Figures per day need times on half of the writings, which must cover a day.
    """
    if share is not None and cases_a_day is not None:
        raise MonitorError("--share and --cases-a-day each set the threshold. Give one of them.")
    if share is not None and not 1e-4 <= share < 1:
        raise MonitorError(f"--share {share:g}: give a share from 0.0001 to under 1, such as 0.05 for 5%.")
    if cases_a_day is not None and not cases_a_day > 0:
        raise MonitorError(f"--cases-a-day {cases_a_day:g}: give a number above 0.")
    check_format(form, as_json)
    check_destination(out)

    from monitor.cli.tables import print_json, print_tables
    from monitor.evaluation.forecast import Forecasts
    from monitor.evaluation.tracing import trace
    from monitor.model_file import ModelFile
    from monitor.research.reading import tell_notes
    from monitor.training.traffic import calibrated, share_for

    before, reader = ModelFile.load(model, trust_code=trust_code), open_corpus(feed, None, fields, platform)
    with progress_bars() as progress:
        paths = trace(before.model, reader, progress=progress, timed=True)
    tell_notes(reader, note)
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
    expected = Forecasts.of(paths, thresholds)
    for line in expected.notes():
        note(line)
    if as_json:
        print_json(expected.as_json())
    else:
        print_tables([expected.table()], form)
