"""The company's conventions, which answers follow."""

import re
from typing import Literal

from pydantic import Field, field_validator

from agent.core.values import Section


class AnswerSettings(Section):
    currency: str = Field("", description="ISO 4217 code of money columns, such as `EUR`.")
    fiscal_year_start: int = Field(1, ge=1, le=12, description="The month in which the fiscal year starts.")
    periods: Literal["fiscal", "calendar"] = Field(
        "fiscal", description="What people mean by a quarter, a half or a year that they call neither."
    )
    week_start: Literal["monday", "saturday", "sunday"] = Field("monday", description="The first day of a week.")
    asker_column: str = Field(
        "",
        description="The `table.column` that holds askers' e-mail addresses, so that “my customers” works.",
    )
    asker_values: dict[str, str] = Field(
        {},
        description="For users whose value in `asker_column` is not their e-mail address: user id or address to value.",
    )

    @field_validator("currency")
    @classmethod
    def _currency_code(cls, given: str) -> str:
        code = given.strip().upper()
        if not re.fullmatch("([A-Z]{3})?", code):
            raise ValueError("write the currency's code of three letters, such as EUR, USD or GBP")
        return code

    @field_validator("periods", "week_start", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.strip().lower() if isinstance(given, str) else given

    @field_validator("asker_column")
    @classmethod
    def _with_its_table(cls, given: str) -> str:
        if given and "." not in given[1:-1]:
            raise ValueError("name the table as well as the column, as in employees.email")
        return given
