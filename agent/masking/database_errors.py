"""A database's error, cut down to words that cannot be stored values."""

import re
from collections.abc import Callable

_OMITTED = "…"
_MAX_CHARACTERS = 600
_QUOTED = re.compile(r"""(?<!\w)(["'`])(.*?)\1(?!\w)""", re.DOTALL)
_WORD = re.compile(r"\w+")
_ENGINE_WORDS = frozenset(
    _WORD.findall("""
    a add after aggregate aggregates alias all allowed ambiguous an and any appear applied are argument arguments array
    as at be because been before between bigint binary binder boolean by call calls can candidate candidates cannot case
    cast casts catalog char character characters clause clauses collation collations column columns compare constant
    contain contains conversion convert converted converting could data database datatype datatypes date datetime
    decimal dependent detail did different digit distinct divide division divisor do does double each empty end entry
    equal error escape evaluate exist exists expected explicit expression expressions failed field float for format
    found from full function functionally functions given got group has have having hint identifier illegal in
    incompatible inconsistent incorrect index input instead int integer interval into invalid is it join json large left
    length limit list literal malformed match matched matches mean might mismatch missing misuse mix mode month more
    must name near need negative nested no nonaggregated not null number numeric of on one only operand operation
    operator or order out outside overflow parse parser parsing part path pattern position precision query range real
    recognized reference referenced regular rejected result results return returned returns right row rows same scalar
    select set should single smallint specified sql statement string subquery such support supported syntax table term
    text than that the this time timestamp to token too truncated type types unexpected union unique unit unknown
    unrecognized unsupported use used uuid valid value values varchar varying was when where which while window with
    within without wrong year you zero zone
    """)
)


def without_values(message: str, masked_sql: str, in_schema: Callable[[str], bool]) -> str:
    """Keep only the words of database engines, of the schema and of SQL that the model has seen.

    Engines quote, cut and re-encode values in too many ways to list, so this lists what may stay.
    """
    written = set(_WORD.findall(masked_sql.casefold()))

    def is_name(word: str) -> bool:
        return not word.isdigit() and (word.casefold() in written or in_schema(word))

    def quoted(found: re.Match[str]) -> str:
        # Inside quotes a stored "Price" looks like a column, so only the query's own words are kept.
        own = all(word in written and not word.isdigit() for word in _WORD.findall(found[2].casefold()))
        return found[0] if own else _OMITTED

    def bare(found: re.Match[str]) -> str:
        return found[0] if found[0].casefold() in _ENGINE_WORDS or is_name(found[0]) else _OMITTED

    kept = _WORD.sub(bare, _QUOTED.sub(quoted, message))
    return re.sub(rf"{_OMITTED}(?:\W*{_OMITTED})+", _OMITTED, kept)[:_MAX_CHARACTERS]
