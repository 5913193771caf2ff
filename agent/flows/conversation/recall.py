"""The messages that need no model: too long, a write, a picked choice, a request to explain or to redraw."""

from agent.core.answer import Answer, Draft, Part
from agent.core.question import MAX_QUESTION_CHARACTERS, too_long
from agent.flows.context import RunContext
from agent.flows.conversation import intents
from agent.flows.conversation.asker import needs_asker, own_row
from agent.flows.conversation.choices import picked, pressed
from agent.lint.explanation import explain

READ_ONLY = "I only read data, so I cannot add, change or delete anything. Ask whoever runs the database to do that."


def recall(ctx: RunContext) -> Answer | tuple[Draft, ...] | None:
    """An answer, or the queries to run, or None if the message is for the model."""
    text, history = ctx.question.text.strip(), ctx.history
    if not text:
        return Answer.saying(
            "refused", 'The question is empty. Ask something, such as "How many orders were there last month?"'
        )
    if len(text) > MAX_QUESTION_CHARACTERS:
        return too_long(text)
    if choice := picked(text, history):
        return choice.drafts or None
    if pressed(text, ctx.question.history):
        return Answer.saying("refused", "That choice belongs to someone else's question. Please ask your own.")
    if intents.asks_to_change_data(text, follow_up=bool(history)):
        return Answer.saying("refused", READ_ONLY)
    if intents.asks_how(text):
        return explanation(ctx)
    if intents.asks_only_for_chart(text) and (drafts := last_queries(ctx)):
        return tuple(draft.model_copy(update={"chart": intents.chart_asked(text)}) for draft in drafts)
    if not history and needs_asker(ctx) and not own_row(ctx):
        question = "I don't know which record is yours. What is your name in the database?"
        return Answer(status="clarify", parts=(Part(text=question, from_model=True),))
    return None


def last_queries(ctx: RunContext) -> tuple[Draft, ...]:
    """The queries behind the asker's latest answer that had any."""
    for turn in reversed(ctx.history):
        if drafts := tuple(part.query for part in turn.answer.parts if part.query and part.table):
            return drafts
    return ()


def explanation(ctx: RunContext) -> Answer:
    """How the last answer was worked out, from its query alone."""
    databases = ctx.resources.databases
    parts = tuple(
        Part(
            text=explain(databases.check(draft.sql, ctx.rights, draft.parameters, draft.database), draft.today),
            query=draft,
        )
        for draft in last_queries(ctx)
    )
    if not parts:
        return Answer.saying(
            "clarify", "I have not run a query for you in this thread yet. What would you like to know?"
        )
    return Answer(status="answered", parts=parts)
