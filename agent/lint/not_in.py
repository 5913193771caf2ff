"""NOT IN over a column that holds a NULL, which is true for no row at all."""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.lint.blocks import Block
from agent.lint.findings import Repair
from agent.lint.linter import Linter, rows_of
from agent.sql.nodes import is_aggregate, own_nodes
from agent.sql.splice import Edit
from agent.text.formats import phrase

_AFTER_WHERE = {
    *(TokenType.GROUP_BY, TokenType.HAVING, TokenType.WINDOW, TokenType.QUALIFY, TokenType.ORDER_BY),
    *(TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT, TokenType.R_PAREN),
}


def lists_with_nulls(linter: Linter) -> Iterator[Repair]:
    for excluded in _excluded_lists(linter.query.tree):
        for block in linter.blocks.branches(excluded):
            if len(block.select.selects) != 1 or not block.sources:
                continue
            value = block.select.selects[0].unalias()
            if _may_be_null(linter, block, value) and (edits := _without_nulls(linter, block, value)):
                yield Repair(edits, _note(linter, block, value))


def _excluded_lists(tree: exp.Expr) -> Iterator[exp.Expr]:
    for node in tree.find_all(exp.Not, exp.NEQ):
        if isinstance(node, exp.NEQ):
            if isinstance(node.expression, exp.All):
                yield node.expression.this
        elif isinstance(tested := node.this.unnest(), exp.In) and tested.args.get("query"):
            yield tested.args["query"]


def _may_be_null(linter: Linter, block: Block, value: exp.Expr) -> bool:
    having = block.select.args.get("having")
    rejecting = [condition for condition in block.where if _rejects_null(condition, value)]
    if rejecting or (having and any(_rejects_null(part, value) for part in having.find_all(exp.Not, exp.Is))):
        return False
    if isinstance(value, exp.Count | exp.Literal | exp.Coalesce):
        return False
    if any(join.side for join in block.joins):
        return True
    if any(value in pair for pair in block.equalities):
        return False
    source = linter.blocks.source_of(value) if isinstance(value, exp.Column) else None
    if source is None or source.table is None or (stored := linter.stored(value)) is None:
        return True
    return stored.nullable and stored.name not in source.table.primary_key


def _rejects_null(condition: exp.Expr, value: exp.Expr) -> bool:
    negated = isinstance(condition, exp.Not)
    test = condition.this.unnest() if negated else condition
    if isinstance(test, exp.Is):
        return test.this.unnest() == value.unnest() and negated != bool(test.args.get("negate"))
    comparison = isinstance(test, exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Like | exp.Between)
    return comparison and value in (test.this, test.args.get("expression"))


def _without_nulls(linter: Linter, block: Block, value: exp.Expr) -> tuple[Edit, ...]:
    spans = linter.spans
    anchors = spans.anchors(value)
    select = spans.opening(anchors[0], TokenType.SELECT) if anchors else None
    span = spans.of(value)
    if select is None or span is None:
        return ()
    if block.select.args.get("limit") or any(is_aggregate(n) or isinstance(n, exp.Window) for n in own_nodes(value)):
        return _wrapped(linter, block, select, span)
    end = spans.find(select, _AFTER_WHERE)
    if end is None:
        return ()
    test = f"{spans.text(span) if isinstance(value, exp.Column | exp.Func) else f'({spans.text(span)})'} IS NOT NULL"
    where = spans.find(select, {TokenType.WHERE, *_AFTER_WHERE})
    if where == end or where is None:
        return (spans.after(end - 1, f" WHERE {test}"),)
    if isinstance(block.select.args["where"].this, exp.Or | exp.Xor):
        return spans.before(where + 1, "("), spans.after(end - 1, f") AND {test}")
    return (spans.after(end - 1, f" AND {test}"),)


def _wrapped(linter: Linter, block: Block, select: int, value: range) -> tuple[Edit, ...]:
    """Filter the finished list, where an earlier filter would change which rows it is made from."""
    spans = linter.spans
    if isinstance(block.select.parent, exp.SetOperation) or block.select.args.get("with_"):
        return ()
    closing = list(spans.level(select))[-1]
    start = spans.find(value.stop, {TokenType.FROM}) or value.stop
    if start > value.stop or isinstance(block.select.selects[0].unalias(), exp.Column):
        name, naming = spans.text(range(start - 1, start)), []
    else:
        name, naming = "listed_value", [spans.after(value[-1], " AS listed_value")]
    return (
        spans.before(select, f"SELECT {name} FROM ("),
        *naming,
        spans.before(closing, f") listed WHERE {name} IS NOT NULL"),
    )


def _note(linter: Linter, block: Block, value: exp.Expr) -> str:
    """The repair also protects a report that is run again later, but is worth a word only if it matters now."""
    summarised = any(is_aggregate(node) or isinstance(node, exp.Window) for node in own_nodes(value))
    empty = rows_of(block.select).where(exp.paren(value).is_(exp.Null()))
    if not summarised and not block.select.args.get("group") and linter.exists(empty, block.select) is False:
        return ""
    stored = linter.stored(value)
    what = f"row with no {phrase(stored.name)}" if stored else "empty value"
    return f"Any {what} was left out of the list to exclude, since it would have excluded everything."
