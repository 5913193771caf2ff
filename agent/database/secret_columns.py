"""Columns that hold credentials, which nobody can read unless settings say so."""

import re
from collections.abc import Iterable
from functools import lru_cache

from agent.database.catalog import Catalog
from agent.database.schema import Column, ColumnId
from agent.text.words import words

_SECRET = re.compile(
    r"""(?:^|\ )(?:
        \w*pass\ ?(?:word|wd|phrase|code|hash)s? | pwd | pw\ ?hash | (?:user|hashed|encrypted)\ (?:pass|pw) | salt
      | \w*secrets? | \w*token | (?:access|refresh|auth|oauth|api)\ tokens | credentials? | jwt | t?otp | cvv2? | cvc
      | (?:api|private|secret|access|signing|encryption|session|activation|auth|ssh)\ ?keys?
      | (?:recovery|backup|reset|security|otp|mfa|totp)\ (?:codes?|answer|seed) | pin\ (?:hash|digest)
    )(?:\ (?:hash|hashed|digest|salt|encrypted|enc|ciphertext|value|key|text|plain|md5|sha\d*|old|new|\d+))*$""",
    re.VERBOSE,
)
_ABOUT_A_SECRET = frozenset({"is", "has", "needs", "requires", "uses", "must", "num", "count"})


def secret_columns(catalog: Catalog, not_secret: Iterable[str]) -> set[ColumnId]:
    """`not_secret` are the rules of that setting."""
    found = {
        ColumnId(table.id, one.name) for table in catalog.tables.values() for one in table.columns if is_secret(one)
    }
    return found.difference(*(catalog.columns_named(rule, opens=True) for rule in not_secret))


def is_secret(column: Column) -> bool:
    """Goes by how the name ends: `password_hash` is one, `password_changed_at` and `token_count` are not."""
    return _is_secret(column.name, column.kind)


@lru_cache(maxsize=50_000)
def _is_secret(column: str, kind: str) -> bool:
    name = words(column)
    if not name or name[0] in _ABOUT_A_SECRET or kind in ("boolean", "date", "timestamp", "time"):
        return False
    if kind in ("integer", "decimal", "float"):
        return name[-1] in ("password", "passcode", "otp", "cvv", "cvv2", "cvc")
    return bool(_SECRET.search(" ".join(name)))
