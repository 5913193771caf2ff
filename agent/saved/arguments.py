"""Turning the text that fills a saved query's blanks into values to bind."""

from collections.abc import Mapping
from datetime import timedelta

from sqlglot import exp

from agent.calendar.periods import period_in
from agent.config.knowledge import ParameterType
from agent.core.answer import Draft, NameMatch
from agent.database.checked import CheckedQuery
from agent.entities.outcomes import Repaired
from agent.flows.context import RunContext
from agent.saved.templates import Argument, Template, inlined
from agent.text.normal_form import number_in


def typed_value(ctx: RunContext, kind: ParameterType, text: str) -> Argument | None:
    if kind == "name":
        return text
    if kind == "number":
        return number_in(text)
    period = period_in(text, ctx.today, ctx.resources.settings.answers)
    if period is None or kind == "period":
        return period
    return period.start if period.end - period.start == timedelta(days=1) else None


def draft_for(ctx: RunContext, template: Template, typed: Mapping[str, str]) -> Draft | str:
    """The query with its values bound and its names repaired, or why there is none. Raises if a role forbids it."""
    arguments: dict[str, Argument] = {}
    for blank, kind in template.types.items():
        value = typed_value(ctx, kind, typed[blank]) if blank in typed else None
        if value is None:
            return f"`{blank}` must be a {kind}."
        arguments[blank] = value
    repairs: tuple[NameMatch, ...] = ()
    if "name" in template.types.values():
        stored = _stored(ctx, template, arguments)
        if stored is None:
            return "A name matches no single stored value."
        arguments, repairs = stored
    dated = {blank: typed[blank] for blank, kind in template.types.items() if kind in ("date", "period")}
    return Draft(
        sql=template.saved.sql,
        database=template.database.name,
        says=template.saved.says,
        formats=template.saved.formats,
        parameters=template.bind(arguments, ctx.today),
        blanks={blank: dated.get(blank, str(value)) for blank, value in arguments.items()},
        repairs=repairs,
        today=ctx.today,
        verified=template.name,
    )


def _stored(
    ctx: RunContext, template: Template, arguments: dict[str, Argument]
) -> tuple[dict[str, Argument], tuple[NameMatch, ...]] | None:
    """Name repair works on literals, so it is given a copy of the query with the values written in."""
    outcome = ctx.resources.names.repair(_written_in(ctx, template, arguments), ctx.question.text)
    # A note means that a name is stored in several spellings, and one bound value would miss the others.
    if not isinstance(outcome, Repaired) or outcome.notes:
        return None
    spellings = {subject.casefold(): subject for subject in outcome.subjects}
    spellings |= {repair.mention.casefold(): repair.value for repair in outcome.repairs}
    names = {blank: spellings.get(text.casefold(), text) for blank, text in arguments.items() if isinstance(text, str)}
    repaired = _written_in(ctx, template, arguments | names)
    if not all(_exists(ctx, repaired, name) for name in names.values()):
        return None
    return arguments | names, outcome.repairs


def _written_in(ctx: RunContext, template: Template, arguments: Mapping[str, Argument]) -> CheckedQuery:
    sql = inlined(template.saved.sql, template.database, template.bind(arguments, ctx.today))
    return template.database.check(sql, ctx.rights)


def _exists(ctx: RunContext, query: CheckedQuery, name: str) -> bool:
    """Repair passes over codes and patterns, where any leftover words of the question would pass for a name."""
    database = ctx.resources.databases[query.database]
    for literal in query.tree.find_all(exp.Literal):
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
        return bool(database.query(sql, ctx.rights, rows=1).rows)
    return False
