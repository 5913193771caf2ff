"""Default filters on a draft: whose queries get them, when they are lifted, and what a model is told of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from agent.core.answer import Draft
from agent.core.errors import AskrowError, BadQuery, QueryTimeout, Refused
from agent.core.evidence import Evidence
from agent.core.files import digest
from agent.database.checked import CheckedQuery
from agent.database.default_filters.applying import Filtered, keeping, visible_filters, with_default_filters
from agent.database.default_filters.asked import asked_for
from agent.entities.live import LiveTable
from agent.entities.outcomes import Candidate
from agent.flows.context import RunContext
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined
from agent.saved.templates import with_dates
from agent.text.lists import listed

_PROBE_SECONDS = 3
_FAR_NEARER = 0.1


def takes_filters(draft: Draft) -> bool:
    """Of a stored draft: whether a model or a metric made it. Only a person's own SQL has no day."""
    return bool(draft.unfiltered or (draft.today and not (draft.verified or draft.approved)))


def filtered(ctx: RunContext, draft: Draft, query: CheckedQuery) -> Filtered:
    return with_default_filters(query, ctx.resources.databases[query.database], lifted(ctx, draft, query))


def lifted(ctx: RunContext, draft: Draft, query: CheckedQuery) -> tuple[str, ...]:
    """The filters that the draft lifts, and those that the query is itself about."""
    return (*draft.include, *asked_for(query, ctx.resources.databases[query.database], ctx.resources.row_name))


def kept_first(ctx: RunContext, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """Without the near misses that only filtered rows hold, if that leaves any."""
    if len(candidates) < 2 or any(one.sure for one in candidates):
        return candidates
    dropped: set[Candidate] = set()
    for columns in {one.columns for one in candidates}:
        table, own = columns[0].table, [one for one in candidates if one.columns == columns and one.parts]
        database = ctx.resources.databases[table.database]
        with suppress(AskrowError):
            if kept := keeping(database, table, ctx.rights):
                live = LiveTable(database, ctx.rights, table, seconds=1, kept=kept)
                held = live.holding([column.name for column in columns], [one.parts for one in own])
                dropped.update(one for one in own if one.parts not in held)
    # The nearest of all stays if it is far nearer: the asker may mean that very row.
    best = max((one.score for one in candidates if one not in dropped), default=0)
    return [one for one in candidates if one not in dropped or one.score > best + _FAR_NEARER]


def as_written(ctx: RunContext, draft: Draft, query: CheckedQuery) -> CheckedQuery:
    """A model is shown a query without the filters, or it would copy them into its next."""
    own = draft.without_filters()
    return (
        query
        if own is draft
        else ctx.resources.databases[query.database].check(own.sql, query.rights, query.parameters)
    )


def held_by(ctx: RunContext, query: CheckedQuery) -> Filtered | None:
    """The filters that a verified answer's SQL brought with it into a saved query, if they are still today's."""
    if "(SELECT * FROM " in query.sql:
        with suppress(AskrowError):
            filters = with_default_filters(query, ctx.resources.databases[query.database])
            return filters if filters.query is query and filters.left_out else None
    return None


def disclosed(ctx: RunContext, query: CheckedQuery, filters: Filtered, evidence: Evidence) -> Evidence:
    """With the SQL that ran, so that it can be pasted, and run again by a release that knows no filters."""
    draft, ran = evidence.draft, filters.query
    if ran.sql != query.sql:
        shown = with_dates(ran) if ran.parameters else ""
        draft = draft.model_copy(update={"sql": ran.sql, "shown": shown, "unfiltered": (digest(ran.sql), query.sql)})
    warnings = (*evidence.warnings, *filters.warnings, *_emptied(ctx, query, filters, evidence))
    narrowed = tuple(dict.fromkeys((*evidence.narrowed, *(table.name for table in ran.narrowed))))
    return replace(
        evidence,
        draft=draft,
        warnings=warnings,
        filters=filters.notes,
        left_out=tuple(filters.left_out),
        narrowed=narrowed,
    )


def _emptied(ctx: RunContext, query: CheckedQuery, filters: Filtered, evidence: Evidence) -> tuple[str, ...]:
    """A warning if the filters are the reason that nothing was found."""
    if filters.query is query or not evidence.found_nothing:
        return ()
    try:
        table = ctx.resources.databases[query.database].run(query, rows=2, seconds=_PROBE_SECONDS)
    except (BadQuery, Refused, QueryTimeout):
        return ()
    if Evidence(evidence.draft, table).found_nothing:
        return ()
    return (f"All that matches is left out by the usual filter on {listed(filters.left_out)}. Ask to include them.",)


def briefing(ctx: RunContext) -> Iterator[Masked]:
    databases = [one for one in ctx.resources.databases.values() if one.has_default_filters]
    reachable = [one for one in ctx.resources.retriever.reachable(ctx.rights) if one in databases] if databases else []
    if names := dict.fromkeys(one.name for each in reachable for one in visible_filters(each, ctx.rights)):
        yield fixed(
            "Code leaves these rows, and all that belong to them, out of every query, and tells the reader: {}. Do not "
            "filter them yourself. Only if the question is about them or asks for them, list them in `include`.",
            joined("; ", map(ctx.gate.mask, names)),
        )
