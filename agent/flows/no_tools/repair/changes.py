"""Repairs that are decided on a query's tree, and made in its text."""

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.sql.spans import Spans
from agent.sql.splice import Edit, replacing, splice

_AFTER_FROM = {
    *(TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.WINDOW, TokenType.QUALIFY, TokenType.ORDER_BY),
    *(TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH, TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT),
    *(TokenType.R_PAREN, TokenType.SEMICOLON),
}
_JOINING = {
    *(TokenType.JOIN, TokenType.INNER, TokenType.LEFT, TokenType.RIGHT, TokenType.FULL, TokenType.OUTER),
    *(TokenType.CROSS, TokenType.NATURAL),
}


class Changes:
    """Columns of `tree` may be qualified in place. Raises ValueError for a change that has no place in the text."""

    def __init__(self, sql: str, dialect: str) -> None:
        self._sql, self._dialect, self._spans = sql, dialect, Spans(sql, dialect)
        self.tree = sqlglot.parse_one(sql, read=dialect)
        self.notes: list[str] = []
        self._written = [(node, node.copy()) for node in self.tree.find_all(exp.Column, exp.Star)]
        self._replaced: dict[int, str] = {}
        self._insertions: dict[int, list[str]] = {}

    def replace(self, node: exp.Expr, *values: exp.Expr) -> None:
        brackets = isinstance(node.parent, exp.Binary) and not isinstance(node.parent, exp.Predicate)
        texts = (self._text(exp.paren(one) if brackets and isinstance(one, exp.Binary) else one) for one in values)
        self._replaced[id(node)] = ", ".join(texts)

    def join(self, select: exp.Select, join: exp.Join, before: exp.Join | None) -> None:
        spans = self._spans
        first = spans.anchors(before.this if before else select.args["from_"].this)[0]
        position = (spans.find(first, _AFTER_FROM) or len(spans.tokens)) if before is None else first
        while before and spans.kind(position - 1) in _JOINING:
            position -= 1
        self._insert(spans.after(position - 1, f" {self._text(join)}"))

    def nest(self, test: exp.Expr, key: exp.Expr, rows: exp.Select) -> None:
        """Turns a condition into `key IN (rows WHERE condition)`."""
        span = self._spans.of(test)
        if span is None:
            raise ValueError("The condition has no place in the text.")
        self._insert(self._spans.before(span[0], f"{self._text(key)} IN ({self._text(rows)} WHERE "))
        self._insertions.setdefault(self._spans.after(span[-1], "").start, []).insert(0, ")")

    def sql(self) -> str:
        edits = [Edit(place, place, "".join(texts)) for place, texts in self._insertions.items()]
        for node, written in self._written:
            if node != written or id(node) in self._replaced:
                if (edit := replacing(written, self._replaced.get(id(node)) or self._text(node))) is None:
                    raise ValueError("The column has no place in the text.")
                edits.append(edit)
        return splice(self._sql, edits)

    def _insert(self, edit: Edit) -> None:
        self._insertions.setdefault(edit.start, []).append(edit.text)

    def _text(self, node: exp.Expr) -> str:
        return node.sql(self._dialect, comments=False)
