"""Whether an answer may be read by others than its asker."""

from dataclasses import replace

from agent.core.answer import Answer, Draft
from agent.core.errors import AskrowError
from agent.core.question import Asker
from agent.database.rights import Rights
from agent.flows.context import RunContext


def is_private(ctx: RunContext, answer: Answer) -> bool:
    """Open in a direct message, in a channel of the asker's role, and wherever `everyone` would be told the same."""
    channel, own = ctx.question.audience.channel, ctx.rights
    public = ctx.resources.rights(Asker(timezone=ctx.question.asker.timezone))
    if answer.silent or not channel or channel in own.channels:
        return False
    if any(part.restricted for part in answer.parts):
        return True
    if replace(own, email=public.email) == public and not own.rows:
        return False
    if answer.choices or _follows_a_private_turn(ctx, answer):
        return True
    if not all(_same_for(public, ctx, draft) for draft in ctx.seen):
        return True
    if answer.status == "refused" and not any(part.query for part in answer.parts):
        return False
    return not all(_same_for(public, ctx, part.query) if part.query else part.sources for part in answer.parts)


def _follows_a_private_turn(ctx: RunContext, answer: Answer) -> bool:
    """After "Who earns most?", the query for "When was she hired?" is one that anyone may run, and names her."""
    stands_alone = ctx.question.drafts or all(part.query and part.query.verified for part in answer.parts)
    return not stands_alone and any(turn.answer.private for turn in ctx.history)


def _same_for(public: Rights, ctx: RunContext, draft: Draft) -> bool:
    try:
        own, others = (
            ctx.resources.databases.check(draft.sql, rights, draft.parameters, draft.database)
            for rights in (ctx.rights, public)
        )
    except AskrowError:
        return False
    return own.statement == others.statement
