"""How one dialect writes names and text."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy
from sqlglot.errors import SqlglotError

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FOLDS = {NormalizationStrategy.LOWERCASE: str.lower, NormalizationStrategy.UPPERCASE: str.upper}


def loosely(name: str) -> str:
    """What "Order Details", order_details and OrderDetails have in common."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def nearest(name: str, known: Iterable[str]) -> str:
    """A hint to append to a message, or nothing."""
    by_key = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_key, n=3, cutoff=0.7)
    return f" Did you mean {' or '.join(by_key[key] for key in close)}?" if close else ""


class Spelling:
    def __init__(self, dialect: str, reserved: Iterable[str]) -> None:
        self.dialect = dialect
        self.grammar = Dialect.get_or_raise(dialect)
        self._fold = _FOLDS.get(self.grammar.normalization_strategy)
        self._reserved = {word.upper() for word in reserved}
        self._quoted: dict[str, str] = {}

    def quote(self, name: str) -> str:
        """The name, in quotes only where it needs them."""
        if name not in self._quoted:
            self._quoted[name] = name if self._is_plain(name) else exp.to_identifier(name, True).sql(self.grammar)
        return self._quoted[name]

    def literal(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.grammar)

    def read(self, identifier: exp.Expr) -> str:
        """The name as the server takes it."""
        return self._fold(identifier.name) if self._fold and not identifier.args.get("quoted") else identifier.name

    def reaches(self, identifier: exp.Expr, name: str, *, table: bool = False) -> bool:
        """Whether the server takes this spelling to mean `name`."""
        if not identifier.args.get("quoted") and identifier.name.upper() in self._reserved:
            return False
        by_case = table or self.dialect == "clickhouse"
        if self._fold or (by_case and self.grammar.normalization_strategy is NormalizationStrategy.CASE_SENSITIVE):
            return self.read(identifier) == name
        # SQLite and DuckDB ignore the case of ASCII letters alone, as `bytes.lower` does.
        return identifier.name.encode().lower() == name.encode().lower()

    def _is_plain(self, name: str) -> bool:
        word = name.upper()
        if not _PLAIN.fullmatch(name) or word in self._reserved or (self._fold and self._fold(name) != name):
            return False
        if word not in self.grammar.tokenizer_class.KEYWORDS and word not in (
            self.grammar.parser_class.NO_PAREN_FUNCTION_PARSERS
        ):
            return True
        # A word that the server takes as a name may still be one that the guard's parser does not.
        try:
            tree = sqlglot.parse_one(f"SELECT {name}, {name} + 1 FROM {name} GROUP BY {name}", read=self.grammar)
        except SqlglotError:
            return False
        return sum(node.name == name and not node.quoted for node in tree.find_all(exp.Identifier)) == 4
