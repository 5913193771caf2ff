"""All the metrics that are defined, in settings and in dbt, and those of them that an asker may use."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache

from agent.calendar.calendar import Calendar
from agent.config.metrics import MetricSettings
from agent.config.settings import AgentSettings
from agent.core.answer import Draft
from agent.core.backlog import Backlog
from agent.core.caching import cached_property
from agent.core.errors import AskrowError, BadQuery, Refused, Restricted, SetupError, Unavailable
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import Schema
from agent.database.spelling import loosely, nearest
from agent.metrics.companions import check_together
from agent.metrics.dbt.layer import SemanticLayer
from agent.metrics.dbt.manifest import SemanticManifest
from agent.metrics.dbt.metric import DbtMetric
from agent.metrics.drafting import sliced
from agent.metrics.figure import Figure
from agent.metrics.metric import Metric, Outline, SqlMetric
from agent.metrics.reading import read_figure
from agent.metrics.request import STATED_GRAINS, Slice
from agent.metrics.searching import MetricSearch

MAX_METRICS = 12
"""In one query."""
_MAX_SUGGESTED = 20


class Metrics:
    def __init__(self, settings: AgentSettings, databases: Databases, backlog: Backlog | None = None) -> None:
        self.search = MetricSearch(settings.home / "metrics", backlog)
        self._settings = settings
        self._databases = databases
        self._own = {name: SqlMetric.of(name, each, databases) for name, each in settings.metrics.items()}
        self._defined = lru_cache(maxsize=1)(self._with_dbt)
        self._outline = lru_cache(maxsize=4096)(self._try_outline)

    def defined(self) -> dict[str, Metric]:
        """Whoever asks, and broken or not. One in settings takes the place of dbt's of that name."""
        accepted = tuple(each for database in self._databases.values() for each in database.additions().metrics)
        return self._defined(tuple(manifest.read() for manifest in self._manifests.values()), accepted)

    def usable(self, rights: Rights, among: Iterable[Metric] | None = None) -> Iterator[tuple[Metric, Outline]]:
        """Those that work and that the asker may see, found as they are asked for."""
        metrics = list(self.defined().values() if among is None else among)
        schemas = self._schemas(rights) if metrics else ()
        for metric in metrics if schemas else ():
            with suppress(Unavailable):
                if isinstance(found := self._outline_or_error(metric, rights, schemas), Outline):
                    yield metric, found

    def named(self, name: str, rights: Rights) -> Metric:
        """By its name, label or synonym. Raises BadQuery, Restricted or SetupError."""
        defined = self.defined()
        alike = [each for each in defined.values() if loosely(each.name) == loosely(name)] or [
            each
            for each in defined.values()
            if loosely(name) in map(loosely, (each.label or each.name, *each.synonyms))
        ]
        found = [defined[name]] if name in defined else [each for each, _ in self.usable(rights, alike)] or alike[:1]
        if len(found) > 1:
            raise BadQuery(f"{name} could be the metric {' or '.join(each.name for each in found)}. Say which.")
        if not found:
            likely = self.search.ranked(name, list(defined.values()))[:_MAX_SUGGESTED]
            spelled = [each for each in defined.values() if nearest(name, [each.name])][:_MAX_SUGGESTED]
            known = [each.name for each, _ in self.usable(rights, dict.fromkeys((*spelled, *likely)))]
            hint = nearest(name, known) or (f" Did you mean {' or '.join(known[:3])}?" if known else "")
            unread = "".join(f" {each.problem}" for each in self._manifests.values() if each.problem)
            raise BadQuery(f"There is no metric {name}.{hint or unread or ' `askrow metrics` lists them.'}")
        error = self._outline_or_error(found[0], rights)
        if isinstance(error, SetupError):
            raise SetupError(str(error))
        if isinstance(error, AskrowError):
            if isinstance(self._outline_or_error(found[0], UNRESTRICTED), Outline):
                raise Restricted(f"The metric {name} is restricted. Ask {rights.contact or 'whoever runs Askrow'}.")
            raise BadQuery(_broken(found[0], error))
        return found[0]

    def figure(self, text: str, rights: Rights, time: str = "", database: str = "") -> Figure:
        """From a metric's name or a SELECT of one figure. Raises BadQuery, Refused, Restricted or SetupError."""
        if is_query(text):
            return read_figure(MetricSettings(sql=text, time=time, database=database), self._databases, rights)
        return self.named(text.strip(), rights).figure(rights, time)

    def draft(
        self, names: Sequence[str], wanted: Slice, rights: Rights, calendar: Calendar, include: Sequence[str] = ()
    ) -> Draft:
        """A grain may be given among the dimensions, as `month` or `metric_time__month`. `include` lifts filters."""
        if not 0 < len(names) <= MAX_METRICS:
            raise BadQuery(f"Name between 1 and {MAX_METRICS} metrics.")
        metrics = list(dict.fromkeys(self.named(name, rights) for name in names))
        outlines = [outline for _, outline in self.usable(rights, metrics)]
        columns = {name for each in outlines for name in each.dimensions if not each.time or name in STATED_GRAINS}
        figures, wanted = [each.sliceable(rights) for each in metrics], wanted.with_grain_apart(columns)
        draft = sliced(figures, wanted, calendar)
        check_together(figures, wanted, rights, calendar, include)
        return draft.model_copy(update={"include": tuple(include)})

    def problems(self, in_detail: bool = True) -> list[str]:
        """Each names its cure. The details are for the operator, since a broken metric may not be for everyone."""
        defined = self.defined().values()
        found = [manifest.problem for manifest in self._manifests.values() if manifest.problem]
        for metric in defined:
            if isinstance(error := self._outline_or_error(metric, UNRESTRICTED), AskrowError):
                broken = _broken(metric, error) if in_detail else "A metric does not work. `askrow doctor` names it."
                found.append(str(error) if isinstance(error, SetupError) else broken)
        return list(dict.fromkeys(found))

    @cached_property
    def _manifests(self) -> dict[str, SemanticManifest]:
        return {
            name: SemanticManifest(database.manifest_file, database.dialect)
            for name, database in self._databases.items()
            if database.manifest_file
        }

    def _with_dbt(
        self, layers: tuple[SemanticLayer | None, ...], accepted: tuple[tuple[str, MetricSettings], ...]
    ) -> dict[str, Metric]:
        answers = self._settings.answers
        calendar = Calendar(date.min, answers.fiscal_year_start, answers.week_start, basis=answers.periods)
        defined: dict[str, Metric] = dict(self._own)
        for database, layer in zip(self._manifests, layers, strict=True):
            for name, metric in layer.metrics.items() if layer else ():
                if layer and not (metric.get("type_params") or {}).get("is_private"):
                    defined.setdefault(name, DbtMetric.of(name, layer, self._databases, database, calendar))
        for name, settings in accepted:
            defined.setdefault(name, SqlMetric.of(name, settings, self._databases))
        return defined

    def _schemas(self, rights: Rights) -> tuple[Schema, ...]:
        """Of the databases that can be reached."""
        schemas = []
        for database in self._databases.values():
            with suppress(Unavailable):
                schemas.append(database.schema(rights))
        return tuple(schemas)

    def _outline_or_error(
        self, metric: Metric, rights: Rights, schemas: tuple[Schema, ...] = ()
    ) -> Outline | AskrowError:
        return self._outline(metric, replace(rights, email="", time_zone=""), schemas or self._schemas(rights))

    def _try_outline(self, metric: Metric, rights: Rights, schemas: tuple[Schema, ...]) -> Outline | AskrowError:
        """`schemas` is only there to be cached by."""
        try:
            return metric.outline(rights)
        except (BadQuery, Refused, SetupError) as error:
            return error


def is_query(figure: str) -> bool:
    """Whether a figure is given as SQL, and not as a metric's name, label or synonym."""
    first, *rest = figure.replace("(", " ").lower().split() or [""]
    return bool(rest) and (first in ("select", "with") or first.startswith(("--", "/*")))


def _broken(metric: Metric, error: AskrowError) -> str:
    return f"The metric {metric.name} does not work. {error} Mend it in {metric.home}."
