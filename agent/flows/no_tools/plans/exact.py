"""The exact forms of questions about metrics. They need no model, and count only if every word is understood."""

import re
from contextlib import suppress

from agent.calendar.periods import NamedPeriod
from agent.core.answer import Answer, Proposal
from agent.core.errors import BadQuery, Refused
from agent.core.recurrence import Recurrence
from agent.core.schedules import Per, Watch, Watched
from agent.database.spelling import loosely
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.answering import answer_plan
from agent.flows.no_tools.plans.plan import Plan, Show
from agent.flows.watching.watching import watched
from agent.metrics.figure import Figure
from agent.metrics.grains import GRAINS
from agent.text.formats import phrase
from agent.text.lists import listed

_FORMS: dict[Show, re.Pattern[str]] = {
    "why": re.compile(r"why did (?:our |the )?(?P<metrics>.+) (?:change|fall|drop|rise|grow)"),
    "forecast": re.compile(r"forecast (?:our |the )?(?P<metrics>.+)"),
    "total": re.compile(r"(?:what (?:is|was|were) )?(?:our |the )?(?P<metrics>.+?)(?: by (?P<by>.+))?"),
}
"""Each may end in a period."""
_BEFORE_PERIOD = re.compile(r"(?: (?:in|for|during))?(?: the)?$")
_DIGEST = re.compile(r"send me an? (?P<every>daily|weekly|monthly) digest of (?P<metrics>.+)")
_DIGESTS: dict[str, tuple[Per, Recurrence]] = {
    "daily": ("day", Recurrence(frequency="day")),
    "weekly": ("week", Recurrence(frequency="week", weekdays=(0,))),
    "monthly": ("month", Recurrence(frequency="month", days=(1,))),
}
_MAX_WORDS = 30
_MAX_METRICS = 8


def in_exact_form(ctx: RunContext) -> Answer | None:
    words = ctx.question.text.lower().strip().rstrip("?.!").split()
    known = {loosely(name) for each in ctx.resources.metrics.defined().values() for name in each.names} - {""}
    if len(words) > _MAX_WORDS or not known:
        return None
    if (digest := _DIGEST.fullmatch(" ".join(words))) and (figures := _figures(ctx, known, digest["metrics"])):
        return _digest(ctx, digest["every"], figures)
    for cut in range(1, len(words) + 1):
        head, tail = " ".join(words[:cut]), " ".join(words[cut:])
        period = ctx.calendar.read(tail) if tail else None
        head = _BEFORE_PERIOD.sub("", head) if period else head
        if (period or not tail) and (plan := _plan(ctx, known, head, period)):
            return answer_plan(ctx, plan)
    return None


def _plan(ctx: RunContext, known: set[str], text: str, period: NamedPeriod | None) -> Plan | None:
    for show, form in _FORMS.items():
        found = form.fullmatch(text)
        if not found or not (figures := _figures(ctx, known, found["metrics"])):
            continue
        if show != "total":
            return Plan(show, figures, during=period) if len(figures) == 1 and (period or show != "why") else None
        by = tuple(name.replace(" ", "_") for name in _items(found["by"] or ""))
        with suppress(BadQuery):
            if all(name in GRAINS or figure.dimension(name) for name in by for figure in figures):
                return Plan(show, figures, by, during=period)
    return None


def _figures(ctx: RunContext, known: set[str], text: str) -> tuple[Figure, ...]:
    """Empty unless each item is among the `known` names, and means one metric that the asker may use."""
    metrics, figures = ctx.resources.metrics, []
    for name in _items(text):
        if loosely(name) not in known:
            return ()
        try:
            figures.append(metrics.named(name, ctx.rights).figure(ctx.rights))
        except (BadQuery, Refused):
            return ()
    return tuple({each.name: each for each in figures}.values()) if len(figures) <= _MAX_METRICS else ()


def _items(text: str) -> list[str]:
    return [item for item in re.split(r",? and |, ", text) if item]


def _digest(ctx: RunContext, every: str, figures: tuple[Figure, ...]) -> Answer:
    """What it would send today. Where something can be scheduled, that comes with the offer to."""
    per, recurrence = _DIGESTS[every]
    watch = Watch(
        kind="digest", per=per, figures=tuple(Watched(label=phrase(each.name), figure=each.name) for each in figures)
    )
    ctx.runs_stored = True
    sample = watched(ctx, watch, (), None)
    if ctx.schedules is None:
        return sample.noting("This is the digest as of today. Ask in chat to have it sent again.")
    title = f"Digest of {listed([each.label for each in watch.figures])}"
    return sample.model_copy(update={"proposal": Proposal(title=title, recurrence=recurrence, watch=watch)})
