"""The readings that work a figure out: its total, a ranking, a share, a change or a forecast."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

from sqlglot import exp

from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked
from agent.flows.no_tools.plans.conditions import Narrowing
from agent.flows.no_tools.plans.fields import Field
from agent.flows.no_tools.plans.periods import timed
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.no_tools.plans.subjects import Subject
from agent.flows.no_tools.plans.suiting import asks_for_group, suits
from agent.flows.no_tools.plans.vocabulary import (
    AVERAGES,
    BASES,
    DISTINCT,
    GRAIN_WORDS,
    SHARES,
    or_alike,
    stems_of,
)
from agent.flows.watching.figures import measure_of
from agent.metrics.grains import GRAINS
from agent.metrics.request import Filter
from agent.text.inflection import plural

_MAX_GROUPS = 4


def totals(
    ctx: RunContext, asked: Asked, subject: Subject, narrowing: Narrowing, earlier: Plan | None
) -> Iterator[Reading]:
    """`earlier` is what a follow-up builds on. It supplies the filters, groups and period that this one lacks."""
    if narrowing.picks_a_row and (subject.counts or subject.is_guess or not subject.figure.is_metric):
        return  # One row has no total.
    is_counted = subject.counts & asked.meant or narrowing.conditions
    if subject.counts and not is_counted and (asked.ranking_words or asked.times.has_two):
        subject = replace(subject, is_guess=True)  # "The best category" need not be the one with the most products.
    names = {*GRAINS, *(one.name for one in subject.figure.dimensions)}
    filtered = {each.dimension for each in narrowing.where}
    kept = tuple(each for each in earlier.where if each.dimension not in filtered) if earlier else ()
    if any(each.dimension not in names for each in kept):
        return
    basis = next((word for word in asked.words if word in BASES), "")
    base = Plan("total", subject.figures, where=(*kept, *narrowing.where), having=narrowing.having, stated_basis=basis)
    grains = list(dict.fromkeys(GRAIN_WORDS[each] for each in sorted(asked.stems & GRAIN_WORDS.keys())))
    groupings: list[tuple[tuple[str, ...], tuple[Field, ...]]] = list(
        product([(), *((each,) for each in grains)], _groupings(asked, subject, narrowing))
    )
    if earlier and earlier.by and set(earlier.by) <= names:
        groupings.insert(0, (earlier.by, ()))
    for by, groups in groupings:
        words = frozenset(word for word, grain in GRAIN_WORDS.items() if grain in by)
        guesses = sum(not one.called & asked.meant and one not in narrowing.several for one in groups)
        start = Reading(replace(base, by=by), subject, narrowing, "", words, guesses, groups, follows_up=bool(earlier))
        for reading in _shapes(asked, whole) if (whole := _with_all(asked, start)) else ():
            if suits(asked, reading) and (plan := timed(ctx.calendar, reading.plan, asked.times, earlier)):
                yield replace(reading, plan=plan)


def _groupings(asked: Asked, subject: Subject, narrowing: Narrowing) -> Iterator[tuple[Field, ...]]:
    """Of the fields that the question names, or else each kind of row that it may be asking for."""
    named = list(narrowing.several)
    for field in subject.named_fields(asked):
        is_pointed_at = field.called & (asked.split_by | or_alike(stems_of(asked.head)))
        is_a_group = not field.is_time and (not field.is_number or field.called & asked.split_by - subject.words)
        if is_a_group and (is_pointed_at or field not in narrowing.fields) and not subject.only_describes(asked, field):
            named.append(field)
    for size in range(3):
        yield from combinations(list(dict.fromkeys(named))[:_MAX_GROUPS], size)
    if (asked.ranking_words or asked.says(("who",))) and not named and not asked.stems & GRAIN_WORDS.keys():
        yield from (
            (one,)
            for one in subject.fields
            if one.is_row and not (one.is_own or one.has_role or one in narrowing.fields)
        )


def _shapes(asked: Asked, start: Reading) -> Iterator[Reading]:
    """What can be shown of a figure with these groups."""
    plan, subject = start.plan, start.subject
    labels = [*plan.by, *(one.label for one in start.groups)]
    by = " and ".join(labels)
    whole = subject.label + f" by {by}" * bool(labels)
    start = replace(start, plan=replace(plan, label=whole), gets=whole)
    is_asked_for = len(start.groups) == len(labels) == 1 and asks_for_group(asked, start)
    if plan.having or (is_asked_for and subject.counts and not start.groups[0].called & asked.split_by):
        yield _shaped(start, plural(by), DISTINCT)
    elif not (is_asked_for and subject.is_guess):
        yield start
    if subject.figures[1:]:
        return
    if len(labels) == 1:
        yield _shaped(start, f"number of {plural(by)}", DISTINCT, summary="count", label=f"number of {plural(by)}")
        if asked.stems - subject.words & AVERAGES:
            average = f"average {subject.label} per {by}"
            yield _shaped(start, average, AVERAGES, summary="average", label=average)
    if plan.having:
        return
    if len(labels) == 1 and asked.ranking_words:
        for end in ("highest", "lowest"):
            yield _ranked(asked, start, f"{by} with the {end} {subject.label}", show=end)
    if len(labels) == 2 and asked.ranking_words and not asked.only_sorts:
        yield from _best_of_each(asked, start)
    if asked.stems - subject.words & SHARES and measure_of(plan.figure) == "flow" and (plan.where or labels):
        yield _shaped(start, f"percentage of {whole}", SHARES, show="share")
    if not set(plan.by) & set(GRAINS) and not any(one.is_number for one in start.narrowing.fields):
        yield from _over_time(asked, start, labels, is_asked_for=is_asked_for)


def _best_of_each(asked: Asked, start: Reading) -> Iterator[Reading]:
    outer = asked.of_each or asked.split_by
    grains = tuple(grain for word, grain in GRAIN_WORDS.items() if grain in start.plan.by and word in outer)[:1]
    within = None if grains else next((one for one in start.groups if one.called & outer), None)
    if not (grains or within):
        return
    ranked = next((one.label for one in start.groups if one is not within), None) or start.plan.by[0]
    for end in ("highest", "lowest"):
        gets = f"{ranked} with the {end} {start.subject.label}"
        label = f"{gets} in each {within.label if within else grains[0]}"
        yield _ranked(asked, replace(start, within=within), gets, show=end, within=grains, label=label)


def _with_all(asked: Asked, start: Reading) -> Reading | None:
    """For "customers who bought both A and B", the groups that have each of the values. Others are left as they are."""
    lists = [each for each in start.narrowing.conditions if each.names > 1]
    rows = [one for one in start.groups if one.is_row and not one.called & asked.split_by]
    if not (lists and rows and (field := lists[0].field)) or asked.says(("or", "either")) or asked.ranking_words:
        return start
    if field.of_owner == rows[0].of_owner or not asked.says(("both", "also", "and")):
        return start
    plan, count = start.plan, len(lists[0].filters[0].values)
    if not start.subject.counts or start.groups[1:] or plan.by or plan.having or lists[1:] or count != lists[0].names:
        return None
    name, different = "matches", exp.Distinct(expressions=[plan.figure.column(field.first)])
    select = plan.figure.select.select(exp.Count(this=different), append=False)
    figure = replace(plan.figure, name=name, select=select, is_metric=False)
    subject = replace(start.subject, label=f"number of matching {plural(field.label)}")
    return replace(start, subject=subject, plan=replace(plan, figures=(figure,), having=(Filter(name, (count,)),)))


def _over_time(asked: Asked, start: Reading, labels: Sequence[str], *, is_asked_for: bool) -> Iterator[Reading]:
    figure, has_both = start.subject.label, asked.times.has_two
    # Without two periods, only words that code has no meaning for can ask for a change.
    is_said = has_both or asked.says_change or (asked.compares and not start.narrowing.several)
    # "Which category grew the most?" names no figure either. It gets a metric.
    is_one_guess = start.subject.is_guess and start.plan.figure.is_metric and measure_of(start.plan.figure) == "flow"
    start = replace(start, guesses=start.guesses + (not (is_said or (is_one_guess and asked.ranking_words))))
    # Where nothing speaks of time, a percentage is a share, and "which customers" are not those that grew.
    is_in_time = is_said or asked.times.has_any
    shares = SHARES if is_in_time else ()
    if len(labels) == 1:
        is_relative = bool(asked.stems - start.subject.words & SHARES) or "fastest" in asked.words
        for show, move in (("growth", "rise"), ("decline", "drop")):
            if asked.ranking_words:
                gets = f"{labels[0]} with the biggest {move} in {figure}"
                yield _ranked(asked, _shaped(start, gets, shares), gets, show=show, is_relative=is_relative)
            elif is_asked_for and is_in_time:
                yield _shaped(start, f"{plural(labels[0])} with a {move} in {figure}", show=show)
    if start.subject.is_guess and not has_both:
        return
    yield _shaped(start, f"{start.gets} change", shares, show="change")
    if not labels:
        if not (asked.times.span or asked.says_change or asked.says(("than",))):
            yield _shaped(start, f"{figure} in both periods", show="both")
        if not asked.compares or asked.says(("why",)):
            yield _shaped(start, f"reason for the change in {figure}", show="why")
        yield _shaped(start, f"{figure} forecast", show="forecast")


def _shaped(start: Reading, gets: str, words: Iterable[str] = (), **changes: Any) -> Reading:
    return replace(start, plan=replace(start.plan, **changes), gets=gets, words=start.words.union(words))


def _ranked(asked: Asked, start: Reading, gets: str, **changes: Any) -> Reading:
    limit = start.narrowing.limit or (None if asked.only_sorts else 1)
    return _shaped(start, gets, stems_of(" ".join(asked.ranking_words)), limit=limit, **changes)
