"""The tool by which a model, or code in its place, searches a catalogue."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from pydantic import BaseModel, Field

from agent.answer import Answer, Choice, Part
from agent.catalogue.catalogues import Unmatched
from agent.catalogue.filters import Filter
from agent.catalogue.parts import part_for
from agent.catalogue.shelf import Shelf
from agent.errors import Unavailable
from agent.formats import phrase
from agent.inquiry import Inquiry
from agent.names.outcomes import Absent
from agent.writing.tool import Final, Tool

_MOST_CHOICES = 5


class Request(BaseModel):
    catalogue: str = Field("", description="Only if there are several")
    text: str = Field("", max_length=500, description="What is wanted, without what the filters say")
    filters: list[Filter] = []
    count: int = Field(5, ge=1, le=20, description="Only if asked for")


class SearchCatalogue(Tool):
    """Find products that fit a description, and reply. Counts, totals and sales need SQL instead."""

    name = "search_catalogue"
    requests: list[Request] = Field(min_length=1, max_length=5, description="One for each thing wanted")

    @classmethod
    def offered(cls, inquiry: Inquiry) -> bool:
        return bool(_shelves(inquiry))

    @classmethod
    def briefing(cls, inquiry: Inquiry) -> Iterator[str]:
        yield (
            "Catalogues for `search_catalogue`. Make a filter of each limit that the asker states, and of nothing else. "
            "A follow-up repeats the earlier filters that still hold; a new kind of product starts with none."
        )
        for shelf in _shelves(inquiry):
            fields = ", ".join(field.described() for field in inquiry.resources.catalogues.profile(shelf).fields)
            about = shelf.settings.description or f"table {shelf.table.id.label}"
            yield inquiry.gate.scrub(f"- {shelf.name}: {about}. Filters: {fields or 'none'}")

    def use(self, inquiry: Inquiry) -> Final | Answer:
        results = [_answer(inquiry, request) for request in self.requests]
        parts = tuple(result if isinstance(result, Part) else result.parts[0] for result in results)
        asking = [result for result in results if isinstance(result, Answer)]
        return asking[0].model_copy(update={"parts": parts}) if asking else Final(parts=parts)


def _shelves(inquiry: Inquiry) -> list[Shelf]:
    """A catalogue's database being down must not stop questions about the others."""
    shelves: list[Shelf] = []
    with suppress(Unavailable):
        shelves.extend(inquiry.resources.catalogues.shelves(inquiry.rights))
    return shelves


def _answer(inquiry: Inquiry, request: Request) -> Part | Answer:
    """An Answer is a question to the asker."""
    catalogues, gate, shelves = inquiry.resources.catalogues, inquiry.gate, _shelves(inquiry)
    shelf = shelves[0] if len(shelves) == 1 else catalogues.shelf(request.catalogue, inquiry.rights)
    text = " ".join(gate.unmask(request.text).split())
    filters = [
        each.model_copy(update={"values": [gate.unmask(one) if isinstance(one, str) else one for one in each.values]})
        for each in request.filters
    ]
    try:
        conditions = catalogues.conditions(shelf, filters, inquiry.question.text, gate.embedder)
    except Unmatched as doubt:
        about = doubt.about
        cure = (
            " Give another value, or leave that filter out." if isinstance(about, Absent) and not about.options else ""
        )
        choices = tuple(Choice(label=option.label) for option in about.options)
        return Answer(status="clarify", parts=(Part(text=about.text + cure),), choices=choices)
    return part_for(inquiry, shelf, text, conditions, request.count)
