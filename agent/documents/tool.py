"""The tool that answers from documents."""

import logging
from collections.abc import Iterator
from typing import Self

from pydantic import Field, PrivateAttr

from agent.answer import Answer, Draft, Part
from agent.documents.choosing import split
from agent.documents.graph import answer_from
from agent.errors import SetupError, Unavailable
from agent.inquiry import Inquiry
from agent.writing.context import gather
from agent.writing.tool import Final, Tool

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

    @classmethod
    def offered(cls, inquiry: Inquiry) -> bool:
        return bool(inquiry.resources.documents.readable(inquiry.rights)) or not inquiry.resources.databases

    @classmethod
    def briefing(cls, inquiry: Inquiry) -> Iterator[str]:
        documents = inquiry.resources.documents
        yield "Document sets. For rules, policies and how things are done, use `search_documents` before declining:"
        for name in documents.readable(inquiry.rights):
            yield f"- {name}: {inquiry.gate.mask(documents.shelves[name].settings.description)}".removesuffix(": ")

    @classmethod
    def guess(cls, inquiry: Inquiry) -> tuple[float, Self] | None:
        try:
            chosen = split(inquiry)
        except (SetupError, Unavailable) as error:
            log.warning("Going on without documents: %s", error)
            return None
        if chosen is None:
            return None
        call = cls(question=inquiry.gate.mask(chosen.for_documents))
        call._for_database = chosen.for_database
        return chosen.confidence, call

    def use(self, inquiry: Inquiry) -> Final | Answer:
        readable = inquiry.resources.documents.readable(inquiry.rights)
        if not readable:
            return Answer.saying("refused", "Your role may read none of the documents, and there is no database.")
        sets = (self.set,) if self.set in readable else tuple(readable)
        question, drafts = inquiry.gate.unmask(self.question), self._drafts(inquiry)
        missed = () if drafts or not self._for_database else (Part(text=f"Ask this by itself: {self._for_database}"),)
        try:
            part = answer_from(inquiry, sets, question)
        except SetupError as error:
            result = Answer.saying("failed", str(error))
        else:
            if part:
                return Final(drafts, (part, *missed))
            result = Answer.saying(
                "refused", f"I found nothing that answers that in the documents ({', '.join(sets)}). Try other words."
            )
        return Final(drafts, result.parts) if drafts else result

    def _drafts(self, inquiry: Inquiry) -> tuple[Draft, ...]:
        # These import the list of tools, which imports this one.
        from agent.writing.reply import sql_in
        from agent.writing.short_prompt import short_prompt
        from agent.writing.tools import Query

        sql = self.sql
        if self._for_database:
            context = gather(inquiry, self._for_database, [])
            sql = sql_in(inquiry.gate.ask("write_sql", lambda _: short_prompt(inquiry, context, None)).text)
        return (Query(sql=sql, says=self.says).draft(inquiry),) if sql.strip() and inquiry.resources.databases else ()
