"""Writes the default filters into a query's own text, and says what they leave out.

Each table is replaced by a subquery of the rows that stay, so joins of every kind keep their meaning. The result passes
the guard like any other SQL: a filter reads nothing that the asker could not.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlglot import exp

from agent.core.errors import BadQuery, SetupError
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.default_filters.conditions import Conditions
from agent.database.default_filters.definitions import DefaultFilter, filters_of
from agent.database.default_filters.reach import Route, is_open, reach_of
from agent.database.guard.grouping import widened_groups
from agent.database.guard.lookup import span
from agent.database.guard.stand_ins import adjustments, check_constants, modifiers
from agent.database.paths import JoinPath
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import TableId
from agent.sql.splice import Edit, splice
from agent.text.lists import listed

_CLOSED = "Some rows that are usually left out may be counted, since your role cannot see what marks them."


@dataclass(frozen=True)
class Filtered:
    query: CheckedQuery
    """To run and to show. It is the query that was given, if no filter bears on it."""
    left_out: tuple[str, ...] = ()
    """The names of the filters that hold, such as "test accounts"."""
    lifted: tuple[str, ...] = ()
    """The names of those that would have held."""
    notes: tuple[str, ...] = ()
    """For the reader: what is left out and what is not, but for `warnings`."""
    warnings: tuple[str, ...] = ()
    """For the reader and the model: where a filter could not reach."""


def with_default_filters(query: CheckedQuery, database: Database, include: Collection[str] = ()) -> Filtered:
    """`include` names the filters to lift. Raises BadQuery for an unknown name, and SetupError for a broken filter."""
    if not filters_of(database):
        return Filtered(query)
    lifted = named(database, query.rights, include)
    routes = {table: _routes(database, table, query.rights, lifted) for table in query.tables}
    sql, written = _written(query, database, routes)
    reaches = {table: reach_of(database, table) for table in query.tables if table in written}
    bearing = [one for reach in reaches.values() for one in (*(each.filter for each in reach.routes), *reach.beyond)]
    held = [route for table in reaches for route in routes[table]]
    left_out, included = _names(route.filter for route in held), _names(one for one in bearing if one in lifted)
    notes, warnings = [], []
    if left_out:
        notes.append(_leaving_out(held))
    if included:
        notes.append(f"The usual filter on {listed(included)} is off for this answer.")
    for table, reach in reaches.items():
        beyond = [one for one in reach.beyond if one not in lifted]
        if seen := _names(one for one in beyond if _is_visible(database, one, query.rights)):
            warnings.append(f"{table.label} may count {listed(seen)}: the usual filter cannot reach into it.")
        closed = any(route.filter not in lifted and route not in routes[table] for route in reach.routes)
        if closed or not all(_is_visible(database, one, query.rights) for one in beyond):
            notes.append(_CLOSED)
    checked = query if sql == query.sql else database.check(sql, query.rights, query.parameters)
    return Filtered(checked, left_out, included, tuple(dict.fromkeys(notes)), tuple(warnings))


def keeping(database: Database, table: TableId, rights: Rights, include: Collection[str] = ()) -> str:
    """The condition for the rows that stay, to follow `FROM table WHERE`. Empty if all do."""
    return Conditions(database, rights=rights).keeping(
        _routes(database, table, rights, named(database, rights, include))
    )


def visible_filters(database: Database, rights: Rights) -> list[DefaultFilter]:
    """Those that the asker may be told of."""
    return [one for one in filters_of(database) if _is_visible(database, one, rights)]


def named(database: Database, rights: Rights, names: Collection[str]) -> set[DefaultFilter]:
    """A filter goes by the rows that it leaves out, by a column that it tests, or with all others by its table."""
    found: set[DefaultFilter] = set()
    for name in names:
        visible = visible_filters(database, rights)
        wanted = " ".join(name.casefold().split())
        meant = [one for one in visible if one.name.casefold() == wanted] or [
            one for one in visible if wanted in map(str.casefold, (one.table.label, one.table.name, *one.columns))
        ]
        if visible and not meant:
            raise BadQuery(f"No default filter is called “{name}”. There are: {'; '.join(_names(visible))}.")
        found.update(meant)
    return found


def _is_visible(database: Database, one: DefaultFilter, rights: Rights) -> bool:
    return not one.fault and is_open(database, Route(JoinPath(one.table), one), rights)


def _names(filters: Iterable[DefaultFilter]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one.name for one in filters))


def _routes(database: Database, table: TableId, rights: Rights, lifted: Collection[DefaultFilter]) -> list[Route]:
    routes, tables = reach_of(database, table).routes, database.schema(UNRESTRICTED).by_id
    # What a filter on a table that is gone bore on, nobody can tell.
    for one in (*(route.filter for route in routes), *(one for one in filters_of(database) if one.table not in tables)):
        if one.fault:
            # The cause may name what the asker's role hides.
            raise SetupError(
                "A default filter no longer fits the database, so this figure could be wrong. "
                "Whoever runs Askrow can see the cause with `askrow doctor`."
            )
    return [route for route in routes if route.filter not in lifted and is_open(database, route, rights)]


def _written(query: CheckedQuery, database: Database, routes: dict[TableId, list[Route]]) -> tuple[str, set[TableId]]:
    """With the tables that the query reads for itself. Filters that it holds already are not added again."""
    if not any(routes.values()):
        return query.sql, set(query.tables)
    parsed, binding = database.guard.resolve(query.sql, query.rights)
    conditions = Conditions(database, {cte.name.casefold() for cte in binding.ctes}, query.rights)
    edits: list[Edit] = []
    read, wrapped, done = set[TableId](), list[exp.Table](), 0
    for node, table in sorted(binding.tables, key=lambda pair: span(*pair[0].parts, text="").start):
        start, end, _ = span(*node.parts, text="")
        if start < done:
            continue
        tables, wildcard = binding.tables_of(node, table), binding.wildcards.get(id(node))
        read.update(one.id for one in tables)
        table = next((one for one in tables if one.id.name == node.alias), tables[-1])
        name, moved = database.quote(table.id.name), modifiers(parsed, node) if routes[table.id] else None
        # What follows the table's name inside its subquery.
        after = " ".join(["", *[name] * bool(wildcard), *([moved.text] if moved else []), "WHERE"])
        after += f" {conditions.keeping(routes[table.id])})"
        if parsed.sql.startswith(after, end) and re.search(r"\(SELECT \*(, [\w`]+)* FROM $", parsed.sql[:start]):
            done = end + len(after)
            continue
        if len({_outline(routes[one.id]) for one in tables}) > 1:
            raise BadQuery(f"The tables of {node.name} differ in their default filters. Name them one by one.")
        if not routes[table.id]:
            continue
        columns = ", ".join(["*", *binding.extras.get(id(node), ())])
        rows = f"(SELECT {columns} FROM {wildcard.sql if wildcard else conditions.table(table.id)}{after}"
        edits += [
            Edit(start, end, rows if node.alias else f"{rows} {name}"),
            *([moved._replace(text="")] if moved else []),
        ]
        check_constants(binding, rows)
        wrapped.append(node)
        if query.dialect == "postgres":
            edits += widened_groups(node, table, binding, database.guard.catalog.spelling)
    return splice(parsed.sql, (*edits, *adjustments(binding, wrapped))), read


def _outline(routes: Iterable[Route]) -> frozenset[object]:
    """What is the same for two tables that are filtered alike."""
    return frozenset((route.path.keys, route.filter.condition) for route in routes)


def _leaving_out(routes: Collection[Route]) -> str:
    ending = ", and related rows." if any(route.path.keys for route in routes) else "."
    return f"Leaves out {listed(_names(route.filter for route in routes))}{ending}"
