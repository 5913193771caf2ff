"""The tool that answers from documents."""

import logging
from collections.abc import Iterator
from typing import Self

from pydantic import Field, PrivateAttr

from agent.core.answer import Answer, Part
from agent.core.errors import SetupError, Unavailable
from agent.core.question import Asker
from agent.flows.ask.search_products import SearchCatalogue
from agent.flows.ask.tool import Final, Tool
from agent.flows.context import RunContext
from agent.flows.documents import answer_from
from agent.flows.no_tools.sources import split
from agent.flows.retrieving import gather

log = logging.getLogger(__name__)


class SearchDocuments(Tool):
    """Answer from the company's documents, such as policies and guides, and reply. You will not see them."""

    name = "search_documents"
    question: str = Field(description="Only the part that is for the documents, in words that stand alone")
    set: str = Field("", description="Leave out to search all")
    sql: str = Field("", description="Only if the message also asks the database something: that query")
    says: str = Field("", description="As in `answer`, for that query")
    _for_database: str = PrivateAttr("")
    """What a model that cannot call tools has yet to write a query for."""
    _only_documents: bool = PrivateAttr(True)

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.resources.documents.readable(ctx.rights)) or not ctx.resources.databases

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterator[str]:
        documents = ctx.resources.documents
        yield "Document sets. For rules, policies and how things are done, use `search_documents` before declining:"
        for name in documents.readable(ctx.rights):
            yield f"- {name}: {ctx.gate.mask(documents.sets[name].settings.description)}".removesuffix(": ")

    @classmethod
    def guess(cls, ctx: RunContext) -> tuple[float, Self] | None:
        try:
            chosen = split(ctx)
        except (SetupError, Unavailable) as error:
            log.warning("Going on without documents: %s", error)
            return None
        if chosen is None:
            return None
        call = cls(question=ctx.gate.mask(chosen.for_documents))
        call._for_database, call._only_documents = chosen.for_database, chosen.only_documents
        # No other source reads a message that is half for the documents.
        return 1 if chosen.for_database else chosen.confidence, call

    def use(self, ctx: RunContext) -> str | Final | Answer:
        readable = ctx.resources.documents.readable(ctx.rights)
        if not readable:
            return Answer.saying("refused", "Your role may read none of the documents, and there is no database.")
        sets = (self.set,) if self.set in readable else tuple(readable)
        other = self._from_database(ctx)
        try:
            part = answer_from(ctx, sets, ctx.gate.unmask(self.question))
        except SetupError as error:
            result = Answer.saying("failed", str(error))
        else:
            if part:
                return Final(other.drafts, (part, *other.parts))
            if other == Final() and not self._only_documents:
                return "The documents do not say."
            # A refusal is posted openly, so it names only the sets that all may know of.
            public = ctx.resources.documents.readable(ctx.resources.rights(Asker()))
            named = f" ({', '.join(sets)})" if all(name in public for name in sets) else ""
            result = Answer.saying(
                "refused", f"I found nothing that answers that in the documents{named}. Try other words."
            )
        return result if other == Final() else Final(other.drafts, (*result.parts, *other.parts))

    def _from_database(self, ctx: RunContext) -> Final:
        """The rest of a message that also asks for data or for products."""
        # These import the list of tools, which imports this one.
        from agent.flows.ask.reply import sql_in
        from agent.flows.ask.tools import Query
        from agent.flows.no_tools.prompt import short_prompt

        sql, rest = self.sql, self._for_database
        if rest and (products := SearchCatalogue.guess_from(ctx, rest)):
            return Final(parts=products[1].use(ctx).parts)
        if rest:
            context = gather(ctx, rest, [])
            sql = sql_in(ctx.gate.ask("write_sql", lambda _: short_prompt(ctx, context, None)).text)
        if sql.strip() and ctx.resources.databases:
            return Final(drafts=(Query(sql=sql, says=self.says).draft(ctx),))
        return Final(parts=(Part(text=f"Ask this by itself: {rest}"),)) if rest else Final()
