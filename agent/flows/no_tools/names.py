"""Guesses, from English wording, what a model with tools would say about the names in its query."""

import re
from itertools import pairwise
from typing import TypedDict

from agent.database.checked import CheckedQuery
from agent.text.keys import twin
from agent.text.stop_words import FUNCTION_WORDS

_QUOTES = "\"'`“”‘’«»„"
_INSISTS = r"\b(?:exactly|literally|precisely|spelled|spelt|verbatim)(?: (?:as|like|named|called))?\W+"
_INSISTED = (
    r"\W+(?:exactly|verbatim|sic|(?:exact|that|this) spelling|(?:spelled|spelt) (?:exactly|like|that|just|as))\b"
)
_INSISTENCE = re.compile(rf"[{_QUOTES}]|exact|literally|precisely|spel|verbatim|sic")
_EXISTS = re.compile(
    r"\b(?:(?:do|did) (?:we|you|i)(?: \w+)? (?:have|employ|know|stock|carry|sell)|(?:is|are|was) there|have we got)"
    r"(?: an?| any| some)?"
    r"(?:(?: \w+){0,3} (?:called|named|by the name of|with the (?:\w+ )?name)| (?!(?:by|in|at|of|for|from|on)\b)\w+)? $"
)
_DOES = re.compile(r"\bdoes (?:an? |the )?(?:\w+ )?$")
_EXIST = re.compile(r" (?:exist|work (?:here|for us))\b")
_IS = re.compile(r"\b(?:is|was) $")
_ON_RECORD = re.compile(
    r" (?:(?:an?|one of (?:our|the)) (?:customer|client|employee|member|user|supplier|vendor|patient|student)s?"
    r"(?: of ours| here)?|(?:in|on) (?:our|the) (?:database|system|records|books|catalog(?:ue)?|payroll))\W*$"
)
_THINGS = re.compile(r" ([a-z]{3,}s)\b")
_EVERYONE = (
    r"\b(?:named|called|(?:sur|fore)?names?(?: (?:is|are|was|being|equals?))?|all(?: the)?|every|each|any|many)"
    r"\W+(?:\w+ (?:or|and) )?{name}(?![\w'])|\b{name}e?s\b|\b{name}\W+(?:family|as (?:a|their|the) \w* ?\w*name)\b"
)
_NAMES_THE_PART = re.compile(
    r"\b(?:(?:first|given|last|family) ?|sur|fore)names?\b(?! (?:of|and|for)\b)", re.IGNORECASE
)


class RepairArguments(TypedDict):
    exact: list[str]
    everyone: list[str]
    same_column: bool


def repair_arguments(question: str, query: CheckedQuery) -> RepairArguments:
    """The keyword arguments of `Names.repair` for a question and the query that was written for it."""
    texts = [text for node in query.tree.walk(bfs=False) if node.is_string and (text := node.name.strip("% "))]
    # A person's name may be compared in two halves, in either order.
    pairs = [pair for one, other in pairwise(texts) for pair in ((one, other), (other, one))]
    typed = [pair for pair in pairs if twin(" ".join(pair)) in twin(question)]
    names = [*map(" ".join, typed), *(text for text in texts if not any(text in pair for pair in typed))]
    return RepairArguments(
        exact=[name for name in names if is_meant_exactly(name, question)],
        everyone=[name for name in names if _means_everyone(name, question)],
        same_column=bool(_NAMES_THE_PART.search(question)),
    )


def is_meant_exactly(typed: str, question: str) -> bool:
    """The asker quoted it, insisted on it, or asked whether it exists."""
    name, said = re.escape(twin(typed)), twin(question)
    patterns = (
        rf"(?<!\w)[{_QUOTES}] ?{name}[ .,?!]?[{_QUOTES}](?!\w)",
        rf"{_INSISTS}{name}(?!\w)",
        rf"(?<!\w){name}{_INSISTED}",
    )
    insists = _INSISTENCE.search(said) and any(re.search(pattern, said) for pattern in patterns)
    return bool(insists) or _asks_if_there_is(typed, question)


def _asks_if_there_is(typed: str, question: str) -> bool:
    said, name = twin(question), twin(typed)
    before, found, after = said.partition(name)
    if not found or after.startswith("'"):
        return False
    # "Do we have Metallica albums?" asks about albums.
    things = _THINGS.match(after)
    if _EXISTS.search(before) and not (things and things[1] not in FUNCTION_WORDS):
        return True
    return bool((_DOES.search(before) and _EXIST.match(after)) or (_IS.search(before) and _ON_RECORD.match(after)))


def _means_everyone(typed: str, question: str) -> bool:
    """The question is about all who have the name, as in "how many are called King"."""
    said = twin(question)
    return any(re.search(_EVERYONE.format(name=re.escape(name)), said) for name in (twin(typed), *twin(typed).split()))
