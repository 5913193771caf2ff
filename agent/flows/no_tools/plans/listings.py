"""The readings that give a table's rows: one that is looked up, all that meet conditions, or the first of an order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked
from agent.flows.no_tools.plans.conditions import Narrowing, narrowings
from agent.flows.no_tools.plans.fields import Field
from agent.flows.no_tools.plans.periods import Times, timed
from agent.flows.no_tools.plans.plan import Lacking, Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.no_tools.plans.subjects import Subject
from agent.flows.no_tools.plans.vocabulary import (
    COUNTING,
    EACH,
    NEGATIONS,
    SPLITTING,
    SUMS,
    SUPERLATIVES,
    or_alike,
    stems_of,
)
from agent.text.inflection import plural
from agent.text.lists import listed

_MAX_COLUMNS = 10
_NAME = frozenset(stems_of("name"))
_SORTING = ("sort", "sorted", "rank", "ranked")


def listings(ctx: RunContext, asked: Asked, rows: Subject, narrowing: Narrowing) -> Iterator[Reading]:
    """`rows` is the count of a table."""
    row, is_one = rows.row, narrowing.picks_a_row
    if not row or narrowing.having or (asked.says(COUNTING) and not is_one and asked.counted):
        return
    if rows.is_guess and asked.says(("who",)) and row.key in row.dimensions:
        return  # Rows without a name are nobody.
    named = _named(asked, rows, narrowing)
    if is_one and asked.words[:1] in (["is"], ["was"], ["does"], ["has"]):
        # "Is ticket 7 solved?" is better answered with its status than with no rows.
        named += [each.field for each in narrowing.conditions if each.field and not each.picks_a_row]
        narrowing = Narrowing(tuple(each for each in narrowing.conditions if each.picks_a_row))
    base = Plan("rows", rows.figures, where=narrowing.where)
    if not (plan := timed(ctx.calendar, base, asked.times, None)):
        return
    start = Reading(plan, rows, narrowing, "", _NAME.union(*(one.words for one in named)))
    if asked.ranking_words or asked.says(_SORTING):
        # "The most common ticket topic" asks for no ticket.
        is_of_groups = rows.only_describes(asked, row) and all(one.first.kind == "text" for one in named)
        within = [one for one in named if one.called & asked.of_each and not one.is_number]
        if not (is_one or is_of_groups) and len(within) == asked.is_of_each:
            plan = replace(plan, within=tuple(one.name for field in within for one in field.dimensions))
            yield from _ordered(asked, replace(start, plan=plan), row, named)
    if narrowing.limit or asked.says(SUPERLATIVES) or (asked.stems & SUMS - start.words and not is_one):
        return
    if is_one:
        yield from _looked_up(asked, start, row, named)
    elif rows.is_guess and not (plan.where or plan.during):
        return  # Nothing points to this table.
    elif not asked.says(("many", "much", "money", "count", "headcount")) and not _would_repeat(ctx, asked, rows, named):
        if asked.says(("when",)):
            named = [*named, *(one for one in rows.fields if one.is_time and one.is_own)]
        yield _showing(start, plural(row.label), "", [row, *named, *_rest(asked, start, named)])


def lacking(ctx: RunContext, asked: Asked, rows: Subject, others: Sequence[Subject]) -> Iterator[Reading]:
    """For "customers who never ordered": the rows that none of another table's point to."""
    if (
        not (asked.negates and not asked.only_excludes and (row := rows.row) and row.key)
        or asked.numbers
        or asked.ranking_words
    ):
        return
    # The first negation is that of the other table, and a later one may leave some of its rows out.
    first = next(at for at, word in enumerate(asked.words) if word in NEGATIONS)
    plain = replace(asked, words=[word for at, word in enumerate(asked.words) if at != first])
    affirmed = replace(asked, words=[word for word in asked.words if word not in NEGATIONS])
    held = {one.source for field in rows.fields for one in field.dimensions}
    own = [value for value in asked.values if any(set(place) <= held for place in value.places)]
    early = [each for each in asked.values if each not in own and each.is_early]
    others_values = [each for each in asked.values if each not in own and each not in early]
    theirs = replace(plain, values=[each._replace(is_negated=each.is_excluded) for each in others_values])
    times, had_during = asked.times, None
    if len(times.in_order) == 2 and not times.span and "but" in asked.words[:first]:
        had_during, times = times.in_order[0], Times(times.rest, times.in_order[1])
    for other in others:
        links = (one for one in other.fields if one.is_row and len(one.first.hops) == 1 and not one.has_role)
        link = next((one for one in links if one.first.source == row.first.source), None)
        ours = next(narrowings(ctx, replace(affirmed, values=own, sought=""), rows), None)
        inner = next(narrowings(ctx, theirs, other), None)
        had = next(narrowings(ctx, replace(affirmed, values=early, sought=""), other), None)
        dated = timed(ctx.calendar, Plan("total", other.figures), times, None)
        if not (link and link.key and other.row and ours and inner and had and dated):
            continue
        but_has = had.where if early else ()
        excluded = tuple(each for each in inner.where if each.operator == "!=" and (but_has or had_during))
        absent = Lacking(other.figure, link.key.name, row.key.name, inner.where, but_has + excluded, had_during)
        absent = (
            absent._replace(where=(*but_has, *inner.where))
            if had_during and len(excluded) == len(inner.where)
            else absent
        )
        plan = Plan("rows", rows.figures, where=ours.where, during=dated.during, lacking=absent)
        words = other.words.union(_NAME, *(one.words for one in (*inner.fields, *had.fields)))
        reading = Reading(plan, rows, ours, "", words, other.is_guess)
        whole = f"{plural(row.label)} with no {'such ' * bool(inner.where)}{plural(other.row.label)}"
        if had_during and dated.during:
            whole = f"{plural(row.label)} with {plural(other.row.label)} in {had_during.words}"
            whole += f" and none in {dated.during.words}"
        if asked.says(COUNTING):
            counted = _showing(reading, f"number of {whole}", f"number of {whole}", [row])
            yield replace(counted, plan=replace(counted.plan, summary="count"))
        else:
            named = _named(asked, rows, ours)
            reading = replace(reading, words=words.union(*(one.words for one in named)))
            yield _showing(reading, whole, whole, [row, *named])


def beyond_average(ctx: RunContext, asked: Asked, rows: Subject) -> Iterator[Reading]:
    """The rows whose number is above or below the average of all, or of their own group."""
    narrowing = next(narrowings(ctx, asked, rows), None)
    # A filter may be meant for the rows, for the average or for both.
    if not (rows.row and narrowing) or narrowing.conditions or asked.times.has_any or asked.ranking_words:
        return
    named = _named(asked, rows, narrowing)
    groups = [one for one in named if not one.is_number]
    numbers = [one for one in named if one.is_number and one.is_own]
    if len(numbers) != 1 or not or_alike(stems_of(asked.head)) & (rows.counts | numbers[0].called):
        return
    # It gives the rows or one count of them, and no sum and no count for each group.
    is_split = asked.says(COUNTING) and asked.says(SPLITTING)
    if len(groups) != asked.is_average_of_group or is_split or asked.stems & SUMS - numbers[0].words:
        return
    within = tuple(one.name for field in groups for one in field.dimensions)
    order = "-" * (asked.from_average == "above") + numbers[0].first.name
    summary: Literal["count"] | None = "count" if asked.says(COUNTING) else None
    plan = Plan("rows", rows.figures, within=within, order=order, is_beyond_average=True, summary=summary)
    whole = f"{'number of ' * bool(summary)}{plural(rows.row.label)} with {numbers[0].label} {asked.from_average} "
    whole += f"the average of their {groups[0].label}" if groups else "the average"
    reading = Reading(plan, rows, narrowing, "", _NAME.union(*(one.words for one in named)))
    yield _showing(reading, whole, whole, [rows.row, *named])


def _named(asked: Asked, rows: Subject, narrowing: Narrowing) -> list[Field]:
    """The fields that it asks to see."""
    found = [one for one in rows.named_fields(asked) if one is not rows.row and one.called & asked.meant - rows.counts]
    # In "product category", the product is not asked for.
    owners = {one.of_owner for one in found if not one.is_row}
    pinned = [each.field for each in narrowing.conditions if isinstance(each.filters[0].values[0], str | None)]
    return [one for one in found if one not in pinned and not (one.is_row and one.of_owner in owners)]


def _rest(asked: Asked, reading: Reading, named: Sequence[Field]) -> list[Field]:
    """What explains why a row is listed. A row that has no name is given whole."""
    rows = reading.subject
    if rows.row and rows.row.key in rows.row.dimensions:
        return _record(rows)
    dated = [one for one in rows.fields if one.first is rows.figure.time and reading.plan.during]
    return [*(one for one in reading.narrowing.fields if one.is_number), *reading.narrowing.several, *dated]


def _record(rows: Subject) -> list[Field]:
    return [one for one in rows.fields if one.is_own or (one.is_row and len(one.first.hops) == 1)]


def _looked_up(asked: Asked, start: Reading, row: Field, named: Sequence[Field]) -> Iterator[Reading]:
    """The fields that it names, or else any one of the kind that it asks for."""

    def is_of_kind(field: Field) -> bool:
        if asked.says(("who",)):
            return field.is_row or (field in named and field.first.kind == "text")
        if asked.says(("many",)):
            return field.is_number and field.first.kind == "integer"
        if asked.says(("which", "where")):
            return field.first.kind == "text" or field in named
        return field.is_time if asked.says(("when",)) else field.is_number or not asked.says(("much",))

    is_open = not asked.says(("who", "which", "when", "many", "much", "where"))
    if is_open and row.key in row.dimensions and all(one.is_row for one in named):
        yield _showing(start, "all details", "", _record(start.subject))
        return
    if named and any(map(is_of_kind, named)):
        whole = listed([one.label for one in named])
        yield _showing(start, whole, "" if named[1:] else whole, named)
    if not named and asked.says(("names", "everyone", "everybody", "anyone", "list")):
        return
    near = [one for one in start.subject.fields if len(one.first.hops) <= 1 and one not in (row, *named)]
    for field in (one for one in near if is_of_kind(one) and (one.is_own or one.is_row or asked.says(("where",)))):
        if not any(map(is_of_kind, named)):
            yield _showing(replace(start, guesses=1), field.label, "" if named else field.label, [*named, field])
    if not named and (is_open or asked.says(("who",))):
        yield _showing(replace(start, guesses=1), "all details", "", _record(start.subject))


def _ordered(asked: Asked, start: Reading, row: Field, named: Sequence[Field]) -> Iterator[Reading]:
    orderable = [one for one in start.subject.fields if one.is_number or one.is_time]
    if asked.ranks_by_date:
        orderable = [one for one in orderable if one.is_time]
    elif not start.subject.counts & asked.stems and (
        asked.stems & SUMS or any(_is_another(asked, one) for one in named)
    ):
        return  # "The product with the most units" is not the one in the largest order.
    orderable = [one for one in orderable if one in named or one.is_own]
    limit = start.narrowing.limit or (None if asked.only_sorts or not asked.ranking_words else 1)
    words = start.words | stems_of(" ".join((*asked.ranking_words, *_SORTING)))
    for field in () if asked.counted else orderable:
        ends = {"-": "latest", "": "earliest"} if field.is_time else {"-": "highest", "": "lowest"}
        for sign, end in ends.items():
            plan = replace(start.plan, order=sign + field.first.name, limit=limit)
            reading = replace(
                start,
                plan=plan,
                words=words,
                guesses=field not in named and not (asked.ranks_by_date and len(orderable) == 1),
            )
            whole = f"{row.label if limit == 1 else plural(row.label)} with the {end} {field.label}"
            shown = [row, *named, field, *_rest(asked, reading, named)]
            yield _showing(reading, f"{row.label} with the {end} {field.label}", whole, shown)


def _is_another(asked: Asked, field: Field) -> bool:
    return field.is_row and not field.called & asked.of_each


def _would_repeat(ctx: RunContext, asked: Asked, rows: Subject, named: Sequence[Field]) -> bool:
    """Whether it asks for what many rows share, as in "which customers complained?". A grouping gives each once."""
    head = or_alike(stems_of(asked.head))
    if any(one.called & asked.split_by and not one.is_number for one in named) and not asked.stems & _NAME:
        return True
    if asked.stems & _NAME or head & rows.words or asked.says(EACH):
        return False
    for field in (one for one in named if (one.called | one.of_owner) & head):
        return bool(field.categories(ctx) or not field.is_own)
    return False


def _showing(reading: Reading, gets: str, label: str, fields: Sequence[Field]) -> Reading:
    """Without a `label`, the columns' names tell the reader what the rows are."""
    by = [one.name for field in dict.fromkeys(fields) for one in field.dimensions][:_MAX_COLUMNS]
    by += [name for name in [reading.plan.order.removeprefix("-")] if name and name not in by]
    return replace(reading, gets=gets, plan=replace(reading.plan, by=tuple(by), label=label))
