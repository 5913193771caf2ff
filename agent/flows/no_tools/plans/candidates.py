"""The readings that account for most of a question, and for all of its columns, stored values, numbers and periods.

A small model leaves such things out, so it may choose only among these. With none, it writes SQL.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from agent.database.schema import Table
from agent.flows import metrics
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked, asked_in
from agent.flows.no_tools.plans.conditions import narrowings
from agent.flows.no_tools.plans.listings import beyond_average, lacking, listings
from agent.flows.no_tools.plans.loose import LooseWords
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.no_tools.plans.subjects import (
    Subject,
    of_columns,
    of_metrics,
    of_rates,
    of_table,
    tables_for,
    wholly_named,
)
from agent.flows.no_tools.plans.totals import totals
from agent.flows.no_tools.plans.vocabulary import (
    GRAIN_WORDS,
    OF_ANY_TABLE,
    OPERATIONS,
    SHARES,
    SUMS,
    WORTH,
    stems_of,
)
from agent.flows.retrieving import Context
from agent.flows.watching.figures import measure_of
from agent.metrics.metric import Metric
from agent.text.inflection import singular
from agent.text.words import words


class Candidates(NamedTuple):
    readings: Sequence[Reading] = ()
    loose: LooseWords = LooseWords()
    names_a_metric: bool = False
    """By one of its whole names."""


def candidates(ctx: RunContext, context: Context, earlier: Plan | None) -> Candidates:
    """`earlier` is what a follow-up builds on."""
    tables = tables_for(ctx, context)
    defined = list(dict((*metrics.shortlist(ctx).metrics, *metrics.relevant(ctx, context.text))))
    if (asked := asked_in(ctx, context, tables, defined)) is None:
        return Candidates()
    # "Sales" is a department, and also what a metric is called.
    said = asked.stems.union(*(stems_of(each.typed) for each in asked.values if not each.is_a_name))
    whole = wholly_named(defined, said | SHARES if said & SHARES else said)
    # "We sell" may mean sales, but "sales" must.
    spelled = {singular(word) for metric in whole for name in metric.names for word in words(name)}
    named = asked.of_schema.union(OPERATIONS, *(stems_of(each) for each in asked.words if singular(each) in spelled))
    needed = asked.stems & named - OF_ANY_TABLE
    is_about_data = bool(needed or asked.values or asked.times.has_any or asked.ranking_words)
    readings = [
        each
        for each in _readings(ctx, asked, tables, [*_metric_subjects(ctx, asked, defined, whole, earlier)], earlier)
        if needed <= each.used | _in_passing(each) and (is_about_data or not each.subject.is_guess)
    ]
    readings = _fullest(asked, needed, _without_plain_twins(readings))
    if set(asked.loose.vague) <= set(asked.ranking_words) and not asked.says(("many",)):
        readings = _plainest(asked, readings)
    return Candidates(readings, asked.loose, bool(whole))


def _metric_subjects(
    ctx: RunContext, asked: Asked, defined: Sequence[Metric], whole: Sequence[Metric], earlier: Plan | None
) -> Iterator[Subject]:
    if earlier and not whole:
        same = [ctx.resources.metrics.defined()[each.name] for each in earlier.figures]
        yield from of_metrics(ctx, asked, same, is_named=True)
    for group in (*([each] for each in defined), *[whole] * (len(whole) > 1 and asked.says(("and", "vs", "versus")))):
        yield from of_metrics(ctx, asked, group, is_named=group[0] in whole)


def _readings(
    ctx: RunContext, asked: Asked, tables: Sequence[Table], defined: Sequence[Subject], earlier: Plan | None
) -> Iterator[Reading]:
    # Only a model that writes SQL can follow the team's rules.
    counts = [] if ctx.knowledge.rules else [rows for table in tables for rows in of_table(ctx, asked, table)]
    # A metric that counts a table's rows lends them its names, such as "support tickets".
    counts = [
        replace(rows, words=rows.words.union(*(each.words for each in defined if each.counts == rows.counts)))
        for rows in counts
    ]
    if asked.from_average:
        yield from (each for rows in counts for each in beyond_average(ctx, asked, rows) if not earlier)
        return
    plain = [each for rows in counts for each in of_columns(asked, rows)]
    if not any(each.words >= SHARES and not each.is_guess for each in defined):
        plain += [each for rows in counts for each in of_rates(asked, rows)]
    for subject in (*defined, *counts, *plain):
        for narrowing in narrowings(ctx, asked, subject):
            yield from totals(ctx, asked, subject, narrowing, earlier)
            if not earlier and any(subject is each for each in counts):
                yield from listings(ctx, asked, subject, narrowing)
    for rows in () if earlier else counts:
        yield from lacking(ctx, asked, rows, counts)


def _in_passing(reading: Reading) -> set[str]:
    """What a question may name without asking for it, as the customers in "which topic do customers raise most?"."""
    time = reading.subject.figure.time
    owners = (one.of_owner for one in reading.subject.fields if not one.has_role)
    return stems_of(time.column if time else "").union(*owners)


def _without_plain_twins(readings: Sequence[Reading]) -> list[Reading]:
    """A defined metric comes before a plain figure that adds up the same, and a defined rate before a share."""

    def formula(reading: Reading) -> tuple[str, ...]:
        figure = reading.subject.figure
        names = (each.name for each in (*figure.value().find_all(exp.Column), *figure.select.find_all(exp.Table)))
        return figure.value().key, *names

    if any(each.subject.words >= SHARES and not each.subject.is_guess for each in readings):
        readings = [each for each in readings if each.plan.show != "share"]
    defined = {formula(each) for each in readings if each.subject.figure.is_metric and not each.subject.is_guess}
    guessed = {formula(each) for each in readings if each.subject.figure.is_metric}
    return [
        each
        for each in readings
        if each.subject.figure.is_metric
        or each.plan.show == "rows"
        or formula(each) not in (guessed if each.subject.is_guess else defined)
    ]


def _fullest(asked: Asked, needed: frozenset[str], readings: Sequence[Reading]) -> list[Reading]:
    """Those that use most of the question's words, with the fewest guesses. A vague word may stand for a guess."""
    terms = needed.union(asked.stems & SUMS.union(WORTH, GRAIN_WORDS), *map(stems_of, asked.ranking_words))
    # Which people are meant is told by the table that they are met in.
    terms |= asked.meant & asked.of_tables - asked.of_people if "people" in asked.words else set()
    scores = []
    for reading in readings:
        time = reading.subject.figure.time if asked.times.has_any else None
        dated = stems_of(time.column) - stems_of(time.source.table.name) if time and time.source else set()
        scores.append((len(terms & (reading.used | dated)), -reading.guessed))
    most, fewest = max(scores, default=(0, 0))
    least = min(fewest, -bool(asked.loose.vague or asked.says(("why", "will"))))
    kept = [each for each, (used, less) in zip(readings, scores, strict=True) if used == most and less >= least]
    # But not for another subject than the one that is named.
    kept = [each for each in kept if fewest or not each.subject.is_guess]
    # "Sold" is half the name of units sold, and no part of the others'.
    half_named = [each for each in kept if each.subject.words & asked.stems - needed - SUMS - WORTH]
    return half_named if half_named and all(each.subject.is_guess for each in kept) else kept


def _plainest(asked: Asked, readings: Sequence[Reading]) -> list[Reading]:
    """Where no word can choose among guesses: "our best customer" is by the first metric, and is about no change."""
    may_move = asked.compares or asked.times.has_two
    kept = [each for each in readings if may_move or each.plan.show not in ("growth", "decline")]
    guessed = [each.subject for each in kept if each.subject.is_guess and each.plan.show != "rows"]
    if not (guessed and guessed[0].figure.is_metric and measure_of(guessed[0].figure) != "rate"):
        return kept
    return [
        each for each in kept if each.subject is guessed[0] or each.plan.show == "rows" or not each.subject.is_guess
    ]
