"""What else must change in a query's text when subqueries take the places of some of its tables."""

import re
from collections.abc import Collection, Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from agent.core.errors import BadQuery
from agent.database.guard.lookup import span
from agent.database.guard.scope import Binding
from agent.database.guard.syntax import Parsed
from agent.sql.splice import Edit

_IN_A_FRACTION = (TokenType.NUMBER, TokenType.SLASH, TokenType.DOT)


def modifiers(parsed: Parsed, node: exp.Table) -> Edit | None:
    """Where a table's FINAL and its sample stand. They belong inside the subquery, which can take neither."""
    tokens, end = parsed.tokens, span(*node.parts, text="").end
    at = next((at for at, token in enumerate(tokens) if token.start >= end), len(tokens))
    alias = node.args["alias"].this.meta.get("start") if node.alias else None
    while at < len(tokens) and (tokens[at].token_type is TokenType.ALIAS or tokens[at].start == alias):
        at += 1
    last = at if isinstance(node.parent, exp.Final) else at - 1
    if _kind(tokens, last + 1) is TokenType.TABLE_SAMPLE:
        last = _end_of_sample(tokens, last + 1)
    if last < at:
        return None
    start, end = tokens[at].start, tokens[last].end + 1
    return Edit(start, end, parsed.sql[start:end])


def _end_of_sample(tokens: list[Token], at: int) -> int:
    if _kind(tokens, at + 1) in _IN_A_FRACTION:  # ClickHouse's SAMPLE 1/10 OFFSET 1/2.
        while _kind(tokens, at + 1) in (*_IN_A_FRACTION, TokenType.OFFSET):
            at += 1
        return at + (_kind(tokens, at + 1) in (TokenType.MOD, TokenType.PERCENT, TokenType.ROWS))
    depth = 0
    for position in range(at + 1, len(tokens)):
        depth += (_kind(tokens, position) is TokenType.L_PAREN) - (_kind(tokens, position) is TokenType.R_PAREN)
        if _kind(tokens, position) is TokenType.R_PAREN and not depth:
            is_seeded = position + 1 < len(tokens) and tokens[position + 1].text.upper() in ("REPEATABLE", "SEED")
            return _end_of_sample(tokens, position + 1) if is_seeded else position
    raise BadQuery("That way to sample a table is not supported. Write TABLESAMPLE SYSTEM (n PERCENT).")


def _kind(tokens: list[Token], at: int) -> TokenType | None:
    return tokens[at].token_type if at < len(tokens) else None


def adjustments(binding: Binding, wrapped: Collection[exp.Table]) -> Iterator[Edit]:
    """For tables whose subqueries give their extra columns too, such as `_TABLE_SUFFIX`."""
    ids = {id(node) for node in wrapped}
    for column in binding.with_schemas:  # A subquery has no schema.
        if any(column.table.casefold() == node.name.casefold() for node in wrapped):
            yield Edit(span(column.parts[0], text="").start, span(column.parts[-2], text="").start, "")
    for star, fields in binding.stars:
        read = dict.fromkeys(id(one.relation.node) for one in fields if one.relation)
        if extras := dict.fromkeys(name for node in read if node in ids for name in binding.extras.get(node, ())):
            yield _leaving_out(star.this if isinstance(star, exp.Column) else star, ", ".join(extras))
    if any(node.parent_select and node.parent_select.args.get("prewhere") for node in wrapped):
        raise BadQuery("PREWHERE cannot be used on a table that is filtered for you. Write WHERE.")


def check_constants(binding: Binding, stand_in: str) -> None:
    """ClickHouse copies what WITH names into subqueries, where it could take the place of a filter's column."""
    for name in binding.constants:
        if not name.isidentifier() or re.search(rf"(?<!\w){name}(?!\w)", stand_in):
            raise BadQuery(f"The name {name} cannot be given in WITH here. Choose another.")


def _leaving_out(star: exp.Expr, names: str) -> Edit:
    if listed := star.args.get("except_"):
        start = span(listed[0], text="").start
        return Edit(start, start, f"{names}, ")
    end = star.meta["end"] + 1
    return Edit(end, end, f" EXCEPT ({names})")
