"""`askrow why`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from agent.core.question import Asker, Question
from agent.text.formats import plain
from bot.cli.inputs import with_inputs, with_no
from bot.cli.options import json_option, with_asker, with_settings
from bot.cli.terminal import inert, out, print_json
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules

if TYPE_CHECKING:
    from agent.analysis.drivers.explanation import Driver
    from agent.core.evidence import Evidence
    from agent.flows.why import Why


@click.command("why")
@with_inputs("figure", with_no("drivers"), whole=True)
@click.option("--during", metavar="PERIOD", required=True, help="Such as `last month`, or START..END without the end.")
@click.option("--against", metavar="PERIOD", default="", help="What to compare it with. Default: the period before.")
@click.option("--time", metavar="COLUMN", default="", help="The column that dates the rows. Default: the likeliest.")
@click.option("--by", metavar="COLUMN", multiple=True, help="A dimension to search. Default: all that make sense.")
@with_settings
@with_asker
@json_option
def command(
    texts: Iterator[str],
    during: str,
    against: str,
    time: str,
    by: Sequence[str],
    settings: Settings,
    asker: Asker,
    as_json: bool,
) -> None:
    """Find the slices that drove a change in FIGURE, which is a metric or a SELECT of one figure.

    With `-`, read FIGURE from standard input.
    """
    found = explain(settings, asker, next(texts), during, against, time, by)
    if as_json:
        print_json(why_json(found))
        return
    headline, *lines = found.text.split("\n")
    out.print(inert(headline), style="bold")
    for line in lines:
        out.print(inert(line))
    for note in found.notes:
        out.print(inert(note), style="yellow")


def explain(
    settings: Settings,
    asker: Asker,
    figure: str,
    during: str,
    against: str = "",
    time: str = "",
    by: Sequence[str] = (),
) -> "Why":

    from agent.analysis.drivers.comparison import Periods
    from agent.database.cost.meter import charged_to
    from agent.flows.context import RunContext
    from agent.flows.resources import Resources
    from agent.flows.why import why
    from agent.metrics.written import read_period

    with closing(Resources(settings, rules=shared_rules(settings))) as resources, charged_to(asker):
        resources.validate()
        ctx = RunContext(Question(text=figure, asker=asker), resources)
        periods = Periods(read_period(during, ctx.calendar), read_period(against, ctx.calendar) if against else None)
        return why(ctx, resources.metrics.figure(figure, ctx.rights, time), periods, by)


def why_json(told: "Why") -> dict[str, Any]:
    found, (whole, *others) = told.found, told.evidence
    slices = [_driver_json(*each) for each in zip((*found.drivers, *found.large), others, strict=True)]
    periods = [side.period and [each.isoformat() for each in side.period] for side in found.tables.sides]
    return {
        "status": "answered",
        "text": told.text,
        "before": plain(found.before),
        "after": plain(found.after),
        "notes": told.notes,
        "drivers": slices[: len(found.drivers)],
        "large": slices[len(found.drivers) :],
        "unexplained": plain(found.unexplained),
        "change_is": found.reality.verdict,
        "against": periods[0],
        "during": periods[1],
        "searched": found.searched,
        "sql": whole.draft.readable_sql,
    }


def _driver_json(driver: "Driver", evidence: "Evidence") -> dict[str, Any]:
    return {
        "where": plain(driver.where),
        "before": plain(driver.before),
        "after": plain(driver.after),
        "share": plain(driver.share),
        "parts": plain(driver.parts),
        "since": plain(driver.since),
        "overlaps": driver.relation or None,
        "sql": evidence.draft.readable_sql,
    }
