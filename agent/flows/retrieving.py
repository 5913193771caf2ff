"""What code finds out before the model is asked."""

from dataclasses import dataclass, replace

from agent.database.schema import ColumnId
from agent.entities.outcomes import Linking, Mention
from agent.flows.context import RunContext
from agent.flows.conversation.asker import own_row
from agent.flows.conversation.choices import picked
from agent.flows.conversation.earlier import Earlier, earlier_turns
from agent.retrieval.retriever import RetrievedSchema


@dataclass(frozen=True)
class Context:
    """Not yet masked."""

    text: str
    earlier: list[Earlier]
    linking: Linking
    grounding: RetrievedSchema
    own_row: tuple[ColumnId, str] | None


def gather(ctx: RunContext, text: str | None = None, earlier: list[Earlier] | None = None, also: str = "") -> Context:
    """By default for the question as it was asked, in its thread. The schema is `also` for these words."""
    if text is None:
        choice = picked(ctx.question.text, ctx.history)
        text = choice.label if choice else ctx.question.text.strip()
    earlier = earlier_turns(ctx) if earlier is None else earlier
    resources, rights, embedder = ctx.resources, ctx.rights, ctx.gate.embedder
    linking = resources.names.link(text, rights, ctx.gate.value_embedder)
    ctx.mentions += linking.mentions
    if all(database.guard.shows_all(rights) for database in resources.databases.values()):
        ctx.gate.know(text, linking)
    linking = replace(linking, mentions=ctx.gate.tellable(text, linking.mentions))
    asker = own_row(ctx)
    matched = [column for mention in linking.mentions if is_likely(mention) for column in mention.candidates[0].columns]
    # The reply to a clarifying question says little by itself.
    about = f"{earlier[-1].text} {text}" if earlier and earlier[-1].waiting else text
    tables = [table for turn in earlier[-2:] for query, _ in turn.results for table in query.tables]
    grounding = resources.retriever.ground(
        f"{about} {also}".strip(),
        rights,
        matched=matched,
        earlier=tables,
        embedder=embedder,
        values=ctx.shows_rows,
        tokens=resources.settings.budget.schema_tokens,
    )
    return Context(text, earlier, linking, grounding, asker)


def is_likely(mention: Mention) -> bool:
    """A doubtful name still says which table is meant. An ordinary word that resembles a value does not."""
    best = mention.candidates[0]
    return best.sure or (mention.start > 0 and mention.text[0].isupper())
