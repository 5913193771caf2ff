"""Placeholders in SQL: in for the literals that are personal, and out again with the right quoting."""

import re
from collections.abc import Callable, Container, Iterator

from sqlglot import exp, tokenize
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import TokenType

from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.masking.placeholders import PLACEHOLDER, Placeholders, kind_of
from agent.pii.personal import PersonalColumns
from agent.sql.nodes import compared_with
from agent.sql.splice import Edit, replacing, splice

_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_STRINGS = (
    TokenType.STRING,
    TokenType.NATIONAL_STRING,
    TokenType.RAW_STRING,
    TokenType.BYTE_STRING,
    TokenType.HEREDOC_STRING,
)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_LITERAL = re.compile(r"(?<!\w)(?:N?'((?:[^']|'')*)'|(?<!\.)-?\d+(?:\.\d+)?(?![\w.]))")
_BETWEEN_WILDCARDS = re.compile(r"[^%]+")


def mask_literals(
    query: CheckedQuery, personal: PersonalColumns, placeholders: Placeholders, mask: Callable[[str], str]
) -> str:
    """The query's text with its personal literals replaced. `mask` is for text that no column speaks for."""
    edits = []
    for literal in query.find_all(exp.Literal, exp.National, exp.RawString, exp.ByteString):
        text = literal.name
        kind = _compared_kind(literal, query, personal)
        if isinstance(literal, exp.Literal) and not literal.is_string:
            masked = _mask_number(literal, kind, placeholders)
        else:
            masked = _mask_string(literal, kind, placeholders, mask)
            masked = masked if masked == text else _string(masked, query.dialect)
        if masked != text and (edit := replacing(literal, masked)):
            edits.append(edit)
    return splice(query.sql, (*edits, *_mask_pivoted(query, personal, placeholders)))


def mask_restored(text: str, placeholders: Placeholders) -> str:
    """For SQL that has no tree: a query that cannot be read, or the expression that names a column."""

    def masked(found: re.Match[str]) -> str:
        if found[1] is None:
            is_restored = found[0] in placeholders.put_back or len(found[0]) > 2
            return (is_restored and placeholders.known(found[0])) or found[0]
        value = found[1].replace("''", "'")
        restored = (span for span in placeholders.find(value) if value[span.start : span.end] in placeholders.put_back)
        hidden = placeholders.known(value) or placeholders.replace(value, restored)
        return found[0] if hidden == value else "'{}'".format(hidden.replace("'", "''"))

    return _LITERAL.sub(masked, text)


def _mask_pivoted(query: CheckedQuery, personal: PersonalColumns, placeholders: Placeholders) -> Iterator[Edit]:
    """PIVOT makes names of values, and a name that holds a personal value is masked like the value."""
    values = [
        part.name
        for value, lineage in query.headings
        if personal.shows(lineage)
        for part in value.find_all(exp.Literal, exp.National, exp.Identifier)
        if part.name
    ]
    masks = {value.casefold(): placeholders.of(value, "value") for value in values}
    pattern = "|".join(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])" for one in sorted(values, key=len, reverse=True))
    for name in query.find_all(exp.Identifier) if values else ():
        masked = re.sub(pattern, lambda found: masks.get(found[0].casefold(), ""), name.name, flags=re.IGNORECASE)
        if masked != name.name:
            yield from filter(None, [replacing(name, exp.to_identifier(masked, quoted=True).sql(query.dialect))])


def _compared_kind(literal: exp.Expr, query: CheckedQuery, personal: PersonalColumns) -> str | None:
    """The kind of the personal column that a literal is compared with."""
    # A field, an element or a wildcard table's column is no stored column, and is as personal as what it comes from.
    under = (one for node in compared_with(literal) for one in query.sources(node))
    return next(filter(None, map(personal.kind, under)), None)


def compared_columns(literal: exp.Expr, query: CheckedQuery) -> list[ColumnId]:
    """The stored columns that a literal is compared with."""
    return list(filter(None, map(query.source, compared_with(literal))))


def _is_threshold(literal: exp.Expr) -> bool:
    """A bound is the asker's own figure, unless it came from a placeholder. The model needs it to follow up."""
    return isinstance(literal.find_ancestor(exp.Predicate), _RANGES)


def _mask_number(literal: exp.Literal, kind: str | None, placeholders: Placeholders) -> str:
    text = literal.name
    if literal.find_ancestor(exp.Limit, exp.Offset, exp.Fetch) or isinstance(literal.parent, exp.Ordered | exp.Group):
        return text
    known = placeholders.known(text) or placeholders.known(f"-{text}")
    if known and (kind or len(text) > 2):
        return placeholders.of(text, kind_of(known))
    if kind and isinstance(literal.parent, exp.EQ | exp.NEQ | exp.In) and text != "0":
        return placeholders.of(text, "pay" if kind == "pay" else "number")
    return text


def _mask_string(literal: exp.Expr, kind: str | None, placeholders: Placeholders, mask: Callable[[str], str]) -> str:
    text = literal.name
    if not any(symbol.isalnum() for symbol in text):
        return text
    if kind is None:
        return (len(text) > 2 and placeholders.known(text)) or mask(text)
    is_format = re.fullmatch(r"(?:%[A-Za-z]\W*)+", text) and isinstance(literal.parent, exp.Func)
    if is_format or (_is_threshold(literal) and kind != "name"):
        return placeholders.known(text) or text
    return placeholders.known(text) or _BETWEEN_WILDCARDS.sub(lambda part: placeholders.of(part[0], kind), text)


def _string(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(dialect)


def only_compares(query: CheckedQuery, literals: Container[str]) -> bool:
    """Whether these are only compared with columns. Anywhere else, one could come back as `hex('Name_A')` does."""
    compared = [replacing(each, "") for each in query.find_all(exp.Literal, exp.National) if compared_with(each)]
    return all(
        any(edit and edit.start <= token.end and token.start < edit.end for edit in compared)
        for token in query.tokens
        if token.token_type in (*_STRINGS, TokenType.NUMBER) and token.text in literals
    )


def restore_sql(sql: str, dialect: str, placeholders: Placeholders, literals: set[str]) -> str:
    """Put the real values back. Each becomes a literal or part of one, so no stored text can turn into SQL.

    Those literals are added to `literals`.
    """
    try:
        tokens = tokenize(sql, read=dialect)
    except TokenError:
        return sql  # The guard will say what is wrong with it.
    edits = []
    for place, token in enumerate(tokens):
        is_alias = place > 0 and tokens[place - 1].token_type in (TokenType.ALIAS, TokenType.DOT)
        if token.token_type in _STRINGS:
            real = placeholders.restore_in_any_case(token.text)
            national = "N" if token.token_type == TokenType.NATIONAL_STRING else ""
            written = national + _string(real, dialect)
        elif token.token_type in (TokenType.VAR, TokenType.IDENTIFIER) and not is_alias:
            # A model may leave a placeholder bare, or put it in double quotes.
            if PLACEHOLDER.sub("", token.text).strip(" %"):
                continue
            real = placeholders.restore(token.text)
            written = _bare(real, token.text, dialect)
        else:
            continue
        if real != token.text:
            literals.update((real, real.removeprefix("-")))
            edits.append(Edit(token.start, token.end + 1, written))
    return splice(sql, edits)


def _bare(value: str, placeholder: str, dialect: str) -> str:
    if kind_of(placeholder) in ("pay", "number", "value", "birth", "trait") and _NUMBER.fullmatch(value):
        return f"({value})" if value.startswith("-") else value
    return _string(value, dialect)
