"""Finds the texts that a query compares in any other way than with a plain column: with a cast, a JSON path, an
enum or the members of an array, in a CASE, or from a list of rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import Column
from agent.entities.literals.comparisons import Comparison, Computed
from agent.entities.literals.operands import Operand, alternatives, is_quantified, operand
from agent.entities.literals.slots import Repeat, Slot, as_pattern, literal_in, slots
from agent.sql.scopes import Output, Reference, Relation, record
from agent.sql.spans import Spans
from agent.sql.splice import Edit

_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is, exp.Nullif)
# By sqlglot's key, or by the name of a function that it does not know.
_MEMBERSHIPS = (
    *("arraycontains", "arraycontainsall", "arraycontainedby", "arrayoverlaps", "arrayposition", "list_position"),
    *("list_has_all", "list_has_any", "array_has_all", "array_has_any"),
    *("jsonbcontains", "jsonbcontainstopkey", "jsonbcontainsanytopkeys", "jsonbcontainsalltopkeys", "jsonbexists"),
    *("jsonarraycontains", "json_contains", "json_overlaps"),
)
_SEARCHES = {"startswith": "{}%", "endswith": "%{}", "contains": "%{}%", "strposition": "%{}%", "find_in_set": "%{}%"}
_OTHER_PATTERNS = (exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch, exp.SimilarTo, exp.Glob)
_MOMENT = re.compile(r"\d{4}-")


class _Pair(NamedTuple):
    node: exp.Expr
    side: exp.Expr
    other: exp.Expr
    is_container: bool = False
    """`side` is an array or a JSON document."""
    keys: tuple[str, ...] = ()
    pattern: str = ""
    """For a search: the LIKE pattern that it amounts to, with {} for its text."""


def computed_comparisons(query: CheckedQuery, database: Database, plain: Sequence[Comparison]) -> list[Comparison]:
    """One for each compared text that is not in one of the `plain` comparisons."""
    taken = {id(one.node) for one in plain}
    pairs = [pair for node in query.nodes if id(node) not in taken for pair in _pairs(node, query, database)]
    written = [(pair, texts) for pair in (*pairs, *_shared(query)) if (texts := _texts(pair))]
    spans = Spans(query.sql, query.dialect, query.tokens) if written else None
    found: dict[tuple[int, Operand], Comparison] = {}
    for pair, texts in written:
        assert spans is not None
        for one in _read(pair, texts, query, database, spans):
            if one.computed and not any(other.start <= one.start < other.end for other in plain):
                found.setdefault((one.start, one.computed.operand), one)
    uses = Counter(start for start, _ in found)
    starts = [*uses, *(one.start for one in plain)]
    return [_apart(one, starts, is_shared=uses[one.start] > 1) for one in found.values()]


def _stored(side: exp.Expr, query: CheckedQuery, database: Database) -> Column | None:
    return database.schema(query.rights).column(query.source(side)) if isinstance(side, exp.Column) else None


def _pairs(node: exp.Expr, query: CheckedQuery, database: Database) -> Iterator[_Pair]:
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    if name == "contains":  # Trino's is only for arrays, and DuckDB's for both arrays and text.
        column = _stored(next(node.iter_expressions(), node), query, database)
        name = "arraycontains" if query.dialect == "trino" or (column and column.is_array) else name
    if isinstance(node, _EQUALITIES):
        yield from _either_way(node, node.this, node.expression)
    elif isinstance(node, exp.In):
        for other in node.expressions or filter(None, [node.args.get("query")]):
            yield from _either_way(node, node.this, other)
        if array := node.args.get("field") or node.args.get("unnest"):
            yield _Pair(node, array.expressions[0] if isinstance(array, exp.Unnest) else array, node.this, True)
    elif isinstance(node, exp.Case) and node.this:
        yield from (_Pair(node, node.this, branch.this) for branch in node.args["ifs"])
    elif isinstance(node, (exp.Like, exp.ILike, *_OTHER_PATTERNS)):
        yield _Pair(node, node.this, node.expression, pattern="{}")
    elif name in _MEMBERSHIPS or name in _SEARCHES:
        first, second, *rest = (*node.iter_expressions(), node, node)
        path = tuple(re.findall(r"\w+", rest[0].name)) if rest and rest[0].is_string else ()
        for side, other in ((first, second), (second, first)):
            yield _Pair(node, side, other, name in _MEMBERSHIPS, path, _SEARCHES.get(name, ""))


def _either_way(node: exp.Expr, left: exp.Expr, right: exp.Expr) -> Iterator[_Pair]:
    if isinstance(left, exp.Tuple):
        rows = right.unnest()
        for row in rows.expressions if isinstance(rows, exp.Values) else [rows]:
            for one, other in zip(left.expressions, row.expressions, strict=False):
                yield from _either_way(node, one, other.unalias())
        return
    for side, other in ((left, right), (right, left)):
        is_array = is_quantified(side) and not side.find(exp.Query)
        yield _Pair(node, side, other, is_array or isinstance(other, exp.Array))


def _shared(query: CheckedQuery) -> Iterator[_Pair]:
    """USING and NATURAL compare columns without naming them."""

    def column(relation: Relation, name: str) -> exp.Column:
        made, names = exp.column(name), [one.casefold() for one in relation.columns]
        is_defined = relation.query and name.casefold() in names
        output = Output(relation.query, names.index(name.casefold())) if relation.query and is_defined else None
        record(made, Reference(relation, output))
        return made

    for join, name, left, right in (one for scope in query.scopes for one in scope.shared):
        yield from _either_way(join, column(left, name), column(right, name))


def _texts(pair: _Pair) -> list[exp.Expr]:
    """The literals that make up the other side, if it has nothing from a table."""
    parts = alternatives(pair.other, choices=False)
    return [] if any(part.find(exp.Column) for part in parts) else list(filter(literal_in, parts))


def _read(
    pair: _Pair, texts: Sequence[exp.Expr], query: CheckedQuery, database: Database, spans: Spans
) -> Iterator[Comparison]:
    node = pair.node
    negated = isinstance(node, exp.NEQ | exp.NullSafeNEQ | exp.Nullif) or bool(node.args.get("negate"))
    operands: dict[tuple[str, ...] | None, Operand | None] = {}
    for text in texts:
        is_list = pair.is_container or is_quantified(pair.other)
        for slot in slots(text, query.sql, spans, is_container=is_list):
            if not any(map(str.isalpha, slot.text)) or _MOMENT.match(slot.text):
                continue
            inside = (*pair.keys, *(slot.keys or ())) if pair.is_container else None
            if inside not in operands:
                operands[inside] = operand(pair.side, query, database, spans, inside)
            if not (found := operands[inside]):
                continue
            if (
                isinstance(node, _OTHER_PATTERNS)
                or isinstance(node.parent, exp.Escape)
                or (pair.pattern and "\\" in slot.text)
            ):
                found = replace(found, selects=())
            placed = replace(
                as_pattern(slot) if pair.pattern == "{}" else slot,
                repeat=_repeat(pair, text, slot, negated, spans),
                escape=_escape(pair, text, query, database, spans),
            )
            [table, name] = found.origins[0]
            yield Comparison(
                node=node,
                table=table,
                columns=(name,),
                texts=(pair.pattern.format(slot.text) or slot.text,),
                start=slot.start,
                end=slot.end,
                negated=negated,
                computed=Computed(found, placed, is_search=bool(pair.pattern)),
            )


def _repeat(pair: _Pair, text: exp.Expr, slot: Slot, negated: bool, spans: Spans) -> Repeat | None:
    node, anchors = pair.node, spans.anchors(text)
    is_bare = text.is_string and slot.keys is None
    if is_bare and text.parent is node and isinstance(node, exp.In) and text.arg_key == "expressions":
        return Repeat(slot.start, slot.end, ", ", slot.start)
    if is_bare and text.parent is node and isinstance(node, exp.EQ | exp.NEQ) and not pair.is_container:
        sign = anchors[0] - 1
        if text.arg_key == "expression" and spans.kind(sign) in (TokenType.EQ, TokenType.NEQ):
            return Repeat(slot.start, slot.end, ", ", spans.tokens[sign].start, " NOT" * negated + " IN ({})")
    if isinstance(node, exp.Case) and is_bare and spans.kind(anchors[0] - 1) is TokenType.WHEN:
        ending = spans.find(anchors[0], (TokenType.WHEN, TokenType.ELSE, TokenType.END))
        start = spans.tokens[anchors[0] - 1].start
        return Repeat(start, spans.tokens[ending].start, " ", start) if ending else None
    is_a_test = isinstance(node, exp.Predicate) or (pair.is_container and "position" not in node.key)
    span = spans.of(node) if is_a_test and anchors else None
    if not span or anchors[0] not in span:
        return None
    start, end, _ = spans.replace(span, "")
    return Repeat(start, end, " AND " if negated else " OR ", start, "({})")


def _escape(pair: _Pair, text: exp.Expr, query: CheckedQuery, database: Database, spans: Spans) -> Edit | None:
    side = pair.side.unnest() if isinstance(pair.side, exp.Paren) else pair.side
    column = _stored(side, query, database) if text.is_string and query.dialect in ("postgres", "duckdb") else None
    anchors = spans.anchors(side) if column and column.is_enum else None
    return spans.after(anchors[0], "::text") if anchors else None


def _apart(one: Comparison, starts: Sequence[int], *, is_shared: bool) -> Comparison:
    """Edits must not overlap, and a text that is compared with two things cannot be changed for one of them."""
    assert one.computed is not None
    found, slot, is_search = one.computed
    repeat = slot.repeat
    if repeat and any(repeat.start <= start < repeat.end and start != slot.start for start in starts):
        slot = replace(slot, repeat=None)
    return replace(one, computed=Computed(replace(found, selects=()) if is_shared else found, slot, is_search))
