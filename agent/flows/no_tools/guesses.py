"""What code deals with because a small model cannot: picks in words, requests to explain or redraw, chatter."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import OSA

from agent.core.answer import Answer, Choice, Draft, Part
from agent.core.question import Turn
from agent.flows import concealing
from agent.flows.context import RunContext
from agent.flows.conversation.asker import own_row
from agent.flows.conversation.choices import picked
from agent.flows.no_tools import intents
from agent.flows.no_tools.plans.exact import in_exact_form
from agent.flows.shortcuts import run_drafts
from agent.text.words import ascii_words

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_YES = frozenset({"yes", "yeah", "yep", "sure", "ok", "okay", "correct", "right"})
_FILLER = _YES | {
    "the",
    "one",
    "i",
    "mean",
    "meant",
    "please",
    "in",
    "from",
    "of",
    "with",
    "it",
    "is",
    "s",
    "that",
    "who",
    "option",
    "number",
    "thanks",
    "sorry",
}
_MINE = re.compile(
    r"(?i)\bmy (?!(?:company|business|firm|shop|org|question|report|presentation|slide|boss wants)\b)((?:\w+ ?){1,2})"
)
_ABOUT_ME = re.compile(r"(?i)\b(?:reports?|reporting|assigned) to me\b|\b(?:do|did) I (?:report|earn|manage|sell)\b")


def without_a_model(ctx: RunContext) -> Answer | None:
    text = ctx.question.text.strip()
    if choice := chosen(text, ctx.history):
        return run_drafts(ctx, choice.drafts) if choice.drafts else None
    if ctx.question.overheard and not _is_request(ctx, text):
        return Answer.silence()
    if answer := in_exact_form(ctx):
        return answer
    if intents.asks_how(text):
        return _explanation(ctx)
    if intents.asks_only_for_chart(text) and (drafts := _last_queries(ctx)):
        return run_drafts(ctx, tuple(each.model_copy(update={"chart": intents.chart_asked(text)}) for each in drafts))
    if not ctx.history and needs_asker(ctx) and not own_row(ctx):
        question = "I don't know which record is yours. What is your name in the database?"
        return Answer(status="clarify", parts=(Part(text=question, from_model=True),))
    return None


def chosen(text: str, history: Sequence[Turn]) -> Choice | None:
    return picked(text, history) or (_described(text, history[-1].answer.choices) if history else None)


def needs_asker(ctx: RunContext) -> bool:
    """Whether the question is about the asker's own rows. A role that filters by the asker has settled that already."""
    text = ctx.question.text
    if any(":asker_email" in condition for _, condition in ctx.rights.rows):
        return False
    owned = (match[1] for match in _MINE.finditer(text))
    return bool(_ABOUT_ME.search(text)) or any(
        ctx.resources.retriever.concerns_data(each, ctx.rights) for each in owned
    )


def _described(text: str, choices: Sequence[Choice]) -> Choice | None:
    typed = [word for word in ascii_words(text) if word not in _FILLER]
    if not choices or not typed:
        return choices[0] if len(choices) == 1 and _YES.intersection(ascii_words(text)) else None
    places = {str(place): choice for place, choice in enumerate(choices, start=1)}
    places |= dict(zip(ORDINALS, choices, strict=False)) | {"last": choices[-1]}
    if (place := re.sub(r"(?<=\d)(st|nd|rd|th)$", "", "".join(typed))) in places:
        return places[place]
    for slips in (0, 1):
        if fitting := [choice for choice in choices if all(_has(choice, word, slips) for word in typed)]:
            return fitting[0] if len(fitting) == 1 else None
    return None


def _has(choice: Choice, word: str, slips: int) -> bool:
    allowed = slips if len(word) > 4 and word.isalpha() else 0
    return any(OSA.distance(word, other) <= allowed for other in ascii_words(choice.label))


def _is_request(ctx: RunContext, text: str) -> bool:
    if intents.asks_how(text) or intents.chart_asked(text):
        return True
    return intents.sounds_like_request(text) and (
        ctx.resources.retriever.concerns_data(text, ctx.rights)
        or intents.names_period(text)
        or any(part.sources for turn in ctx.history[-1:] for part in turn.answer.parts)
        or any(mention.candidates[0].sure for mention in ctx.resources.names.link(text, ctx.rights).mentions)
    )


def _last_queries(ctx: RunContext) -> tuple[Draft, ...]:
    """The queries behind the asker's latest answer."""
    parts = ctx.history[-1].answer.parts if ctx.history else ()
    return tuple(part.query for part in parts if part.query and part.table) or tuple(
        part.query for part in parts if part.query and ctx.history[-1].answer.status == "answered"
    )


def _explanation(ctx: RunContext) -> Answer:
    """A small model cannot put a query into words, so the asker gets the query, or the sources."""
    parts = [
        Part(text=f"I ran this query: {concealing.readable_sql(ctx, draft)}", query=draft)
        for draft in _last_queries(ctx)
        if ctx.resources.check(draft, ctx.rights)
    ]
    parts += [
        Part(text="That comes from the documents.", sources=part.sources, restricted=part.restricted)
        for turn in ctx.history[-1:]
        for part in turn.answer.parts
        if part.sources
    ]
    if not parts:
        return Answer.saying("clarify", "My last reply to you rests on no query. What would you like to know?")
    return Answer(status="answered", parts=tuple(parts))
