"""All the metrics that are defined."""

from collections.abc import Mapping

from agent.config.metrics import MetricSettings
from agent.core.errors import BadQuery
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.metrics.figure import Figure
from agent.metrics.reading import read_figure


class Metrics:
    def __init__(self, settings: Mapping[str, MetricSettings], databases: Databases) -> None:
        self._settings = settings
        self._databases = databases

    def figure(self, text: str, rights: Rights, time: str = "", database: str = "") -> Figure:
        """From a metric's name or a SELECT of one figure. Raises BadQuery, Refused or Restricted."""
        if (defined := self._settings.get(text.strip())) is not None:
            definition = defined.model_copy(update={"time": time or defined.time})
            return read_figure(definition, self._databases, rights, text.strip())
        if not text.lstrip("( \n").lower().startswith(("select", "with")):
            raise BadQuery(f"There is no metric {text}.")
        return read_figure(MetricSettings(sql=text, time=time, database=database), self._databases, rights)
