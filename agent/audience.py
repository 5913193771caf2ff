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
    if not channel or channel in own.channels or answer.status == "refused":
        return False
    if any(part.restricted for part in answer.parts):
        return True
    if replace(own, email=public.email) == public and not own.rows:
        return False
    if inquiry.previews or answer.choices:
        return True
    return not all(_same_for(public, inquiry, part.query) if part.query else part.sources for part in answer.parts)


def _same_for(public: Rights, inquiry: Inquiry, draft: Draft) -> bool:
    try:
        own, others = (
            inquiry.resources.databases.check(draft.sql, rights, draft.parameters, draft.database)
            for rights in (inquiry.rights, public)
        )
    except AskrowError:
        return False
    return own.statement == others.statement
