"""Saved queries, terms and rules, in the form that askrow.toml, Redis and exported files all hold them.

A new field here would be stored under `askrow:lessons`, where the first release rejects it. See `Lessons` in workers.
"""

import re
from typing import Literal, Self, TypeAlias

from pydantic import Field, ValidationError, field_validator, model_validator

from agent.core.table import Format
from agent.core.values import Section

ParameterType: TypeAlias = Literal["name", "number", "date", "period"]
BLANK = re.compile(r"\{(\w+)\}")


class SavedQuery(Section):
    asks: tuple[str, ...] = Field(min_length=1, description="Ways to ask it, with a `{blank}` for each parameter.")
    sql: str = Field(
        description="The query. A blank is `:blank`, a period is `:blank_start` and `:blank_end` (the day after its "
        "last), and `:today` is the asker's date."
    )
    says: str = Field("", description="The sentence, with a `{slot}` for any result column or parameter.")
    database: str = Field("", description="Needed only if its tables are in several databases.")
    parameters: dict[str, ParameterType] = Field(
        {}, description="Each blank's type: `name`, `number`, `date` or `period`. By default, worked out from `sql`."
    )
    formats: dict[str, Format] = Field(
        {}, description="By result column: `plain`, `money`, `percent`, `fraction`, `identifier` or `date`."
    )

    @property
    def blanks(self) -> list[str]:
        return BLANK.findall(self.asks[0])

    @model_validator(mode="after")
    def _asks_agree(self) -> Self:
        for ask in self.asks:
            if sorted(BLANK.findall(ask)) != sorted(set(self.blanks)):
                raise ValueError(f"every one of `asks` must have the same blanks, each once, and “{ask}” does not")
        for blank in self.blanks:
            if not re.search(rf":{blank}(?:_start|_end)?\b", self.sql):
                raise ValueError(f"`asks` has the blank {{{blank}}}, so `sql` must use :{blank}")
        return self


class _QueriesAndRules(Section):
    queries: dict[str, SavedQuery] = Field({}, description="Queries that an analyst has approved.")
    rules: tuple[str, ...] = Field((), description="Rules that go to the model with every question.")


class Knowledge(_QueriesAndRules):
    terms: dict[str, str] = Field({})


class Term(Section):
    means: str = Field("", min_length=1, validate_default=True, description="The definition.")
    synonyms: tuple[str, ...] = Field((), description="Other names that people call it by.")


class KnowledgeSettings(_QueriesAndRules):
    """Only settings give a term synonyms."""

    terms: dict[str, Term | str] = Field(
        {},
        description="The glossary: each term's meaning, or a table of `means` and `synonyms`. A term goes to the model "
        "when a question means it.",
    )

    @field_validator("terms", mode="before")
    @classmethod
    def _whole_terms(cls, terms: object) -> object:
        """Of a union, pydantic would complain once for each member."""
        for name, term in terms.items() if isinstance(terms, dict) else ():
            try:
                if not isinstance(term, str):
                    Term.model_validate(term)
            except ValidationError:
                raise ValueError(
                    f'write “{name}” as text in quotes, or as {{ means = "…", synonyms = ["…"] }}'
                ) from None
        return terms
