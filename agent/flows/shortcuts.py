"""The messages that need no model: a person's own SQL, a picked choice, a saved question."""

from agent.core.answer import Answer
from agent.flows import queries
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.conversation.recall import recall
from agent.saved.matching import verified_draft
from agent.saved.rerun import as_of_today


def shortcut(ctx: RunContext) -> Answer | None:
    """None if the message is for a model."""
    resources = ctx.resources
    known = tuple(as_of_today(draft, ctx.asking, resources.databases) for draft in ctx.question.drafts) or recall(ctx)
    if isinstance(known, Answer):
        return known
    if not known:
        saved = verified_draft(ctx.templates, ctx.asking, resources.names, resources.settings.answers.currency)
        known = (saved,) if saved else ()
    return compose(ctx, [queries.run(ctx, queries.check(ctx, draft)) for draft in known]) if known else None
