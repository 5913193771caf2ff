"""Pipe syntax, which the parser turns into plain SELECTs by merging steps. That holds only for some orders of steps."""

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import Token, TokenType

from agent.core.errors import BadQuery

_MISMERGED = re.compile(
    r"^(?!from )|lost "
    r"|limit (?!$|(?:select|extend) (?!over ))"
    r"|distinct (?!where |order |limit |$)"
    r"|order (?:where )*(?!where |limit |$)"
    r"|where (?:(?:where|join|inner|left|cross) )*(?:right|full|pivot|unpivot|tablesample) "
)
_SORTING = (TokenType.ASC, TokenType.DESC, TokenType.ORDER_BY)
_MODIFYING = (TokenType.DISTINCT, TokenType.ALIAS)


def has_pipes(tokens: list[Token]) -> bool:
    """Raises BadQuery for steps in an order whose meaning would change."""
    chains = list(_chains(tokens))
    if any(map(_MISMERGED.search, chains)):
        raise BadQuery("Pipe syntax is not supported with those steps in that order. Write a plain SELECT.")
    return bool(chains)


def _chains(tokens: list[Token]) -> Iterator[str]:
    """For each query that has pipes, the first word of each step.

    `over` follows a step with a window, and `lost` one with a word that would lose its effect.
    """
    levels, piped = [""], set[int]()
    for at, token in enumerate(tokens):
        kind, before = token.token_type, tokens[at - 1].token_type
        if kind is TokenType.L_PAREN:
            levels.append("")
        elif kind is TokenType.R_PAREN and levels[1:]:
            if len(levels) in piped:
                piped.remove(len(levels))
                yield levels[-1]
            levels.pop()
        elif kind is TokenType.PIPE_GT:
            piped.add(len(levels))
        elif kind is TokenType.OVER:
            levels = [level and f"{level}over " for level in levels]
        elif before is TokenType.PIPE_GT or (not levels[-1] and kind in (TokenType.FROM, TokenType.SELECT)):
            levels[-1] += f"{token.text.split()[0].lower()} " if token.text.strip() else ""
        elif (levels[-1].endswith("aggregate ") and kind in _SORTING) or (
            before is TokenType.SELECT and tokens[at - 2].token_type is TokenType.PIPE_GT and kind in _MODIFYING
        ):
            levels[-1] += "lost "
    if piped:
        yield levels[0]
