"""The filters that a query is itself about, so that with them it could only find nothing."""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.default_filters.applying import visible_filters
from agent.database.default_filters.conditions import Conditions
from agent.database.default_filters.definitions import DefaultFilter
from agent.database.default_filters.reach import Route, is_open, reach_of
from agent.database.schema import ColumnId, TableId
from agent.sql.dialects import with_colon_parameters
from agent.sql.scopes import scope_of
from agent.text.keys import twin

_PROBE_SECONDS = 2
_MAX_PROBED = 12


def asked_for(
    query: CheckedQuery, database: Database, row_name: Callable[[TableId], Sequence[str]] = lambda table: ()
) -> tuple[str, ...]:
    """The names of the filters that leave out every row which one of the query's own tests picks.

    Only a test of what the filter tests counts, or one that picks a row by its key, by a key to it or by
    `row_name`. That today's only new account is a test account does not make a question about today one about
    test accounts.
    """
    found: list[str] = []
    tests = _tests(query, database) if visible_filters(database, query.rights) else {}
    probed = 0
    for test, columns in tests.items():
        table, names = next(iter(columns)).table, {column.name for column in columns}
        picks = isinstance(test, exp.EQ | exp.In)
        picks_a_row = picks and names <= {*row_name(table), *_own_key(database, table)}
        by_filter: dict[DefaultFilter, list[Route]] = {}
        for route in reach_of(database, table).routes:
            keys = route.path.keys
            is_about = picks_a_row or (picks and names == {*keys[0].columns} if keys else names <= route.filter.columns)
            if is_about and not route.filter.fault and is_open(database, route, query.rights):
                by_filter.setdefault(route.filter, []).append(route)
        for one, routes in by_filter.items():
            if one.name not in found and (probed := probed + 1) <= _MAX_PROBED:
                kept = Conditions(database).keeping(routes)
                if _any(query, database, table, test, kept) is False and _any(query, database, table, test):
                    found.append(one.name)
    return tuple(found)


def _own_key(database: Database, table: TableId) -> set[str]:
    return {key[0] for key in database.guard.catalog.keys_of(table) if len(key) == 1}


def _tests(query: CheckedQuery, database: Database) -> dict[exp.Expr, set[ColumnId]]:
    """Each test of one stored table's columns, as it would be written on that table alone."""
    found: dict[exp.Expr, set[ColumnId]] = {}
    for column in query.find_all(exp.Column):
        test = _test_around(column)
        if test is None or test.find(exp.Query, exp.AggFunc, exp.Window) or _only_excludes(query, database, column):
            continue
        sources = [query.source(each) for each in test.find_all(exp.Column)]
        columns = {each for each in sources if each}
        owners = {each.table for each in test.find_all(exp.Column)}
        if all(sources) and len(owners) == len({each.table for each in columns}) == 1:
            alone = with_colon_parameters(test.transform(lambda node: _stored(query, node)))
            found |= dict.fromkeys(_members(alone), columns)
    return found


def _only_excludes(query: CheckedQuery, database: Database, column: exp.Column) -> bool:
    """As in `account_id NOT IN (SELECT id FROM accounts WHERE is_test)`, which does what the filter does."""
    source, around = (
        query.source(column),
        column.parent_select and column.parent_select.find_ancestor(exp.In, exp.Exists),
    )
    if not (source and around and isinstance(around.parent, exp.Not) and (scope := scope_of(around, query.scopes))):
        return False
    tables = filter(None, (query.table(relation.node) for relation in scope.relations))
    return any(source.table in route.path.tables[1:] for table in tables for route in reach_of(database, table).routes)


def _test_around(column: exp.Column) -> exp.Expr | None:
    node: exp.Expr = column
    while not isinstance(node, exp.Predicate) and not _is_a_condition(node):
        if isinstance(node.parent, exp.Sum | exp.Avg):
            # The sum of a flag counts the rows that have it.
            return exp.EQ(this=node.copy(), expression=exp.Literal.number(1))
        if node.parent is None or isinstance(node.parent, exp.Query):
            return None
        node = node.parent
    if isinstance(node, exp.Is) and isinstance(node.this, exp.Paren):
        return None  # As the filters themselves are written, which an approved example may have shown to the model.
    while isinstance(node.parent, exp.Not | exp.Paren):
        node = node.parent
    around = node.parent
    is_for_null = isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and not node.args.get("negate")
    while isinstance(around, exp.Or | exp.And | exp.Paren):
        # `is_test = 0 OR is_test IS NULL` is a careful way to leave them out, and `NOT (a OR b)` a short one.
        if isinstance(around.parent, exp.Not) or (isinstance(around, exp.Or) and is_for_null):
            return None
        around = around.parent
    return node


def _is_a_condition(node: exp.Expr) -> bool:
    around = node.parent
    if isinstance(around, exp.If):
        return node.arg_key == "this" and not (isinstance(around.parent, exp.Case) and around.parent.this)
    return isinstance(around, exp.Where | exp.Connector | exp.Not | exp.CountIf) or node.arg_key == "on"


def _members(test: exp.Expr) -> Iterator[exp.Expr]:
    """Each member of a list is asked for by itself, but the spellings of one name together."""
    test = test.unnest()
    if not (isinstance(test, exp.In) and test.expressions):
        yield test
        return
    spellings: dict[str, list[exp.Expr]] = {}
    for member in test.expressions:
        spellings.setdefault(twin(member.name) if member.is_string else member.sql(), []).append(member.copy())
    yield from (exp.In(this=test.this.copy(), expressions=members) for members in spellings.values())


def _stored(query: CheckedQuery, node: exp.Expr) -> exp.Expr:
    source = query.source(node) if isinstance(node, exp.Column) else None
    return exp.column(source.name, quoted=True) if source else node


def _any(query: CheckedQuery, database: Database, table: TableId, test: exp.Expr, kept: str = "") -> bool | None:
    """None if the database does not say."""
    where = " AND ".join(filter(None, (f"({test.sql(query.dialect)})", kept)))
    sql = f"SELECT 1 FROM {database.table_sql(table)} WHERE {where}"
    rows = database.probe(sql, query.rights, parameters=query.parameters, seconds=_PROBE_SECONDS)
    return None if rows is None else bool(rows)
