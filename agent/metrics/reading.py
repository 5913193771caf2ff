"""From a SELECT of one figure to what can be done with it."""

from dataclasses import replace
from datetime import date

import sqlglot
from sqlglot import exp

from agent.config.metrics import MetricSettings
from agent.core.errors import BadQuery
from agent.database.checked import CheckedQuery
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.metrics.dimensions import Dimension, dimensions_of, named
from agent.metrics.figure import Figure, aggregates_in
from agent.metrics.flattening import flattened
from agent.metrics.trees import END, START, sql_of
from agent.sql.nodes import conjuncts, own_columns, own_nodes
from agent.text.words import words

_ANY_DAYS = dict.fromkeys((START, END, "today"), date(2000, 1, 1))
_OF_UPKEEP = {"updated", "modified", "deleted", "loaded", "synced", "valid", "birth", "dbt", "etl", "fivetran"}
_USE_PARAMETERS = f"say what a period means with :{START} and :{END}"


def checked(definition: MetricSettings, databases: Databases, rights: Rights) -> CheckedQuery:
    return databases.check(definition.sql.strip().rstrip(";"), rights, _ANY_DAYS, definition.database)


def read_figure(definition: MetricSettings, databases: Databases, rights: Rights, name: str = "") -> Figure:
    """Raises BadQuery, Refused or Restricted. With a name it is a metric."""
    query = checked(definition, databases, rights)
    database = databases[query.database]
    if len(query.lineage) != 1:
        raise BadQuery(f"A figure is a SELECT of one column, and this has {len(query.lineage)}.")
    select = clean(query)
    if (simpler := _simplified(select)) is not None:
        query = database.check(sql_of(simpler, query.dialect), rights, _ANY_DAYS)
        select = clean(query)
    figure = Figure(
        name or select.selects[0].alias or "value",
        database,
        rights,
        select,
        over_time=definition.over_time,
        format=definition.format,
        states_format="format" in definition.model_fields_set,
        is_metric=bool(name),
        whole=_why_whole(select),
    )
    if not figure.whole:
        scope = next(scope for scope in query.scopes if scope.select is query.tree)
        figure = replace(figure, dimensions=dimensions_of(query, scope, database.schema(rights)))
    figure = _with_time(figure, definition.time)
    if figure.over_time != "within" and figure.time is None:
        raise BadQuery(f'over_time = "{figure.over_time}" needs a time column, but {figure.timeless}.')
    return figure


def clean(query: CheckedQuery) -> exp.Select:
    """Without what the guard wrote into it."""
    tree = sqlglot.parse_one(sql_of(query.tree, query.dialect), dialect=query.dialect).unnest()
    if not isinstance(tree, exp.Select):
        raise BadQuery("A figure is one SELECT. Put the UNION in a subquery, and add it up outside.")
    if tree.args.get("group") and not tree.args.get("limit"):
        raise BadQuery("A figure is one value, so leave out GROUP BY. Askrow adds that when it slices.")
    return tree


def _simplified(select: exp.Select) -> exp.Select | None:
    """In a form that joins can be added to, if it is not in one."""
    changed = select.copy()
    joins = changed.args.get("joins") or ()
    for join in joins:
        if not any(value for key, value in join.args.items() if key != "this"):
            join.set("kind", "CROSS")  # A comma binds more loosely than the joins that will follow.
    sources = [clause.this for clause in (changed.args.get("from_"), *joins) if clause]
    for number, source in enumerate(sources, 1):
        if isinstance(source, exp.Subquery) and isinstance(source.this, exp.Query) and not source.alias:
            source.set("alias", exp.TableAlias(this=exp.to_identifier(f"rows_{number}")))
    changed = changed if aggregates_in(changed.selects[0]) else flattened(changed)
    return None if changed == select else changed


def _why_whole(select: exp.Select) -> str:
    if not select.args.get("from_"):
        return "its definition has no FROM clause of its own"
    for value in select.selects:
        aggregates = aggregates_in(value)
        inside = {id(node) for aggregate in aggregates for node in aggregate.walk()}
        outside = [node for node in own_nodes(value) if id(node) not in inside]
        if any(isinstance(node, exp.Query | exp.Window | exp.Column) for node in outside) or not aggregates:
            return "its definition is not a formula of aggregates over one FROM clause"
    if any(select.args.get(clause) for clause in ("group", "having", "qualify", "limit", "offset")):
        return "its definition picks among groups or rows with HAVING or LIMIT"
    sources = [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or ())) if clause]
    ctes = {cte.alias: cte.this for cte in select.ctes}
    for source in sources:
        inner = ctes.get(source.name) if isinstance(source, exp.Table) else source.this
        is_summary = isinstance(inner, exp.Select) and not inner.args.get("group")
        if is_summary and isinstance(inner, exp.Select) and any(map(aggregates_in, inner.selects)):
            # Every slice would be set against the total of all.
            names = {source.alias_or_name.casefold()}
            if any(column.table.casefold() in names for value in select.selects for column in own_columns(value)):
                return "its definition uses a total that is worked out apart from its rows"
    return ""


def _with_time(figure: Figure, name: str) -> Figure:
    if figure.takes_period:
        return replace(figure, timeless="it takes a period as a whole, and has no time column")
    if figure.whole:
        return replace(figure, timeless=f"{figure.whole}. In it, {_USE_PARAMETERS}")
    candidates = [] if name else _times(figure)
    try:
        time = named(figure.dimensions, name, figure.name) if name else next(iter(candidates), None)
    except BadQuery as error:
        cure = f" If it is inside a subquery, select it there, or {_USE_PARAMETERS}." * bool(
            figure.select.args["from_"].find(exp.Subquery) or figure.select.ctes
        )
        raise BadQuery(f"The time column is wrong. {error}{cure}") from None
    if time is None:
        return replace(figure, timeless=f"its rows have no date. Name its time column, or {_USE_PARAMETERS}")
    if not time.is_time and time.kind != "other" and (time.kind, figure.dialect) != ("text", "sqlite"):
        fault = f"time column {name} holds no dates. Convert it in a subquery, and name that column"
        if figure.is_metric or not time.is_number:
            raise BadQuery(f"The {fault}.")
        return replace(figure, timeless=f"the {fault}", undated=(time,))
    if _is_pinned(figure, time):
        cure = f'Leave that out and set over_time = "last", or {_USE_PARAMETERS}'
        return replace(figure, timeless=f"its definition already chooses dates by {time.column}. {cure}")
    is_guess = len(candidates) > 1 or (candidates and time.hops)
    label = time.source.label if time.hops and time.source else time.name
    notes = [f"Rows are dated by {label}."] if is_guess else []
    if figure.over_time == "last" and time.kind == "timestamp":
        notes.append(f"{figure.name} counts only the rows with the very last {label}, and not all of that day's.")
    return replace(figure, time=time, notes=tuple(notes))


def _times(figure: Figure) -> list[Dimension]:
    """The dates that could be a row's own, the likeliest first."""

    def is_date(one: Dimension) -> bool:
        is_text = one.kind == "text" and figure.dialect == "sqlite"
        return one.is_time or (is_text and bool({"date", "at", "on"} & set(words(one.column)[-1:])))

    # What a subquery has added up by account is not dated by the day that the account was opened.
    has_summed = any(group.parent is not figure.select for group in figure.select.find_all(exp.Group))
    times = [one for one in figure.dimensions if is_date(one) and not (has_summed and one.hops)]
    times = [one for one in times if not _OF_UPKEEP & set(words(one.column))] or [t for t in times if not t.hops]
    measured = {column.table.casefold() for column in own_columns(figure.value())}
    nearest = [one for one in times if len(one.hops) == len(times[0].hops) <= 1]
    return sorted(nearest, key=lambda one: one.alias.casefold() not in measured)


def _is_pinned(figure: Figure, time: Dimension) -> bool:
    """Whether it keeps only the latest rows, so that any other period would come out empty."""
    joins = figure.select.args.get("joins") or ()
    for clause in (figure.select.args.get("where"), *(join.args.get("on") for join in joins)):
        for condition in conjuncts(clause):
            dated = [
                column
                for column in own_columns(condition)
                if (column.table.casefold(), column.name.casefold()) == (time.alias.casefold(), time.column.casefold())
            ]
            is_upper_bound = isinstance(condition, exp.LT | exp.LTE) and any(c is condition.this for c in dated)
            moves = condition.find(exp.CurrentDate, exp.CurrentTimestamp, exp.Max, exp.Placeholder) or any(
                literal.name == "now" for literal in condition.find_all(exp.Literal)
            )
            if dated and moves and not is_upper_bound:
                return True
    return False
