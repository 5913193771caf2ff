"""Sliced figures as one draft: side by side, in order, and with their period as parameters."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.calendar.parameters import TODAY, bounds
from agent.core.answer import Draft, MetricUse
from agent.core.errors import BadQuery
from agent.core.table import Format
from agent.database.database import Database
from agent.metrics.dimensions import KEY_WORD, identifier, plain
from agent.metrics.figure import Figure
from agent.metrics.grains import Grain
from agent.metrics.metric import Sliceable
from agent.metrics.request import Slice
from agent.metrics.slicing import LONGEST_HISTORY, Sliced, period_name, slice_figure, with_grain
from agent.metrics.trees import sql_of
from agent.text.words import words

_MAX_HEADING_LENGTH = 30


def sliced(figures: Sequence[Figure | Sliceable], wanted: Slice, calendar: Calendar) -> Draft:
    """The columns are the grain, the dimensions and then the figures. Raises BadQuery."""
    database = figures[0].database
    if other := next((each for each in figures if each.database is not database), None):
        raise BadQuery(f"{figures[0].name} and {other.name} are in different databases. Ask for them one by one.")
    wanted = replace(wanted, by=tuple(dict.fromkeys(wanted.by)))
    calendar = calendar.as_in(wanted.during.words if wanted.during else "").as_in(wanted.stated_grain)
    names = [each.name for each in figures]
    keys = headings_of(wanted, names)
    parts = [
        (partial(slice_figure, each) if isinstance(each, Figure) else each.slice)(wanted, [*keys, each.name], calendar)
        for each in figures
    ]
    query = parts[0].query if len(parts) == 1 else _side_by_side(parts, keys, names, database)
    query = ordered(query, wanted, keys, names, database)
    values = {TODAY: calendar.today}
    blanks = {}
    if wanted.during:
        values |= bounds(period_name(wanted.during), wanted.during.dates)
        blanks = {period_name(wanted.during): wanted.during.words} if wanted.during.words else {}
    used = {node.name for node in query.find_all(exp.Placeholder)}
    typed = {str(value) for each in wanted.where for value in each.values}
    defined = (node.name for node in query.find_all(exp.Literal) if node.is_string and node.name not in typed)
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    formats: dict[str, Format] = {
        key: "identifier"
        for key, name in zip(keys[::-1], wanted.by[::-1], strict=False)
        if KEY_WORD.search(name.replace('"', ""))
    }
    for each in figures:
        if each.format != "plain" or (isinstance(each, Figure) and each.states_format):
            formats[each.name] = each.format
    return Draft(
        sql=sql_of(query, database.dialect),
        database=database.name,
        formats=formats,
        parameters={name: day for name, day in values.items() if name in used},
        blanks=blanks,
        periods="named",
        today=calendar.today,
        metrics=MetricUse(
            names=tuple(each.name for each in figures if not isinstance(each, Figure) or each.is_metric),
            slicing=_as_arguments(wanted),
            literals=tuple(dict.fromkeys(defined)),
            notes=notes,
        ),
    )


def history_of(figure: Figure | Sliceable, grain: Grain, calendar: Calendar) -> Slice:
    """All of it that one query can give, as a forecast needs."""
    is_stepwise = isinstance(figure, Figure) and figure.is_stepwise
    return Slice(grain=grain, during=calendar.read(f"last {LONGEST_HISTORY} {grain}s") if is_stepwise else None)


def _as_arguments(wanted: Slice) -> dict[str, Any]:
    where = [{"dimension": each.dimension, "op": each.operator, "values": list(each.values)} for each in wanted.where]
    arguments = {
        "by": [*filter(None, [wanted.stated_grain]), *wanted.by],
        "grain": wanted.grain,
        "where": where,
        "during": wanted.during and wanted.during.words,
        "order": list(wanted.order),
        "limit": wanted.limit,
        "headings": dict(wanted.headings),
    }
    return {name: value for name, value in arguments.items() if value}


def headings_of(wanted: Slice, figures: Sequence[str]) -> list[str]:
    """Each dimension's last name, or its whole one where two would be alike."""
    headings: list[str] = [wanted.grain] if wanted.grain else []
    steps = [(re.split(r"\.|__", stem.replace('"', "")), grain) for stem, grain in map(with_grain, wanted.by)]
    titles = {plain(name): title for name, title in wanted.headings.items()}
    for name, (names, grain) in zip(wanted.by, steps, strict=True):
        is_shared = sum(other[-1].lower() == names[-1].lower() and grain == each for other, each in steps) > 1
        heading = "_".join((*(names if is_shared else names[-1:]), *filter(None, [grain])))
        stated = titles.get(plain(name)) or titles.get(plain(heading), "")
        heading = "_".join(words(stated))[:_MAX_HEADING_LENGTH] or heading
        while heading.casefold() in map(str.casefold, (*headings, *figures)):
            heading = f"by_{heading}"
        headings.append(heading)
    return headings


def _side_by_side(parts: Sequence[Sliced], keys: Sequence[str], names: Sequence[str], database: Database) -> exp.Select:
    """Stacked and then grouped, since a join would lose the slices that are blank or that one figure lacks."""

    def column(name: str, table: str = "") -> exp.Column:
        return exp.Column(this=identifier(database, name), table=exp.to_identifier(table) if table else None)

    def named(value: exp.Expr, name: str) -> exp.Expr:
        return exp.Alias(this=value, alias=identifier(database, name))

    aliases = [f"metric_{number}" for number in range(1, len(parts) + 1)]
    sources = [part.query.subquery(alias) for part, alias in zip(parts, aliases, strict=True)]
    if not keys:
        select = exp.select(*map(column, names, aliases)).from_(sources[0], copy=False)
        select.set("joins", [exp.Join(this=source, kind="CROSS") for source in sources[1:]])
        return select
    # PostgreSQL takes a bare NULL in the first two branches of a union for text.
    nothing = exp.Nullif(this=exp.Literal.number(0), expression=exp.Literal.number(0))
    blank = nothing if database.dialect in ("postgres", "redshift") and len(parts) > 2 else exp.null()
    branches = [
        exp.select(*map(column, keys), *(column(n) if n == name else named(blank.copy(), n) for n in names)).from_(
            source, copy=False
        )
        for name, source in zip(names, sources, strict=True)
    ]
    values = []
    for name, part in zip(names, parts, strict=True):
        value = exp.Max(this=column(name))
        values.append(
            named(exp.Coalesce(this=value, expressions=[exp.Literal.number(0)]) if part.is_count else value, name)
        )
    stacked = exp.union(*branches, distinct=False, copy=False).subquery("metrics", copy=False)
    return exp.select(*map(column, keys), *values).from_(stacked, copy=False).group_by(*map(column, keys), copy=False)


def ordered(
    query: exp.Query, wanted: Slice, keys: Sequence[str], names: Sequence[str], database: Database
) -> exp.Query:
    if wanted.limit is not None and wanted.limit < 1:
        raise BadQuery("A limit is 1 or more.")
    asked = [*filter(None, [wanted.grain]), *wanted.by]
    headings = {plain(name): name for name in (*keys, *names)} | dict(zip(map(plain, asked), keys, strict=True))
    timed = [key for key, name in zip(keys, asked, strict=True) if name == wanted.grain or with_grain(name)[1]]
    usual = [f"-{names[0]}", *timed] if wanted.limit else [*timed, f"-{names[0]}"]
    terms: dict[str, bool] = {}
    for term in (*(wanted.order or usual), *keys):
        if (name := plain(term.removeprefix("-"))) not in headings:
            raise BadQuery(f"The result has no column {name} to sort by. It has {', '.join((*keys, *names))}.")
        terms.setdefault(headings[name], term.startswith("-"))
    if not keys:
        return query
    # These have no NULLS LAST, and sqlglot's stand-in for it can take a result column for a table's.
    is_native = database.dialect in ("mysql", "tsql")
    order = [
        exp.Ordered(
            this=exp.Column(this=identifier(database, name)),
            desc=descends or None,
            nulls_first=is_native and not descends,
        )
        for name, descends in terms.items()
    ]
    query = query.order_by(*order, append=False, copy=False)
    return query.limit(wanted.limit, copy=False) if wanted.limit else query
