"""What code finds out before the model is asked."""

from dataclasses import dataclass, replace

from agent.conversation.asker import own_row
from agent.conversation.choices import picked
from agent.conversation.earlier import Earlier, earlier_turns
from agent.database.schema import ColumnId
from agent.grounding.grounder import Grounding
from agent.inquiry import Inquiry
from agent.names.outcomes import Linking, Mention


@dataclass(frozen=True)
class Context:
    """Not yet masked."""

    text: str
    earlier: list[Earlier]
    linking: Linking
    grounding: Grounding
    own_row: tuple[ColumnId, str] | None


def gather(inquiry: Inquiry, text: str | None = None, earlier: list[Earlier] | None = None) -> Context:
    """By default for the question as it was asked, in its thread."""
    if text is None:
        choice = picked(inquiry.question.text, inquiry.history)
        text = choice.label if choice else inquiry.question.text.strip()
    earlier = earlier_turns(inquiry) if earlier is None else earlier
    resources, rights, embedder = inquiry.resources, inquiry.rights, inquiry.gate.embedder
    linking = resources.names.link(text, rights, embedder)
    inquiry.mentions += linking.mentions
    linking = replace(linking, mentions=inquiry.gate.tellable(text, linking.mentions))
    asker = own_row(inquiry)
    matched = [column for mention in linking.mentions if is_likely(mention) for column in mention.candidates[0].columns]
    # The reply to a clarifying question says little by itself.
    about = f"{earlier[-1].text} {text}" if earlier and earlier[-1].waiting else text
    tables = [table for turn in earlier[-2:] for query, _ in turn.results for table in query.tables]
    grounding = resources.grounder.ground(about, rights, matched=matched, earlier=tables, embedder=embedder)
    return Context(text, earlier, linking, grounding, asker)


def is_likely(mention: Mention) -> bool:
    """A doubtful name still says which table is meant. An ordinary word that resembles a value does not."""
    best = mention.candidates[0]
    return best.sure or (mention.start > 0 and mention.text[0].isupper())
