"""Where an expression stands in the text of its query. sqlglot keeps the places of names and literals only."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from agent.sql.splice import Edit

_DEPTH = {TokenType.L_PAREN: 1, TokenType.CASE: 1, TokenType.R_PAREN: -1, TokenType.END: -1}
_WIDENINGS = sorted(product(range(7), range(14)), key=sum)


class Spans:
    """Positions here count tokens, and a span is a `range` of them."""

    def __init__(self, sql: str, dialect: str, tokens: Sequence[Token] = ()) -> None:
        self._sql, self._dialect = sql, dialect
        self.tokens = tokens or sqlglot.tokenize(sql, dialect)
        self._at = {token.start: position for position, token in enumerate(self.tokens)}

    def kind(self, position: int) -> TokenType | None:
        return self.tokens[position].token_type if 0 <= position < len(self.tokens) else None

    def text(self, span: range) -> str:
        return self._sql[self.tokens[span[0]].start : self.tokens[span[-1]].end + 1]

    def replace(self, span: range, text: str) -> Edit:
        return Edit(self.tokens[span[0]].start, self.tokens[span[-1]].end + 1, text)

    def before(self, position: int, text: str) -> Edit:
        return Edit(self.tokens[position].start, self.tokens[position].start, text)

    def after(self, position: int, text: str) -> Edit:
        return Edit(self.tokens[position].end + 1, self.tokens[position].end + 1, text)

    def anchors(self, node: exp.Expr) -> list[int]:
        """The positions that sqlglot kept. A column's table is left out: it may have been copied from FROM."""
        parts = (part for part in node.walk() if not (isinstance(part.parent, exp.Column) and part.arg_key != "this"))
        return sorted(self._at[part.meta["start"]] for part in parts if part.meta.get("start") in self._at)

    def of(self, node: exp.Expr) -> range | None:
        """The shortest span around a node's anchors that parses to the node's shape."""
        anchors = self.anchors(node)
        if not anchors:
            return None
        shape = _shape(node)
        for left, right in _WIDENINGS:
            span = range(anchors[0] - left, anchors[-1] + right + 1)
            if span.start < 0 or span.stop > len(self.tokens) or not self._stands_alone(span):
                continue
            try:
                if _shape(sqlglot.parse_one(self.text(span), self._dialect)) == shape:
                    return span
            except SqlglotError:
                continue
        return None

    def call(self, node: exp.Expr) -> range | None:
        """A function's name and brackets, if they hold all of the node."""
        name = self._at.get(node.meta_get("start"))
        if name is None or self.kind(name + 1) != TokenType.L_PAREN:
            return None
        span = range(name, list(self.level(name + 2))[-1] + 1)
        return span if all(anchor in span for anchor in self.anchors(node)) else None

    def level(self, start: int) -> Iterator[int]:
        """The positions from `start` that are not nested deeper, up to and including the bracket that closes it."""
        depth = 0
        for position in range(start, len(self.tokens)):
            if depth == 0:
                yield position
            depth += _DEPTH.get(self.tokens[position].token_type, 0)
            if depth < 0:
                return

    def find(self, start: int, kinds: Collection[TokenType]) -> int | None:
        return next((position for position in self.level(start) if self.kind(position) in kinds), None)

    def opening(self, position: int, kind: TokenType) -> int | None:
        """The nearest token of a kind before `position`, skipping over closed brackets."""
        depth = 0
        for earlier in range(position - 1, -1, -1):
            depth = min(0, depth + _DEPTH.get(self.tokens[earlier].token_type, 0))
            if depth == 0 and self.kind(earlier) == kind:
                return earlier
        return None

    def _stands_alone(self, span: range) -> bool:
        balanced = sum(_DEPTH.get(self.tokens[position].token_type, 0) for position in span) == 0
        # `INTERVAL '1'` and `CAST(... AS TIMESTAMP)` parse before their last words are reached.
        cut = self.kind(span.stop) in (TokenType.DOT, TokenType.VAR, TokenType.L_PAREN, TokenType.DCOLON)
        return balanced and not cut and self.kind(span.start - 1) != TokenType.DOT


def _shape(node: exp.Expr) -> list[str]:
    """What stays the same when names are resolved. In SQLite, that turns some columns into text."""
    leaves = exp.Column, exp.Literal, exp.Subquery
    return ["leaf" if isinstance(part, leaves) else part.key for part in node.dfs(lambda n: isinstance(n, leaves))]
