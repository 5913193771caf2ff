"""What every metric offers, whether settings or dbt define it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from agent.calendar.calendar import Calendar
from agent.config.metrics import MetricSettings
from agent.core.table import Format
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.metrics.dimensions import clear_names
from agent.metrics.figure import Figure
from agent.metrics.reading import checked, read_figure
from agent.metrics.request import Slice
from agent.metrics.slicing import Sliced


class Sliceable(Protocol):
    """A metric that writes its own slices, as one asker may see it."""

    @property
    def name(self) -> str: ...

    @property
    def format(self) -> Format: ...

    @property
    def database(self) -> Database: ...

    def slice(self, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced: ...


class Outline(NamedTuple):
    """What one asker is told of a metric."""

    definition: CheckedQuery
    dimensions: dict[str, str]
    """By name, the nearest first, each with what is said of it where the schema does not say it."""
    time: str
    """How a period applies, in words. Empty if none can."""
    formula: str = ""
    """In terms of other metrics, if it is made of them."""


@dataclass(frozen=True, eq=False)
class Metric(ABC):
    """Its methods raise Restricted if it is not for the asker, and another AskrowError if it is broken."""

    name: str
    label: str
    description: str
    synonyms: tuple[str, ...]
    format: Format

    @property
    def names(self) -> tuple[str, ...]:
        """All that it goes by. The label may be empty."""
        return (self.name, self.label, *self.synonyms)

    @property
    @abstractmethod
    def home(self) -> str:
        """Where to mend it."""

    @abstractmethod
    def outline(self, rights: Rights) -> Outline: ...

    @abstractmethod
    def figure(self, rights: Rights, time: str = "") -> Figure: ...

    def sliceable(self, rights: Rights) -> Figure | Sliceable:
        return self.figure(rights)


@dataclass(frozen=True, eq=False)
class SqlMetric(Metric):
    settings: MetricSettings
    databases: Databases

    @classmethod
    def of(cls, name: str, settings: MetricSettings, databases: Databases) -> "SqlMetric":
        return cls(name, "", settings.description, settings.synonyms, settings.format, settings, databases)

    @property
    def home(self) -> str:
        return f"[metrics.{self.name}]"

    def outline(self, rights: Rights) -> Outline:
        figure = self.figure(rights)
        ordered = sorted(
            figure.dimensions, key=lambda one: (one.is_key or one.kind in ("decimal", "float"), one.kind != "text")
        )
        dimensions = dict.fromkeys(clear_names(ordered), "")
        rows = {"within": "dated by", "last": "a balance at a period's last", "running": "a running total up to"}
        time = f"{rows[figure.over_time]} {figure.time.name}" if figure.time else "defined for a period"
        has_time = figure.time or figure.takes_period
        return Outline(checked(self.settings, self.databases, rights), dimensions, time if has_time else "")

    def figure(self, rights: Rights, time: str = "") -> Figure:
        settings = self.settings.model_copy(update={"time": time}) if time else self.settings
        return read_figure(settings, self.databases, rights, self.name)
