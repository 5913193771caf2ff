"""Which filters bear on a table's rows, and by which keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from sqlglot import exp

from agent.core.errors import BadQuery, Refused
from agent.database.database import Database
from agent.database.dbt.project import Project
from agent.database.default_filters.definitions import DefaultFilter, filters_of
from agent.database.guard.guard import Guard
from agent.database.guard.views import View
from agent.database.paths import JoinPath, to_one
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import ColumnId, ForeignKey, TableId
from agent.database.upstream import origins_of
from agent.sql.nodes import conjuncts

MAX_JOINS = 6


@dataclass(frozen=True)
class Route:
    """A row is left out if the row that it leads to fails the filter."""

    path: JoinPath
    filter: DefaultFilter


@dataclass(frozen=True)
class Reach:
    routes: tuple[Route, ...] = ()
    beyond: tuple[DefaultFilter, ...] = ()
    """Filters on rows that it is made from, and to which it has no key."""


def reach_of(database: Database, table: TableId) -> Reach:
    """Whoever asks. `is_open` tells which routes a role can take."""
    if not filters_of(database):
        return Reach()
    known = _known(database.guard, database.dbt)
    if table not in known:
        known[table] = _with_lineage(database, table, _reach(database, table))
    return known[table]


def is_open(database: Database, route: Route, rights: Rights) -> bool:
    """Whether these rights can read every key on the way, and all that the filter tests."""
    tables = database.schema(rights).by_id
    for table, key in zip(route.path.tables, route.path.keys, strict=False):
        for owner, names in ((table, key.columns), (key.target, key.target_columns)):
            if owner not in tables or not all(map(tables[owner].column, names)):
                return False
    assert route.filter.query is not None
    try:
        database.guard.check_shared(route.filter.query.sql, rights)
    except (BadQuery, Refused):
        return False
    return True


@lru_cache(maxsize=8)
def _known(guard: Guard, project: Project) -> dict[TableId, Reach]:
    return {}


def _with_lineage(database: Database, table: TableId, reach: Reach) -> Reach:
    """A table that is built from filtered rows is as closed as a view, unless a model's WHERE tests what they do."""
    origins, nodes = origins_of(database, table), database.dbt.nodes
    built = [nodes[one] for one in origins if isinstance(one, str)]
    is_traced = database.guard.catalog.tables[table].is_view and database.guard.views.trace(table)
    if is_traced or not any(node.parents for node in built):
        return reach
    clauses = (re.split(r"(?i)\bwhere\b", node.compiled_sql or node.template, maxsplit=1)[1:] for node in built)
    said = {word.casefold() for found in clauses for text in found for word in re.findall(r"\w+", text)}
    above = (one for one in origins[1:] if isinstance(one, TableId))
    under = (route.filter for one in above for route in _by_keys(database, one))
    open_ = (one for one in under if not (one.columns and {name.casefold() for name in one.columns} <= said))
    reached = {route.filter for route in reach.routes}
    return replace(reach, beyond=tuple(one for one in dict.fromkeys(open_) if one not in reached))


def _by_keys(database: Database, table: TableId) -> list[Route]:
    filters, schema = filters_of(database), database.schema(UNRESTRICTED)
    paths = to_one(schema, table, MAX_JOINS) if table in schema.by_id else []
    return [
        Route(path, one) for path in paths for one in filters if one.table == path.end and (one.follow or not path.keys)
    ]


def _reach(database: Database, table: TableId) -> Reach:
    guard, filters, routes = database.guard, filters_of(database), _by_keys(database, table)
    under: list[DefaultFilter] = []
    if guard.catalog.tables[table].is_view:
        view = guard.views.trace(table)
        if view is None:
            under = [one for one in filters if one.follow]
        else:
            for below in view.tables:
                inner = reach_of(database, below)
                under += (one for one in inner.beyond if not _tests(view, one))
                for route in (route for route in inner.routes if not _tests(view, route.filter)):
                    under.append(route.filter)
                    routes += _through(guard, table, view, route)
    reached = {route.filter for route in routes}
    return Reach(_distinct(routes), tuple(one for one in dict.fromkeys(under) if one not in reached))


def _tests(view: View, one: DefaultFilter) -> bool:
    """Whether the view's own WHERE holds the filter's condition, so that there is nothing left for it to do."""
    where = view.parsed.tree.args.get("where")
    if not (where and one.query and one.columns):
        return False
    if not {ColumnId(one.table, name) for name in one.columns} <= view.binding.steering:
        return False
    return _bare(one.query.tree.args["where"].this) in map(_bare, conjuncts(where))


def _through(guard: Guard, table: TableId, view: View, route: Route) -> Iterator[Route]:
    """The same route from a view that shows its first key, or the key of the filtered row itself."""
    below, keys = guard.catalog.tables[route.path.start], route.path.keys
    origins = ((field.origin, name) for name, field in view.columns.items())
    shown = {origin.name: name for origin, name in origins if origin and origin.table == below.id}
    if keys and set(keys[0].columns) <= shown.keys():
        first = replace(keys[0], columns=tuple(shown[name] for name in keys[0].columns))
        yield Route(JoinPath(table, (first, *keys[1:])), route.filter)
        return
    for own in guard.catalog.keys_of(below.id):
        if set(own) <= shown.keys():
            first = ForeignKey(tuple(shown[name] for name in own), below.id, own, declared=False)
            yield Route(JoinPath(table, (first, *keys)), route.filter)
            return


def _bare(condition: exp.Expr) -> list[str]:
    """What stays the same however its columns are qualified and its parts bracketed."""
    nodes = condition.dfs(prune=lambda node: isinstance(node, exp.Column))
    named = (exp.Column, exp.Literal, exp.Boolean)
    return [
        str(node.name or node.this).lower() if isinstance(node, named) else f"{node.key} {node.args.get('negate')}"
        for node in nodes
        if not isinstance(node, exp.Paren)
    ]


def _distinct(routes: list[Route]) -> tuple[Route, ...]:
    """A key can be known twice, from its name and from a view's SQL."""
    found: dict[object, Route] = {}
    for route in routes:
        found.setdefault((route.filter, *((key.columns, key.target) for key in route.path.keys)), route)
    return tuple(found.values())
