"""Runs reference SQL, to learn the rows that an answer should have."""

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import ColumnId
from agent.evaluation.scoring import Reference
from agent.sql.splice import replacing, splice
from agent.text.keys import twin


def reference_for(query: CheckedQuery, database: Database) -> Reference:
    sql = _with_stored_spelling(query, database)
    table = database.run(database.check(sql, query.rights))
    if table.truncated:
        raise BadQuery(f"Its result is cut at {len(table.rows):,} rows, so it cannot be compared. Narrow the question.")
    return Reference(sql, table.rows, _ordered_by(query.tree.unnest(), len(table.headings)))


def _with_stored_spelling(query: CheckedQuery, database: Database) -> str:
    """Answers have case, accents and padding repaired. Without the same here, a right answer would count as wrong."""
    edits = []
    for literal in query.tree.find_all(exp.Literal):
        comparison = literal.parent
        if not literal.is_string or not isinstance(comparison, exp.EQ | exp.NEQ | exp.In):
            continue
        column = comparison.expression if comparison.this is literal else comparison.this
        source = query.source(column) if isinstance(column, exp.Column) else None
        if source and (stored := _stored_twin(source, literal.name, query, database)) is not None:
            edits.append(replacing(literal, database.literal(stored)))
    return splice(query.sql, filter(None, edits))


def _stored_twin(column: ColumnId, typed: str, query: CheckedQuery, database: Database) -> str | None:
    stored = database.schema(query.rights).column(column)
    if not stored or stored.kind not in ("text", "other"):
        return None
    name = database.quote(column.name)
    values = f"SELECT DISTINCT {name} FROM {database.table_sql(column.table)}"
    if database.query(f"{values} WHERE {name} = {database.literal(typed)}", query.rights, rows=1).rows:
        return None
    wanted = twin(typed)
    twins = [v for (v,) in database.query(values, query.rights).rows if isinstance(v, str) and twin(v) == wanted]
    return twins[0] if len(twins) == 1 else None


def _ordered_by(tree: exp.Expr, width: int) -> tuple[int, ...]:
    """The result columns that ORDER BY names. If it sorts by something that is not shown, then all of them."""
    order = tree.args.get("order")
    if order is None or not isinstance(tree, exp.Query):
        return ()
    places = []
    for key in (ordered.this for ordered in order.expressions):
        matching = [
            place
            for place, item in enumerate(tree.selects)
            if item.unalias() == key
            or (key.is_int and int(key.name) == place + 1)
            or (isinstance(key, exp.Column) and not key.table and key.name == item.output_name)
        ]
        if not matching or len(tree.selects) != width:
            return tuple(range(width))
        places.append(matching[0])
    return tuple(places)
