"""What `askrow doctor` says of a database's default filters and of its freshness."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from agent.core.errors import SetupError
from agent.database.database import Database
from agent.database.default_filters.definitions import filters_of, validate_filters
from agent.database.default_filters.reach import reach_of
from agent.database.freshness.freshness import ALL_TIME, findings_of
from agent.database.freshness.signals import Signal
from agent.database.freshness.watch import Watch
from agent.database.freshness.wording import notes_for
from agent.database.rights import UNRESTRICTED
from agent.database.upstream import origins_of
from agent.text.lists import listed

_Results: TypeAlias = Iterator[tuple[Literal["ok", "warning", "problem"], str]]
_LISTED = 12


def default_filters(database: Database) -> _Results:
    validate_filters(database)
    reaches = {table.id.label: reach_of(database, table.id) for table in database.schema(UNRESTRICTED).tables}
    for name in dict.fromkeys(one.name for one in filters_of(database)):
        held = [label for label, reach in reaches.items() if any(route.filter.name == name for route in reach.routes)]
        yield "ok", f"The filter on {name} holds for {listed(held, limit=_LISTED)}."
        if beyond := [label for label, reach in reaches.items() if any(one.name == name for one in reach.beyond)]:
            cure = "Answers say so. Leave those rows out in the SQL that builds it, or add it to `deny`."
            yield "warning", f"The filter on {name} cannot reach into {listed(beyond, limit=_LISTED)}. {cure}"


def freshness(database: Database) -> _Results:
    signals: list[Signal] = []
    for name, check in Watch(database).checks().items():
        try:
            signals += check()
        except SetupError as error:
            yield "problem", str(error)
        else:
            yield "ok", f"Read {name}."
    tables = [table.id for table in database.schema(UNRESTRICTED).tables] if signals else []
    origins = {origin for table in tables for origin in origins_of(database, table)}
    if lost := [one.name for one in signals if one.from_query and one.about is not None and not one.about & origins]:
        cure = "Name their tables in the query's `feeds` column, or say in `built_from` what is built from them."
        yield "warning", f"No table that Askrow reads is known to rest on {listed(lost, limit=_LISTED)}. {cure}"
    found = findings_of(database, signals, dict.fromkeys(tables, ALL_TIME), [UNRESTRICTED])
    yield from (("warning", note) for note in notes_for([one for one in found if one.state != "fresh"], _LISTED))
