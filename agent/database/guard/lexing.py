"""Makes a query's text split into the same tokens on the server as in the parser, and changes nothing else."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlglot.tokenizer_core import Token, TokenType

from agent.core.errors import BadQuery, ForeignSyntax
from agent.database.spelling import Spelling
from agent.sql.splice import Edit, splice

TEXT_TOKENS = {kind for kind in TokenType if kind.name == "STRING" or kind.name.endswith("_STRING")}
_QUOTED_TOKENS = TEXT_TOKENS | {TokenType.IDENTIFIER}
_BITS = r"[bx]'[0-9a-f]*'|0[bx][0-9a-f]+"
_POSTGRESQL = (
    rf"""(?:n|u&)?'(?:[^']|'')*'|(?:u&)?"(?:[^"]|"")+"|e'(?:[^'\\]|\\.|'')*'|{_BITS}"""
    r"|(?-i:(?P<tag>\$(?:[A-Za-z_]\w*)?\$)(?:(?!(?P=tag)).)*(?P=tag))"
)
_MYSQL = rf"""n?'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|`(?:[^`]|``)+`|{_BITS}"""
_STANDARD, _ESCAPED = r"'(?:[^']|'')*'", r"'(?:[^'\\]|\\.|'')*'"
_NAME, _TICKED = r'''"(?:[^"]|"")+"''', r"`(?:[^`]|``)+`"
_NUMBER = r"0[bx][0-9a-f]+"
_SPARK = rf"""x?{_ESCAPED}|"(?:[^"\\]|\\.|"")*"|r'[^']*'|r"[^"]*"|{_TICKED}"""
_BIGQUERY = "|".join(
    rf"(?:r|b|rb|br)?(?:{mark * 3}(?:(?!{mark * 3})[^\\]|\\.)*{mark * 3}|{mark}(?:[^{mark}\\]|\\.)*{mark})"
    for mark in "'\""
)
_WAREHOUSES = {
    "snowflake": rf"x?{_ESCAPED}|{_NAME}|\$\$(?:(?!\$\$).)*\$\$",
    "bigquery": rf"{_BIGQUERY}|`[^`\\]+`|{_NUMBER}",
    "databricks": _SPARK,
    "spark": _SPARK,
    # A backslash before a quote is left out, so that text ends at the same place whether or not it escapes.
    "redshift": rf"n?'(?:[^'\\]|\\[^']|'')*'|{_NAME}",
    "clickhouse": rf"""[bx]?{_ESCAPED}|"(?:[^"\\]|"")+"|`(?:[^`\\]|``)+`|{_NUMBER}""",
    "trino": rf"(?:x|u&)?{_STANDARD}|{_NAME}|{_NUMBER}",
    "tsql": rf"n?{_STANDARD}|{_NAME}|\[(?:[^\]]|\]\])+\]|{_NUMBER}",
    "oracle": rf'''n?{_STANDARD}|"[^"]+"''',
}
WAREHOUSES = frozenset(_WAREHOUSES)
QUOTING = {
    dialect: re.compile(forms, re.ASCII | re.DOTALL | re.IGNORECASE)
    for dialect, forms in {"postgres": _POSTGRESQL, "duckdb": _POSTGRESQL, "mysql": _MYSQL, **_WAREHOUSES}.items()
}
"""Each server's own rules for where quoted text and names end."""

# Written without a space, these would start a comment, a prefixed string or a longer number.
_RUN_TOGETHER = re.compile(r"""--|/[*/]|[\w&]['"$]|\d[^\W\d]""")
_IN_A_NAME = re.compile(r"[\w$]|[^\x00-\x7f]")


def plain_text(sql: str, tokens: list[Token], spelling: Spelling) -> str:
    """Without comments and unusual spaces, and with a space wherever a server might read two tokens as one."""
    edits = list(_between(sql, tokens, spelling.dialect in QUOTING))
    if spelling.dialect in ("databricks", "spark"):
        # Spark would take 'O''Neil' for two texts and join them, without the quote.
        pairs = (pair for pair in pairwise(tokens) if all(one.token_type is TokenType.STRING for one in pair))
        doubled = {after.start for before, after in pairs if sql[before.end : after.start + 1] == "''"}
        edits = [Edit(edit.start - 1, edit.end + 1, r"\'") if edit.start in doubled else edit for edit in edits]
    for token in tokens:
        written = sql[token.start : token.end + 1]
        if spelling.dialect == "redshift" and token.token_type in TEXT_TOKENS and "\\'" in written:
            standard = re.sub(r"(?s)\\.", lambda pair: "''" if pair[0] == "\\'" else pair[0], written)
            edits.append(Edit(token.start, token.end + 1, standard))
        if token.token_type in _QUOTED_TOKENS or _is_suffixed(token, written, spelling.dialect):
            continue
        if " " in token.text and re.search(r"[^\w\s]", written):
            edits.append(Edit(token.start, token.end + 1, token.text))  # A comment inside GROUP BY or the like.
        elif re.search(r"[^\S \t\r\n]", written):
            edits.append(Edit(token.start, token.end + 1, " ".join(written.split())))
        elif token.token_type is TokenType.VAR and written[0].isdigit() and spelling.dialect in QUOTING:
            edits.append(Edit(token.start, token.end + 1, spelling.quote(written)))
    return splice(sql[: tokens[-1].end + 1], edits)[tokens[0].start :]


def _between(sql: str, tokens: list[Token], separate: bool) -> Iterator[Edit]:
    for before, after in pairwise(tokens):
        if after.start <= before.end:
            continue  # The parser makes several tokens of a number with a suffix, such as 1L.
        is_part = before.token_type is TokenType.NUMBER and sql[before.start - 1] == "."
        if separate and is_part and re.fullmatch(r"\w\.\d+[^\W\d]", sql[before.start - 2 : before.end + 2]):
            raise BadQuery("A name after a dot that starts with a digit needs quotes.")
        touching = separate and _RUN_TOGETHER.fullmatch(sql[before.end : after.start + 1])
        gap = sql[before.end + 1 : after.start]
        if touching or gap.strip(" \t\r\n") or (not gap and _could_join(sql, before, after)):
            yield Edit(before.end + 1, after.start, " ")


def _is_suffixed(token: Token, written: str, dialect: str) -> bool:
    return dialect in WAREHOUSES and token.token_type is not TokenType.VAR and written[:1].isdigit()


def _could_join(sql: str, before: Token, after: Token) -> bool:
    """A name may lose or gain its quotes when it is replaced: `"notes"_old` must not become `notes_old`."""
    quoted = (before.token_type in _QUOTED_TOKENS, after.token_type in _QUOTED_TOKENS)
    edges = (sql[before.end], sql[after.start])
    return any(quoted) and all(one or _IN_A_NAME.match(edge) for one, edge in zip(quoted, edges, strict=True))


def check_quoting(sql: str, tokens: list[Token], dialect: str) -> None:
    """A string that ended elsewhere on the server would turn text that was never checked into SQL."""
    if dialect in ("databricks", "spark") and "${" in sql:
        raise BadQuery("The server would put one of its settings in the place of ${…}. Write concat('$', '{…}').")
    for token, following in pairwise([*tokens, None]):
        assert token is not None
        written = sql[token.start : token.end + 1]
        if token.token_type in _QUOTED_TOKENS:
            # PostgreSQL reads a string that continues E'…' on the next line with escapes too.
            continued = written[0] in "eE" and following is not None and following.token_type in TEXT_TOKENS
            agreed = bool(QUOTING[dialect].fullmatch(written)) and not continued
        else:
            _check_unquoted(token, written, dialect)
            agreed = not re.search(r"""^\$|['"`\\]|--|/\*""", written)
        if not agreed:
            raise not_as_written(
                "The query quotes something in a way that is not supported. Write text as '…'.", dialect
            )


def not_as_written(message: str, dialect: str) -> BadQuery:
    """On a warehouse, a saved query may still pass once it is generated anew."""
    return ForeignSyntax(message, dialect) if dialect in WAREHOUSES else BadQuery(message)


def _check_unquoted(token: Token, written: str, dialect: str) -> None:
    if dialect == "mysql" and "#" in written:
        raise BadQuery("On MySQL, # starts a comment. To read JSON, write JSON_EXTRACT(value, path).")
    # These start comments, variables, links to other servers and, in ClickHouse's typographic quotes, text.
    signs = r"@|//|^#|[^\w\x00-\x7f]" if dialect in ("oracle", "tsql") else r"@|//|#|[^\w\x00-\x7f]"
    if dialect in WAREHOUSES and (sign := re.search(signs, written)):
        raise BadQuery(f"Line {token.line} has {sign[0]} outside quotes, which is not supported. Remove it.")
    # DuckDB takes some invisible characters for spaces, and only the parser finds keywords in other alphabets.
    if not "".join(written.split()).isprintable() or not (written.isascii() or token.token_type is TokenType.VAR):
        raise BadQuery(f"Line {token.line} has an invisible or unusual character. Remove it, or quote the name.")
