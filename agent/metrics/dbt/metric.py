"""A metric of a dbt project."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.config.metrics import MetricSettings
from agent.core.errors import BadQuery, SetupError
from agent.core.table import Format
from agent.database.checked import CheckedQuery
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.metrics.dbt.compiling import Compiler
from agent.metrics.dbt.elements import Elements
from agent.metrics.dbt.layer import SemanticLayer
from agent.metrics.figure import Figure
from agent.metrics.flattening import flattened
from agent.metrics.metric import Metric, Outline
from agent.metrics.reading import checked, clean, read_figure
from agent.metrics.request import Slice
from agent.metrics.trees import END, START, Bounds, sql_of
from agent.sql.dates import date_column
from agent.sql.nodes import conjuncts


@dataclass(frozen=True, eq=False)
class DbtMetric(Metric):
    layer: SemanticLayer
    databases: Databases
    database: str
    calendar: Calendar
    """For its weeks and years, and not for its day."""

    @classmethod
    def of(
        cls, name: str, layer: SemanticLayer, databases: Databases, database: str, calendar: Calendar
    ) -> "DbtMetric":
        defined = layer.metrics[name]
        meta: dict[str, Any] = (defined.get("meta") or {}) | ((defined.get("config") or {}).get("meta") or {})
        meta |= meta["askrow"] if isinstance(meta.get("askrow"), dict) else {}
        synonyms = meta.get("synonyms") or ()
        description = str(defined.get("description") or "")
        if not description or description.startswith("Metric created from measure"):  # dbt's own filler.
            description = "" if defined.get("filter") else str(layer.measure(name).get("description") or "")
        return cls(
            name,
            str(defined.get("label") or ""),
            " ".join(description.split()),
            tuple(map(str, synonyms if isinstance(synonyms, list | tuple) else [synonyms])),
            meta["format"] if meta.get("format") in get_args(Format) else "plain",
            layer,
            databases,
            database,
            calendar,
        )

    @property
    def home(self) -> str:
        return "the dbt project"

    def sliceable(self, rights: Rights) -> Compiler:
        if self.layer.unusable:
            raise SetupError(self.layer.unusable)
        if self.name in self.layer.broken:
            raise BadQuery(self.layer.broken[self.name])
        return Compiler(self.name, self.format, self.databases[self.database], rights, self.layer)

    def outline(self, rights: Rights) -> Outline:
        compiler = self.sliceable(rights)
        grain = Slice(grain="year" if compiler.finest_grain in ("quarter", "year") else "month")
        query = self._checked(compiler, None, grain if compiler.needs_grain else Slice())
        if not (compiler.needs_grain or compiler.is_cumulative):
            query = checked(self._settings(flattened(clean(query))), self.databases, rights)
        elements = Elements(self.layer, compiler.database, rights).of(self.name)
        ordered = sorted(elements.items(), key=lambda pair: pair[1].item.is_entity)
        return Outline(query, {name: one.description for name, one in ordered}, _time(compiler), self._formula())

    def figure(self, rights: Rights, time: str = "") -> Figure:
        """As one SELECT over its tables where MetricFlow's SQL comes down to one, and else for a period as a whole."""
        compiler = self.sliceable(rights)
        if compiler.is_cumulative:
            whole = self._checked(compiler, Bounds.named("period"), Slice()).sql
            settings = self._settings(f"SELECT MAX(figure) FROM ({whole}) AS cumulative")
            figure = read_figure(settings, self.databases, rights, self.name)
            return replace(figure, dimensions=(), whole="it is cumulative in dbt")
        bounds = Bounds.named("period") if compiler.finest_grain else None
        select = flattened(clean(self._checked(compiler, bounds, Slice())))
        tests = conjuncts(select.args.get("where"))
        dated = [each for each in tests if isinstance(each.args.get("expression"), exp.Placeholder)]
        column = date_column(dated[0].this) if dated else None
        if column is not None and sum(each.name in (START, END) for each in select.find_all(exp.Placeholder)) == 2:
            select.set("where", None)
            select.where(*(each for each in tests if each not in dated), copy=False)
            time = time or f"{column.table}.{column.name}"
        return read_figure(self._settings(select, time), self.databases, rights, self.name)

    def _checked(self, compiler: Compiler, bounds: Bounds | None, wanted: Slice) -> CheckedQuery:
        headings = [*filter(None, [wanted.grain]), "figure" if compiler.is_cumulative else self.name]
        sliced = compiler.within(bounds, wanted, headings, self.calendar)
        return checked(self._settings(sliced.query), self.databases, compiler.rights)

    def _settings(self, query: exp.Expr | str, time: str = "") -> MetricSettings:
        sql = query if isinstance(query, str) else sql_of(query, self.databases[self.database].dialect)
        settings = MetricSettings(sql=sql, time=time, database=self.database)
        return settings if self.format == "plain" else settings.model_copy(update={"format": self.format})

    def _formula(self) -> str:
        defined, inputs = self.layer.metrics[self.name], self.layer.inputs(self.name)
        is_plain = not any(value for each in inputs for key, value in each.items() if key != "name")
        if defined["type"] not in ("ratio", "derived") or not is_plain or defined.get("filter"):
            return ""
        return str(defined["type_params"].get("expr") or " / ".join(each["name"] for each in inputs))


def _time(compiler: Compiler) -> str:
    if not compiler.finest_grain:
        return ""
    dates = " and ".join(dict.fromkeys(dimension for _, dimension in compiler.dates))
    kind = "only by a time grain, " if compiler.needs_grain else "cumulative, " if compiler.is_cumulative else ""
    return f"{kind}dated by {dates or 'its inputs'}"
