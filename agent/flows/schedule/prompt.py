"""What the model that arranges a schedule is told."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from agent.core.errors import BadQuery, Refused
from agent.core.question import Scheduled
from agent.core.schedules import Watched
from agent.flows.ask import prompt
from agent.flows.ask.prompt import FIGURES, SQL_RULES
from agent.flows.context import RunContext
from agent.flows.hints import mask_query
from agent.flows.retrieving import Context
from agent.flows.tools.base import Tool
from agent.llm.prompt import Masked, Message, user
from agent.masking.text import fixed, joined
from agent.metrics.metrics import is_query

_ARRANGING = """\
The message is about a schedule. Runs use no model, so work out now what is to run, and call `propose`.
- report: sends results again. limit: speaks when a result's one column of figures passes a limit, and when it comes \
back. new rows: speaks when a result has rows that it has not had. If the thread has no such result, call `answer` \
first or beside `propose`, with relative dates, and with a `says` that holds for any result.
- change: speaks when a figure moves by some percent. unusual: speaks when it is out of line with its trend and \
season. digest: sends several figures against the period before, with what was unusual and why. A count of \
what is so right now, such as open tickets, has no periods, so it takes a report or a limit.
- Take the usual reading where they are silent: weekly is Monday, monthly the first, and a limit or new rows is \
checked hourly, and other alerts each morning. Ask back only if you cannot tell what to send, or which one is meant.
- To pause a schedule, change it to have a later `starts`, and leave that out to resume it.
- Nothing runs more often than hourly, knows public holidays, or goes by e-mail or to other people's direct \
messages. Then decline, and say what is possible. Never propose something else in silence."""
_MAX_DETAILED = 5


def opening(
    ctx: RunContext, context: Context, tools: Sequence[type[Tool]], schedules: Sequence[Scheduled]
) -> list[Message]:
    task = joined("\n", (fixed(_ARRANGING), fixed(SQL_RULES), fixed(FIGURES)))
    zone = ctx.question.asker.zone
    now = fixed("It is {} in the asker's zone, {}.", *map(ctx.gate.scrub, (f"{datetime.now(zone):%H:%M}", zone.key)))
    listing = [
        line
        for number, each in enumerate(schedules, start=1)
        for line in _lines(ctx, number, each, each.is_here or len(schedules) <= _MAX_DETAILED)
    ]
    own = [fixed("The asker's schedules:"), *listing] if listing else [fixed("The asker has no schedules.")]
    return [*prompt.opening(ctx, context, tools, task), user(joined("\n", (now, *own)))]


def _lines(ctx: RunContext, number: int, one: Scheduled, in_detail: bool) -> Iterator[Masked]:
    gate, proposal = ctx.gate, one.proposal
    standing = fixed(" (an open offer)") if one.is_offer else fixed(" (of this thread)") if one.is_here else fixed("")
    yield fixed('{}{}. "{}": {}', number, standing, gate.remask(proposal.title), gate.remask(one.description))
    for draft in proposal.drafts if in_detail else ():
        with suppress(BadQuery, Refused):
            draft = draft.without_filters()
            query = ctx.resources.check(draft, ctx.rights)
            yield fixed("   {}", mask_query(ctx, query, [repair.value for repair in draft.repairs]))
    for watched in proposal.watch.figures if proposal.watch and in_detail else ():
        with suppress(BadQuery, Refused):
            shown = watched.model_copy(update={"figure": _figure(ctx, watched)})
            yield fixed("   {}", gate.remask(shown.model_dump_json(exclude_defaults=True)))


def _figure(ctx: RunContext, watched: Watched) -> str:
    """Only the query's own columns tell that a number or a date in it is personal."""
    if not is_query(watched.figure):
        return watched.figure
    query = ctx.resources.databases.check(watched.figure, ctx.rights, {"today": ctx.today}, watched.database)
    return mask_query(ctx, query, ())
