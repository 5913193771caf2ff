"""`askrow metrics`."""

import functools
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from agent.core.errors import AskrowError, BadQuery
from agent.core.question import Asker
from bot.cli.answers import failure, print_answer
from bot.cli.options import Handler, json_option, with_asker, with_settings
from bot.cli.terminal import err, inert, out, print_json
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules

if TYPE_CHECKING:
    from agent.service.agent import Agent

_MAX_DIMENSIONS = 25


def _failing_as_an_answer(handler: Handler) -> Handler:
    @functools.wraps(handler)
    def with_failures(**options: Any) -> None:
        try:
            handler(**options)
        except AskrowError as error:
            if not options["as_json"]:
                raise
            print_answer(failure(error), as_json=True)
            sys.exit(1)

    return with_failures


@click.command("metrics")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--by", multiple=True, metavar="DIMENSION", help="A dimension, or day, week, month, quarter or year.")
@click.option("--where", multiple=True, metavar="FILTER", help="Such as \"region = 'EMEA'\" or seats>=10.")
@click.option("--during", default="", metavar="PERIOD", help='Words such as "last quarter", or START..END.')
@click.option("--order", multiple=True, metavar="COLUMN", help="A column to sort by. With a minus sign, descending.")
@click.option("--limit", type=click.IntRange(1), metavar="ROWS", help="Keep only the first rows.")
@click.option("--include", multiple=True, metavar="NAME", help="Lift this default filter.")
@_failing_as_an_answer
@with_settings
@with_asker
@json_option
def command(
    *,
    names: tuple[str, ...],
    by: tuple[str, ...],
    where: tuple[str, ...],
    during: str,
    order: tuple[str, ...],
    limit: int | None,
    include: tuple[str, ...],
    settings: Settings,
    asker: Asker,
    as_json: bool,
) -> None:
    """List the metrics, or compute the named ones, with no model."""
    from agent.metrics.request import Slice
    from agent.metrics.written import read_filters, read_period
    from agent.service.agent import Agent

    if not names and (by or where or during or order or limit or include):
        raise BadQuery("Name a metric to compute. `askrow metrics` alone lists them.")
    filters = tuple(each for text in where for each in read_filters(text))
    with closing(Agent(settings, rules=shared_rules(settings))) as agent:
        agent.validate()
        if not names:
            sys.exit(0 if _list(agent, asker, as_json) else 1)
        period = read_period(during, agent.calendar(asker)) if during else None
        answer = agent.compute_metrics(asker, names, Slice(by, None, filters, period, order, limit), include)
    sys.exit(0 if print_answer(answer, as_json) else 1)


def _list(agent: "Agent", asker: Asker, as_json: bool) -> bool:
    """Returns False if some are defined and none works."""
    usable = list(agent.metrics.usable(agent.rights(asker)))
    problems = agent.metrics.problems(in_detail=False)
    text = f"Metrics: {len(usable):,}." if usable else " ".join(problems)
    text = text or "There are no metrics for you. They are defined as [metrics.NAME] in askrow.toml, or in dbt."
    listed = [
        {
            "name": metric.name,
            "label": metric.label,
            "description": metric.description,
            "synonyms": metric.synonyms,
            "format": metric.format,
            "database": outline.definition.database,
            "time": outline.time,
            "dimensions": list(outline.dimensions),
        }
        for metric, outline in usable
    ]
    succeeded = bool(usable or not problems)
    if as_json:
        print_json(
            {"status": "answered" if succeeded else "failed", "text": text, "notes": problems, "metrics": listed}
        )
        return succeeded
    for metric, outline in usable:
        aside = "; ".join(filter(None, (", ".join(metric.synonyms), outline.time)))
        out.print(inert(f"{metric.name}{f' ({aside})' * bool(aside)}"), style="bold")
        names, more = list(outline.dimensions)[:_MAX_DIMENSIONS], len(outline.dimensions) - _MAX_DIMENSIONS
        by = f"By: {', '.join(names)}{f', and {more} more, which --json lists' * (more > 0)}" * bool(names)
        for line, style in ((metric.description, ""), (by, "dim")):
            if line:
                out.print(inert(f"  {line}"), style=style)
    if not usable:
        (out if succeeded else err).print(inert(text))
    for problem in problems if usable else ():
        err.print(inert(f"Warning: {problem}"), style="yellow")
    return succeeded
