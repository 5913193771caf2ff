"""Figures that the company has defined, each as one SELECT."""

from typing import Literal, TypeAlias

from pydantic import Field

from agent.core.table import Format
from agent.core.values import Section

OverTime: TypeAlias = Literal["within", "last", "running"]


class MetricSettings(Section):
    sql: str = Field(
        description="A SELECT of one figure, with no GROUP BY. It may use `:period_start` and `:period_end` (the day "
        "after the last) in place of `time`."
    )
    time: str = Field("", description="The column that dates a row. By default, the first date of the table.")
    over_time: OverTime = Field(
        "within",
        description="Which rows count for a period: those `within` it, those of its `last` date (a balance in a "
        "table of snapshots), or all up to its end (a `running` total).",
    )
    description: str = Field("", description="What it means, for people and for the model.")
    synonyms: tuple[str, ...] = Field((), description="Other names that people call it by.")
    format: Format = Field(
        "plain",
        description="`plain`, `money`, `percent` (12.5) or `fraction` (0.125). If you leave it out, money and shares "
        "are recognised by the metric's name and formula.",
    )
    database: str = Field("", description="Needed only if its tables are in several databases.")
