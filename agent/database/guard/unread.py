"""Finds words of a query that its syntax tree does not account for.

The parser drops some arguments that it does not expect. The server would still read them, past every check of the tree.
"""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from agent.database.guard.date_parts import is_date_part, takes_date_part
from agent.database.guard.lexing import TEXT_TOKENS, WAREHOUSES

_UNITS = frozenset("microsecond millisecond second minute hour day week month quarter year".split())  # noqa: SIM905
_CONSTANTS = """
null true false current_date current_time current_timestamp localtime localtimestamp interval array map struct
"""
_SYNTAX = """
absent against asymmetric at boolean both breadth by century charset columns conditional current dayofweek dayofyear
decade depth dow doy empty encoding epoch error exclude expansion following for format from groups ignore isodow isoyear
json keys lambda language last leading local materialized measures mode name names natural nested next no nulls of only
ordinality others path percent placing preceding precision query repeatable respect returning sample scalar seed sets
signed sounds symmetric ties time to trailing uescape unbounded unconditional unknown unsigned value varying within
without wrapper zone
"""
_KNOWN = frozenset((*_SYNTAX.split(), *_UNITS, *(f"{unit}s" for unit in _UNITS)))
_WAREHOUSE_SYNTAX = """
approximate connect_by_root conversion count default directed fill first include interpolate max min overflow prior
siblings start step truncate block nocycle totals corresponding strict
"""
_OF_WAREHOUSES = frozenset(_WAREHOUSE_SYNTAX.split())
_BEFORE_TABLES = {TokenType.FROM, TokenType.JOIN, TokenType.TABLE}
_BEFORE_WORDS = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.DCOLON}
_DEPTH = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_NAMES_AN_ARGUMENT = (TokenType.FARROW, TokenType.COLON_EQ)
_SHORT_QUERIES = frozenset({"table", "show", "desc", "describe", "summarize", "pivot", "unpivot"})
_SHORT_QUERIES |= {"pivot_wider", "pivot_longer"}
"""In brackets, DuckDB reads each of these and a table's name as a subquery. Other servers know only the first."""
_READERS = (exp.Column, exp.Table, exp.CurrentUser, exp.SessionUser, exp.CurrentRole, exp.CurrentCatalog)


def unread(sql: str, tokens: list[Token], tree: exp.Expr, grammar: Dialect) -> Iterator[int]:
    """The positions of the tokens that could be a table, a column or a variable, and that no node stands for."""
    placed: set[int] = set()
    words = set(_KNOWN)
    selects = 0
    is_warehouse = _name_of(grammar) in WAREHOUSES
    for node in tree.walk():
        placed.add(node.meta_get("start"))
        selects += isinstance(node, exp.Select)
        if not isinstance(node, exp.Identifier | exp.Literal) or node.meta_get("start") is None:
            texts = (value for value in node.args.values() if isinstance(value, str))
            words.update(word for text in texts for word in text.lower().split())
    for at, token in enumerate(tokens):
        if token.token_type is TokenType.SELECT and not (
            is_warehouse and tokens[at - 1].text == ":" and "select" in words
        ):
            selects -= 1
            lost = selects < 0
        elif token.token_type is TokenType.FROM and at and tokens[at - 1].token_type is TokenType.L_PAREN:
            lost = placed.isdisjoint(one.start for one in _rest_of_bracket(tokens, at))  # DuckDB needs no SELECT.
        else:
            open_to_doubt = at and token.start not in placed and token.token_type not in TEXT_TOKENS
            is_known = open_to_doubt and is_warehouse and _is_a_warehouses_word(tokens, at, words, grammar)
            lost = bool(open_to_doubt) and not is_known and _may_name_something(tokens, at, words, grammar)
        if lost or _is_short_query(tokens, at, grammar) or _starts_lost_value(sql, tokens, at, placed, grammar):
            yield at


def _name_of(grammar: Dialect) -> str:
    return type(grammar).__name__.lower()


def _is_a_warehouses_word(tokens: list[Token], at: int, syntax: set[str], grammar: Dialect) -> bool:
    """A key of a path, a part of a date or of a type, or one of the words that only their syntax has."""
    before, word = tokens[at - 1].token_type, tokens[at].text.lower()
    if before in (TokenType.DOT, TokenType.COLON) and all(part in syntax for part in word.split()):
        return True
    if before in (TokenType.DOTCOLON, TokenType.QDCOLON) or (before is TokenType.L_BRACKET and word == "*"):
        return True
    if re.match(r"(safe \. net|safe|net|ml) \. \w+ \(", " ".join(one.text.lower() for one in tokens[at : at + 6])):
        return True  # Calls are checked by their text.
    if word in ("sysdate", "systimestamp") and _name_of(grammar) in ("oracle", "redshift"):
        return tokens[at].token_type is not TokenType.IDENTIFIER
    if word == "max" and before is TokenType.L_PAREN and "max" in syntax and _name_of(grammar) in ("tsql", "redshift"):
        return tokens[at - 2].token_type in (TokenType.VARCHAR, TokenType.NVARCHAR, TokenType.VARBINARY)  # A length.
    if word in ("first", "last") and before is TokenType.FROM and tokens[at - 2].token_type is TokenType.R_PAREN:
        return tokens[min(at + 1, len(tokens) - 1)].text.lower() in ("ignore", "respect", "over")
    if tokens[at].token_type is TokenType.IDENTIFIER:
        return "." in word and set(word.split(".")) <= syntax  # BigQuery's `dataset.table`.column.
    after = tokens[at + 1] if at + 1 < len(tokens) else None
    if word == "max" and before is TokenType.L_PAREN:
        return tokens[at - 2].text.lower() in ("varchar", "nvarchar", "varbinary", "varying")
    if word in ("lateral", "fn") and at + 2 < len(tokens) and tokens[at + 2].token_type is TokenType.L_PAREN:
        return word == "lateral" or before is TokenType.L_BRACE
    if word == "key" and _called(tokens, at).startswith("json_object") and after and not _is_sign(after):
        return _name_of(grammar) in ("oracle", "trino")
    if (word in _OF_WAREHOUSES and not (_is_sign(tokens[at - 1]) and _is_sign(after))) or _is_in_a_type(
        tokens, at, grammar
    ):
        return True
    if is_date_part(word) and before in (TokenType.L_PAREN, TokenType.COMMA):
        return takes_date_part(_called(tokens, at), _name_of(grammar), first=before is TokenType.L_PAREN)
    return False


def _is_in_a_type(tokens: list[Token], at: int, grammar: Dialect) -> bool:
    """As in `STRUCT<INT64, DATE>`, `Array(String)`, or first in SQL Server's CONVERT."""
    parser = grammar.parser_class
    if tokens[at].token_type not in parser.TYPE_TOKENS:
        return False
    while at > 1 and tokens[at - 1].token_type in (*parser.TYPE_TOKENS, TokenType.COMMA):
        at -= 1
    around = next(call_around(tokens, at), None) if tokens[at - 1].token_type is not TokenType.LT else tokens[at - 2]
    return around is not None and (
        around.token_type in parser.NESTED_TYPE_TOKENS or around.text.lower().endswith("convert")
    )


def _is_short_query(tokens: list[Token], at: int, grammar: Dialect) -> bool:
    """The parser can take `(TABLE secret)` for a value with an alias."""
    if not 0 < at < len(tokens) - 1 or tokens[at - 1].token_type is not TokenType.L_PAREN or _is_quoted(tokens[at]):
        return False
    word, after = tokens[at].text.lower(), tokens[at + 1]
    starts = word in _SHORT_QUERIES if grammar == "duckdb" else word == "table"
    return starts and not _is_sign(after) and after.token_type is not TokenType.ALIAS


def _starts_lost_value(sql: str, tokens: list[Token], at: int, placed: set[int], grammar: Dialect) -> bool:
    """Names can look like syntax, so an argument of several tokens that left no trace is parsed by itself."""
    if not at or tokens[at - 1].token_type not in (TokenType.L_PAREN, TokenType.COMMA):
        return False
    argument, depth = [], 0
    for token in _rest_of_bracket(tokens, at):
        if token.start in placed:
            return False
        if token.token_type is TokenType.COMMA and not depth:
            break
        depth += _DEPTH.get(token.token_type, 0)
        argument.append(token)
    if len(argument) < 2 or re.fullmatch(r"(?i)(n?varchar|varbinary)\(max\)", "".join(one.text for one in argument)):
        return False
    try:
        [value] = grammar.parser().parse_into(exp.Condition, argument, sql)
    except SqlglotError:
        return False  # Syntax, such as a window's frame.
    return value is not None and value.find(*_READERS) is not None


def _may_name_something(tokens: list[Token], at: int, syntax: set[str], grammar: Dialect) -> bool:
    parser = grammar.parser_class
    kind, word = tokens[at].token_type, tokens[at].text.lower()
    before, after = tokens[at - 1], tokens[at + 1] if at + 1 < len(tokens) else None
    starts_value = _is_sign(before) and before.token_type not in _BEFORE_WORDS
    if kind is TokenType.IDENTIFIER:
        return before.token_type not in (TokenType.DCOLON, TokenType.ALIAS)  # A type's name.
    # DuckDB's ways to reach a column without its name.
    if kind in (TokenType.STAR, TokenType.HASH):
        return starts_value
    if word == "columns":
        calls = (name.text.lower() for name in call_around(tokens, at))
        return next((name for name in calls if name != "columns"), "") != "json_table" or starts_value
    if kind in (TokenType.SESSION_PARAMETER, TokenType.OBJECT_IDENTIFIER):
        return word != "regconfig"
    is_call = after is not None and after.token_type is TokenType.L_PAREN  # Calls are checked by their text.
    is_parameter = before.token_type is TokenType.COLON and word in syntax
    is_label = after is not None and after.token_type in _NAMES_AN_ARGUMENT and word in syntax
    if is_call or is_parameter or is_label or kind not in parser.ID_VAR_TOKENS or word in _CONSTANTS.split():
        return False
    if starts_value and _is_sign(after):
        # By itself between signs it is a value, but for MySQL's TIMESTAMPDIFF(DAY, …) and CONVERT(…, CHAR).
        converted = kind in parser.TYPE_TOKENS and _called(tokens, at) == "convert"
        return not converted and not (word in _UNITS and _called(tokens, at).startswith("timestamp"))
    if before.token_type in _BEFORE_TABLES:
        return kind not in parser.TYPE_TOKENS or _is_sign(after)
    return kind is TokenType.VAR and word not in syntax


def call_around(tokens: list[Token], position: int) -> Iterator[Token]:
    """What stands before each bracket that is open at a position, innermost first."""
    depth = 0
    for at in range(position - 1, 0, -1):
        depth -= _DEPTH.get(tokens[at].token_type, 0)
        if depth < 0:
            depth = 0
            yield tokens[at - 1]


def _rest_of_bracket(tokens: list[Token], position: int) -> Iterator[Token]:
    depth = 0
    for at in range(position, len(tokens)):
        token = tokens[at]
        if (depth := depth + _DEPTH.get(token.token_type, 0)) < 0:
            return
        yield token


def _called(tokens: list[Token], position: int) -> str:
    return next((token.text.lower() for token in call_around(tokens, position)), "")


def _is_sign(token: Token | None) -> bool:
    return token is None or not (_is_quoted(token) or re.match(r"\w|[^\x00-\x7f]", token.text))


def _is_quoted(token: Token) -> bool:
    return token.token_type in TEXT_TOKENS or token.token_type is TokenType.IDENTIFIER
