"""Finds where a query compares a stored text column with text of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import Column, ColumnId, TableId
from agent.entities.literals.operands import Operand
from agent.entities.literals.slots import Slot
from agent.sql.lineage import unaliased
from agent.sql.scopes import reference, scope_of

_WRAPPERS = (exp.Paren, exp.Lower, exp.Upper, exp.Trim, exp.Collate)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike)


class Computed(NamedTuple):
    """A comparison with more than a plain column. Only its text is ever replaced."""

    operand: Operand
    slot: Slot
    is_search: bool


@dataclass(frozen=True, eq=False)
class Comparison:
    node: exp.Expr
    table: TableId
    columns: tuple[str, ...]
    """One stored column, or several that are joined into one text."""
    texts: tuple[str, ...]
    start: int
    end: int
    """`sql[start:end]` is the whole comparison, or the text of a computed one."""
    negated: bool
    """That text says `<>` or `NOT IN`."""
    test: str = ""
    """The comparison as a condition on the table alone, never negated."""
    alias: str = ""
    """What the query calls the table. Empty if it reads the column through a subquery, which may have no others."""
    prefix: str = ""
    written: str = ""
    """The first column as the query writes it, and `prefix` is what must stand before another of its table."""
    computed: Computed | None = None

    @property
    def is_pattern(self) -> bool:
        return self.computed.is_search if self.computed else isinstance(self.node, exp.Like | exp.ILike)

    @property
    def has_inner_wildcard(self) -> bool:
        return self.is_pattern and any(wild in self.texts[0].strip("%") for wild in "%_")

    @property
    def is_equality(self) -> bool:
        return isinstance(self.node, exp.EQ) or (self.is_pattern and not self.negated)

    @property
    def excludes(self) -> bool:
        above = self.node.find_ancestor(exp.Not, exp.Select)
        return self.negated or isinstance(above, exp.Not)

    def chain(self, kind: type[exp.Connector]) -> exp.Expr:
        """The largest run of AND, or of OR, that this is a member of."""
        top = self.node
        while isinstance(top.parent, kind | exp.Paren):
            top = top.parent
        return top

    @property
    def is_required(self) -> bool:
        """No row passes without it."""
        return not self.negated and isinstance(self.chain(exp.And).parent, exp.Where | exp.Join | exp.Having)

    @property
    def only_relabels(self) -> bool:
        """It gives a value another text, as `CASE status WHEN 'CX' THEN 'Cancelled'` does, and picks no rows."""
        case = self.node if isinstance(self.node, exp.Case) else self.node.parent and self.node.parent.parent
        if not isinstance(case, exp.Case) or not all(each.args["true"].is_string for each in case.args["ifs"]):
            return False
        return isinstance(case.find_ancestor(exp.Predicate, exp.AggFunc, exp.Select), exp.Select)

    @property
    def is_in_where(self) -> bool:
        return isinstance(self.node.find_ancestor(exp.Where, exp.Select, exp.Case, exp.Filter), exp.Where)


def comparisons(query: CheckedQuery, database: Database) -> list[Comparison]:
    nodes = [node for node in query.find_all(*_COMPARISONS) if node.find(exp.Literal, exp.National)]
    # Qualifying can copy an expression, as into GROUP BY, so one place can occur twice.
    found = {(one.start, one.end): one for node in nodes if (one := _read(node, query, database, query.tokens))}
    return [found[place] for place in sorted(found)]


def _read(node: exp.Expr, query: CheckedQuery, database: Database, tokens: Sequence[Token]) -> Comparison | None:
    side, others = node.this, list(node.expressions if isinstance(node, exp.In) else [node.expression])
    if isinstance(node, exp.EQ | exp.NEQ) and _literal(side):
        side, others = others[0], [side]
    side = unaliased(side)  # SQLite and DuckDB let a condition use an alias of the SELECT list.
    literals = [literal for other in others if (literal := _literal(other))]
    columns = list(_columns(side))
    stored = [source for column in columns if column and (source := query.source(column))]
    if not stored or not literals or len(stored) != len(columns) or len(literals) != len(others):
        return None
    nodes = [column for column in columns if column]
    table = database.schema(query.rights).by_id.get(stored[0].table)
    if not table or len({column.table for column in nodes}) > 1 or isinstance(node.parent, exp.Escape):
        return None
    if not all(_is_plain_text(table.column(column.name)) for column in stored) or _needs_its_wrapping(
        node, side, len(stored)
    ):
        return None
    place = _place(node, nodes, literals, query, tokens)
    if not place:
        return None
    first, last = place
    relation, scope = reference(nodes[0]).relation, scope_of(node, query.scopes)
    alias = nodes[0].table if relation and query.table(relation.node) else ""
    prefix = database.quote(nodes[0].table) + "." if nodes[0].table else ""
    if scope and scope.relations == (relation,):
        prefix = _written_prefix(tokens[first : last + 1], query.sql)
    words = {token.token_type for token in tokens[first : last + 1]}
    return Comparison(
        node=node,
        table=table.id,
        columns=tuple(column.name for column in stored),
        texts=tuple(literal.name for literal in literals),
        start=tokens[first].start,
        end=tokens[last].end + 1,
        negated=isinstance(node, exp.NEQ) or TokenType.NOT in words,
        test=_test(node, side, others, stored, query.dialect),
        alias=alias,
        prefix=prefix,
        written=prefix + database.quote(stored[0].name if alias else nodes[0].name),
    )


def _is_plain_text(column: Column | None) -> bool:
    return bool(column and column.kind in ("text", "other") and not column.is_enum and not column.is_array)


def _needs_its_wrapping(node: exp.Expr, side: exp.Expr, columns: int) -> bool:
    """Whether comparing the bare columns instead could give other rows. Of a joined name, only where it is excluded."""
    if any(trim.expression or isinstance(node, exp.Like | exp.ILike) for trim in side.find_all(exp.Trim)):
        return True
    if columns == 1 or isinstance(_bare(side), exp.Coalesce):
        return not isinstance(_bare(side), exp.Column)
    is_wanted = not isinstance(node, exp.NEQ) and not isinstance(node.find_ancestor(exp.Not, exp.Select), exp.Not)
    return not is_wanted and side.find(exp.Coalesce, exp.Concat, exp.ConcatWs) is not None


def _bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _WRAPPERS):
        node = node.this
    return node


def _literal(node: exp.Expr) -> exp.Expr | None:
    bare = _bare(node)
    return bare if bare.is_string or isinstance(bare, exp.National) else None


def _columns(node: exp.Expr) -> Iterator[exp.Column | None]:
    """The columns whose text makes up the expression, and None for anything else in it but separators."""
    bare = _bare(node)
    if isinstance(bare, exp.Column):
        yield bare
    elif isinstance(bare, exp.DPipe | exp.Concat | exp.ConcatWs | exp.Coalesce):
        for part in bare.iter_expressions():
            yield from _columns(part)
    elif not (bare.is_string and not bare.name.strip(", ")):
        yield None


def _test(node: exp.Expr, side: exp.Expr, others: Sequence[exp.Expr], stored: Sequence[ColumnId], dialect: str) -> str:
    left = side.copy()
    columns = [column for column in _columns(left) if column]
    for column, source in zip(columns, stored, strict=True):
        for qualifier in ("table", "db", "catalog"):
            column.set(qualifier, None)
        column.set("this", exp.to_identifier(source.name, quoted=True))
    if isinstance(node, exp.In):
        return exp.In(this=left, expressions=[other.copy() for other in others]).sql(dialect, copy=False)
    kind = exp.EQ if isinstance(node, exp.NEQ) else type(node)
    return kind(this=left, expression=others[0].copy()).sql(dialect, copy=False)


def _written_prefix(tokens: Sequence[Token], sql: str) -> str:
    dot = next((at for at, token in enumerate(tokens) if token.token_type is TokenType.DOT), 0)
    plain = dot and (dot + 2 >= len(tokens) or tokens[dot + 2].token_type is not TokenType.DOT)
    return sql[tokens[dot - 1].start : tokens[dot].end + 1] if plain else ""


def _place(
    node: exp.Expr,
    columns: Sequence[exp.Column],
    literals: Sequence[exp.Expr],
    query: CheckedQuery,
    tokens: Sequence[Token],
) -> tuple[int, int] | None:
    """The comparison's first and last token. sqlglot keeps the places of names and literals only."""
    numbers = {token.end: at for at, token in enumerate(tokens)}
    texts = [numbers.get(literal.meta.get("end", -1), -1) for literal in literals]
    names = [numbers.get(column.this.meta.get("end", -1), -1) for column in columns]
    if -1 in texts:
        return None
    # The second try is for an alias of the SELECT list, whose columns are written there and not here.
    for anchors in ([*names, *texts], [texts[0] - 2, *texts]):
        if min(anchors) >= 0:
            first, last = widened(tokens, min(anchors), max(anchors))
            try:
                parsed = sqlglot.parse_one(query.sql[tokens[first].start : tokens[last].end + 1], query.dialect)
            except SqlglotError:
                continue
            if isinstance(parsed.this if isinstance(parsed, exp.Not) else parsed, type(node)):
                return first, last
    return None


def widened(tokens: Sequence[Token], first: int, last: int) -> tuple[int, int]:
    """Takes in qualifiers, the brackets and functions that are left open at either end, and a collation."""
    kinds = [token.token_type for token in tokens]
    while first > 1 and kinds[first - 1] is TokenType.DOT:
        first -= 2
    steps = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
    depth = lowest = 0
    for kind in kinds[first : last + 1]:
        depth += steps.get(kind, 0)
        lowest = min(lowest, depth)
    unclosed, unopened = depth - lowest, -lowest
    while unopened and first:
        first -= 1
        unopened -= steps.get(kinds[first], 0)
        if not unopened and first and kinds[first - 1] is TokenType.VAR:
            first -= 1
    while unclosed and last + 1 < len(kinds):
        last += 1
        unclosed += steps.get(kinds[last], 0)
    if last + 2 < len(kinds) and kinds[last + 1] is TokenType.COLLATE:
        last += 2
    return first, last
