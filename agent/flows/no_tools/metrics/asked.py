"""What code can find in a question by itself: stored values, a number, periods, and the words that are left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.entities.outcomes import Mention
from agent.flows.context import RunContext
from agent.flows.no_tools.intents import without_chart
from agent.flows.no_tools.metrics.periods import Times, times_in
from agent.flows.no_tools.metrics.vocabulary import (
    AVERAGES,
    NEGATIONS,
    OF_ANY_TABLE,
    OPERATIONS,
    THRESHOLDS,
    stems_of,
)
from agent.flows.no_tools.pointers import as_typed_or_stored
from agent.flows.retrieving import Context
from agent.text.normal_form import number_in
from agent.text.words import ascii_words


@dataclass(frozen=True)
class Asked:
    words: Sequence[str]
    """As typed, but for those of its periods and of the stored values that it names."""
    stems: frozenset[str]
    of_schema: frozenset[str]
    """Those of them that name a table, a column or an operation."""
    values: tuple[Mention, ...]
    limit: int | None
    negates: bool
    times: Times


def asked_in(ctx: RunContext, context: Context) -> Asked | None:
    """None if it has dates or numbers that no plan can use."""
    if (times := times_in(context.text, ctx.calendar)) is None:
        return None
    tables = context.grounding.focus
    of_tables = {term for table in tables for term in stems_of(table.id.name)}
    of_schema = of_tables.union(*(stems_of(column.name) for table in tables for column in table.columns))
    rest, values = times.rest, []
    for mention in context.linking.mentions:
        typed, best = stems_of(mention.text), mention.candidates[0]
        is_spelled = mention.text.casefold() == best.value.casefold()
        # "Product" is also a ticket's topic, and "opened" is near its status.
        is_a_word = typed <= of_tables or (typed <= of_schema and not is_spelled)
        if (
            rest[mention.start : mention.end].strip()
            and (is_spelled or as_typed_or_stored(ctx, mention))
            and not is_a_word
        ):
            values.append(mention)
            rest = rest[: mention.start] + " " * (mention.end - mention.start) + rest[mention.end :]
    rest = without_chart(rest)
    said = ascii_words(rest)
    numbers = [number for word in said if word != "one" and (number := number_in(word)) is not None]
    limit = numbers[0] if numbers and isinstance(numbers[0], int) and not THRESHOLDS.intersection(said) else None
    if numbers[1:] or (numbers and not limit) or ("than" in said and stems_of(rest) & AVERAGES):
        return None
    stems = frozenset(stems_of(rest))
    named = stems & (of_schema | OPERATIONS) - OF_ANY_TABLE
    negates = not NEGATIONS.isdisjoint(said)
    return Asked(re.findall(r"\w\w+", rest), stems, named, tuple(values), limit, negates, times)
