"""SQL that came by way of a web page, a chat or a word processor."""

import re

import sqlglot
from sqlglot.errors import SqlglotError

from agent.sql.splice import Edit, splice

ODD_SPACE = re.compile("[\u00a0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]")


def with_plain_spaces(sql: str, dialect: str) -> str:
    """A no-break space within quotes is data, unless the paste left no plain space anywhere."""
    plain = ODD_SPACE.sub(" ", sql)
    if plain == sql or " " not in sql:
        return plain
    try:
        tokens = sqlglot.tokenize(plain, read=dialect)
    except SqlglotError:
        return sql
    quoted = (token for token in tokens if token.token_type.name.endswith(("STRING", "IDENTIFIER")))
    return splice(plain, [Edit(token.start, token.end + 1, sql[token.start : token.end + 1]) for token in quoted])
