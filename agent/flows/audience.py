"""Whether an answer may be read by others than its asker."""

from dataclasses import replace

from agent.core.answer import Answer, Draft
from agent.core.errors import AskrowError
from agent.core.question import Asker
from agent.database.rights import Rights
from agent.flows.context import RunContext


def is_private(ctx: RunContext, answer: Answer) -> bool:
    """Open in a direct message, in a channel of the asker's role, and wherever `everyone` would be told the same."""
    if answer.silent or _is_among_equals(ctx):
        return False
    if any(part.restricted for part in answer.parts):
        return True
    if _has_public_rights(ctx):
        return False
    public = _public(ctx)
    if answer.choices or ctx.told_in_private or _follows_a_private_turn(ctx, answer):
        return True
    if not all(_same_for(public, ctx, draft) for draft in ctx.seen):
        return True
    if answer.status == "refused" and not (answer.lessons or any(part.query for part in answer.parts)):
        return False
    parts = answer.evidence or answer.parts
    return not all(_same_for(public, ctx, part.query) if part.query else part.sources for part in parts)


def is_open(ctx: RunContext) -> bool:
    """Whether the audience may read whatever the asker's queries give, which can be told before any has run."""
    return _is_among_equals(ctx) or _has_public_rights(ctx)


def onlookers(ctx: RunContext) -> list[Rights]:
    """The rights of whoever else may read the reply."""
    return [] if _is_among_equals(ctx) else [ctx.resources.rights(Asker())]


def _is_among_equals(ctx: RunContext) -> bool:
    channel = ctx.question.audience.channel
    return not channel or channel in ctx.rights.channels


def _has_public_rights(ctx: RunContext) -> bool:
    public = _public(ctx)
    return replace(ctx.rights, email=public.email) == public and not public.rows


def _public(ctx: RunContext) -> Rights:
    return ctx.resources.rights(Asker(timezone=ctx.question.asker.timezone))


def may_be_shown(ctx: RunContext, draft: Draft) -> bool:
    """Whether the model can be told of a query that it did not ask for, without making its answer private."""
    return _is_among_equals(ctx) or _same_for(_public(ctx), ctx, draft)


def _follows_a_private_turn(ctx: RunContext, answer: Answer) -> bool:
    """After "Who earns most?", the query for "When was she hired?" is one that anyone may run, and names her."""
    stands_alone = ctx.question.drafts or all(part.query and part.query.verified for part in answer.parts)
    return not stands_alone and any(turn.answer.private for turn in ctx.history)


def _same_for(public: Rights, ctx: RunContext, draft: Draft) -> bool:
    try:
        own, others = (ctx.resources.check(draft, rights) for rights in (ctx.rights, public))
    except AskrowError:
        return False
    return own.statement == others.statement
