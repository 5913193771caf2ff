"""The words of a question that name nothing in the data, and what they may stand for."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent.core.errors import SetupError, Unavailable
from agent.database.schema import Table
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.vocabulary import (
    GRAIN_WORDS,
    OF_ANY_TABLE,
    OF_GRAMMAR,
    OPERATIONS,
    SUMS,
    or_alike,
    stems_of,
)
from agent.metrics.dimensions import KEY_WORD
from agent.metrics.metric import Metric
from agent.text.formats import phrase, table_phrase
from agent.text.inflection import singular
from agent.text.stop_words import ASKING_WORDS

_CLOSE = 0.54
"""Below this, the local embedder finds a column for any verb."""
_MAX_NAMES = 200
_MAX_UNPLACED = 3
_DETERMINERS = ("", "many", "the", "of", "our", "all", "list", "me", "which")
_PLACES = ("in", "to", "from", "for", "about", "with")
_TELLING = ("growth", "expensive", "cost", "worth", "people", "person")
"""Usual in questions, and yet they may stand for something that is not named."""


class LooseWords(NamedTuple):
    unknown: Sequence[str] = ()
    """Those that are not among the usual words of questions either, or that describe a noun."""
    near: Mapping[str, Sequence[str]] = {}
    """By word, the names that are close in meaning, as salary is to "payroll"."""
    vague: Sequence[str] = ()
    """Those that no name is close to, and that may yet stand for something."""
    unplaced: Sequence[str] = ()
    """The unknown ones that stand where a filter would, as in "late orders" and "orders to spain"."""


def loose_words(
    ctx: RunContext, text: str, words: Sequence[str], tables: Sequence[Table], metrics: Sequence[Metric]
) -> LooseWords:
    """`words` are those of the text that are no value, number or period."""
    names = [name for each in metrics for name in each.names]
    names += [name for table in tables for name in (table.id.name, *(column.name for column in table.columns))]
    known = or_alike(OPERATIONS.union(SUMS, OF_ANY_TABLE, GRAIN_WORDS, *map(stems_of, names)))
    spare = [word for word in words if stems_of(word) - known and word not in OF_GRAMMAR]
    unknown = [word for word in spare if singular(word) not in ASKING_WORDS and not word.endswith("est")]
    telling = [word for word in spare if word in (*unknown, *_TELLING) or word.endswith("est")]
    near = _near(ctx, telling, tables, metrics)
    unplaced = [word for word in unknown if word not in near and _stands_as_a_filter(word, text, known)]
    # "Large" is usual in questions, but in "how many large orders" the reader must hear that it did nothing.
    unknown += [word for word in spare if word not in (*telling, words[0]) and _describes(word, text, known)]
    return LooseWords(unknown, near, [word for word in telling if word not in near], unplaced[:_MAX_UNPLACED])


def _stands_as_a_filter(word: str, text: str, nouns: set[str]) -> bool:
    return _neighbours(word, text)[0] in _PLACES or _describes(word, text, nouns)


def _describes(word: str, text: str, nouns: set[str]) -> bool:
    before, after = _neighbours(word, text)
    return before in _DETERMINERS and bool(stems_of(after) & nouns)


def _neighbours(word: str, text: str) -> tuple[str, str]:
    found = re.search(rf"(?i)(?:^|(\w+) ){re.escape(word)}\b ?(\w*)", text)
    return ((found[1] or "").lower(), found[2]) if found else ("", "")


def _near(
    ctx: RunContext, words: Sequence[str], tables: Sequence[Table], metrics: Sequence[Metric]
) -> dict[str, list[str]]:
    """Empty without an embedder."""
    if not (words and ctx.gate.embedder):
        return {}
    names = [*(phrase(each.name) for each in metrics), *(table_phrase(each.id.name) for each in tables)]
    names += [phrase(one.name) for table in tables for one in table.columns if not KEY_WORD.search(one.name)]
    names = list(dict.fromkeys(names))[:_MAX_NAMES]
    try:
        vectors = ctx.gate.embedder.embed([*words, *names])
    except (SetupError, Unavailable):
        return {}
    found = {
        word: [names[at] for at in scores.argsort()[::-1] if scores[at] >= _CLOSE]
        for word, scores in zip(words, vectors[: len(words)] @ vectors[len(words) :].T, strict=True)
    }
    return {word: near for word, near in found.items() if near}
