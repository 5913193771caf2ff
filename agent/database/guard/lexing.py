"""Makes a query's text split into the same tokens on the server as in the parser, and changes nothing else."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlglot.tokenizer_core import Token, TokenType

from agent.core.errors import BadQuery
from agent.database.spelling import Spelling
from agent.sql.splice import Edit, splice

TEXT_TOKENS = {kind for kind in TokenType if kind.name.endswith("STRING")}
_QUOTED_TOKENS = TEXT_TOKENS | {TokenType.IDENTIFIER}
_BITS = r"[bx]'[0-9a-f]*'|0[bx][0-9a-f]+"
_POSTGRESQL = (
    rf"""(?:n|u&)?'(?:[^']|'')*'|(?:u&)?"(?:[^"]|"")+"|e'(?:[^'\\]|\\.|'')*'|{_BITS}"""
    r"|(?-i:(?P<tag>\$(?:[A-Za-z_]\w*)?\$)(?:(?!(?P=tag)).)*(?P=tag))"
)
_MYSQL = rf"""n?'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|`(?:[^`]|``)+`|{_BITS}"""
QUOTING = {
    dialect: re.compile(forms, re.ASCII | re.DOTALL | re.IGNORECASE)
    for dialect, forms in {"postgres": _POSTGRESQL, "duckdb": _POSTGRESQL, "mysql": _MYSQL}.items()
}
"""Each server's own rules for where quoted text and names end."""

# Written without a space, these would start a comment, a prefixed string or a longer number.
_RUN_TOGETHER = re.compile(r"""--|/\*|[\w&]['"$]|\d[^\W\d]""")


def plain_text(sql: str, tokens: list[Token], spelling: Spelling) -> str:
    """Without comments and unusual spaces, and with a space wherever a server might read two tokens as one."""
    edits = list(_between(sql, tokens, spelling.dialect in QUOTING))
    for token in tokens:
        written = sql[token.start : token.end + 1]
        if token.token_type in _QUOTED_TOKENS:
            continue
        if re.search(r"[^\S \t\r\n]", written):
            edits.append(Edit(token.start, token.end + 1, " ".join(written.split())))
        elif token.token_type is TokenType.VAR and written[0].isdigit() and spelling.dialect in QUOTING:
            edits.append(Edit(token.start, token.end + 1, spelling.quote(written)))
    return splice(sql[: tokens[-1].end + 1], edits)[tokens[0].start :]


def _between(sql: str, tokens: list[Token], separate: bool) -> Iterator[Edit]:
    for before, after in pairwise(tokens):
        touching = separate and _RUN_TOGETHER.fullmatch(sql[before.end : after.start + 1])
        if touching or sql[before.end + 1 : after.start].strip(" \t\r\n"):
            yield Edit(before.end + 1, after.start, " ")


def check_quoting(sql: str, tokens: list[Token], dialect: str) -> None:
    """A string that ended elsewhere on the server would turn text that was never checked into SQL."""
    for token, following in pairwise([*tokens, None]):
        assert token is not None
        written = sql[token.start : token.end + 1]
        if token.token_type in _QUOTED_TOKENS:
            # PostgreSQL reads a string that continues E'…' on the next line with escapes too.
            continued = written[0] in "eE" and following is not None and following.token_type in TEXT_TOKENS
            agreed = bool(QUOTING[dialect].fullmatch(written)) and not continued
        else:
            agreed = not re.search(r"""^\$|['"`\\]|--|/\*""", written)
        if not agreed:
            raise BadQuery("The query quotes something in a way that is not supported. Write text as '…'.")
