"""The names that a model corrected itself, to be shown like any other repair."""

from collections.abc import Container, Sequence

from agent.core.answer import NameMatch
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.entities.literals.filters import filters
from agent.entities.matching.rules import Nearness, nearness
from agent.entities.outcomes import Mention
from agent.entities.question_words import QuestionWords
from agent.text.inflection import is_plural_of, singular
from agent.text.keys import keys


def corrections(
    query: CheckedQuery, database: Database, mentions: Sequence[Mention], defined: Container[str] = ()
) -> tuple[NameMatch, ...]:
    """Each mention for which the query compares a candidate, in the candidate's own column, that nobody typed.

    A mention that was taken for several values has a match for each. `defined` are the texts of a metric's own SQL.
    """
    typed = [set(keys(mention.text)) for mention in mentions]
    compared = {
        (found.table, found.columns, tuple(keys(member))): member
        for found in (filters(query, database) if mentions else ())
        for member in found.members
        if member not in defined and not any(set(keys(member)) <= each for each in typed)
    }
    matches: dict[tuple[str, str], NameMatch] = {}
    spelled: dict[str, set[str]] = {}
    for mention in mentions:
        for candidate in mention.candidates:
            table, columns = candidate.columns[0].table, tuple(column.name for column in candidate.columns)
            parts = [((column,), part) for column, part in zip(columns, candidate.parts, strict=False)]
            if any((table, at, tuple(keys(text))) in compared for at, text in [(columns, candidate.value), *parts]):
                matches.setdefault((mention.text, candidate.value), candidate.match(mention.text))
                # "Nurses" were taken for each kind of nurse in the query, and not only for the one that was found.
                for (other, at, held), member in compared.items():
                    if (
                        (other, at) == (table, columns)
                        and _holds(held, mention)
                        and held != tuple(keys(candidate.value))
                    ):
                        match = candidate.match(mention.text).model_copy(update={"value": member})
                        matches.setdefault((mention.text, member), match)
                if not candidate.by_meaning:
                    spelled.setdefault(candidate.value, set()).add(mention.text)
    # "Dogs" is no misspelling of Dog, and beside it "animal" was not taken for Dog.
    return tuple(
        match
        for (text, value), match in matches.items()
        if text in spelled.get(value, {text}) and not is_plural_of(text, value)
    )


def misspelling_of(value: str, question: str, compared: Container[str]) -> str:
    """The words of the question that are a slip for a value which no index holds, and so no mention stands for.

    Words that the query compares as they are, in lower case in `compared`, were not taken for anything else.
    """
    asked, size = QuestionWords(question, frozenset()), len(keys(value))
    runs = (
        asked.typed(first, first + length - 1)
        for length in filter(None, (size, size - 1, size + 1) if size else ())
        for first in range(len(asked.words) - length + 1)
        if all(map(asked.continues, range(first + 1, first + length)))
    )
    typed = next((run for run in runs if nearness(run, value, person=False) <= Nearness.SLIP), "")
    return "" if typed.casefold() in compared or is_plural_of(typed, value) else typed


def _holds(words: Sequence[str], mention: Mention) -> bool:
    return set(map(singular, keys(mention.text))) < set(map(singular, words))
