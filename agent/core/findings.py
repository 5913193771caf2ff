"""What the tools for other agents give besides an answer's status, text and notes."""

from typing import Any

from pydantic import Field

from agent.core.values import Value


class Finding(Value):
    pass


class Tables(Finding):
    definitions: str = Field("", description="The tables with their columns, keys and usual values")
    context: list[str] = Field([], description="The calendar, default filters, rules, terms, metrics and past queries")


class Name(Value):
    value: str
    table: str
    columns: list[str]
    sure: bool = Field(description="It is so near that a query would be repaired to it without asking")


class Names(Finding):
    names: list[Name] = []


class Metrics(Finding):
    metrics: list[str] = []


class Driver(Value):
    where: dict[str, Any]
    before: float | str | None
    after: float | str | None
    share: float | str | None = Field(description="Of the whole change")
    verdict: str
    details: dict[str, Any]


class Change(Finding):
    before: float | str | None = None
    after: float | str | None = None
    drivers: list[Driver] = Field([], description="Best first. Empty if no slice stands out from noise")
    large: list[Driver] = Field([], description="Single accounts or the like that hold much of the change")


class Passage(Value):
    text: str
    source: str
    location: str
    score: float = Field(description="Above 0.5, it probably answers the question")


class Passages(Finding):
    passages: list[Passage] = []
