"""Whether an answer may be read by others than its asker."""

from dataclasses import replace

from agent.answer import Answer, Draft
from agent.database.rights import Rights
from agent.errors import AskrowError
from agent.inquiry import Inquiry
from agent.question import Asker


def is_private(inquiry: Inquiry, answer: Answer) -> bool:
    """Open in a direct message, in a channel of the asker's role, and wherever `everyone` would be told the same."""
    channel, own = inquiry.question.audience.channel, inquiry.rights
    public = inquiry.resources.rights(Asker())
    if not channel or channel in own.channels:
        return False
    if any(part.restricted for part in answer.parts):
        return True
    if replace(own, email=public.email) == public and not own.rows:
        return False
    if inquiry.previews or answer.choices or _follows_a_private_turn(inquiry, answer):
        return True
    if answer.status == "refused" and not any(part.query for part in answer.parts):
        return False
    return not all(_same_for(public, inquiry, part.query) if part.query else part.sources for part in answer.parts)


def _follows_a_private_turn(inquiry: Inquiry, answer: Answer) -> bool:
    """After "Who earns most?", the query for "When was she hired?" is one that anyone may run, and names her."""
    stands_alone = inquiry.question.drafts or all(part.query and part.query.verified for part in answer.parts)
    return not stands_alone and any(turn.answer.private for turn in inquiry.history)


def _same_for(public: Rights, inquiry: Inquiry, draft: Draft) -> bool:
    try:
        own, others = (
            inquiry.resources.databases.check(draft.sql, rights, draft.parameters, draft.database)
            for rights in (inquiry.rights, public)
        )
    except AskrowError:
        return False
    return own.statement == others.statement
