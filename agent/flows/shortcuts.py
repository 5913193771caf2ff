"""The exact forms that need no model: a person's own SQL, a picked choice, a saved question."""

from agent.core.answer import Answer, Draft
from agent.core.question import MAX_QUESTION_CHARACTERS, too_long
from agent.flows import queries
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.conversation.choices import open_choices, picked
from agent.flows.lessons import teaching_turns
from agent.flows.watching.watching import watched
from agent.saved.matching import verified_draft
from agent.saved.rerun import as_of_today

_NO_THEMES = "These are the texts themselves. Finding their themes takes a model, so ask the question again for those."


def shortcut(ctx: RunContext) -> Answer | None:
    """None if the message is for a model."""
    question = ctx.question
    if ctx.runs_stored:
        drafts = tuple(as_of_today(each, ctx.asking, ctx.resources.databases) for each in question.drafts)
        return watched(ctx, question.watch, drafts, question.last_state) if question.watch else run_drafts(ctx, drafts)
    text = ctx.question.text.strip()
    if not text:
        return Answer.saying(
            "refused", 'The question is empty. Ask something, such as "How many orders were there last month?"'
        )
    if len(text) > MAX_QUESTION_CHARACTERS:
        return too_long(text)
    if choice := picked(text, ctx.history):
        return run_drafts(ctx, choice.drafts) if choice.drafts else None
    if any(choice.drafts and choice.label == text for choice in open_choices(ctx.question.history)):
        return Answer.saying("refused", "That choice belongs to someone else's question. Please ask your own.")
    if teaching_turns(ctx):
        return None  # Only a model can tell whether what was taught here changes a saved question.
    saved = verified_draft(ctx.templates, ctx.asking, ctx.resources.names, ctx.resources.settings.answers.currency)
    return run_drafts(ctx, (saved,)) if saved else None


def run_drafts(ctx: RunContext, drafts: tuple[Draft, ...]) -> Answer:
    notes = [_NO_THEMES] * any(draft.themes for draft in drafts)
    drafts = tuple(draft.model_copy(update={"themes": False}) for draft in drafts)
    return compose(ctx, [queries.run(ctx, queries.check(ctx, draft)) for draft in drafts], notes=notes)
