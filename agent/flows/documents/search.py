"""A question to the documents that the asker may read, and what is said when they have no answer."""

from collections.abc import Callable
from typing import TypeAlias

from agent.core.answer import Answer, Part
from agent.core.errors import SetupError
from agent.core.question import Asker
from agent.flows.context import RunContext

Writer: TypeAlias = Callable[[RunContext, tuple[str, ...], str], Part | None]
"""Answers a question from some sets of documents. None if nothing supports an answer."""


def search_documents(ctx: RunContext, question: str, write: Writer, only: str = "") -> Answer:
    """`only` may name one set. The status is "refused" if nothing answers."""
    documents = ctx.resources.documents
    readable = documents.readable(ctx.rights)
    if not readable:
        return Answer.saying("refused", "Your role may read none of the documents, and there is no database.")
    sets = (only,) if only in readable else tuple(readable)
    try:
        unready = documents.unready(sets)
        if len(unready) == len(sets):
            return Answer.saying("failed", "The documents are still being indexed. Ask again in a few minutes.")
        part = write(ctx, sets, question)
    except SetupError as error:
        return Answer.saying("failed", str(error))
    notes = ("Some documents are still being indexed, and were not searched.",) if unready else ()
    if part:
        part = part.model_copy(update={"notes": (*part.notes, *notes)})
        return Answer(status="answered", parts=(part,))
    # A refusal is posted openly, so it names only the sets that all may know of.
    public = documents.readable(ctx.resources.rights(Asker()))
    named = f" ({', '.join(sets)})" if all(name in public for name in sets) else ""
    return Answer.saying(
        "refused",
        " ".join((f"I found nothing that answers that in the documents{named}.", *(notes or ["Try other words."]))),
    )
