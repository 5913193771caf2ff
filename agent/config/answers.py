"""The company's conventions, which answers follow."""

from typing import Literal

from pydantic import Field

from agent.core.values import Section


class AnswerSettings(Section):
    currency: str = Field("", pattern="^([A-Z]{3})?$", description="ISO 4217 code of money columns, such as `EUR`.")
    fiscal_year_start: int = Field(1, ge=1, le=12, description="The month in which the fiscal year starts.")
    week_start: Literal["monday", "saturday", "sunday"] = Field("monday", description="The first day of a week.")
    asker_column: str = Field(
        "",
        pattern=r"^(.+\..+)?$",
        description="The `table.column` that holds askers' e-mail addresses, so that “my customers” works.",
    )
    asker_values: dict[str, str] = Field(
        {},
        description="For users whose value in `asker_column` is not their e-mail address: user id or address to value.",
    )
