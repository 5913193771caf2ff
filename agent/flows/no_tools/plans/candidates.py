"""The readings that account for most of a question, and for all of its columns, stored values, numbers and periods.

A small model leaves such things out, so it may choose only among these. With none, it writes SQL.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from agent.database.schema import Table
from agent.flows import metrics
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked, asked_in
from agent.flows.no_tools.plans.conditions import narrowings
from agent.flows.no_tools.plans.listings import lacking, listings
from agent.flows.no_tools.plans.meanings import near_names
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.no_tools.plans.subjects import (
    Subject,
    names_of,
    of_columns,
    of_metrics,
    of_table,
    tables_for,
    wholly_named,
)
from agent.flows.no_tools.plans.totals import GRAIN_WORDS, totals
from agent.flows.no_tools.plans.vocabulary import (
    OF_ANY_TABLE,
    OF_GRAMMAR,
    OPERATIONS,
    SUMS,
    or_alike,
    stems_of,
)
from agent.flows.retrieving import Context
from agent.metrics.metric import Metric
from agent.text.inflection import singular
from agent.text.stop_words import ASKING_WORDS
from agent.text.words import words

_MAX_WORDS = 40
_MAX_UNPLACED = 3
_DETERMINERS = ("", "many", "the", "of", "our", "all", "list", "me", "which")
_PLACES = ("in", "to", "from", "for", "about", "with")
_VAGUE = ("growth", "expensive", "cost", "worth", "people", "person")
"""Common in questions, and yet they may stand for something that is not named."""


class Candidates(NamedTuple):
    readings: Sequence[Reading] = ()
    unknown: Sequence[str] = ()
    """The question's words that code has no meaning for."""
    unplaced: Sequence[str] = ()
    """Those of them that stand where a filter would."""
    near: Mapping[str, Sequence[str]] = {}
    """The names that some of them were taken for."""

    @property
    def are_certain(self) -> bool:
        """Whether a reading has a meaning for each word, and guesses nothing."""
        return not self.unknown and any(not each.guessed for each in self.readings)


def candidates(ctx: RunContext, context: Context, earlier: Plan | None) -> Candidates:
    """`earlier` is what a follow-up builds on."""
    tables = tables_for(ctx, context)
    asked = asked_in(ctx, context, tables)
    if asked is None or len(asked.words) > _MAX_WORDS:
        return Candidates()
    defined = list(dict((*metrics.shortlist(ctx).metrics, *metrics.relevant(ctx, context.text))))
    of_names = {term for metric in defined for name in names_of(metric) for term in name}
    known = or_alike(asked.of_schema.union(OPERATIONS, SUMS, OF_ANY_TABLE, GRAIN_WORDS, of_names))
    spare = [word for word in asked.words if stems_of(word) - known and word not in OF_GRAMMAR]
    unknown = [word for word in spare if singular(word) not in ASKING_WORDS and word not in asked.ranking_words]
    # It is a name that is not stored, such as that of a country without customers.
    if {word.lower() for word in re.findall(r"(?<=[\w,] )[A-Z]\w+", context.text)}.intersection(unknown):
        return Candidates()
    vague = [word for word in spare if word in (*unknown, *_VAGUE, *asked.ranking_words)]
    near = near_names(ctx, vague, tables, defined)
    unplaced = [word for word in unknown if word not in near and _stands_as_a_filter(word, context.text, known)]
    asked = replace(asked, near=near, unplaced=unplaced[:_MAX_UNPLACED])
    # "Sales" is a department, and also what a metric is called.
    said = asked.stems.union(*(stems_of(each.typed) for each in asked.values if not each.is_a_name))
    whole = wholly_named(defined, said)
    # "We sell" may mean sales, but "sales" must.
    spelled = {singular(word) for metric in whole for name in metric.names for word in words(name)}
    needed = asked.of_schema.union(OPERATIONS, *(stems_of(each) for each in asked.words if singular(each) in spelled))
    readings = _readings(ctx, asked, tables, _metric_subjects(ctx, asked, defined, whole, earlier), earlier)
    found = [each for each in readings if asked.stems & needed - OF_ANY_TABLE <= each.used | _in_passing(each)]
    terms = (asked.stems & needed.union(GRAIN_WORDS) - OF_ANY_TABLE) | stems_of(" ".join(asked.ranking_words))
    is_vague = bool({*vague} - {*near}) or asked.says(("why", "will"))
    fullest = _fullest(asked, terms, _without_plain_twins(found), is_vague=is_vague)
    if not {*vague} - {*near, *asked.ranking_words} and not asked.says(("many",)):
        fullest = _plainest(fullest, has_two_periods=asked.compares or bool(asked.times.pair and asked.times.pair[1]))
    return Candidates(fullest, unknown, asked.unplaced, near)


def _stands_as_a_filter(word: str, text: str, nouns: set[str]) -> bool:
    """As in "orders to spain" and "how many late orders"."""
    found = re.search(rf"(?i)(?:(\w+) )?\b{re.escape(word)}\b ?(\w*)", text)
    before, after = ((found[1] or "").lower(), found[2]) if found else ("", "")
    return before in _PLACES or (before in _DETERMINERS and bool(stems_of(after) & nouns))


def _metric_subjects(
    ctx: RunContext, asked: Asked, defined: Sequence[Metric], whole: Sequence[Metric], earlier: Plan | None
) -> Iterator[Subject]:
    if earlier and not whole:
        same = [ctx.resources.metrics.defined()[each.name] for each in earlier.figures]
        yield from of_metrics(ctx, asked, same, is_named=True)
    for group in (*([each] for each in defined), *[whole] * (len(whole) > 1)):
        yield from of_metrics(ctx, asked, group, is_named=group[0] in whole)


def _readings(
    ctx: RunContext, asked: Asked, tables: Sequence[Table], defined: Iterator[Subject], earlier: Plan | None
) -> Iterator[Reading]:
    # Only a model that writes SQL can follow the team's rules.
    counts = [] if ctx.knowledge.rules else [rows for table in tables for rows in of_table(ctx, asked, table)]
    for subject in (*defined, *counts, *(each for rows in counts for each in of_columns(asked, rows))):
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
    """A defined metric comes before a plain figure that adds up the same."""

    def formula(reading: Reading) -> tuple[str, ...]:
        figure = reading.subject.figure
        names = (each.name for each in (*figure.value().find_all(exp.Column), *figure.select.find_all(exp.Table)))
        return figure.value().key, *names

    defined = {formula(each) for each in readings if each.subject.figure.is_metric and not each.subject.is_guess}
    guessed = {formula(each) for each in readings if each.subject.figure.is_metric}
    return [
        each
        for each in readings
        if each.subject.figure.is_metric
        or each.plan.show == "rows"
        or formula(each) not in (guessed if each.subject.is_guess else defined)
    ]


def _fullest(asked: Asked, terms: frozenset[str], readings: Sequence[Reading], *, is_vague: bool) -> list[Reading]:
    """Those that use most of the terms with the fewest guesses. A vague word may stand for a guess."""
    scores = []
    for reading in readings:
        time = reading.subject.figure.time if asked.times.span or asked.times.pair else None
        dated = stems_of(time.column) - stems_of(time.source.table.name) if time and time.source else set()
        scores.append((len(terms & (reading.used | dated)), -reading.guessed))
    most, fewest = max(scores, default=(0, 0))
    least = min(fewest, -is_vague)
    kept = [each for each, (used, less) in zip(readings, scores, strict=True) if used == most and less >= least]
    # But not for another subject than the one that is named.
    return [each for each in kept if fewest or not each.subject.is_guess]


def _plainest(readings: Sequence[Reading], *, has_two_periods: bool) -> list[Reading]:
    """Where no word can choose among guesses: "our best customer" is by the first metric, and is about no change."""
    kept = [each for each in readings if has_two_periods or each.plan.show not in ("growth", "decline")]
    guessed = [each.subject for each in kept if each.subject.is_guess and each.plan.show != "rows"]
    if not (guessed and guessed[0].figure.is_metric):
        return kept
    return [
        each for each in kept if each.subject is guessed[0] or each.plan.show == "rows" or not each.subject.is_guess
    ]
