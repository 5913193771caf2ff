"""The dimensions of a figure that a question filters on, or may group by."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from agent.flows.context import RunContext
from agent.flows.no_tools.metrics.asked import Asked
from agent.flows.no_tools.metrics.vocabulary import (
    OF_ANY_TABLE,
    or_alike,
    stems_of,
)
from agent.flows.no_tools.pointers import as_typed_or_stored
from agent.metrics.dimensions import Dimension
from agent.metrics.grains import GRAINS
from agent.text.terms import stem

GRAIN_WORDS = {word: grain for grain in GRAINS for word in (stem(grain), stem(f"{grain}ly".replace("yly", "ily")))}
MAX_NAMED = 4
"""Of dimensions, and of filters."""


def words_about(dimension: Dimension) -> set[str]:
    return stems_of(dimension.column) | (stems_of(dimension.source.table.name) if dimension.source else set())


def names_rows(ctx: RunContext, one: Dimension) -> bool:
    """Whether it is the name of a row that the figure's rows point to, for which its table's name stands."""
    return bool(one.source and one.hops and ctx.resources.row_name(one.source.table) == (one.source.name,))


def filters_in(
    ctx: RunContext, asked: Asked, dimensions: Sequence[Dimension], own: set[str]
) -> dict[Dimension, tuple[str, ...]] | None:
    """None if a value is stored where the metric does not reach."""
    found: dict[Dimension, list[str]] = defaultdict(list)
    for mention in sorted(asked.values, key=lambda each: each.start):
        best = mention.candidates[0]
        places = [each.columns for each in mention.candidates if each.value.casefold() == best.value.casefold()]
        dimension = next((one for one in dimensions if (one.source,) in places), None)
        # "Returned" is a status, but to the return rate it is only a part of its name.
        if stems_of(mention.text) <= own - _of_dates(dimensions):
            continue
        if dimension is None:
            return None
        found[dimension].append(ctx.gate.unmask(as_typed_or_stored(ctx, mention)) or mention.text)
    return {dimension: tuple(values) for dimension, values in found.items()}


def _of_dates(dimensions: Sequence[Dimension]) -> set[str]:
    """Beside `opened_on`, "open" is still a status. A word that a table's name has too says nothing of the kind."""
    return {
        term
        for one in dimensions
        if one.is_time and one.source
        for term in stems_of(one.column) - stems_of(one.source.table.name)
    }


def groupings_in(
    ctx: RunContext, asked: Asked, dimensions: Sequence[Dimension], own: set[str], several: Sequence[Dimension]
) -> Iterator[tuple[str, ...]]:
    """The sets of the dimensions that the question names, which leave none of its tables and columns unused."""
    said = or_alike(asked.stems)
    named: dict[frozenset[str], Dimension] = {}
    neighbours = [(stems_of(one), stems_of(other)) for one, other in pairwise(asked.words)]
    for one in dimensions:
        is_row_name = names_rows(ctx, one)
        called = (words_about(one) if is_row_name else stems_of(one.column)) - OF_ANY_TABLE
        # In "product category", the product is no dimension.
        columns = [stems_of(each.column) for each in dimensions if each.alias == one.alias and each is not one]
        if is_row_name and any(first == called and second in columns for first, second in neighbours):
            continue
        if one.kind == "text" and not one.is_key and (one in several or (called and called <= said)):
            named.setdefault(frozenset(called), one)
    options = {one.name: or_alike(words_about(one)) for one in list(named.values())[:MAX_NAMED]}
    grains = list(dict.fromkeys(GRAIN_WORDS[each] for each in sorted(asked.stems & GRAIN_WORDS.keys())))
    tables = {term for one in named.values() if one.source for term in stems_of(one.source.table.name)}
    # "Customer satisfaction" is only satisfaction.
    own = own.union(*(first for first, second in neighbours if first <= tables and second and second <= own))
    for size in range(3):
        for chosen in combinations(options, size):
            # In "which topic do customers raise most?", the model may take the customers for no dimension.
            if not asked.of_schema - own.union(*(options[name] for name in chosen), tables if chosen else ()):
                yield from ((*grain, *chosen) for grain in (*((each,) for each in grains), ()))
