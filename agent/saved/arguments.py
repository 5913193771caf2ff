"""Turning the text that fills a saved query's blanks into values to bind."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.config.knowledge import ParameterType
from agent.core.answer import Draft, NameMatch
from agent.core.errors import TooCostly
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.rights import Rights
from agent.entities.names import Names
from agent.entities.outcomes import Repaired
from agent.saved.templates import Argument, Template, inlined
from agent.text.normal_form import number_in


@dataclass(frozen=True)
class Asking:
    """What gives typed values their meaning: the question that holds them, whose it is, and its day."""

    text: str
    rights: Rights
    calendar: Calendar


def typed_value(asking: Asking, kind: ParameterType, text: str) -> Argument | None:
    if kind == "name":
        return text
    if kind == "number":
        return number_in(text)
    period = asking.calendar.read(text)
    if period is None or kind == "period":
        return period and period.dates
    return period.dates.start if period.dates.start == period.dates.last else None


def draft_for(template: Template, typed: Mapping[str, str], asking: Asking, names: Names) -> Draft | str:
    """The query with its values bound and its names repaired, or why there is none. Raises if a role forbids it."""
    arguments: dict[str, Argument] = {}
    for blank, kind in template.types.items():
        value = typed_value(asking, kind, typed[blank]) if blank in typed else None
        if value is None:
            return f"`{blank}` must be a {kind}."
        arguments[blank] = value
    repairs: tuple[NameMatch, ...] = ()
    if "name" in template.types.values():
        stored = _stored(template, arguments, asking, names)
        if stored is None:
            return "A name matches no single stored value."
        arguments, repairs = stored
    dates = (blank for blank, kind in template.types.items() if kind in ("date", "period"))
    dated = {blank: period.words for blank in dates if (period := asking.calendar.read(typed[blank]))}
    return Draft(
        sql=template.saved.sql,
        database=template.database.name,
        says=template.saved.says,
        formats=template.saved.formats,
        parameters=template.bind(arguments, asking.calendar.today),
        blanks={blank: dated.get(blank, str(value)) for blank, value in arguments.items()},
        periods="named",
        repairs=repairs,
        today=asking.calendar.today,
        verified=template.name,
    )


def _stored(
    template: Template, arguments: dict[str, Argument], asking: Asking, names: Names
) -> tuple[dict[str, Argument], tuple[NameMatch, ...]] | None:
    """Name repair works on literals, so it is given a copy of the query with the values written in."""
    outcome = names.repair(_written_in(asking, template, arguments), asking.text)
    # A note means that a name is stored in several spellings, and one bound value would miss the others.
    if not isinstance(outcome, Repaired) or outcome.notes:
        return None
    spellings = {subject.casefold(): subject for subject in outcome.subjects}
    spellings |= {repair.mention.casefold(): repair.value for repair in (*outcome.repairs, *outcome.unannounced)}
    stored = {blank: spellings.get(text.casefold(), text) for blank, text in arguments.items() if isinstance(text, str)}
    repaired = _written_in(asking, template, arguments | stored)
    if not all(_exists(template.database, repaired, name) for name in stored.values()):
        return None
    return arguments | stored, outcome.repairs


def _written_in(asking: Asking, template: Template, arguments: Mapping[str, Argument]) -> CheckedQuery:
    sql = inlined(template.saved.sql, template.database, template.bind(arguments, asking.calendar.today))
    return template.database.check(sql, asking.rights)


def _exists(database: Database, query: CheckedQuery, name: str) -> bool:
    """Repair passes over codes and patterns, where any leftover words of the question would pass for a name."""
    for literal in query.find_all(exp.Literal):
        comparison = literal.find_ancestor(exp.Predicate)
        if literal.name != name or comparison is None:
            continue
        probe = (comparison.this.eq(literal.copy()) if isinstance(comparison, exp.NEQ | exp.In) else comparison).copy()
        sources = [query.source(column) for column in comparison.find_all(exp.Column)]
        tables = {source.table for source in sources if source}
        if None in sources or len(tables) != 1:
            return False
        stored = {column.name: query.source(column) for column in comparison.find_all(exp.Column)}
        for column in list(probe.find_all(exp.Column)):
            if source := stored.get(column.name):
                column.replace(exp.column(source.name, quoted=True))
        sql = f"SELECT 1 FROM {database.table_sql(tables.pop())} WHERE {probe.sql(query.dialect)} LIMIT 1"
        with suppress(TooCostly):
            return bool(database.query(sql, query.rights, rows=1).rows)
    return False
