"""Follows a compared expression to the tables, and asks the database which values it takes there."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.rights import Rights
from agent.database.schema import ColumnId
from agent.entities.live import TIMEOUT_SECONDS
from agent.sql.lineage import branches, definitions
from agent.sql.nodes import is_aggregate
from agent.sql.scopes import Relation, reference
from agent.sql.spans import Spans
from agent.sql.splice import Edit, splice

_MAX_VALUES = 20_000
_QUANTIFIERS = ("SOME", "ALL")
_PICKS_ONE = (exp.Max, exp.Min, exp.AnyValue, exp.FirstValue, exp.LastValue, exp.Lag, exp.Lead, exp.ArrayAgg)
_SEEN_THROUGH = (exp.Paren, exp.Window, exp.Filter, exp.Distinct, exp.Order, exp.Nullif)
_JSON_STEPS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar, exp.JSONValue)
_KEEPS_WHOLE = (
    *(exp.Cast, exp.Coalesce, exp.Lower, exp.Upper, exp.Trim, exp.Collate, exp.Bracket, exp.Explode, exp.Nullif),
    *(exp.Paren, exp.DPipe, exp.Concat, exp.ConcatWs, *_JSON_STEPS),
)
_AS_JSON = {
    **dict.fromkeys(("postgres", "duckdb", "snowflake", "databricks"), "to_json({})"),
    "bigquery": "TO_JSON_STRING({})",
    "clickhouse": "toJSONString({})",
    "redshift": "JSON_SERIALIZE({})",
    "trino": "json_format(CAST({} AS JSON))",
}
"""An array that is cast straight to text has a form of its engine's own, from which its members cannot be read."""


@dataclass(frozen=True)
class Operand:
    """The side of a comparison that comes from the tables."""

    selects: tuple[str, ...]
    """Together they give its values as text, in the column `v`. Empty if they cannot be asked for."""
    origins: tuple[ColumnId, ...]
    """The stored columns that it is made of."""
    known: tuple[str, ...]
    """Values that need no row: an enum's labels, and the default of a COALESCE."""
    is_whole: bool
    """Its values are stored ones, and not pieces of them or something worked out."""
    key: str
    """The last key of its JSON path."""
    inside: tuple[str, ...] | None
    """Set if it is an array or a JSON document, whose members under these keys are compared."""

    def read(self, database: Database, rights: Rights, holding: Sequence[str] = ()) -> tuple[set[str], bool]:
        """Its values, or those that hold one of some texts in any case, and whether there are no more."""
        tests = " OR ".join(f"LOWER(v) LIKE LOWER({database.literal(f'%{text}%')})" for text in holding)
        sql = f"SELECT DISTINCT v FROM ({' UNION ALL '.join(self.selects)}) compared WHERE {tests or 'v IS NOT NULL'}"
        result = database.query(sql, rights, rows=_MAX_VALUES, seconds=TIMEOUT_SECONDS)
        texts = [str(text) for [text] in result.rows]
        if self.inside is not None:
            texts = [member for text in texts for member in _members(_parsed(text), self.inside)]
        return {*texts, *self.known}, not result.truncated


def alternatives(node: exp.Expr, *, choices: bool = True) -> list[exp.Expr]:
    """The expressions that a value may come from, behind subqueries and lists, and with `choices` behind CASE."""
    parts: list[exp.Expr] = []
    found = reference(node)
    if found.output and isinstance(rows := found.output.query.unnest(), exp.Values):
        parts = [(row.expressions or [row])[found.output.position] for row in rows.expressions]
    elif found.relation and isinstance(call := found.relation.node, exp.Unnest) and len(call.expressions) == 1:
        parts = call.expressions if isinstance(call.expressions[0], exp.Array) else []
    elif isinstance(node, exp.Column):
        parts = definitions(node)
    elif isinstance(node, exp.Subquery) or is_quantified(node):
        parts = node.expressions or [node.this]
    elif isinstance(node, exp.Query):
        parts = [select.selects[0].unalias() for select in branches(node)]
    elif isinstance(node, exp.Array | exp.JSONArray | exp.Values | exp.Tuple | exp.Distinct):
        parts = node.expressions
    elif isinstance(node, (*_SEEN_THROUGH, *_PICKS_ONE)) or (isinstance(node, exp.Cast) and node.this.key == "array"):
        parts = [node.this]
    elif choices and isinstance(node, exp.Coalesce):
        parts = [node.this, *node.expressions]
    elif choices and isinstance(node, exp.Case | exp.If):
        results = [one.args.get("true") for one in node.args.get("ifs") or [node]]
        parts = [one for one in (*results, node.args.get("default"), node.args.get("false")) if one]
    return [one for part in parts for one in alternatives(part, choices=choices)] or [node]


def is_quantified(node: exp.Expr) -> bool:
    """ANY, SOME or ALL. Before an array, the parser takes the last two for functions."""
    return isinstance(node, exp.Any | exp.All) or (
        isinstance(node, exp.Anonymous) and node.name.upper() in _QUANTIFIERS
    )


def operand(
    side: exp.Expr, query: CheckedQuery, database: Database, spans: Spans, inside: tuple[str, ...] | None
) -> Operand | None:
    """None if no stored text, and nothing that is made into text, stands behind it."""
    schema = database.schema(query.rights)
    selects, origins, known, is_whole, is_askable = [], [], [], True, True
    parts = alternatives(side)
    for part in parts:
        if part.is_string:
            known.append(part.name)
            continue
        if isinstance(part, exp.Cast) and not _may_be_text(part.to):
            continue
        trace = _Trace(query, database, spans)
        text = trace.text(part)
        columns = list(filter(None, map(schema.column, trace.origins)))
        is_textual = not columns or any(column.kind in ("text", "json", "other") for column in columns)
        if not trace.origins or (isinstance(part, exp.Column) and not is_textual):
            continue
        origins += trace.origins
        if isinstance(part, exp.Column | exp.Cast) and not database.narrows(trace.origins[0].table, query.rights):
            known += columns[0].labels if len(columns) == 1 and columns[0].is_enum and trace.is_whole else ()
        known += trace.defaults
        is_whole &= trace.is_whole and is_textual
        # Without the query's own joins, two tables would be multiplied.
        is_askable &= trace.is_askable and sum(bool(query.table(one.node)) for one in trace.sources) == 1
        value = _as_text(text, part, query.dialect, is_container=inside is not None)
        selects.append(f"SELECT {value} AS v FROM {', '.join(trace.sources.values())}")
    if not origins:
        return None
    keys = [key.name for part in parts for key in part.find_all(exp.JSONPathKey)]
    return Operand(
        tuple(dict.fromkeys(selects)) if is_askable else (),
        tuple(dict.fromkeys(origins)),
        tuple(known),
        is_whole and len({one.table for one in origins}) == 1,
        next(iter([*reversed(inside or ()), *keys[-1:]]), ""),
        inside,
    )


@dataclass
class _Trace:
    """Writes an expression so that it reads the tables themselves, without the filters of the query's subqueries."""

    query: CheckedQuery
    database: Database
    spans: Spans
    sources: dict[Relation, str] = field(default_factory=dict)
    origins: list[ColumnId] = field(default_factory=list)
    defaults: list[str] = field(default_factory=list)
    is_whole: bool = True
    is_askable: bool = True

    def text(self, node: exp.Expr) -> str:
        """In the query's own words, since SQLite's casts and JSON functions change when they are written anew."""
        if isinstance(node, exp.Column):
            return self._column(node)
        self.is_askable &= not any(is_aggregate(one) or isinstance(one, exp.Query | exp.Window) for one in node.walk())
        self.is_whole &= all(map(_keeps_whole, node.find_all(exp.Func, exp.DataTypeParam)))
        # An outer join can bring out a default that no row of the table does.
        self.defaults += (one.name for call in node.find_all(exp.Coalesce) for one in call.expressions if one.is_string)
        columns = [(self._place(column), self._column(column)) for column in node.find_all(exp.Column)]
        span = self.spans.of(node) if columns else None
        if not span or not all(place for place, _ in columns):
            self.is_askable &= not columns
            return node.sql(self.query.dialect)
        whole = self.spans.replace(span, "")
        edits = [self.spans.replace(place, text) for place, text in columns if place]
        moved = (Edit(start - whole.start, end - whole.start, text) for start, end, text in edits)
        return splice(self.spans.text(span), moved)

    def _place(self, column: exp.Column) -> range | None:
        anchors = self.spans.anchors(column)
        first = anchors[0] if anchors else 0
        while first > 1 and self.spans.tokens[first - 1].text == ".":
            first -= 2
        return range(first, anchors[0] + 1) if anchors else None

    def _column(self, column: exp.Column) -> str:
        relation, quote = reference(column).relation, self.database.quote
        if defined := definitions(column):
            self.is_askable &= len(defined) == 1
            return f"({self.text(defined[0])})"
        if relation is None or relation.query or isinstance(relation.node.this, exp.Identifier):
            table = self.query.table(relation.node) if relation else None
            if relation is None or table is None:
                self.is_askable = False
                return column.name
            self.sources[relation] = f"{self.database.table_sql(table)} {quote(relation.name)}"
            source = self.query.source(column)
            self.origins.append(next(iter(self.query.sources(column)), ColumnId(table, column.name)))
            if not source and (place := self._place(column)):
                return self.spans.text(place)  # The field of a struct.
            return f"{quote(relation.name)}.{quote(self.origins[-1].name)}"
        if relation not in self.sources:
            # A function that makes rows, such as unnest. What it reads must come before it.
            call = relation.node.copy()
            for argument in list(call.find_all(exp.Column)):
                argument.replace(exp.var(self._column(argument)))
            self.sources[relation] = call.sql(self.query.dialect)
        return f"{quote(relation.name)}.{quote(column.name)}" if relation.node.alias else quote(column.name)


def _keeps_whole(call: exp.Expr) -> bool:
    name = call.name.lower() if isinstance(call, exp.Anonymous) else ""
    return isinstance(call, _KEEPS_WHOLE) or ("json" in name and "type" not in name)


def _may_be_text(kind: exp.DataType) -> bool:
    return not kind.is_type(*exp.DataType.TEMPORAL_TYPES, *exp.DataType.NUMERIC_TYPES, "boolean", "uuid", "interval")


def _as_text(text: str, node: exp.Expr, dialect: str, *, is_container: bool) -> str:
    if is_container and dialect in _AS_JSON:
        text = _AS_JSON[dialect].format(text)
    elif not is_container and dialect == "mysql" and isinstance(node, exp.JSONExtract):
        text = f"JSON_UNQUOTE({text})"  # MySQL compares a JSON string without its quotes.
    cast = exp.Cast(this=exp.var(text), to=exp.DataType.build("text")).sql(dialect)
    # Otherwise DISTINCT would keep only one of the spellings that JSON tells apart.
    return f"{cast} COLLATE utf8mb4_bin" if dialect == "mysql" else cast


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _members(value: object, keys: Sequence[str]) -> Iterator[str]:
    if isinstance(value, list):
        for member in value:
            yield from _members(member, keys)
    elif isinstance(value, dict):
        yield from _members(value.get(keys[0]), keys[1:]) if keys else value
    elif isinstance(value, str) and not keys:
        yield value
