"""The readings that work a figure out: its total, a ranking, a share, a change or a forecast."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product
from typing import Any

from sqlglot import exp

from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked
from agent.flows.no_tools.plans.conditions import Narrowing
from agent.flows.no_tools.plans.fields import Field
from agent.flows.no_tools.plans.periods import timed
from agent.flows.no_tools.plans.plan import COMPARISONS, Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.no_tools.plans.subjects import Subject
from agent.flows.no_tools.plans.vocabulary import (
    AVERAGES,
    BASES,
    COUNTING,
    DISTINCT,
    EACH,
    SHARES,
    SPLITTING,
    SUMS,
    SUPERLATIVES,
    WORTH,
    or_alike,
    stems_of,
)
from agent.flows.watching.figures import measure_of
from agent.metrics.grains import GRAINS
from agent.text.inflection import plural, singular
from agent.text.terms import stem

GRAIN_WORDS = {word: grain for grain in GRAINS for word in (stem(grain), stem(f"{grain}ly".replace("yly", "ily")))}
_MAX_GROUPS = 4


def totals(
    ctx: RunContext, asked: Asked, subject: Subject, narrowing: Narrowing, earlier: Plan | None
) -> Iterator[Reading]:
    """`earlier` is what a follow-up builds on. It supplies the filters, groups and period that this one lacks."""
    if narrowing.picks_a_row and (subject.counts or subject.is_guess or not subject.figure.is_metric):
        return  # One row has no total.
    names = {*GRAINS, *(one.name for one in subject.figure.dimensions)}
    filtered = {each.dimension for each in narrowing.where}
    kept = tuple(each for each in earlier.where if each.dimension not in filtered) if earlier else ()
    if any(each.dimension not in names for each in kept):
        return
    base = Plan("total", subject.figures, where=(*kept, *narrowing.where), having=narrowing.having)
    base = replace(base, basis=next((word for word in asked.words if word in BASES), ""))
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
        for reading in _shapes(asked, start):
            if _suits(asked, reading) and (plan := timed(ctx.calendar, reading.plan, asked.times, earlier)):
                yield replace(reading, plan=plan)


def _groupings(asked: Asked, subject: Subject, narrowing: Narrowing) -> Iterator[tuple[Field, ...]]:
    """Of the fields that the question names, or else each kind of row that it may be asking for."""
    named: dict[frozenset[str], Field] = {}
    for field in subject.fields:
        is_pointed_at = field.called & (asked.split_by | or_alike(stems_of(asked.head)))
        is_named = field.called & asked.meant and (is_pointed_at or field not in narrowing.fields)
        if field.is_time or (field.is_number and not field.called & asked.split_by - subject.words):
            continue
        if field in narrowing.several or (is_named and not subject.only_describes(asked, field)):
            named.setdefault(field.called, field)
    for size in range(3):
        yield from combinations(list(named.values())[:_MAX_GROUPS], size)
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
    is_asked_for = len(start.groups) == len(labels) == 1 and _opens(asked, start)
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
    if asked.stems - subject.words & SHARES and measure_of(plan.figure) == "flow" and (plan.where or labels):
        yield _shaped(start, f"percentage of {whole}", SHARES, show="share")
    if not set(plan.by) & set(GRAINS) and not any(one.is_number for one in start.narrowing.fields):
        yield from _over_time(asked, start, labels, is_asked_for=is_asked_for)


def _over_time(asked: Asked, start: Reading, labels: Sequence[str], *, is_asked_for: bool) -> Iterator[Reading]:
    figure, has_both = start.subject.label, bool(asked.times.pair and asked.times.pair[1])
    # Without two periods, only words that code has no meaning for can ask for a change.
    is_said = has_both or (asked.compares and not start.narrowing.several)
    # "Which category grew the most?" names no figure either. It gets a metric.
    is_one_guess = start.subject.is_guess and start.plan.figure.is_metric and measure_of(start.plan.figure) == "flow"
    start = replace(start, guesses=start.guesses + (not (is_said or (is_one_guess and asked.ranking_words))))
    if len(labels) == 1:
        is_relative = bool(asked.stems - start.subject.words & SHARES) or "fastest" in asked.words
        for show, move in (("growth", "rise"), ("decline", "drop")):
            if asked.ranking_words:
                gets = f"{labels[0]} with the biggest {move} in {figure}"
                yield _ranked(asked, _shaped(start, gets, SHARES), gets, show=show, is_relative=is_relative)
            elif is_asked_for:
                yield _shaped(start, f"{plural(labels[0])} with a {move} in {figure}", show=show)
    if start.subject.is_guess and not has_both:
        return
    yield _shaped(start, f"growth of {start.gets}", SHARES, show="change")
    if not labels:
        if not (asked.times.span or asked.says(("than",))):
            yield _shaped(start, f"{figure} in both periods", show="both")
        if not asked.compares or asked.says(("why",)):
            yield _shaped(start, f"reason for the change in {figure}", show="why")
        yield _shaped(start, f"forecast of {figure}", show="forecast")


def _shaped(start: Reading, gets: str, words: Iterable[str] = (), **changes: Any) -> Reading:
    return replace(start, plan=replace(start.plan, **changes), gets=gets, words=start.words.union(words))


def _ranked(asked: Asked, start: Reading, gets: str, **changes: Any) -> Reading:
    limit = start.narrowing.limit or (None if asked.only_sorts else 1)
    return _shaped(start, gets, stems_of(" ".join(asked.ranking_words)), limit=limit, **changes)


def _opens(asked: Asked, reading: Reading) -> bool:
    """Whether the question asks for its first group, as in "which product" and "who"."""
    head, field = asked.head, reading.groups[0]
    if not field.called & asked.meant:
        return asked.says(("who",))
    is_pointed_at = any(pair in (("which", head), ("what", head)) for pair in pairwise(asked.words))
    is_head = bool((field.called | field.of_owner) & or_alike(stems_of(head)))
    return is_head and (is_pointed_at or singular(head) != head) and not asked.says(COUNTING)


def _suits(asked: Asked, reading: Reading) -> bool:
    """Whether it gives the kind of answer that the question's own words call for."""
    plan, subject, groups = reading.plan, reading.subject, reading.groups
    ranks = bool(plan.limit) or plan.show in ("highest", "lowest")
    is_extreme = plan.figure.value().find(exp.Max, exp.Min) and not asked.says(("which", "who"))
    if ranks and asked.ranks_by_date and not plan.by:
        return False
    if ranks and asked.says(EACH) and not asked.stems & AVERAGES:
        return False  # The best of each group is more than one ranking.
    if not ranks and (reading.narrowing.limit or (asked.says(SUPERLATIVES) and not (is_extreme and groups))):
        return False
    if (plan.having and not (groups or plan.by)) or any(one.is_row and one.is_own for one in groups):
        return plan.summary == "average" and bool(groups) and not subject.counts
    counted = groups[0].called if plan.summary == "count" and groups else subject.counts
    if plan.summary == "count" and not (asked.says(COUNTING) and (groups or asked.head == "")):
        return False
    if asked.counted and not asked.counted & counted:
        return False
    if asked.says(("many",)) and plan.summary != "count" and not _is_a_quantity(plan):
        return False
    if not asked.counted and _is_no_amount(asked, reading):
        return False
    if plan.summary == "count":
        return bool(groups) and not groups[0].called & asked.split_by and bool(plan.having or subject.counts)
    if asked.compares and plan.show not in COMPARISONS and not (plan.by or groups):
        return False
    if not (ranks or plan.having or plan.summary):
        return _is_split_as_asked(asked, reading)
    return True


def _is_no_amount(asked: Asked, reading: Reading) -> bool:
    """Whether an amount is asked for, as in "how much" and "how many Ridgeline Tents", and it gives something else."""
    subject, places = reading.subject, {place for value in asked.values if value.is_counted for place in value.places}
    if subject.is_guess and asked.says(("much",)):
        return bool(subject.counts) or (subject.figure.is_metric and subject.figure.format != "money")
    counts_things = any(one.is_row and (one.first.source,) in places for one in reading.narrowing.fields)
    return bool(subject.counts and (counts_things or asked.stems & WORTH))


def _is_a_quantity(plan: Plan) -> bool:
    return plan.summary == "average" or (plan.figure.format == "plain" and not plan.figure.value().find(exp.Avg))


def _is_split_as_asked(asked: Asked, reading: Reading) -> bool:
    """ "Sold to customers in Canada" asks for no row for each customer, and "which customers" for no one figure."""
    groups: Sequence[Field] = reading.groups
    if not (groups or reading.plan.by):
        is_one_figure = asked.says(COUNTING) or not asked.says(("which", "who", "when", "where", "list", "names"))
        # "Pending orders" asks for them, and not for their number.
        is_dated = (asked.times.span or asked.times.pair) and reading.plan.figure.is_metric and not asked.numbers
        is_counted = asked.says((*COUNTING, "how")) or asked.stems & SUMS or is_dated or reading.follows_up
        is_misread = asked.split_by & reading.subject.counts or (reading.plan.show == "total" and not is_counted)
        return is_one_figure and not (reading.subject.counts and is_misread)
    return all(
        one in reading.narrowing.several
        or one.called & asked.split_by
        or (not one.is_row and asked.says(SPLITTING))
        or (one is groups[0] and _opens(asked, reading))
        for one in groups
    )
