"""Every plan that accounts for all of a question's columns, stored values, numbers and periods.

A small model leaves such things out, so it may choose only among these. With none, it writes SQL.
"""

from collections.abc import Collection, Container, Iterator, Sequence
from itertools import product
from typing import NamedTuple, get_args

from agent.core.errors import BadQuery, Refused
from agent.flows import metrics
from agent.flows.context import RunContext
from agent.flows.no_tools.metrics.asked import Asked, asked_in
from agent.flows.no_tools.metrics.dimensions import (
    GRAIN_WORDS,
    MAX_NAMED,
    filters_in,
    groupings_in,
    names_rows,
    words_about,
)
from agent.flows.no_tools.metrics.naming import accounted_for, added_up, called_by, wholly_named
from agent.flows.no_tools.metrics.periods import timed
from agent.flows.no_tools.metrics.plain import plain_figures
from agent.flows.no_tools.metrics.plan import RANKINGS, Plan, Show
from agent.flows.no_tools.metrics.vocabulary import (
    OF_ANY_TABLE,
    SPLITTING,
    SUPERLATIVES,
    or_alike,
    stems_of,
)
from agent.flows.retrieving import Context
from agent.metrics.dimensions import Dimension
from agent.metrics.figure import Figure
from agent.metrics.grains import GRAINS
from agent.metrics.metric import Metric
from agent.metrics.request import Filter, Operator
from agent.text.stop_words import ASKING_WORDS

_MAX_METRICS = 4


class Readings(NamedTuple):
    plans: Sequence[Plan] = ()
    unknown: Sequence[str] = ()
    """The question's words that code has no meaning for. No plan is right if one of them narrows what is asked."""
    ruled_out: Collection[str] = ()
    """The kinds of answer that it cannot be asking for, such as a total if it says "most"."""
    names_a_metric: bool = False
    """By one of its whole names."""


def readings(ctx: RunContext, context: Context, earlier: Plan | None) -> Readings:
    """`earlier` is what a follow-up builds on. It supplies whatever the question does not name."""
    asked = asked_in(ctx, context)
    if asked is None:
        return Readings()
    outlines = dict((*metrics.relevant(ctx, context.text), *metrics.shortlist(ctx).metrics))
    called = {metric: called_by(metric, outline.definition.tree.expressions) for metric, outline in outlines.items()}
    # "Sales" is a department, and also what a metric is called.
    values = (stems_of(each.text) for each in asked.values)
    said = asked.stems.union(*(stems for stems in values if any(stems <= each for each in called.values())))
    known = or_alike(asked.of_schema.union(OF_ANY_TABLE, GRAIN_WORDS, *called.values()))
    unknown = [word for word in asked.words if word.lower() not in ASKING_WORDS and stems_of(word) - known]
    # It is a name that is not stored, such as that of a country without customers.
    if any(word[0].isupper() and not context.text.startswith(word) for word in unknown):
        return Readings()
    named = [each for each in called if called[each] & said] or [
        each for each in called if called[each] & or_alike(said)
    ]
    whole = wholly_named(named, asked.stems)
    groups = [*([each] for each in named[:_MAX_METRICS]), *[whole] * (len(whole) > 1)]
    if earlier and not whole:
        groups.append([ctx.resources.metrics.defined()[each.name] for each in earlier.figures])
    plans = [plan for group in groups for plan in _plans(ctx, asked, group, earlier)]
    if not groups and (unknown or asked.times.span or asked.times.pair):
        plans = _movers(ctx, asked, called)
    plans += _plain_plans(ctx, context, asked, plans, earlier)
    is_ahead = all(plan.show == "forecast" for plan in plans)
    ruled_out = [*_ruled_out(asked), *["total"] * is_ahead]
    plans = [plan for plan in plans if plan.show not in ruled_out]
    unknown = [word.lower() for word in unknown if not word.isdigit()]
    return Readings(plans, unknown[:MAX_NAMED], ruled_out, bool(whole))


def _ruled_out(asked: Asked) -> list[str]:
    typed, compares = set(map(str.lower, asked.words)), bool(asked.times.pair and not asked.times.span)
    return [
        *["total"] * bool(compares or asked.limit or typed & SUPERLATIVES),
        *["rows"] * (compares or "many" in typed),
    ]


def _movers(ctx: RunContext, asked: Asked, usable: Container[Metric]) -> list[Plan]:
    """For "which category grew the most?", which names no figure: those of the first metric that has categories."""
    for metric in filter(usable.__contains__, ctx.resources.metrics.defined().values()):
        plans = _plans(ctx, asked, [metric], None)
        if movers := [plan for plan in plans if plan.by and plan.show in ("growth", "decline")]:
            return movers
    return []


def _plain_plans(
    ctx: RunContext, context: Context, asked: Asked, defined: Sequence[Plan], earlier: Plan | None
) -> list[Plan]:
    """Of the first plain figure that has any. A defined metric comes before a sum or an average of its own column."""
    if ctx.knowledge.rules:
        return []  # Only a model that writes SQL can follow them.
    covered = {
        term for plan in defined if plan.show == "total" for each in plan.figures for term in added_up(each.value())
    }
    for each in plain_figures(ctx, context.grounding.focus, [word.lower() for word in asked.words]):
        if plans := [
            plan for plan in _plans(ctx, asked, [each], earlier) if not added_up(plan.figure.value()) & covered
        ]:
            return plans
    return []


def _plans(ctx: RunContext, asked: Asked, group: Sequence[Metric], earlier: Plan | None) -> Iterator[Plan]:
    try:
        figures = tuple(metric.figure(ctx.rights) for metric in group)
    except (BadQuery, Refused):
        return
    own = set[str]().union(*map(accounted_for, group, figures))
    shared = [one for one in figures[0].dimensions if all(_has(figure, one) for figure in figures[1:])]
    filters = filters_in(ctx, asked, shared, own)
    if filters is None or len(filters) > MAX_NAMED or (asked.negates and not filters):
        return
    itself, own = own, own.union(*map(words_about, filters))
    names = {one.name for one in shared}
    kept = [each for each in earlier.where if each.dimension not in {one.name for one in filters}] if earlier else []
    if any(each.dimension not in names for each in kept):
        return
    operators: tuple[Operator, ...] = ("=", "!=") if asked.negates else ("=",)
    ways = ([Filter(one.name, values, operator) for operator in operators] for one, values in filters.items())
    several = [one for one, values in filters.items() if values[1:]]
    # A count of customers by customer says nothing.
    apart = [one for one in shared if figures[0].is_metric or not stems_of(one.column) - OF_ANY_TABLE <= itself]
    # "Sold to customers in Canada" asks for no row for each customer.
    splits = SPLITTING.intersection(map(str.lower, asked.words))
    unasked = {one.name for one in apart if names_rows(ctx, one) and not splits and one not in several}
    for by, where in product(groupings_in(ctx, asked, apart, own, several), list(product(*ways))):
        inherited = [earlier.by] if earlier and earlier.by and not by and set(earlier.by) <= {*names, *GRAINS} else []
        for show, grouped in product(get_args(Show), (*inherited, by)):
            plan = Plan(show, figures, grouped, (*kept, *where), limit=asked.limit)
            if plan.show in ("total", "change") and not unasked.isdisjoint(by):
                continue
            if _makes_sense(plan) and (dated := timed(ctx.calendar, plan, asked.times, earlier)):
                yield dated


def _has(figure: Figure, dimension: Dimension) -> bool:
    return any((one.name, one.source) == (dimension.name, dimension.source) for one in figure.dimensions)


def _makes_sense(plan: Plan) -> bool:
    has_grain = any(name in GRAINS for name in plan.by)
    if plan.show == "total":
        return True
    if plan.figures[1:] or (has_grain and plan.show not in ("highest", "lowest")):
        return False
    if plan.show in RANKINGS:
        return bool(plan.by)
    return not plan.limit and (plan.show == "change" or not plan.by)
