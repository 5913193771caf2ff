"""Saved queries, terms and rules, in the form that askrow.toml, Redis and exported files all hold them.

A new field here would be stored under `askrow:lessons`, where the first release rejects it. See `Lessons` in workers.
"""

import re
from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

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


class Knowledge(Section):
    queries: dict[str, SavedQuery] = Field({}, description="Queries that an analyst has approved.")
    terms: dict[str, str] = Field({}, description="The glossary. A term goes to the model when a question uses it.")
    rules: tuple[str, ...] = Field((), description="Rules that go to the model with every question.")
